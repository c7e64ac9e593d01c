"""Following label sequences through an automaton."""

import numpy as np

from pgm_narr.core.jit import kernel


@kernel
def walk(next_state: np.ndarray, start: int, labels: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For sequences laid end to end: each arc that is taken, as a cell of the flat table, and each one's last state."""
    arcs, last = np.empty(len(labels), np.int64), np.empty(len(offsets) - 1, np.int64)
    for sequence in range(len(last)):
        state = start
        for at in range(offsets[sequence], offsets[sequence + 1]):
            arcs[at], state = state * next_state.shape[1] + labels[at], next_state[state, labels[at]]
        last[sequence] = state
    return arcs, last
