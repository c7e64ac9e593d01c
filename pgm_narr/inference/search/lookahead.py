"""An upper bound on every completion of a prefix, by dual decomposition.

The lattice, each counter and each table choose their best futures separately. Score moves between them without
changing any sequence's total: a counter is paid a multiplier for each position that it counts, and a table lends score
to the lattice for each label at each of its ends. So any multipliers and loans give a true bound. Balancing them
tightens it quickly but can stall; subgradient steps on the multipliers are slow but sure.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.factors import Automaton, Global
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.kernels.balancing import Counting, Relaxed, balance
from pgm_narr.inference.kernels.best_paths import best_path
from pgm_narr.lattice import Backbone, Lattice
from pgm_narr.lattice.lattice import check_cells

_FIRST_PACE, _MOMENTUM, _PATIENCE, _SLOWING = 0.3, 0.7, 6, 0.7
_WIDEST_GAP = 1e6  # larger multipliers would round the scores away
_SHARE, _LEAST_PROGRESS = 0.5, 0.01


class Region(NamedTuple):
    """A part of the search space: the lattice's local scores and count table with -inf outside it."""

    local: np.ndarray
    table: np.ndarray
    live: np.ndarray  # positions × groups of states: false where nothing can beat the best sequence known
    multipliers: np.ndarray  # positions × counters: where to start from
    lent: np.ndarray  # ends × labels: likewise


class Lookahead:
    """`completions` (positions + 1 × states) and `count_bounds` (positions + 1 × counters × counts) bound what is left.

    They belong to the lowest `bound` met so far, on whole sequences, opaque leaves apart.
    """

    def __init__(self, lattice: Lattice, region: Region | None = None) -> None:
        self.machine, self.counters, self.ends = lattice.machine, lattice.counters, lattice.ends
        check_cells(lattice.length, self.counters.table.size)
        unlent = region is None and len(self.ends.table) > 0
        if region is None:
            multipliers = np.zeros((lattice.length, len(self.counters)))
            lent = np.zeros((len(self.ends.table), len(lattice.labels)))
            live = np.ones((lattice.length, len(self.machine.arcs.group_starts) - 1), bool)
            region = Region(lattice.local, self.counters.table, live, multipliers, lent)
        self.local, self.table, self.live = frozen(region.local), frozen(region.table), region.live.copy()
        self._multipliers, self._lent = region.multipliers, region.lent
        self.bound = math.inf
        self.shortfalls, self.count_scores = np.zeros(lattice.unary.shape), self.table  # until it is balanced
        self._velocity, self._pace, self._stalled = np.zeros(self._multipliers.shape), _FIRST_PACE, 0
        self._evaluate(is_bound=not unlent)
        if unlent:  # only a balanced table has nothing above 0 to add
            self.balance()

    def borrowed(self) -> np.ndarray:
        """The local scores with the tables' loans."""
        return with_loans(self.local, self.ends.position, self.lent) if len(self.lent) else self.local

    def _evaluate(self, is_bound: bool = True) -> None:
        local, counters, multipliers = self.local, self.counters, self._multipliers
        if len(self._lent):
            local = frozen(with_loans(local, self.ends.position, self._lent))
        if len(counters):
            local = frozen(_charged(local, multipliers, counters.label_starts, counters.of_label))
        completions, self.path = best_path(self.machine, local, self.live)
        counted, count_bounds, self._slope = _best_counts(multipliers, self.table, counters.counted, self.path)
        self._latest, self._value = (local, completions, count_bounds), float(completions[0, 0] + counted)
        self._stalled += 1
        if is_bound and self._value < self.bound:
            self.bound, self.multipliers, self.lent = self._value, multipliers, self._lent
            self.completions, self.count_bounds = completions, count_bounds
            self._stalled = 0

    def balance(self, target: float = -math.inf) -> float:
        """One pass of coordinate descent. Returns what the bound fell by. What cannot beat `target` may be left out.

        It leaves `shortfalls` (positions × labels) and `count_scores` (counters × counts), which show what is in doubt.
        """
        (local, completions, count_bounds), counters, before = self._latest, self.counters, self.bound
        self._multipliers, self._lent = self._multipliers.copy(), self._lent.copy()
        pasts = np.full(self.table.shape, -np.inf)
        pasts[:, 0] = 0.0
        of_labels = counters.label_starts, counters.of_label
        counting = Counting(*of_labels, self._multipliers, count_bounds, pasts, _SHARE / max(counters.depth, 1))
        relaxed = Relaxed(local, completions, self._lent, self.live)
        self.shortfalls = balance(self.machine.arcs, relaxed, counting, self.ends, float(target))
        self.count_scores = pasts + self.table
        self._evaluate()
        return before - self.bound if before > -math.inf else 0.0

    def step(self, target: float) -> bool:
        """One Polyak step, with momentum, towards the best score known. False if there is no more to gain."""
        disagreements = np.count_nonzero(self._slope)
        if not disagreements or self.bound <= target or self._pace < 1e-3:
            return False
        if self._stalled >= _PATIENCE:
            self._pace, self._stalled = self._pace * _SLOWING, 0
        gap = min(self._value - target, _WIDEST_GAP) if target > -math.inf else 10.0
        self._velocity *= _MOMENTUM
        self._velocity += self._pace * gap / disagreements * self._slope
        self._multipliers = self._multipliers - self._velocity
        self._evaluate()
        return True

    def tighten(self, target: float, passes: int, steps: int, stop: Callable[[], bool]) -> int:
        """Balance while that closes enough of the gap to `target`, and then take steps. Returns how many of both."""
        done, passes = 0, passes if len(self._lent) or len(self.counters) else 0
        while done < passes and self.bound > target and not stop():
            gap, done = min(self.bound - target, _WIDEST_GAP) if target > -math.inf else 1.0, done + 1
            if self.balance(target) < _LEAST_PROGRESS * gap:
                break
        last = done + steps
        while done < last and not stop() and self.step(target):
            done += 1
        return done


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
def with_loans(local: np.ndarray, positions: np.ndarray, lent: np.ndarray) -> np.ndarray:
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
    multipliers: np.ndarray, table: np.ndarray, counted: np.ndarray, path: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Each counter picks the positions that pay it best.

    Returns their total, the `count_bounds`, and the slope: +1 or -1 where a counter disagrees with `path`.
    """
    length, top, total = len(path), table.shape[1] - 1, 0.0
    bounds, slope = np.empty((length + 1, len(table), top + 1)), np.empty(multipliers.shape)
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
            stay = bounds[t + 1, counter, count]
            go = bounds[t + 1, counter, min(count + 1, top)] + multipliers[t, counter]
            wanted = counted[counter, path[t]]
            chosen = go > stay or (go == stay and wanted)
            slope[t, counter] = np.float64(chosen) - np.float64(wanted)
            count = min(count + chosen, top)
    return total, bounds, slope
