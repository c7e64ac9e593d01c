"""The best score of a path through each label at each position, from a forward pass over known completions."""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.messages import BEST, table_message
from pgm_narr.inference.kernels.simd import raise_to
from pgm_narr.lattice.ends import Ends
from pgm_narr.lattice.machine import Arcs


@kernel
def _leave(arcs: Arcs, local: np.ndarray, reach: np.ndarray, leaving: np.ndarray) -> None:
    """Groups × labels: the best score of a prefix that leaves the group by that label."""
    _, weights, _, context, order, group_starts = arcs
    for group in range(len(leaving)):
        for label in range(leaving.shape[1]):
            leaving[group, label] = -np.inf
        for member in range(group_starts[group], group_starts[group + 1]):
            if reach[order[member]] > -np.inf:
                raise_to(leaving, group, weights, (order[member],), (reach[order[member]],))
        row = context[order[group_starts[group]]]
        for label in range(local.shape[1]):
            leaving[group, label] += local[row, label]


@kernel
def _through(arcs: Arcs, leaving: np.ndarray, completions: np.ndarray, best: np.ndarray) -> None:
    """The best whole path through each label."""
    best[:] = -np.inf
    for group in range(len(leaving)):
        leader = arcs.order[arcs.group_starts[group]]
        for label in range(len(best)):
            best[label] = max(best[label], leaving[group, label] + completions[arcs.next_state[leader, label]])


@kernel
def _arrive(arcs: Arcs, leaving: np.ndarray, bonus: np.ndarray, reach: np.ndarray) -> None:
    """The best prefix that reaches each state, once each label has had its `bonus`."""
    reach[:] = -np.inf
    for group in range(len(leaving)):
        leader = arcs.order[arcs.group_starts[group]]
        for label in range(len(bonus)):
            target = arcs.next_state[leader, label]
            reach[target] = max(reach[target], leaving[group, label] + bonus[label])


@kernel
def _start(arcs: Arcs) -> tuple[np.ndarray, np.ndarray]:
    reach = np.empty(len(arcs.final))
    reach[:] = -np.inf
    reach[0] = 0.0
    return reach, np.empty((len(arcs.group_starts) - 1, arcs.weights.shape[1]))


@kernel
def max_marginals(arcs: Arcs, local: np.ndarray, bonus: np.ndarray, completions: np.ndarray) -> np.ndarray:
    """Positions × labels, under `local` and `bonus`; but a position's own bonus is left out of its row."""
    (reach, leaving), best = _start(arcs), np.empty(bonus.shape)
    for t in range(len(local)):
        _leave(arcs, local[t], reach, leaving)
        _through(arcs, leaving, completions[t + 1], best[t])
        _arrive(arcs, leaving, bonus[t], reach)
    return best


@kernel
def balance(arcs: Arcs, local: np.ndarray, completions: np.ndarray, ends: Ends, lent: np.ndarray) -> np.ndarray:
    """Move score between the lattice and the tables, position by position, until they agree on each label there.

    `lent` (ends × labels) is what the lattice has had from each table, and `local` already holds it. It is -inf for a
    label that cannot occur. No move raises the sum of their best scores, and each table is left with a best of 0.
    Returns how far each label at each end falls short of the best one there.
    """
    (reach, leaving), n_labels = _start(arcs), local.shape[2]
    best, bonus, debts, shortfalls = np.empty(n_labels), np.empty(n_labels), np.empty(lent.shape), np.empty(lent.shape)
    for end in range(len(lent)):
        for label in range(n_labels):
            debts[end, label] = -lent[end, label] if lent[end, label] > -np.inf else -np.inf
    for t in range(ends.position[ends.by_position[-1]] + 1):
        _leave(arcs, local[t], reach, leaving)
        bonus[:] = 0.0
        here = ends.by_position[ends.position_starts[t] : ends.position_starts[t + 1]]
        if len(here):
            _through(arcs, leaving, completions[t + 1], best)
        for end in here:  # call in every loan, and take all that each table has to say
            for label, score in enumerate(table_message(ends, end, debts, np.int64(BEST))):
                bonus[label] += score + debts[end, label]
                lent[end, label] = score
        peak = -1e300
        for label in range(n_labels if len(here) else 0):
            best[label] += bonus[label]
            peak = max(peak, best[label])
        for end in here:  # then hand back equal shares
            for label in range(n_labels):
                shortfalls[end, label] = peak - best[label]
                if best[label] > -np.inf:
                    share = (best[label] - peak) / (len(here) + 1)
                    lent[end, label] -= share
                    bonus[label] -= share
                    debts[end, label] = -lent[end, label]
                else:
                    lent[end, label] = debts[end, label] = bonus[label] = -np.inf
        _arrive(arcs, leaving, bonus, reach)
    return shortfalls
