"""Following the futures from the start: each label in turn is drawn in proportion to them, or is the best."""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.forward_backward import log_futures
from pgm_narr.inference.kernels.in_logs import Steps, arc_odds, look_onward, plain_steps
from pgm_narr.lattice import Lattice, Samples
from pgm_narr.lattice.machine import Arcs


class Chain:
    """The composed lattice alone, ready to be drawn from, nearly twice as fast as from a trellis."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        self.log_partition, self._futures = log_futures(lattice.machine, lattice.local)
        if self.log_partition == -np.inf:
            raise lattice.infeasible()

    def paths(self, n: int, random: np.random.Generator) -> np.ndarray:
        lattice, steps = self.lattice, plain_steps(self.lattice.local)[0]
        return draw_paths(lattice.machine.arcs, steps, self._futures, random.random((lattice.length, n)))

    def sample(self, n: int, random: np.random.Generator) -> Samples:
        return Samples(self.lattice.labels.names(self.paths(n, random)))


@kernel
def draw_paths(arcs: Arcs, steps: Steps, futures: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """A path for each column of `uniform` (positions × paths)."""
    (length, n), n_labels, weights = uniform.shape, steps.extra.shape[1], arcs.weights
    paths, states, at = np.empty((n, length), np.int32), np.zeros(n, np.int64), np.zeros(n, np.int64)
    onward, odds = np.zeros((1, weights.shape[1])), np.empty(weights.shape)
    totals, filled_at = np.empty(len(weights)), np.zeros(len(weights), np.int64)
    for t in range(length):
        for row in range(n):
            state, step = states[row], at[row]
            if filled_at[state] != step + 1:  # draws in the same state share its arcs' odds
                filled_at[state] = step + 1
                look_onward(arcs, steps, futures, step, state, onward)
                totals[state] = arc_odds(weights, state, onward, odds, state)[1]
            chosen, left = 0, uniform[t, row] * totals[state]
            for label in range(n_labels):
                if odds[state, label] > 0:  # rounding may leave a little over, and the last allowed label takes it
                    chosen, left = label, left - odds[state, label]
                    if left < 0:
                        break
            paths[row, t], states[row], at[row] = chosen, arcs.next_state[state, chosen], steps.next_step[step, chosen]
    return paths


@kernel
def follow_best(arcs: Arcs, steps: Steps, futures: np.ndarray, length: int) -> np.ndarray:
    path, onward, state, step = np.empty(length, np.int32), np.zeros((1, arcs.weights.shape[1])), 0, 0
    for t in range(length):
        look_onward(arcs, steps, futures, step, state, onward)
        chosen, best = 0, -np.inf
        for label in range(steps.extra.shape[1]):
            if arcs.weights[state, label] + onward[0, label] > best:
                chosen, best = label, arcs.weights[state, label] + onward[0, label]
        path[t], state, step = chosen, arcs.next_state[state, chosen], steps.next_step[step, chosen]
    return path
