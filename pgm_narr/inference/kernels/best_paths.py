"""The best path through the composed lattice, and the best completion of every state."""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.simd import max_plus
from pgm_narr.lattice.machine import Machine


def best_path(machine: Machine, local: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best score still to be had from each (position, state), and the path that earns it from the start."""
    _, paths, completions = best_paths(machine, local, np.array([0, len(local)]))
    return completions, paths


def best_paths(machine: Machine, local: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For stories laid end to end in `local`: their best scores, their paths, and the last one's completions."""
    longest = len(local) if len(offsets) == 2 else np.diff(offsets).max(initial=0)
    scores, paths = np.empty(len(offsets) - 1), np.empty(len(local), np.int32)
    completions = np.empty((longest + 1, len(machine.final)))
    _decode(local, offsets, *machine.tables, np.zeros((1, machine.padded.shape[1])), completions, scores, paths)
    return scores, paths, completions


@kernel
def _decode(
    local: np.ndarray,
    offsets: np.ndarray,
    next_state: np.ndarray,
    weights: np.ndarray,
    final: np.ndarray,
    context: np.ndarray,
    order: np.ndarray,
    group_starts: np.ndarray,
    onward: np.ndarray,
    completions: np.ndarray,
    scores: np.ndarray,
    paths: np.ndarray,
) -> None:
    n_labels = local.shape[2]
    for story in range(len(scores)):
        first, length = offsets[story], offsets[story + 1] - offsets[story]
        for state in range(len(final)):
            completions[length, state] = final[state]
        for t in range(length - 1, -1, -1):
            here, later, now = local[first + t], completions[t + 1], completions[t]
            for group in range(len(group_starts) - 1):
                leader = order[group_starts[group]]
                row, targets = here[context[leader]], next_state[leader]
                for label in range(n_labels):
                    onward[0, label] = row[label] + later[targets[label]]
                for state in order[group_starts[group] : group_starts[group + 1]]:
                    now[state] = max_plus(weights, state, onward, 0)
        scores[story] = completions[0, 0]
        state = 0
        for t in range(length):  # the same sums in the same order find the best arc again, with no back-pointers
            row, later, best = local[first + t, context[state]], completions[t + 1], completions[t, state]
            label = 0
            while (
                label < n_labels - 1 and weights[state, label] + (row[label] + later[next_state[state, label]]) < best
            ):
                label += 1
            paths[first + t] = label
            state = next_state[state, label]
