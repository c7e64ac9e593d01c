"""The best path through the composed lattice.

A backward pass finds each state's best completion. The same sums in the same order then find the best arcs again from
the start, so no back-pointers are kept.
"""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.kernels.simd import column_max_plus, four, max_plus
from pgm_narr.lattice.lattice import check_cells
from pgm_narr.lattice.machine import Arcs, Machine

_ALL = np.empty((0, 0), bool)


def best_path(machine: Machine, local: np.ndarray, live: np.ndarray = _ALL) -> tuple[np.ndarray, np.ndarray]:
    """The best score still to be had from each (position, state), and the path that earns it from the start.

    `live` (positions × groups) keeps it to some groups of states.
    """
    _, paths, completions = _decode(machine.arcs, machine.by_label, frozen(local), np.array([0, len(local)]), live)
    return completions, paths


def best_paths(machine: Machine, local: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For stories laid end to end in `local`: their best scores, and their paths."""
    check_cells(int(np.diff(offsets).max(initial=0)), len(machine.final))
    return _decode(machine.arcs, machine.by_label, frozen(local), offsets, _ALL)[:2]


@kernel
def _decode(
    arcs: Arcs, by_label: np.ndarray, local: np.ndarray, offsets: np.ndarray, live: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    next_state, weights, final, context, order, group_starts = arcs
    n_labels, onward, best = local.shape[2], np.zeros((1, weights.shape[1])), np.empty((1, by_label.shape[1]))
    scores, paths, longest = np.empty(len(offsets) - 1), np.empty(len(local), np.int32), 0
    for story in range(len(scores)):
        longest = max(longest, offsets[story + 1] - offsets[story])
    completions = np.empty((longest + 1, len(final)))
    if len(live):
        completions[:] = -np.inf
    for story in range(len(scores)):
        first, length = offsets[story], offsets[story + 1] - offsets[story]
        for state in range(len(final)):
            completions[length, state] = final[state]
        for t in range(length - 1, -1, -1):
            at, now, later = np.uint64(first + t), np.uint64(t), np.uint64(t + 1)
            for group in range(len(group_starts) - 1 if t else 1):  # at first, only the start's group matters
                if len(live) and not live[t, group]:
                    continue
                start, last = group_starts[group], group_starts[group + 1] - 1
                leader = order[start]
                row = context[leader]
                for label in range(n_labels):
                    onward[0, label] = local[at, row, label] + completions[later, next_state[leader, label]]
                if len(by_label):  # a plain chain takes all its states at once
                    column_max_plus(by_label, onward, best)
                    for state in range(len(final)):
                        completions[t, state] = best[0, state]
                elif start == last:
                    completions[now, leader] = max_plus(weights, (leader,), onward, 0)[0]
                else:
                    for member in range(start, last + 1, 4):
                        i, j, k, m = four(member, last)
                        a, b, c, d = order[i], order[j], order[k], order[m]
                        found = max_plus(weights, (a, b, c, d), onward, 0)
                        completions[now, a], completions[now, b], completions[now, c], completions[now, d] = found
        scores[story], here = completions[0, 0], np.uint32(0)
        for t in range(length):
            at, later, row, chosen = np.uint64(first + t), np.uint64(t + 1), context[here], 0
            for label in range(n_labels):
                rest = local[at, row, label] + completions[later, next_state[here, label]]
                if weights[here, label] + rest >= completions[t, here]:
                    chosen = label
                    break
            paths[at], here = chosen, next_state[here, chosen]
    return scores, paths, completions
