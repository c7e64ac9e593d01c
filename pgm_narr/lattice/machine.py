"""The composed automaton, laid out for the kernels."""

from functools import cached_property

import numpy as np

from pgm_narr.lattice.intersection import Intersection

LANES = 4  # rows of weights are padded to a multiple of this, for vector instructions


class Machine:
    """An intersection with scores: `weights` is states × labels, and `final` has one for each state."""

    def __init__(self, intersection: Intersection, weights: np.ndarray, final: np.ndarray) -> None:
        states, labels = intersection.arcs.shape
        self.intersection = intersection
        self.next_state = intersection.next_state.view(np.uint32)  # numba skips its test for negative indices
        self.context = intersection.context
        self.order, self.group_starts, self.group = intersection.groups
        self.padded = np.full((states, -(-labels // LANES) * LANES), -np.inf)
        self.padded[:, :labels] = np.where(intersection.arcs >= 0, weights, -np.inf)
        self.final = np.array(final, np.float64)
        self.tables = (self.next_state, self.padded, self.final, self.context, self.order, self.group_starts)

    @property
    def weights(self) -> np.ndarray:
        return self.padded[:, : self.next_state.shape[1]]

    @cached_property
    def scaled(self) -> tuple[np.ndarray, float]:
        """exp(weights - shift), and that shift."""
        shift = float(self.padded.max())
        shift = shift if shift > -np.inf else 0.0
        return np.exp(self.padded - shift), shift
