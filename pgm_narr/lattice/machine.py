"""The composed automaton, laid out for the kernels."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgm_narr.factors.immutable import Immutable, frozen
from pgm_narr.lattice.intersection import Intersection

LANES = 4  # rows of weights are padded to a multiple of this, for vector instructions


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
        states, labels = intersection.arcs.shape
        padded = np.full((states, -(-labels // LANES) * LANES), -np.inf)
        padded[:, :labels] = np.where(intersection.arcs >= 0, weights, -np.inf)
        self.intersection = intersection
        self.weights, self.final, self.context = padded[:, :labels], np.array(final, np.float64), intersection.context
        order, starts, self.group = intersection.groups
        next_state = intersection.next_state.view(np.uint32)
        self.arcs = Arcs(next_state, frozen(padded), self.final, self.context, order, starts)

    @cached_property
    def scaled(self) -> tuple[np.ndarray, float]:
        """exp(weights - shift), padded with 0, and that shift."""
        shift = float(self.arcs.weights.max())
        shift = shift if shift > -np.inf else 0.0
        return frozen(np.exp(self.arcs.weights - shift)), shift
