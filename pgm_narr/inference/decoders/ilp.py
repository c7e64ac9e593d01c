"""An integer linear program, solved by HiGHS."""

from typing import Any

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import SearchFailed
from pgm_narr.factors import Global
from pgm_narr.lattice import Decoding, Lattice


def ilp(lattice: Lattice, time_limit: float = 60.0) -> Decoding:
    """A binary for each position and label, tied to a unit flow through each automaton, so no intersection is made."""
    lattice.refuse("ilp", [factor for factor in lattice.leaves if isinstance(factor, Global)])
    program = _Program()
    chosen = program.variables(lattice.unary)
    program.add(program.rows(lattice.length, 1, 1)[:, None], chosen)
    for part in lattice.parts():
        _add_flow(program, part, chosen)
    counters = lattice.counters
    for counted, row, cap in zip(counters.counted, counters.table, counters.caps, strict=True):
        count = program.variables(row[: cap + 1])  # one for each count; the last stands for all higher ones too
        exactly_one, at_least, at_most = program.rows(3, [1, 0, -np.inf], [1, np.inf, 0])
        program.add(exactly_one, count)
        for bound, values in (at_least, np.arange(cap + 1)), (at_most, np.append(np.arange(cap), lattice.length)):
            program.add(bound, chosen[:, counted])
            program.add(bound, count, -values)
    if not lattice.length:  # nothing to choose, and HiGHS refuses a program without variables
        if lattice.score([]) == -np.inf:
            raise lattice.infeasible()
        return lattice.result([], optimal=True, nodes=0)
    solved = program.solve(checks.nonnegative(time_limit, "time_limit", finite=False))
    if solved.status == 2:
        raise lattice.infeasible()
    if solved.x is None:
        raise SearchFailed(f"ilp found no allowed sequence, though one may exist ({solved.message})")
    path = solved.x[chosen].argmax(axis=1)
    return lattice.result(path, -solved.mip_dual_bound, solved.status == 0, nodes=int(solved.mip_node_count))


def _add_flow(program: "_Program", part: Lattice, chosen: np.ndarray) -> None:
    states = np.array([part.start])
    balance = program.rows(1, 1, 1)  # for each state reached: flow out, less flow in
    for t in range(part.length):
        scores = part.arc_scores(t, states)
        sources, labels = np.nonzero(scores > -np.inf)
        arcs = program.variables(scores[sources, labels], whole=False)
        program.add(balance[sources], arcs)
        agreement = program.rows(len(part.labels), 0, 0)
        program.add(agreement[labels], arcs)
        program.add(agreement, chosen[t], -1)
        states, targets = np.unique(part.next_state[states[sources], labels], return_inverse=True)
        balance = program.rows(len(states), 0, 0)
        program.add(balance[targets], arcs, -1)
    program.add(balance, program.variables(part.final[states], whole=False))


class _Program:
    """Maximise over variables from 0 to 1. One that scores -inf is held at 0."""

    def __init__(self) -> None:
        self.columns: list[np.ndarray] = []  # (score, whole) for each variable
        self.ranges: list[np.ndarray] = []  # (lowest, highest) for each row
        self.entries: list[np.ndarray] = []  # (row, variable, coefficient)
        self.n_variables = self.n_rows = 0

    def variables(self, scores: np.ndarray, whole: bool = True) -> np.ndarray:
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

    def solve(self, time_limit: float) -> Any:
        from scipy import optimize, sparse

        (scores, whole), (rows, variables, coefficients) = np.hstack(self.columns), np.hstack(self.entries)
        matrix = sparse.csr_array((coefficients.astype(float), (rows, variables)), (self.n_rows, self.n_variables))
        return optimize.milp(
            np.where(scores > -np.inf, -scores, 0.0),
            integrality=whole,
            bounds=optimize.Bounds(0, (scores > -np.inf).astype(float)),
            constraints=optimize.LinearConstraint(matrix, *np.hstack(self.ranges)),
            options={"time_limit": time_limit, "mip_rel_gap": 0},
        )
