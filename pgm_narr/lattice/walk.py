"""Scoring many paths through one automaton."""

import numpy as np

from pgm_narr.core.jit import kernel


@kernel
def walk(next_state: np.ndarray, weights: np.ndarray, start: int, final: np.ndarray, paths: np.ndarray) -> np.ndarray:
    scores = np.empty(len(paths))
    for row in range(len(paths)):
        state, total = start, 0.0
        for position in range(paths.shape[1]):
            label = paths[row, position]
            total += weights[state, label]
            state = next_state[state, label]
        scores[row] = total + final[state]
    return scores
