"""Variable elimination for a batch of rows, each with its own missing evidence.

A potential keeps one log table for each distinct piece of evidence that it has absorbed, and each row points at its
table. Work near the leaves is therefore done once for each value, not once for each row. Where tables still grow large,
the batch is split into the rows that observe some node, which then drops out of the tables, and those that do not.
"""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from pgm_narr.core import limits

_WORTH_A_SPLIT = 1_000_000  # cells; planning for another batch costs about as much as a table of this size
_SAFE_GAP = 300.0  # two log scores this far under their peaks still have a product above 0
_WORKING_CELLS = 4_000_000  # past this a batch is halved, if there is no node to split it on


@dataclass
class _Potential:
    nodes: tuple[int, ...]  # ascending
    tables: np.ndarray  # one axis for each node, then one for the cases
    case_of_row: np.ndarray | None = None  # None: one case serves every row

    @property
    def cases(self) -> int:
        return self.tables.shape[-1]


class _Split(Exception):
    """Its argument is the node to split on, or None to halve the batch."""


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
    shape = [log_tables[node].shape[-1] for node in query]
    limits.check("NETWORK_TABLE_CELLS", math.prod(shape), "the number of joint states queried")
    result = np.empty((rows, *shape))
    pending = [np.arange(rows)] if rows else []
    while pending:
        chosen = pending.pop()
        part = slice(None) if len(chosen) == rows else chosen
        batch = _Batch(families, log_tables, query, {node: each[part] for node, each in observed.items()}, len(chosen))
        try:
            answer = batch.solve({node: scores[part] for node, scores in soft.items()})
        except _Split as split:
            (node,) = split.args
            first = np.arange(len(chosen)) < len(chosen) // 2 if node is None else batch.observed[node] >= 0
            pending += [chosen[first], chosen[~first]]
            continue
        if len(chosen) == rows:
            return answer
        result[chosen] = answer
    return result


class _Batch:
    def __init__(
        self,
        families: Sequence[tuple[int, ...]],
        log_tables: Sequence[np.ndarray],
        query: Sequence[int],
        observed: Mapping[int, np.ndarray],
        rows: int,
    ) -> None:
        self.families, self.log_tables, self.query, self.rows = families, log_tables, query, rows
        self.sizes = [table.shape[-1] for table in log_tables]
        self.observed = {node: states for node, states in observed.items() if states.max() >= 0}
        self.known = {node: states for node, states in self.observed.items() if node not in query and states.min() >= 0}
        self.patchy = set(self.observed).difference(self.known, query)

    def solve(self, soft: Mapping[int, np.ndarray]) -> np.ndarray:
        relevant = _ancestors(self.families, [*self.query, *self.observed, *soft])
        order = self._order([[node for node in self.families[each] if node not in self.known] for each in relevant])
        potentials = [_sliced(self.families[node], self.log_tables[node], self.known) for node in relevant]
        potentials += [
            _indicator(node, self.sizes[node], states)
            for node, states in self.observed.items()
            if node not in self.known
        ]
        everyone = np.arange(self.rows)
        for node, scores in soft.items():
            if node in self.known:
                potentials.append(_Potential((), scores[everyone, self.known[node]], everyone))
            else:
                potentials.append(_Potential((node,), np.ascontiguousarray(scores.T), everyone))
        with np.errstate(divide="ignore", invalid="ignore"):
            joint = self._eliminate(potentials, order)
            states = tuple(range(len(joint.nodes)))
            tables = joint.tables - joint.tables.max(axis=states)
            np.exp(tables, out=tables)
            tables /= tables.sum(axis=states)
        case_of_row = np.zeros(self.rows, int) if joint.case_of_row is None else joint.case_of_row
        return tables.take(case_of_row, axis=-1).transpose(-1, *map(joint.nodes.index, self.query))

    def _split_if_worth_it(self, nodes: Collection[int], cells: int) -> None:
        if cells > _WORTH_A_SPLIT and (patchy := self.patchy.intersection(nodes)):
            raise _Split(max(sorted(patchy), key=self.sizes.__getitem__))

    def _order(self, scopes: list[list[int]]) -> list[int]:
        """Greedily, the node whose elimination leaves the smallest table.

        networkx's heuristics count neighbours, not their states, and so lead to far larger tables where those differ.
        """
        neighbours: dict[int, set[int]] = {}
        for scope in scopes:
            for node in scope:
                neighbours.setdefault(node, set()).update(scope)

        def cells(node: int) -> int:
            return math.prod(self.sizes[other] for other in neighbours[node] if other != node)

        costs = {node: cells(node) for node in neighbours if node not in self.query}
        order = []
        while costs:
            node = min(costs, key=costs.__getitem__)
            size = costs.pop(node) * self.sizes[node]
            self._split_if_worth_it(neighbours[node], size)
            advice = "observe more nodes, or drop edges"
            limits.check("NETWORK_TABLE_CELLS", size, "a table that exact inference needs", advice)
            order.append(node)
            clique = neighbours.pop(node) - {node}
            for other in clique:
                neighbours[other] |= clique
                neighbours[other].discard(node)
            costs |= {other: cells(other) for other in clique if other in costs}
        return order

    def _eliminate(self, potentials: list[_Potential], order: list[int]) -> _Potential:
        step_of = {node: step for step, node in enumerate(order)}
        buckets: list[list[_Potential]] = [[] for _ in range(len(order) + 1)]

        def file(potential: _Potential) -> None:
            buckets[min((step_of[node] for node in potential.nodes if node in step_of), default=-1)].append(potential)

        for potential in potentials:
            file(potential)
        for step, node in enumerate(order):
            file(self._without(node, buckets[step]))
            buckets[step] = []
        return self._product(buckets[-1])

    def _without(self, node: int, potentials: list[_Potential]) -> _Potential:
        """The product, summed over the node. Its last step is a contraction, which never makes the largest table."""
        *others, largest = sorted(potentials, key=lambda each: math.prod(each.tables.shape[:-1]))
        if not others:
            return _summed_out(largest, node)
        sides = self._product(others), largest
        peaks = [_peak(side.tables, side.nodes.index(node)) for side in sides]
        gaps = [side.tables - peak for side, peak in zip(sides, peaks, strict=True)]
        if any(((gap < -_SAFE_GAP) & (gap > -np.inf)).any() for gap in gaps):
            return _summed_out(self._join(*sides), node)
        nodes, case_of_row, align = self._pairing(*sides)
        axes, kept = range(len(nodes) + 1), [axis for axis in range(len(nodes) + 1) if axis != nodes.index(node)]
        tables = np.log(np.einsum(align(0, np.exp(gaps[0])), axes, align(1, np.exp(gaps[1])), axes, kept))
        for side, peak in enumerate(peaks):
            tables += align(side, peak).squeeze(nodes.index(node))
        return _Potential(tuple(other for other in nodes if other != node), tables, case_of_row)

    def _product(self, potentials: list[_Potential]) -> _Potential:
        """Small potentials are joined into groups first, so that few joins have a case for every row."""
        groups: list[_Potential] = []
        for potential in sorted(potentials, key=lambda each: each.cases):
            if groups and groups[-1].cases * potential.cases <= self.rows // 16:
                groups[-1] = self._join(groups[-1], potential)
            else:
                groups.append(potential)
        return reduce(self._join, sorted(groups, key=lambda each: len(each.nodes)))

    def _join(self, left: _Potential, right: _Potential) -> _Potential:
        nodes, case_of_row, align = self._pairing(left, right)
        return _Potential(nodes, align(0, left.tables) + align(1, right.tables), case_of_row)

    def _pairing(
        self, left: _Potential, right: _Potential
    ) -> tuple[tuple[int, ...], np.ndarray | None, Callable[[int, np.ndarray], np.ndarray]]:
        """The nodes and cases of a product, and a function that lays out the tables of side 0 or 1 for it."""
        nodes = tuple(sorted({*left.nodes, *right.nodes}))
        picks: tuple[np.ndarray | None, np.ndarray | None]
        if left.case_of_row is None or right.case_of_row is None:
            picks, case_of_row = (None, None), right.case_of_row if left.case_of_row is None else left.case_of_row
            cases = max(left.cases, right.cases)
        elif left.cases * right.cases <= 4 * self.rows:  # few enough pairs to find those in use without sorting
            pairs, case_of_row = _distinct(left.case_of_row * right.cases + right.case_of_row, left.cases * right.cases)
            picks, cases = np.divmod(pairs, right.cases), len(pairs)
        else:
            picks, case_of_row, cases = (left.case_of_row, right.case_of_row), np.arange(self.rows), self.rows
        cells = cases * math.prod(self.sizes[node] for node in nodes)
        self._split_if_worth_it(nodes, cells)
        if self.rows > 1 and cases > 1 and cells > _WORKING_CELLS:
            raise _Split(None)

        def align(side: int, tables: np.ndarray) -> np.ndarray:
            pick, own = picks[side], (left, right)[side].nodes
            picked = tables if pick is None else tables.take(pick, axis=-1)
            return np.expand_dims(picked, [axis for axis, node in enumerate(nodes) if node not in own])

        return nodes, case_of_row, align


def _ancestors(families: Sequence[tuple[int, ...]], nodes: list[int]) -> list[int]:
    """The nodes and all above them. Any other node sums to 1."""
    found: set[int] = set()
    while nodes:
        if (node := nodes.pop()) not in found:
            found.add(node)
            nodes.extend(families[node])
    return sorted(found)


def _distinct(numbers: np.ndarray, bound: int) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, for numbers from 0 to below `bound`."""
    present = np.zeros(bound, bool)
    present[numbers] = True
    return np.flatnonzero(present), (np.cumsum(present) - 1)[numbers]


def _sliced(family: tuple[int, ...], log_table: np.ndarray, known: Mapping[int, np.ndarray]) -> _Potential:
    """A node's table, with the nodes that every row observes moved into the cases."""
    free, fixed = sorted(set(family) - set(known)), [node for node in family if node in known]
    table = log_table.transpose([family.index(node) for node in free + fixed])
    cases = table.reshape(*table.shape[: len(free)], -1)
    if not fixed:
        return _Potential(tuple(free), cases)
    case_of_row = known[fixed[0]]
    for node, size in zip(fixed[1:], table.shape[len(free) + 1 :], strict=True):
        case_of_row = case_of_row * size + known[node]
    if cases.shape[-1] > len(case_of_row) // 16:  # many cases may be unused, and would be carried along
        used, case_of_row = _distinct(case_of_row, cases.shape[-1])
        cases = cases.take(used, axis=-1)
    return _Potential(tuple(free), cases, case_of_row)


def _indicator(node: int, size: int, states: np.ndarray) -> _Potential:
    """Hard evidence that some rows lack."""
    values, case_of_row = _distinct(states + 1, size + 1)
    allowed = (np.arange(1, size + 1)[:, None] == values) | (values == 0)
    return _Potential((node,), np.where(allowed, 0.0, -np.inf), case_of_row)


def _peak(tables: np.ndarray, axis: int) -> np.ndarray:
    peak = tables.max(axis=axis, keepdims=True)
    peak[peak == -np.inf] = 0.0
    return peak


def _summed_out(potential: _Potential, node: int) -> _Potential:
    axis = potential.nodes.index(node)
    peak = _peak(potential.tables, axis)
    shifted = potential.tables - peak
    tables = np.log(np.exp(shifted, out=shifted).sum(axis=axis)) + peak.squeeze(axis)
    return _Potential(tuple(other for other in potential.nodes if other != node), tables, potential.case_of_row)
