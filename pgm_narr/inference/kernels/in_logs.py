"""Sums and maxima over all paths, in logs, so that no score is too small for them.

A path takes one step at each position. On a plain lattice a step is just its position. With tables it also remembers
the labels that a table has still to score, and so one position has many steps (see `inference.trellis`).
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import inlined, kernel
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.kernels.simd import add_scaled, dot, group_dot, group_max_plus
from pgm_narr.lattice.machine import Arcs, Machine

TINY = 1e-200  # far above what underflow can lose, and its inverse is far from overflow


class Steps(NamedTuple):
    """Step 0 is the first; a step leads only to later ones, and one past the last is the story's end."""

    local: np.ndarray  # layers × context × labels
    layer: np.ndarray  # for each step: which layer of `local` it scores
    extra: np.ndarray  # steps × labels: what it scores on top of that
    next_step: np.ndarray  # steps × labels


class Tallies(NamedTuple):
    """Expected uses."""

    local: np.ndarray
    arcs: np.ndarray  # states × padded labels; empty if they are not wanted
    final: np.ndarray


def tallies(machine: Machine, local: np.ndarray, arcs: bool) -> Tallies:
    return Tallies(local, np.zeros(machine.arcs.weights.shape if arcs else (0, 0)), np.zeros(len(machine.final)))


def less_peaks(local: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each position's scores less the largest of them, and those peaks."""
    lowered, peaks = np.empty(local.shape), np.empty(len(local))
    flat = len(local), local.shape[1] * local.shape[2]
    _lower(frozen(local).reshape(flat), lowered.reshape(flat), peaks)
    return lowered, peaks


def plain_steps(local: np.ndarray) -> tuple[Steps, float]:
    """One step to a position, and what every path's score was lowered by."""
    (lowered, peaks), positions = less_peaks(local), np.arange(len(local), dtype=np.uint32)
    next_step = np.repeat(positions[:, None] + 1, local.shape[2], axis=1)
    return Steps(lowered, positions, np.zeros(next_step.shape), next_step), float(peaks.sum())


def futures(machine: Machine, steps: Steps, best: bool = False) -> np.ndarray:
    """Steps + 1 × states: the log sum over all the ways to the end, or the best of them."""
    found = np.empty((len(steps.layer) + 1, len(machine.final)))
    found[-1] = machine.final
    if best:
        _best_futures(machine.arcs, steps, found)
    else:
        _summed_futures(machine.arcs, *machine.scaled, steps, found)
    return found


def flow(machine: Machine, steps: Steps, futures: np.ndarray, tallies: Tallies) -> float:
    """Set the local marginals, add to the other tallies, and return the expected sum of the `extra` scores."""
    tallies.local[:] = 0.0
    if futures[0, 0] == -np.inf:
        return 0.0
    reach = np.zeros(futures.shape)
    reach[0, 0] = 1.0
    expected = _flow(machine.arcs, machine.scaled[0], steps, futures, reach, tallies)
    np.minimum(tallies.local, 1.0, out=tallies.local)
    tallies.final[:] += reach[-1]
    return expected


@kernel
def _lower(scores: np.ndarray, lowered: np.ndarray, peaks: np.ndarray) -> None:
    for t in range(len(scores)):
        peak = -np.inf
        for cell in range(scores.shape[1]):
            peak = max(peak, scores[t, cell])
        peaks[t] = peak = peak if peak > -np.inf else 0.0
        for cell in range(scores.shape[1]):
            lowered[t, cell] = scores[t, cell] - peak


@inlined
def look_onward(arcs: Arcs, steps: Steps, futures: np.ndarray, step: int, state: int, onward: np.ndarray) -> None:
    """What each label scores from here to the end, but for the weight of its arc."""
    layer, context = steps.layer[step], arcs.context[state]
    for label in range(steps.extra.shape[1]):
        later = futures[steps.next_step[step, label], arcs.next_state[state, label]]
        onward[0, label] = steps.local[layer, context, label] + steps.extra[step, label] + later


@inlined
def exponentiate(scores: np.ndarray, source: int, odds: np.ndarray, row: int, n_labels: int) -> tuple[float, float]:
    """Set odds[row] to exp(scores[source] - peak). Returns that peak and their sum, 0 if nothing is allowed."""
    peak, total = -1e300, 0.0
    for label in range(n_labels):
        peak = max(peak, scores[source, label])
    for label in range(n_labels):
        below = scores[source, label] - peak
        odds[row, label] = np.exp(below) if below > -700 else 0.0
        total += odds[row, label]
    return peak, total


@kernel
def arc_odds(weights: np.ndarray, state: int, onward: np.ndarray, odds: np.ndarray, row: int) -> tuple[float, float]:
    """As `exponentiate`, for one state's arcs with their weights."""
    for label in range(weights.shape[1]):
        odds[row, label] = weights[state, label] + onward[0, label]
    return exponentiate(odds, row, odds, row, weights.shape[1])


@kernel
def _best_futures(arcs: Arcs, steps: Steps, futures: np.ndarray) -> None:
    _, weights, _, _, order, group_starts = arcs
    onward = np.zeros((1, weights.shape[1]))
    for step in range(len(steps.layer) - 1, -1, -1):
        for group in range(len(group_starts) - 1):
            look_onward(arcs, steps, futures, step, order[group_starts[group]], onward)
            group_max_plus(weights, order, group_starts[group], group_starts[group + 1], onward, futures, step)


@kernel
def _summed_futures(arcs: Arcs, scaled: np.ndarray, shift: float, steps: Steps, futures: np.ndarray) -> None:
    """A group's states share their exponentials. One whose sum comes out too small to trust takes its own."""
    _, weights, _, _, order, group_starts = arcs
    onward, odds = np.zeros((1, weights.shape[1])), np.zeros((1, weights.shape[1]))
    for step in range(len(steps.layer) - 1, -1, -1):
        for group in range(len(group_starts) - 1):
            first, stop = group_starts[group], group_starts[group + 1]
            look_onward(arcs, steps, futures, step, order[first], onward)
            peak, anything = exponentiate(onward, 0, odds, 0, steps.extra.shape[1])
            group_dot(scaled, order, first, stop, odds, futures, step)
            for member in range(first, stop):
                state = order[member]
                level, total = peak + shift, futures[step, state]
                if total < TINY and anything > 0:
                    level, total = arc_odds(weights, state, onward, odds, 0)
                futures[step, state] = level + np.log(total)


@kernel
def _flow(
    arcs: Arcs, scaled: np.ndarray, steps: Steps, futures: np.ndarray, reach: np.ndarray, tallies: Tallies
) -> float:
    next_state, weights, _, context, order, group_starts = arcs
    marginals, uses, _ = tallies
    n_labels, width, expected = steps.extra.shape[1], weights.shape[1], 0.0
    onward, flows, odds = np.zeros((1, width)), np.zeros((1, width)), np.zeros((2, width))
    for step in range(len(steps.layer)):
        for group in range(len(group_starts) - 1):
            first, stop = group_starts[group], group_starts[group + 1]
            leader, reached = order[first], 0.0
            for member in range(first, stop):
                reached += reach[step, order[member]]
            if reached == 0:
                continue
            look_onward(arcs, steps, futures, step, leader, onward)
            exponentiate(onward, 0, odds, 0, n_labels)
            for member in range(first, stop):
                state = order[member]
                if reach[step, state] > 0:
                    total = dot(scaled, (state,), odds, 0)[0]
                    if total < TINY:
                        total = arc_odds(weights, state, onward, odds, 1)[1]
                    else:
                        for label in range(n_labels):
                            odds[1, label] = odds[0, label] * scaled[state, label]
                    add_scaled(flows, 0, odds, (1,), (reach[step, state] / total,))
                    if len(uses):
                        add_scaled(uses, state, odds, (1,), (reach[step, state] / total,))
            for label in range(n_labels):
                if flows[0, label] > 0:
                    reach[steps.next_step[step, label], next_state[leader, label]] += flows[0, label]
                    marginals[steps.layer[step], context[leader], label] += flows[0, label]
                    expected += flows[0, label] * steps.extra[step, label]
                    flows[0, label] = 0.0
    return expected
