"""Variable elimination for a batch of rows, each with its own missing evidence.

A potential keeps one log table for each distinct piece of evidence that it has absorbed, and each row points at its
table. Work near the leaves is therefore done once for each value, not once for each row.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pgm_narr import limits

_WORKING_CELLS = 4_000_000  # a batch whose tables would grow past this is halved


@dataclass
class _Potential:
    nodes: tuple[int, ...]  # ascending
    tables: np.ndarray  # one axis for each node, then one for the cases
    case_of_row: np.ndarray | None = None  # None: one case serves every row

    @property
    def cases(self) -> int:
        return self.tables.shape[-1]


class _BatchTooLarge(Exception):
    pass


def posterior(
    families: Sequence[tuple[int, ...]],
    log_tables: Sequence[np.ndarray],
    query: Sequence[int],
    observed: Mapping[int, np.ndarray],
    soft: Mapping[int, np.ndarray],
    rows: int,
) -> np.ndarray:
    """P(query | evidence) as rows × states (× states ...); NaN where the evidence is impossible.

    `families[i]` lists node i's parents and then i, the axes of `log_tables[i]`. `observed` holds each row's state, -1
    for missing, and `soft` holds rows × states log likelihoods.
    """
    sizes = [table.shape[-1] for table in log_tables]
    if rows == 0:
        return np.empty((0, *(sizes[node] for node in query)))
    observed = {node: states for node, states in observed.items() if states.max() >= 0}
    known = {node: states for node, states in observed.items() if node not in query and states.min() >= 0}
    relevant = _ancestors(families, [*query, *observed, *soft])
    order = _elimination_order([[n for n in families[node] if n not in known] for node in relevant], query, sizes)

    potentials = [_sliced(families[node], log_tables[node], known) for node in relevant]
    potentials += [_indicator(node, sizes[node], states) for node, states in observed.items() if node not in known]
    for node, scores in soft.items():
        if node in known:
            potentials.append(_Potential((), scores[np.arange(rows), known[node]], np.arange(rows)))
        else:
            potentials.append(_Potential((node,), np.ascontiguousarray(scores.T), np.arange(rows)))
    joint = _solve(potentials, order, rows)
    return joint.transpose(-1, *(sorted(query).index(node) for node in query))


def _ancestors(families: Sequence[tuple[int, ...]], nodes: list[int]) -> list[int]:
    """The nodes and all above them. Any other node sums to 1."""
    found: set[int] = set()
    while nodes:
        if (node := nodes.pop()) not in found:
            found.add(node)
            nodes.extend(families[node])
    return sorted(found)


def _elimination_order(scopes: list[list[int]], query: Sequence[int], sizes: list[int]) -> list[int]:
    """Greedily, the node whose elimination leaves the smallest table."""
    neighbours: dict[int, set[int]] = {}
    for scope in scopes:
        for node in scope:
            neighbours.setdefault(node, set()).update(scope)

    def cells(node: int) -> int:
        return math.prod(sizes[other] for other in neighbours[node] if other != node)

    limits.check("NETWORK_TABLE_CELLS", math.prod(sizes[node] for node in query), "the number of joint states queried")
    costs = {node: cells(node) for node in neighbours if node not in query}
    order = []
    while costs:
        node = min(costs, key=costs.__getitem__)
        size = costs.pop(node) * sizes[node]
        limits.check(
            "NETWORK_TABLE_CELLS", size, "a table that exact inference needs", "observe more nodes, or drop edges"
        )
        order.append(node)
        clique = neighbours.pop(node) - {node}
        for other in clique:
            neighbours[other] |= clique
            neighbours[other].discard(node)
        costs |= {other: cells(other) for other in clique if other in costs}
    return order


def _sliced(family: tuple[int, ...], log_table: np.ndarray, known: Mapping[int, np.ndarray]) -> _Potential:
    """A node's table, with the nodes that every row observes moved into the cases."""
    free, fixed = sorted(set(family) - set(known)), [node for node in family if node in known]
    table = log_table.transpose([family.index(node) for node in free + fixed])
    case_of_row = known[fixed[0]] if fixed else None
    for node, size in zip(fixed[1:], table.shape[len(free) + 1 :], strict=True):
        case_of_row = case_of_row * size + known[node]
    return _Potential(tuple(free), table.reshape(*table.shape[: len(free)], -1), case_of_row)


def _indicator(node: int, size: int, states: np.ndarray) -> _Potential:
    """Hard evidence that some rows lack."""
    present = np.bincount(states + 1, minlength=size + 1) > 0
    values = np.flatnonzero(present) - 1
    allowed = (np.arange(size)[:, None] == values) | (values < 0)
    return _Potential((node,), np.where(allowed, 0.0, -np.inf), (np.cumsum(present) - 1)[states + 1])


def _solve(potentials: list[_Potential], order: list[int], rows: int) -> np.ndarray:
    try:
        return _eliminate(potentials, order, rows)
    except _BatchTooLarge:
        pass  # leaving the handler frees the abandoned tables
    halves = [(0, rows // 2), (rows // 2, rows)]
    solved = [
        _solve([_restricted(each, start, end) for each in potentials], order, end - start) for start, end in halves
    ]
    return np.concatenate(solved, axis=-1)


def _restricted(potential: _Potential, start: int, end: int) -> _Potential:
    if potential.case_of_row is None:
        return potential
    used, case_of_row = np.unique(potential.case_of_row[start:end], return_inverse=True)
    return _Potential(potential.nodes, potential.tables.take(used, axis=-1), case_of_row)


def _eliminate(potentials: list[_Potential], order: list[int], rows: int) -> np.ndarray:
    step_of = {node: step for step, node in enumerate(order)}
    buckets: list[list[_Potential]] = [[] for _ in range(len(order) + 1)]

    def file(potential: _Potential) -> None:
        buckets[min((step_of.get(node, len(order)) for node in potential.nodes), default=len(order))].append(potential)

    for potential in potentials:
        file(potential)
    with np.errstate(divide="ignore", invalid="ignore"):
        for step, node in enumerate(order):
            file(_summed_out(_product(buckets[step], rows), node))
            buckets[step] = []
        joint = _product(buckets[-1], rows)
        states = tuple(range(len(joint.nodes)))
        tables = joint.tables - joint.tables.max(axis=states)
        np.exp(tables, out=tables)
        tables /= tables.sum(axis=states)
    return tables.repeat(rows, axis=-1) if joint.case_of_row is None else tables.take(joint.case_of_row, axis=-1)


def _summed_out(potential: _Potential, node: int) -> _Potential:
    axis = potential.nodes.index(node)
    peak = potential.tables.max(axis=axis, keepdims=True)
    peak[np.isneginf(peak)] = 0.0
    tables = np.log(np.exp(potential.tables - peak).sum(axis=axis)) + peak.squeeze(axis)
    return _Potential(tuple(other for other in potential.nodes if other != node), tables, potential.case_of_row)


def _product(potentials: list[_Potential], rows: int) -> _Potential:
    """Small potentials are joined into groups first, so that few joins have a case for every row."""
    groups: list[_Potential] = []
    for potential in sorted(potentials, key=lambda each: each.cases):
        if groups and groups[-1].cases * potential.cases <= rows // 16:
            groups[-1] = _join(groups[-1], potential, rows)
        else:
            groups.append(potential)
    return reduce(lambda left, right: _join(left, right, rows), groups)


def _join(left: _Potential, right: _Potential, rows: int) -> _Potential:
    size_of = {node: size for each in (left, right) for node, size in zip(each.nodes, each.tables.shape, strict=False)}
    nodes = tuple(sorted(size_of))
    picks: tuple[np.ndarray | None, np.ndarray | None]
    if left.case_of_row is None or right.case_of_row is None:
        picks, case_of_row = (None, None), right.case_of_row if left.case_of_row is None else left.case_of_row
        cases = max(left.cases, right.cases)
    elif left.cases * right.cases <= 4 * rows:  # few enough pairs of cases to find those in use without sorting
        pair_of_row = left.case_of_row * right.cases + right.case_of_row
        present = np.zeros(left.cases * right.cases, bool)
        present[pair_of_row] = True
        picks, case_of_row = np.divmod(np.flatnonzero(present), right.cases), (np.cumsum(present) - 1)[pair_of_row]
        cases = int(present.sum())
    else:
        picks, case_of_row, cases = (left.case_of_row, right.case_of_row), np.arange(rows), rows
    if rows > 1 and cases > 1 and cases * math.prod(size_of.values()) > _WORKING_CELLS:
        raise _BatchTooLarge

    def aligned(potential: _Potential, pick: np.ndarray | None) -> np.ndarray:
        tables = potential.tables if pick is None else potential.tables.take(pick, axis=-1)
        return tables.reshape(*(size_of[node] if node in potential.nodes else 1 for node in nodes), -1)

    return _Potential(nodes, aligned(left, picks[0]) + aligned(right, picks[1]), case_of_row)
