"""An integer linear program, solved by HiGHS."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import LimitError, SearchFailed
from pgm_narr.core.jit import clock
from pgm_narr.factors import Global
from pgm_narr.inference.precision import settled, unrounded
from pgm_narr.inference.search import highs
from pgm_narr.lattice import Decoding, Lattice

_WIDEST = 1e5  # past this, the tolerances of HiGHS would hide the small scores
_INFEASIBLE = 2


def ilp(lattice: Lattice, time_limit: float | None = 60.0) -> Decoding:
    """A binary for each position and label, tied to a unit flow through each automaton, so no intersection is made."""
    lattice.refuse("ilp", [factor for factor in lattice.leaves if isinstance(factor, Global)])
    seconds = checks.seconds(time_limit)
    deadline = clock() + seconds
    if not lattice.length:  # nothing to choose, and HiGHS refuses a program without variables
        if lattice.score([]) == -np.inf:
            raise lattice.infeasible()
        return lattice.result([], optimal=True, nodes=0)
    program, chosen = _program(lattice)
    solved = highs.solve(program.arrays(), max(deadline - clock(), 0.0))
    if solved and solved["status"] == _INFEASIBLE:
        raise lattice.infeasible()
    if not solved or solved["x"] is None:
        raise SearchFailed(f"ilp found no allowed sequence in {seconds:.3g} s, though one may exist; raise time_limit")
    clipped = solved["x"] @ (program.scores() < -_WIDEST) > 0.5
    proved, nodes = solved["status"] == 0, int(solved["mip_node_count"])
    if proved and clipped:  # the program was kinder to its answer than the factors are
        with suppress(LimitError):
            if again := unrounded(lattice, math.inf):
                return again.best(1, {"nodes": nodes})[0]
    path, bound = solved["x"][chosen].argmax(axis=1), program.offset - solved["mip_dual_bound"]
    result = lattice.result(path, bound, proved and not clipped, nodes=nodes)
    with suppress(LimitError):  # too many states to check it in integers
        return settled(lattice, [result])[0]
    return lattice.result(path, nodes=nodes)


def _program(lattice: Lattice) -> tuple["_Program", np.ndarray]:
    program = _Program()
    chosen = np.array([program.choice(row) for row in lattice.unary])
    program.add(program.rows(lattice.length, 1, 1)[:, None], chosen)
    for part in lattice.parts():
        _add_flow(program, part, chosen)
    counters = lattice.counters
    for counted, row, cap in zip(counters.counted, counters.table, counters.caps, strict=True):
        count = program.choice(row[: cap + 1])  # one for each count; the last stands for all higher ones too
        exactly_one, at_least, at_most = program.rows(3, [1, 0, -np.inf], [1, np.inf, 0])
        program.add(exactly_one, count)
        for bound, values in (at_least, np.arange(cap + 1)), (at_most, np.append(np.arange(cap), lattice.length)):
            program.add(bound, chosen[:, counted])
            program.add(bound, count, -values)
    for table in lattice.tables:
        cells = program.choice(table.weight * table.scores, whole=False)
        for axis, position in enumerate(table.positions):
            agreement = program.rows(len(lattice.labels), 0, 0)
            program.add(agreement, np.moveaxis(cells, axis, -1))
            program.add(agreement, chosen[position], -1)
    return program, chosen


def _add_flow(program: "_Program", part: Lattice, chosen: np.ndarray) -> None:
    states = np.array([part.start])
    balance = program.rows(1, 1, 1)  # for each state reached: flow out, less flow in
    for t in range(part.length):
        scores = part.arc_scores(t, states)
        sources, labels = np.nonzero(scores > -np.inf)
        arcs = program.choice(scores[sources, labels], whole=False)
        program.add(balance[sources], arcs)
        agreement = program.rows(len(part.labels), 0, 0)
        program.add(agreement[labels], arcs)
        program.add(agreement, chosen[t], -1)
        states, targets = np.unique(part.next_state[states[sources], labels], return_inverse=True)
        balance = program.rows(len(states), 0, 0)
        program.add(balance[targets], arcs, -1)
    program.add(balance, program.choice(part.final[states], whole=False))


class _Program:
    """Maximise over variables from 0 to 1. One that scores -inf is held at 0."""

    def __init__(self) -> None:
        self.columns: list[np.ndarray] = []  # (score, whole) for each variable
        self.ranges: list[np.ndarray] = []  # (lowest, highest) for each row
        self.entries: list[np.ndarray] = []  # (row, variable, coefficient)
        self.n_variables = self.n_rows = 0
        self.offset = 0.0

    def choice(self, scores: np.ndarray, whole: bool = True) -> np.ndarray:
        """Variables that the rows will make sum to 1, so that their best score can go to `offset`."""
        if (peak := scores.max(initial=-np.inf)) > -np.inf:
            scores, self.offset = scores - peak, self.offset + float(peak)
        self.n_variables += scores.size
        limits.check("ILP_VARIABLES", self.n_variables, "the integer program's size", "use 'exact'")
        self.columns.append(np.stack(np.broadcast_arrays(scores.ravel(), whole)))
        return np.arange(self.n_variables - scores.size, self.n_variables).reshape(scores.shape)

    def rows(self, count: int, lowest: Any, highest: Any) -> np.ndarray:
        self.n_rows += count
        self.ranges.append(np.stack([np.broadcast_to(lowest, count), np.broadcast_to(highest, count)]))
        return np.arange(self.n_rows - count, self.n_rows)

    def add(self, rows: Any, variables: np.ndarray, coefficients: Any = 1) -> None:
        self.entries.append(np.reshape(np.broadcast_arrays(rows, variables, coefficients), (3, -1)))

    def scores(self) -> np.ndarray:
        return np.hstack(self.columns)[0]

    def arrays(self) -> dict[str, Any]:
        """For `highs.solve`. Clipping only raises scores, so a bound on this program is one on the factors."""
        (scores, whole), (rows, variables, coefficients) = np.hstack(self.columns), np.hstack(self.entries)
        return {
            "costs": np.where(scores > -np.inf, np.minimum(-scores, _WIDEST), 0.0),
            "whole": whole,
            "most": (scores > -np.inf).astype(float),
            "entries": (coefficients.astype(float), (rows, variables)),
            "shape": (self.n_rows, self.n_variables),
            "ranges": np.hstack(self.ranges),
        }
