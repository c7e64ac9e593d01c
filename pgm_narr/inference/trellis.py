"""Exact inference with tables, while few are open at once.

A position is open from its own step until the last table that reads it. A step remembers the labels of all open
positions, so with k of them open a position has labels^k steps.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm_narr.core import limits
from pgm_narr.inference.kernels import in_logs
from pgm_narr.inference.kernels.ancestral import draw_paths, follow_best
from pgm_narr.inference.kernels.in_logs import Steps
from pgm_narr.lattice import Lattice, Posterior, Samples
from pgm_narr.lattice.ends import in_story_order
from pgm_narr.lattice.machine import Machine

_MOST_OPEN = 30


class _Stretch(NamedTuple):
    """Positions that have the same open ones. A table may read the last of them, but no other."""

    positions: range
    before: tuple[int, ...]
    after: tuple[int, ...]


def _stretches(lattice: Lattice) -> Iterator[_Stretch]:
    closes = {lattice.length - 1: 0} if lattice.length else {}
    for table in lattice.tables:
        closes |= {each: max(closes.get(each, 0), *table.positions) for each in table.positions}
    first, before = 0, tuple[int, ...]()
    for last in sorted(closes):
        after = tuple(each for each in (*before, last) if closes[each] > last)
        yield _Stretch(range(first, last + 1), before, after)
        first, before = last + 1, after


def count_arcs(lattice: Lattice) -> float:
    """The work of one pass over the trellis; inf if it is past the limits."""
    n_labels, steps = len(lattice.labels), 0
    for stretch in _stretches(lattice):
        if len(stretch.before) > _MOST_OPEN:
            return np.inf
        steps += len(stretch.positions) * n_labels ** len(stretch.before)
    too_large = lattice.tables and steps * (lattice.n_states + n_labels) > limits.TRELLIS_CELLS
    return np.inf if too_large else steps * lattice.n_states * n_labels


def remembering(lattice: Lattice, number: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, ...]:
    """For each step: its position, what the tables that close there score, as `number`s, and its next steps."""
    n_labels, closing = len(lattice.labels), dict[int, list[tuple[list[int], np.ndarray]]]()
    for positions, scores in map(in_story_order, lattice.tables):
        closing.setdefault(positions[-1], []).append((positions, scores))
    stretches = list(_stretches(lattice))
    widths = [n_labels ** len(each.before) for each in stretches for _ in each.positions]
    position = np.repeat(np.arange(lattice.length, dtype=np.uint32), np.array(widths, int))
    extra = np.zeros((len(position), n_labels), number(np.zeros(1)).dtype)
    next_step, stop = np.empty(extra.shape, np.uint32), 0
    for stretch, before, after in stretches:
        width, axes = n_labels ** len(before), (*before, stretch[-1])
        first, stop = stop, stop + len(stretch) * width
        next_step[first:stop] = np.arange(first + width, stop + width)[:, None]
        last, shape = slice(stop - width, stop), (n_labels,) * len(axes)
        remembered = np.arange(stop, stop + n_labels ** len(after))
        next_step[last].reshape(shape)[...] = remembered.reshape([n_labels if each in after else 1 for each in axes])
        for positions, scores in closing.get(stretch[-1], ()):
            spread = number(scores).reshape([n_labels if each in positions else 1 for each in axes])
            extra[last].reshape(shape)[...] += spread
    return position, extra, next_step


def expected(uses: np.ndarray, scores: np.ndarray) -> float:
    return float(np.vdot(uses, np.maximum(scores, -1e300)))  # -inf is never used, but 0 × -inf is not 0


class Trellis:
    """Paths through `steps` and `machine`, each scoring `offset` more. A layer of `steps` is at its `position`."""

    def __init__(self, lattice: Lattice, machine: Machine, steps: Steps, position: np.ndarray, offset: float) -> None:
        self.lattice, self.machine, self.steps, self.position, self.offset = lattice, machine, steps, position, offset

    @classmethod
    def of(cls, lattice: Lattice) -> "Trellis":
        """Counts and opaque leaves play no part."""
        local, peaks = in_logs.less_peaks(lattice.local)
        steps = Steps(local, *remembering(lattice, np.asarray))
        return cls(lattice, lattice.machine, steps, np.arange(lattice.length), float(peaks.sum()))

    def _feasible(self, futures: np.ndarray) -> np.ndarray:
        if futures[0, 0] == -np.inf:
            raise self.lattice.infeasible()
        return futures

    @cached_property
    def _futures(self) -> np.ndarray:
        return self._feasible(in_logs.futures(self.machine, self.steps))

    @property
    def log_partition(self) -> float:
        return float(self._futures[0, 0] + self.offset)

    def best(self) -> np.ndarray:
        futures = self._feasible(in_logs.futures(self.machine, self.steps, best=True))
        return follow_best(self.machine.arcs, self.steps, futures, self.lattice.length)

    def posterior(self) -> Posterior:
        machine, steps = self.machine, self.steps
        uses = in_logs.tallies(machine, np.empty(steps.local.shape), arcs=True)
        score = in_logs.flow(machine, steps, self._futures, uses) + expected(uses.local, steps.local)
        score += expected(uses.arcs, machine.arcs.weights) + expected(uses.final, machine.final)
        marginals = np.zeros(self.lattice.unary.shape)
        np.add.at(marginals, self.position, uses.local.sum(axis=1))
        entropy = max(float(self._futures[0, 0] - score), 0.0)
        return Posterior(self.lattice.labels, np.minimum(marginals, 1.0), self.log_partition, entropy)

    def sample(self, n: int, random: np.random.Generator) -> Samples:
        paths = draw_paths(self.machine.arcs, self.steps, self._futures, random.random((self.lattice.length, n)))
        return Samples(self.lattice.labels.names(paths))
