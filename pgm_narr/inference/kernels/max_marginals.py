"""The best score of a path through each label at each position, from a forward pass over known completions."""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.simd import raise_to
from pgm_narr.lattice.machine import Arcs


@kernel
def leave(arcs: Arcs, local: np.ndarray, reach: np.ndarray, leaving: np.ndarray) -> None:
    """Groups × labels: the best score of a prefix that leaves the group by that label."""
    _, weights, _, context, order, group_starts = arcs
    for group in range(len(leaving)):
        for label in range(leaving.shape[1]):
            leaving[group, label] = -np.inf
        last = group_starts[group + 1] - 1
        for member in range(group_starts[group], last + 1, 4):  # a short last batch repeats its last state
            a, b = order[member], order[min(member + 1, last)]
            c, d = order[min(member + 2, last)], order[min(member + 3, last)]
            raise_to(leaving, group, weights, (a, b, c, d), (reach[a], reach[b], reach[c], reach[d]))
        row = context[order[group_starts[group]]]
        for label in range(local.shape[1]):
            leaving[group, label] += local[row, label]


@kernel
def through(arcs: Arcs, leaving: np.ndarray, completions: np.ndarray, best: np.ndarray) -> None:
    """The best whole path through each label."""
    best[:] = -np.inf
    for group in range(len(leaving)):
        leader = arcs.order[arcs.group_starts[group]]
        for label in range(len(best)):
            best[label] = max(best[label], leaving[group, label] + completions[arcs.next_state[leader, label]])


@kernel
def arrive(arcs: Arcs, leaving: np.ndarray, bonus: np.ndarray, reach: np.ndarray) -> None:
    """The best prefix that reaches each state, once each label has had its `bonus`."""
    reach[:] = -np.inf
    for group in range(len(leaving)):
        leader = arcs.order[arcs.group_starts[group]]
        for label in range(len(bonus)):
            target = arcs.next_state[leader, label]
            reach[target] = max(reach[target], leaving[group, label] + bonus[label])


@kernel
def start(arcs: Arcs) -> tuple[np.ndarray, np.ndarray]:
    """The first `reach`, and room for `leaving`."""
    reach = np.empty(len(arcs.final))
    reach[:] = -np.inf
    reach[0] = 0.0
    return reach, np.empty((len(arcs.group_starts) - 1, arcs.weights.shape[1]))


@kernel
def max_marginals(arcs: Arcs, local: np.ndarray, bonus: np.ndarray, completions: np.ndarray) -> np.ndarray:
    """Positions × labels, under `local` and `bonus`; but a position's own bonus is left out of its row."""
    (reach, leaving), best = start(arcs), np.empty(bonus.shape)
    for t in range(len(local)):
        leave(arcs, local[t], reach, leaving)
        through(arcs, leaving, completions[t + 1], best[t])
        arrive(arcs, leaving, bonus[t], reach)
    return best
