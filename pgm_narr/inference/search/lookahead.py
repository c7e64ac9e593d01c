"""An upper bound on every completion of a prefix, by dual decomposition.

The lattice and each counter choose their best futures separately. Multipliers, one for each position and counter, move
score from one to the other without changing any sequence's total. So any multipliers give a true bound, and
subgradient steps make it tight. Multipliers on whole counts could not: count tables are not concave.

A table lends score to the lattice in the same way, for each label at each of its ends. Those loans are set by
coordinate descent (`max_marginals.balance`), which leaves no table anything above 0 to add.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.factors import Automaton, Global
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.kernels.best_paths import best_path
from pgm_narr.inference.kernels.max_marginals import balance
from pgm_narr.lattice import Backbone, Lattice
from pgm_narr.lattice.lattice import check_cells

_FIRST_PACE, _MOMENTUM, _PATIENCE, _SLOWING = 0.3, 0.7, 6, 0.7
_WIDEST_GAP = 1e6  # larger multipliers would round the scores away
_LEAST_PROGRESS = 1e-3  # of the gap, for balancing to go on


class Region(NamedTuple):
    """A part of the search space: the lattice's local scores and count table with -inf outside it."""

    local: np.ndarray
    table: np.ndarray
    multipliers: np.ndarray  # positions × counters: where to start from
    lent: np.ndarray  # ends × labels: likewise


class Lookahead:
    """`completions` (positions + 1 × states) and `count_bounds` (positions + 1 × counters × counts) bound what is left.

    They belong to the lowest `bound` met so far, on whole sequences, opaque leaves apart.
    """

    def __init__(self, lattice: Lattice, region: Region | None = None) -> None:
        self.machine, self.counters, self.ends = lattice.machine, lattice.counters, lattice.ends
        check_cells(lattice.length, self.counters.table.size)
        if region is None:
            starts = (
                np.zeros((lattice.length, len(self.counters))),
                np.zeros((len(self.ends.table), len(lattice.labels))),
            )
            region = Region(lattice.local, self.counters.table, *starts)
        self.local, self.table, self._multipliers, self._lent = frozen(region.local), frozen(region.table), *region[2:]
        self.bound, self._value = math.inf, math.inf
        self.history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=50)  # the latest paths and slopes
        self._velocity, self._pace, self._stalled = np.zeros(self._multipliers.shape), _FIRST_PACE, 0
        self._relaxed: tuple[np.ndarray, np.ndarray] | None = None  # the local scores and their completions
        self._evaluate()

    def borrowed(self) -> np.ndarray:
        """The local scores with the tables' loans."""
        return _with_loans(self.local, self.ends.position, self.lent) if len(self.lent) else self.local

    def _relax(self) -> tuple[np.ndarray, np.ndarray]:
        local, counters = self.local, self.counters
        if len(self._lent):
            local = frozen(_with_loans(local, self.ends.position, self._lent))
        if len(counters):
            local = frozen(_charged(local, self._multipliers, counters.label_starts, counters.of_label))
        completions, self.path = best_path(self.machine, local)
        return local, completions

    def _evaluate(self) -> None:
        multipliers, shortfalls = self._multipliers, self._lent
        if len(self._lent):
            relaxed, self._lent = self._relaxed or self._relax(), self._lent.copy()
            shortfalls = balance(self.machine.arcs, *relaxed, self.ends, self._lent)
        self._relaxed = _, completions = self._relax()
        count_bounds, self._slope = np.empty((len(self.local) + 1, *self.table.shape)), np.empty(multipliers.shape)
        counted = _best_counts(multipliers, self.table, self.counters.counted, self.path, count_bounds, self._slope)
        self._before, self._value = self._value, float(completions[0, 0] + counted)
        self.history.append((self.path, self._slope))
        self._stalled += 1
        if self._value < self.bound:
            self.bound, self.multipliers, self.lent, self.shortfalls = self._value, multipliers, self._lent, shortfalls
            self.completions, self.count_bounds = completions, count_bounds
            self._stalled = 0

    def step(self, target: float) -> bool:
        """One Polyak step, with momentum, towards the best score known. False if there is no more to gain."""
        if self.bound <= target or self._pace < 1e-3:
            return False
        gap = min(self._value - target, _WIDEST_GAP) if target > -math.inf else 10.0
        if disagreements := np.count_nonzero(self._slope):
            if self._stalled >= _PATIENCE:
                self._pace, self._stalled = self._pace * _SLOWING, 0
            self._velocity *= _MOMENTUM
            self._velocity += self._pace * gap / disagreements * self._slope
            self._multipliers, self._relaxed = self._multipliers - self._velocity, None
        elif not len(self._lent) or abs(self._before - self._value) < _LEAST_PROGRESS * gap:
            return False
        self._evaluate()
        return True


def leaf_bound(lattice: Lattice) -> float:
    """The most that the opaque leaves can add."""
    bounds = []
    for factor in lattice.opaque:
        if isinstance(factor, Global):
            bounds.append(factor.weight * factor.upper_bound)
        elif isinstance(factor, Automaton):
            alone = Backbone(lattice.labels, [factor.replace(at_leaves=False)]).machine(remember_label=False)
            check_cells(lattice.length, len(alone.final))
            bounds.append(float(best_path(alone, np.zeros((lattice.length, 1, len(lattice.labels))))[0][0, 0]))
    if -math.inf in bounds:
        raise lattice.infeasible()
    return sum(bounds)


@kernel
def _with_loans(local: np.ndarray, positions: np.ndarray, lent: np.ndarray) -> np.ndarray:
    more = local.copy()
    for end, t in enumerate(positions):
        for context in range(local.shape[1]):
            for label in range(local.shape[2]):
                more[t, context, label] += lent[end, label]
    return more


@kernel
def _charged(local: np.ndarray, multipliers: np.ndarray, label_starts: np.ndarray, of_label: np.ndarray) -> np.ndarray:
    """The local scores, less what each label pays to its counters."""
    less = np.empty(local.shape)
    for t in range(local.shape[0]):
        for label in range(local.shape[2]):
            charge = 0.0
            for entry in range(label_starts[label], label_starts[label + 1]):
                charge += multipliers[t, of_label[entry]]
            for context in range(local.shape[1]):
                less[t, context, label] = local[t, context, label] - charge
    return less


@kernel
def _best_counts(
    multipliers: np.ndarray,
    table: np.ndarray,
    counted: np.ndarray,
    path: np.ndarray,
    bounds: np.ndarray,
    slope: np.ndarray,
) -> float:
    """Each counter picks the positions that pay it best. `slope` is +1 or -1 where it disagrees with `path`."""
    length, top, total = len(path), table.shape[1] - 1, 0.0
    for counter in range(len(table)):
        for count in range(top + 1):
            bounds[length, counter, count] = table[counter, count]
    for t in range(length - 1, -1, -1):
        for counter in range(len(table)):
            later, now, paid = bounds[t + 1, counter], bounds[t, counter], multipliers[t, counter]
            for count in range(top):
                now[count] = max(later[count], later[count + 1] + paid)
            now[top] = later[top] + max(paid, 0.0)
    for counter in range(len(table)):
        total += bounds[0, counter, 0]
        count = 0
        for t in range(length):
            stay, go = (
                bounds[t + 1, counter, count],
                bounds[t + 1, counter, min(count + 1, top)] + multipliers[t, counter],
            )
            wanted = counted[counter, path[t]]
            chosen = go > stay or (go == stay and wanted)
            slope[t, counter] = np.float64(chosen) - np.float64(wanted)
            count = min(count + chosen, top)
    return total
