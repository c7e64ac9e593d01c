"""Sums over all paths of the composed lattice.

The backward pass sums each state's futures. The forward pass then pushes true probabilities along the arcs, so
marginals sum to 1 however large the scores. Both run on scaled probabilities; a story in which a sum could have lost
anything to underflow is done again in logs.
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import inlined, kernel
from pgm_narr.inference.kernels.simd import add_scaled, dot
from pgm_narr.lattice.machine import Machine

_TINY = 1e-200  # far above what underflow can lose, and its inverse is far from overflow


class Expectations(NamedTuple):
    log_partition: np.ndarray  # for each story; -inf if nothing is allowed
    local: np.ndarray  # positions × context × labels: marginals
    arcs: np.ndarray  # states × labels: expected uses over all stories, if asked for
    final: np.ndarray  # states: expected endings over all stories
    local_entropy: np.ndarray  # for each story: log Z less the expected local score


def expectations(
    machine: Machine, local: np.ndarray, offsets: np.ndarray | None = None, arcs: bool = False
) -> Expectations:
    """For one story, or for several laid end to end in `local` and starting at `offsets`."""
    return _run(machine, local, np.array([0, len(local)]) if offsets is None else offsets, arcs, forward=True)[0]


def log_futures(machine: Machine, local: np.ndarray) -> tuple[float, np.ndarray]:
    """Log Z, and the log sum of each (position, state)'s futures, up to a constant for each position."""
    found, futures, in_logs = _run(machine, local, np.array([0, len(local)]), arcs=False, forward=False)
    with np.errstate(divide="ignore"):
        return float(found.log_partition[0]), futures if in_logs else np.log(futures)


def _run(
    machine: Machine, local: np.ndarray, offsets: np.ndarray, arcs: bool, forward: bool
) -> tuple[Expectations, np.ndarray, bool]:
    scaled, shift = machine.scaled
    lengths = np.diff(offsets)
    futures = np.empty((lengths.max(initial=0) + 1, len(scaled)))
    marginals, totals = np.empty(local.shape), np.empty((len(lengths), 2))
    uses, endings = np.zeros(scaled.shape if arcs else (0, 0)), np.zeros(len(scaled))
    _scaled(local, offsets, *machine.tables, scaled, shift, forward, futures, marginals, uses, endings, totals)
    if arcs:
        uses *= scaled
    unsafe = np.flatnonzero(np.isnan(totals[:, 0]))
    for story in unsafe:
        rows = slice(offsets[story], offsets[story + 1])
        totals[story] = _in_logs(local[rows], *machine.tables[:4], futures, marginals[rows], uses, endings)
    return (
        Expectations(totals[:, 0], marginals, uses[:, : local.shape[2]], endings, totals[:, 1]),
        futures,
        len(unsafe) > 0,
    )


@kernel
def _scaled(
    local: np.ndarray,
    offsets: np.ndarray,
    next_state: np.ndarray,
    weights: np.ndarray,
    final: np.ndarray,
    context: np.ndarray,
    order: np.ndarray,
    group_starts: np.ndarray,
    scaled: np.ndarray,
    shift: float,
    forward: bool,
    futures: np.ndarray,
    marginals: np.ndarray,
    uses: np.ndarray,
    endings: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Fill in each story's (log Z, local entropy), or NaN where the sums are unsafe."""
    n_states, n_labels, cells = len(final), local.shape[2], local.shape[1] * local.shape[2]
    flat_local, flat = local.reshape(len(local), cells), marginals.reshape(len(local), cells)
    onward, mass = np.zeros((1, scaled.shape[1])), np.zeros((1, scaled.shape[1]))
    peaks, rescale = np.empty(len(futures)), np.empty(len(futures))
    here, there, flows = np.empty(n_states), np.empty(n_states), np.empty(cells)
    final_peak = -1e300
    for state in range(n_states):
        final_peak = max(final_peak, final[state])

    for story in range(len(totals)):
        first, length = offsets[story], offsets[story + 1] - offsets[story]
        safe, log_scale, peak_sum = True, final_peak + shift * length, 0.0
        for state in range(n_states):
            futures[length, state] = np.exp(final[state] - final_peak)
            safe &= (futures[length, state] >= _TINY) | (final[state] == -np.inf)
        rescale[length] = 1.0
        for t in range(length - 1, -1, -1):
            peak = -1e300
            for cell in range(cells):
                peak = max(peak, flat_local[first + t, cell])
            for cell in range(cells):  # `marginals` holds the scaled local scores until the forward pass
                flat[first + t, cell] = np.exp(flat_local[first + t, cell] - peak)
            later, now, largest = futures[t + 1], futures[t], _TINY
            for group in range(len(group_starts) - 1):
                leader = order[group_starts[group]]
                row, targets = marginals[first + t, context[leader]], next_state[leader]
                for label in range(n_labels):
                    onward[0, label] = row[label] * (later[targets[label]] * rescale[t + 1])
                for state in order[group_starts[group] : group_starts[group + 1]]:
                    total = dot(scaled, state, onward, 0)
                    now[state], largest = total, max(largest, total)
                    if total < _TINY:  # safe only if the state truly has no future
                        for label in range(n_labels):
                            score = weights[state, label] + local[first + t, context[state], label]
                            safe &= (score == -np.inf) | (later[targets[label]] == 0)
            if not safe:
                break
            peaks[t], rescale[t] = peak, 1 / largest
            peak_sum += peak
            log_scale += np.log(largest)
        if not safe:
            totals[story, 0] = np.nan
            continue
        log_scale += np.log(futures[0, 0] * rescale[0])
        totals[story, 0], totals[story, 1] = log_scale + peak_sum, log_scale
        if not forward or log_scale == -np.inf:
            continue

        here[:] = 0.0
        here[0] = 1.0
        for t in range(length):
            later, now = futures[t + 1], futures[t]
            there[:] = 0.0
            flows[:] = 0.0
            for group in range(len(group_starts) - 1):
                leader = order[group_starts[group]]
                row, targets = marginals[first + t, context[leader]], next_state[leader]
                for label in range(n_labels):
                    onward[0, label] = row[label] * (later[targets[label]] * rescale[t + 1])
                    mass[0, label] = 0.0
                for state in order[group_starts[group] : group_starts[group + 1]]:
                    if here[state] > 0:
                        share = here[state] / now[state]
                        add_scaled(mass, 0, scaled, state, share)
                        if len(uses):
                            add_scaled(uses, state, onward, 0, share)
                into = flows[context[leader] * n_labels :]
                for label in range(n_labels):
                    flow = mass[0, label] * onward[0, label]
                    into[label] += flow
                    there[targets[label]] += flow
            expected = 0.0
            for cell in range(cells):
                flat[first + t, cell] = min(flows[cell], 1.0)
                expected += flows[cell] * (max(flat_local[first + t, cell], -1e300) - peaks[t])
            totals[story, 1] -= expected
            here, there = there, here
        for state in range(n_states):
            endings[state] += here[state]


@inlined
def arc_shares(
    weights: np.ndarray, local: np.ndarray, targets: np.ndarray, futures: np.ndarray, terms: np.ndarray
) -> tuple[float, float]:
    """Fill `terms` with each arc's weight relative to the best one's. Returns the best log weight, and their sum."""
    peak, total = -1e300, 0.0
    for label in range(len(terms)):
        terms[label] = weights[label] + local[label] + futures[targets[label]]
        peak = max(peak, terms[label])
    for label in range(len(terms)):
        terms[label] = np.exp(terms[label] - peak) if terms[label] > peak - 700 else 0.0
        total += terms[label]
    return peak, total


@kernel
def _in_logs(
    local: np.ndarray,
    next_state: np.ndarray,
    weights: np.ndarray,
    final: np.ndarray,
    context: np.ndarray,
    futures: np.ndarray,
    marginals: np.ndarray,
    uses: np.ndarray,
    endings: np.ndarray,
) -> tuple[float, float]:
    length, n_states, n_labels = len(local), len(final), local.shape[2]
    terms, log_scale = np.empty(n_labels), 0.0
    for state in range(n_states):
        futures[length, state] = final[state]
    for t in range(length - 1, -1, -1):
        largest = -np.inf
        for state in range(n_states):
            peak, total = arc_shares(weights[state], local[t, context[state]], next_state[state], futures[t + 1], terms)
            futures[t, state] = peak + np.log(total)
            largest = max(largest, futures[t, state])
        if largest == -np.inf:
            return -np.inf, 0.0
        for state in range(n_states):
            futures[t, state] -= largest
        log_scale += largest
    log_partition = log_scale + futures[0, 0]
    if log_partition == -np.inf:
        return -np.inf, 0.0

    here, expected = np.zeros(n_states), 0.0
    here[0] = 1.0
    marginals[:] = 0.0
    for t in range(length):
        there = np.zeros(n_states)
        for state in range(n_states):
            if here[state] == 0:
                continue
            peak, total = arc_shares(weights[state], local[t, context[state]], next_state[state], futures[t + 1], terms)
            for label in range(n_labels):
                flow = here[state] * terms[label] / total
                if flow > 0:
                    there[next_state[state, label]] += flow
                    marginals[t, context[state], label] = min(marginals[t, context[state], label] + flow, 1.0)
                    expected += flow * local[t, context[state], label]
                    if len(uses):
                        uses[state, label] += flow
        here = there
    for state in range(n_states):
        endings[state] += here[state]
    return log_partition, log_partition - expected
