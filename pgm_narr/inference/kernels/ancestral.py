"""Exact draws from the composed lattice: each label in turn, in proportion to the sum of its futures."""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.forward_backward import arc_shares, log_futures
from pgm_narr.lattice import Lattice


def sample_paths(lattice: Lattice, n: int, random: np.random.Generator) -> np.ndarray:
    """n × positions. Counts and leaf factors play no part."""
    log_partition, futures = log_futures(lattice.machine, lattice.local)
    if log_partition == -np.inf:
        raise lattice.infeasible()
    machine, paths = lattice.machine, np.empty((n, lattice.length), np.int32)
    uniform = random.random((lattice.length, n))
    _draw(lattice.local, machine.next_state, machine.padded, machine.context, futures, uniform, paths)
    return paths


@kernel
def _draw(
    local: np.ndarray,
    next_state: np.ndarray,
    weights: np.ndarray,
    context: np.ndarray,
    futures: np.ndarray,
    uniform: np.ndarray,
    paths: np.ndarray,
) -> None:
    states, filled_at = np.zeros(len(paths), np.int64), np.zeros(len(weights), np.int64)
    shares, totals = np.empty(next_state.shape), np.empty(len(weights))
    for t in range(len(local)):
        for row in range(len(paths)):
            state = states[row]
            if filled_at[state] != t + 1:  # draws in the same state share its arcs' weights
                filled_at[state] = t + 1
                here = local[t, context[state]]
                totals[state] = arc_shares(weights[state], here, next_state[state], futures[t + 1], shares[state])[1]
            drawn, label, reached = uniform[t, row] * totals[state], 0, shares[state, 0]
            while reached <= drawn:
                label += 1
                reached += shares[state, label]
            paths[row, t], states[row] = label, next_state[state, label]
