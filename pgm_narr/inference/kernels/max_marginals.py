"""The best score of a path through each label at each position, from a forward pass over known completions.

Each step works on some `groups` of states: a search leaves out those that cannot beat the best sequence known.
"""

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.simd import raise_to
from pgm_narr.lattice.machine import Arcs


@kernel
def leave(arcs: Arcs, groups: np.ndarray, local: np.ndarray, reach: np.ndarray, leaving: np.ndarray) -> None:
    """Groups × labels: the best score of a prefix that leaves the group by that label."""
    _, weights, _, context, order, group_starts = arcs
    for group in groups:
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
def through(arcs: Arcs, groups: np.ndarray, leaving: np.ndarray, later: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Set the `best` whole path through each label, given the `later` completions; return that through each group."""
    best[:], by_group = -np.inf, np.empty(len(leaving))
    for group in groups:
        leader, peak = arcs.order[arcs.group_starts[group]], -np.inf
        for label in range(len(best)):
            score = leaving[group, label] + later[arcs.next_state[leader, label]]
            best[label], peak = max(best[label], score), max(peak, score)
        by_group[group] = peak
    return by_group


@kernel
def arrive(arcs: Arcs, groups: np.ndarray, leaving: np.ndarray, bonus: np.ndarray, reach: np.ndarray) -> None:
    """The best prefix that reaches each state, once each label has had its `bonus`."""
    reach[:] = -np.inf
    for group in groups:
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
    groups = np.arange(len(leaving))
    for t in range(len(local)):
        leave(arcs, groups, local[t], reach, leaving)
        through(arcs, groups, leaving, completions[t + 1], best[t])
        arrive(arcs, groups, leaving, bonus[t], reach)
    return best
