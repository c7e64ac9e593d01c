"""Product, trimming and minimisation of automata, on bare tables. In an `arcs` table, -1 is no arc."""

import numpy as np

from pgm_narr.core import limits


def check_size(states: int, labels: int, what: str, advice: str = "") -> None:
    limits.check("AUTOMATON_STATES", states, f"the number of states of {what}", advice)
    limits.check("AUTOMATON_ARCS", states * labels, f"the number of arcs of {what}", advice)


def counting(counted: np.ndarray, cap: int) -> np.ndarray:
    """Next states that count the labels marked in `counted`, up to `cap`."""
    return np.minimum(np.arange(cap + 1)[:, None] + counted, cap)


def product(
    left: np.ndarray, right: np.ndarray, right_start: int, what: str = "", advice: str = ""
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The reachable product of two arc tables, from (0, `right_start`): its arcs, and each state's two parts."""
    pairs, numbers = [right_start], {right_start: 0}  # a pair is left × len(right) + right
    rows, done = [], 0
    while done < len(pairs):
        batch = np.array(pairs[done : done + 2048])
        done += len(batch)
        left_next, right_next = left[batch // len(right)].astype(np.int64), right[batch % len(right)]
        alive = (left_next >= 0) & (right_next >= 0)
        reached, inverse = np.unique((left_next * len(right) + right_next)[alive], return_inverse=True)
        found = reached.tolist()
        for pair in found:
            if numbers.setdefault(pair, len(pairs)) == len(pairs):
                pairs.append(pair)
        check_size(len(pairs), left.shape[1], what, advice)
        rows.append(np.full(alive.shape, -1, np.int32))
        rows[-1][alive] = np.array([numbers[pair] for pair in found], np.int32)[inverse]
    left_states, right_states = np.divmod(pairs, len(right))
    return np.concatenate(rows), left_states, right_states


def trim(arcs: np.ndarray, can_end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop the states that lead to no ending, but never state 0. Returns the new arcs and the states kept."""
    if can_end.all():
        return arcs, np.arange(len(arcs))
    from scipy.sparse import csgraph, csr_array

    sources, ends, root = np.nonzero(arcs >= 0)[0], np.flatnonzero(can_end), len(arcs)
    reverse = (np.append(arcs[arcs >= 0], np.full(len(ends), root)), np.append(sources, ends))
    graph = csr_array((np.ones(len(reverse[0]), bool), reverse), shape=(root + 1, root + 1))
    useful = np.sort(csgraph.breadth_first_order(graph, root, return_predecessors=False))[:-1]
    numbers = np.full(root + 1, -1, np.int32)
    numbers[useful] = np.arange(len(useful))
    kept = useful if len(useful) else np.zeros(1, int)
    return numbers[arcs[kept]], kept


def row_classes(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Group equal rows, in order of first appearance. Returns each group's first row, and each row's group."""
    rows = np.ascontiguousarray(table).view(np.dtype((np.void, table.shape[1] * table.itemsize))).ravel()
    _, first, inverse = np.unique(rows, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[inverse]


def minimize(
    next_state: np.ndarray, weights: np.ndarray, start: int, final: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Moore's refinement of the trimmed automaton. Scores are not pushed along paths, so every arc keeps its own."""
    everything = np.zeros((1, weights.shape[1]), np.int32)
    arcs, _, reachable = product(everything, np.where(weights > -np.inf, next_state, -1), start)
    arcs, kept = trim(arcs, final[reachable] > -np.inf)
    weights, final = np.where(arcs >= 0, weights[reachable[kept]], -np.inf), final[reachable[kept]]
    first, groups = row_classes(np.column_stack([weights, final]) + 0.0)  # adding 0.0 makes -0.0 equal 0.0
    while True:
        finer, groups = row_classes(np.column_stack([groups, np.where(arcs >= 0, groups[arcs], -1)]))
        if len(finer) == len(first):
            return groups[np.maximum(arcs[first], 0)].astype(np.int32), weights[first], final[first]
        first = finer
