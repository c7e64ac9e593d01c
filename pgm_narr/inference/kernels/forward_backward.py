"""Sums over all paths of the composed lattice.

The backward pass sums each state's futures. The forward pass then pushes true probabilities along the arcs, so
marginals sum to 1 however large the scores. Both run on scaled probabilities; a story in which a sum could have lost
anything to underflow is done again in logs.
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.kernels import in_logs
from pgm_narr.inference.kernels.in_logs import TINY, Tallies
from pgm_narr.inference.kernels.simd import add_scaled, column_dot, group_dot
from pgm_narr.lattice.lattice import check_cells
from pgm_narr.lattice.machine import Arcs, Machine


class Expectations(NamedTuple):
    log_partition: np.ndarray  # for each story; -inf if nothing is allowed
    local: np.ndarray  # positions × context × labels: marginals
    arcs: np.ndarray  # states × labels: expected uses over all stories, if asked for
    final: np.ndarray  # states: expected endings over all stories

    @property
    def marginals(self) -> np.ndarray:
        """Positions × labels, summed over the contexts."""
        return self.local[:, 0] if self.local.shape[1] == 1 else np.minimum(self.local.sum(axis=1), 1.0)


class _Scaled(NamedTuple):
    """Scores as probabilities, each table or position divided by its largest."""

    weights: np.ndarray
    by_label: np.ndarray  # this and the next: the weights again, if they are those of a plain chain
    by_state: np.ndarray
    local: np.ndarray
    futures: np.ndarray  # positions + 1 × states, for one story at a time
    rescale: np.ndarray  # positions + 1: one over the largest of those futures


def expectations(
    machine: Machine, local: np.ndarray, offsets: np.ndarray | None = None, arcs: bool = False
) -> Expectations:
    """For one story, or for several laid end to end in `local` and starting at `offsets`."""
    offsets = np.array([0, len(local)]) if offsets is None else offsets
    check_cells(longest := int(np.diff(offsets).max(initial=0)), len(machine.final))
    scaled, peaks = _scaled(machine, local, longest)
    tallies = in_logs.tallies(machine, scaled.local, arcs)  # each position's marginals replace its scaled scores
    log_partition, safe = _each_story(machine.arcs, scaled, frozen(local), peaks, offsets, tallies)
    if arcs:
        tallies.arcs[:] *= scaled.weights
    for story in np.flatnonzero(~safe):
        rows = slice(offsets[story], offsets[story + 1])
        steps, shift = in_logs.plain_steps(local[rows])
        futures = in_logs.futures(machine, steps)
        in_logs.flow(machine, steps, futures, tallies._replace(local=tallies.local[rows]))
        log_partition[story] = futures[0, 0] + shift
    return Expectations(log_partition, tallies.local, tallies.arcs[:, : local.shape[2]], tallies.final)


def log_futures(machine: Machine, local: np.ndarray) -> tuple[float, np.ndarray]:
    """Log Z, and the log sum of each (position, state)'s futures, up to a constant for each position."""
    scaled, peaks = _scaled(machine, local, len(local))
    log_sum, safe = _backward(machine.arcs, scaled, frozen(local), 0, len(local))
    if safe:
        with np.errstate(divide="ignore"):
            return log_sum + float(peaks.sum()), np.log(scaled.futures)
    steps, shift = in_logs.plain_steps(local)
    futures = in_logs.futures(machine, steps)
    return float(futures[0, 0] + shift), futures


def _scaled(machine: Machine, local: np.ndarray, longest: int) -> tuple[_Scaled, np.ndarray]:
    """Also the log of all that each position was divided by."""
    (weights, shift), (lowered, peaks) = machine.scaled, in_logs.less_peaks(local)
    room = np.empty((longest + 1, len(weights))), np.empty(longest + 1)
    return _Scaled(weights, *machine.scaled_both_ways, np.exp(lowered, out=lowered), *room), peaks + shift


@kernel
def _each_story(
    arcs: Arcs, scaled: _Scaled, local: np.ndarray, peaks: np.ndarray, offsets: np.ndarray, tallies: Tallies
) -> tuple[np.ndarray, np.ndarray]:
    """Each story's log Z, and whether its sums were safe. Only safe stories are tallied."""
    log_partition, safe = np.empty(len(offsets) - 1), np.empty(len(offsets) - 1, np.bool_)
    for story in range(len(safe)):
        first, length = offsets[story], offsets[story + 1] - offsets[story]
        log_sum, safe[story] = _backward(arcs, scaled, local, first, length)
        if safe[story] and log_sum > -np.inf:
            _forward(arcs, scaled, first, length, tallies)
        for t in range(first, first + length):
            log_sum += peaks[t]
        log_partition[story] = log_sum
    return log_partition, safe


@kernel
def _backward(arcs: Arcs, scaled: _Scaled, local: np.ndarray, first: int, length: int) -> tuple[float, bool]:
    """Fill in the futures. Returns the log of the scaled sum over all paths, and whether underflow spared it."""
    next_state, weights, final, context, order, group_starts = arcs
    odds, by_label, _, local_odds, futures, rescale = scaled
    sums = np.empty(by_label.shape[1])
    n_labels, onward, log_scale = local.shape[2], np.zeros((1, odds.shape[1])), -1e300
    for state in range(len(final)):
        log_scale = max(log_scale, final[state])
    for state in range(len(final)):
        futures[length, state] = np.exp(final[state] - log_scale)
        if futures[length, state] < TINY and final[state] > -np.inf:
            return 0.0, False
    rescale[length] = 1.0
    for t in range(length - 1, -1, -1):
        at, later, scale, largest = np.uint64(first + t), np.uint64(t + 1), rescale[t + 1], TINY
        for group in range(len(group_starts) - 1):
            leader = order[group_starts[group]]
            row = context[leader]
            for label in range(n_labels):
                onward[0, label] = local_odds[at, row, label] * (futures[later, next_state[leader, label]] * scale)
            if len(by_label):
                column_dot(by_label, onward, sums)
                for state in range(len(final)):
                    futures[t, state] = sums[state]
            else:
                group_dot(odds, order, group_starts[group], group_starts[group + 1], onward, futures, t)
        for state in range(len(final)):
            largest = max(largest, futures[t, state])
            if futures[t, state] < TINY:  # safe only if the state truly has no future
                for label in range(n_labels):
                    allowed = weights[state, label] + local[at, context[state], label] > -np.inf
                    if allowed and futures[later, next_state[state, label]] > 0:
                        return 0.0, False
        rescale[t] = 1 / largest
        log_scale += np.log(largest)
    return log_scale + np.log(futures[0, 0] * rescale[0]), True


@kernel
def _forward(arcs: Arcs, scaled: _Scaled, first: int, length: int, tallies: Tallies) -> None:
    """Share each state's probability among its arcs. The tally of an arc still lacks its scaled weight."""
    next_state, _, final, context, order, group_starts = arcs
    odds, _, by_state, local_odds, futures, rescale = scaled
    marginals, uses, endings = tallies
    n_contexts, n_labels = local_odds.shape[1:]
    onward, mass = np.zeros((1, odds.shape[1])), np.zeros((1, (by_state if len(by_state) else odds).shape[1]))
    here, shares, flows = np.zeros(len(final)), np.empty(len(final)), np.zeros((n_contexts, n_labels))
    here[0] = 1.0
    for t in range(length):
        at, later, scale = np.uint64(first + t), np.uint64(t + 1), rescale[t + 1]
        for state in range(len(final)):
            shares[state], here[state] = here[state] / max(futures[t, state], TINY), 0.0
        for group in range(len(group_starts) - 1):
            member, stop = group_starts[group], group_starts[group + 1]
            leader = order[member]
            row = context[leader]
            for label in range(n_labels):
                onward[0, label] = local_odds[at, row, label] * (futures[later, next_state[leader, label]] * scale)
                mass[0, label] = 0.0
            for each in range(member, stop if len(uses) else member):
                if shares[order[each]] > 0:
                    add_scaled(uses, order[each], onward, (0,), (shares[order[each]],))
            if len(by_state):
                column_dot(by_state, shares, mass)
                member = stop
            while member + 4 <= stop:
                a, b, c, d = order[member], order[member + 1], order[member + 2], order[member + 3]
                add_scaled(mass, 0, odds, (a, b, c, d), (shares[a], shares[b], shares[c], shares[d]))
                member += 4
            for each in range(member, stop):
                add_scaled(mass, 0, odds, (order[each],), (shares[order[each]],))
            for label in range(n_labels):
                flow = mass[0, label] * onward[0, label]
                flows[row, label] += flow
                here[next_state[leader, label]] += flow
        for each in range(n_contexts):
            for label in range(n_labels):
                marginals[at, each, label], flows[each, label] = min(flows[each, label], 1.0), 0.0
    for state in range(len(final)):
        endings[state] += here[state]
