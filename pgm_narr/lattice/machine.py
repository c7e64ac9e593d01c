"""The composed automaton, laid out for the kernels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm_narr.factors.immutable import Immutable, frozen
from pgm_narr.lattice.intersection import Intersection

LANES = 4  # rows of weights are padded to a multiple of this, for vector instructions
TILE = 40  # as many sums as the vector registers hold at once


class Arcs(NamedTuple):
    """What a kernel reads of a machine. Indices are unsigned, so that numba skips its test for negative ones."""

    next_state: np.ndarray  # states × labels
    weights: np.ndarray  # states × labels, padded with -inf
    final: np.ndarray
    context: np.ndarray
    order: np.ndarray  # the states, sorted by group (see `Intersection.groups`)
    group_starts: np.ndarray


class Machine(Immutable):
    """An intersection with scores: `weights` is states × labels, and `final` has one for each state."""

    def __init__(self, intersection: Intersection, weights: np.ndarray, final: np.ndarray) -> None:
        labels = intersection.arcs.shape[1]
        padded = _padded(np.where(intersection.arcs >= 0, weights, -np.inf), LANES, -np.inf)
        self.intersection = intersection
        self.weights, self.final, self.context = padded[:, :labels], np.array(final, np.float64), intersection.context
        order, starts, self.group = intersection.groups
        next_state = intersection.next_state.view(np.uint32)
        self.arcs = Arcs(next_state, padded, self.final, self.context, order, starts)

    @cached_property
    def scaled(self) -> tuple[np.ndarray, float]:
        """exp(weights - shift), padded with 0, and that shift."""
        shift = float(self.arcs.weights.max())
        shift = shift if shift > -np.inf else 0.0
        return _padded(np.exp(self.weights - shift), LANES, 0.0), shift

    @cached_property
    def by_label(self) -> np.ndarray:
        """Labels × states: the weights, for `simd.column_max_plus`."""
        return self._tiled(self.weights.T, -np.inf)

    @cached_property
    def scaled_both_ways(self) -> tuple[np.ndarray, np.ndarray]:
        """The scaled weights by label and by state, for `simd.column_dot`."""
        scaled = self.scaled[0][:, : self.weights.shape[1]]
        return self._tiled(scaled.T, 0.0), self._tiled(scaled, 0.0)

    def _tiled(self, table: np.ndarray, fill: float) -> np.ndarray:
        """Only a plain chain, whose states are one group, goes by columns. For any other the table has no rows."""
        return _padded(table if len(self.arcs.group_starts) == 2 else table[:0], TILE, fill)


def _padded(table: np.ndarray, multiple: int, fill: float) -> np.ndarray:
    """With rows whose length is a `multiple`, starting on a cache line."""
    rows, width = len(table), -(-table.shape[1] // multiple) * multiple
    block = np.full(rows * width + 8, fill)
    padded = block[-block.ctypes.data % 64 // 8 :][: rows * width].reshape(rows, width)
    padded[:, : table.shape[1]] = table
    return frozen(padded)
