"""Revising one position at a time, from left to right, with every other position held as it is.

A backward pass first finds what the rest of the story scores from each state, so a sweep is linear in its length.
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.in_logs import exponentiate
from pgm_narr.inference.kernels.messages import EXPECTED, table_message
from pgm_narr.lattice.ends import Ends


class Uncomposed(NamedTuple):
    """The factors side by side. The automata and counters share one numbering of states, and each has its start."""

    unary: np.ndarray
    pairwise: np.ndarray  # empty if there is none
    next_state: np.ndarray
    weights: np.ndarray
    final: np.ndarray
    starts: np.ndarray


class Walk(NamedTuple):
    """Where a Gibbs sweep has got to."""

    path: np.ndarray
    states: np.ndarray  # each automaton's, before the position at hand
    suffixes: np.ndarray  # positions + 1 × states: what the path scores from there on
    chances: np.ndarray  # positions × labels: what each label was last drawn with


@kernel
def score_suffixes(factors: Uncomposed, walk: Walk) -> None:
    for state in range(len(factors.final)):
        walk.suffixes[len(walk.path), state] = factors.final[state]
    for t in range(len(walk.path) - 1, -1, -1):
        label = walk.path[t]
        for state in range(len(factors.final)):
            later = walk.suffixes[t + 1, factors.next_state[state, label]]
            walk.suffixes[t, state] = factors.weights[state, label] + later


@kernel
def redraw(
    factors: Uncomposed, ends: Ends, walk: Walk, first: int, uniform: np.ndarray, extra: np.ndarray, temperature: float
) -> None:
    """Draw a label for each `uniform` number, from position `first` on. Each label also scores its `extra`."""
    unary, pairwise, next_state, weights, _, _ = factors
    path, states, suffixes, chances = walk
    n_labels, scores = len(extra), np.empty((1, len(extra)))
    for t in range(first, first + len(uniform)):
        for label in range(n_labels):
            scores[0, label] = unary[t, label] + extra[label]
            if len(pairwise) and t > 0:
                scores[0, label] += pairwise[t - 1, path[t - 1], label]
            if t < len(pairwise):
                scores[0, label] += pairwise[t, label, path[t + 1]]
        for state in states:
            for label in range(n_labels):
                scores[0, label] += weights[state, label] + suffixes[t + 1, next_state[state, label]]
        for entry in range(ends.position_starts[t], ends.position_starts[t + 1]):
            end, cell, stride = ends.by_position[entry], 0, 0
            for other in range(ends.end_starts[ends.table[end]], ends.end_starts[ends.table[end] + 1]):
                cell = cell * n_labels + (0 if other == end else path[ends.position[other]])
                stride = stride * n_labels + (other == end)
            for label in range(n_labels):
                scores[0, label] += ends.scores[ends.score_starts[ends.table[end]] + cell + label * stride]
        for label in range(n_labels):
            scores[0, label] /= temperature
        total, left = exponentiate(scores, 0, chances, t, n_labels)[1], uniform[t - first]
        for label in range(n_labels):
            chances[t, label] /= total
            if chances[t, label] > 0 and left >= 0:
                path[t], left = label, left - chances[t, label]
        for part in range(len(states)):
            states[part] = next_state[states[part], path[t]]


@kernel
def _expected_suffixes(factors: Uncomposed, chances: np.ndarray) -> np.ndarray:
    _, _, next_state, weights, final, _ = factors
    suffixes = np.zeros((len(chances) + 1, len(final)))
    for state in range(len(final)):
        suffixes[len(chances), state] = final[state]
    for t in range(len(chances) - 1, -1, -1):
        for label in range(chances.shape[1]):
            for state in range(len(final) if chances[t, label] > 0 else 0):
                later = suffixes[t + 1, next_state[state, label]]
                suffixes[t, state] += chances[t, label] * (weights[state, label] + later)
    return suffixes


@kernel
def _add_expected(scores: np.ndarray, chance: float, row: np.ndarray) -> None:
    for label in range(len(row) if chance > 0 else 0):
        scores[0, label] += chance * row[label]


@kernel
def average(factors: Uncomposed, ends: Ends, chances: np.ndarray, heard: np.ndarray) -> float:
    """Mean field: set each position's `chances` by its labels' expected scores. `heard` has them again for each end.

    Returns the expected score afterwards.
    """
    unary, pairwise, next_state, weights, final, starts = factors
    n_labels, suffixes, expected = unary.shape[1], _expected_suffixes(factors, chances), 0.0
    behind, scores, reach = np.empty((1, n_labels)), np.empty((1, n_labels)), np.zeros((2, len(final)))
    for start in starts:
        reach[0, start] = 1.0
    for t in range(len(unary)):
        here, there = reach[t % 2], reach[1 - t % 2]
        behind[:], scores[:], there[:] = 0.0, 0.0, 0.0  # `behind`: the factors that no later position has a say in
        _add_expected(behind, 1.0, unary[t])
        for other in range(n_labels if len(pairwise) else 0):
            if t > 0:
                _add_expected(behind, chances[t - 1, other], pairwise[t - 1, other])
            for label in range(n_labels if t < len(pairwise) and chances[t + 1, other] > 0 else 0):
                scores[0, label] += chances[t + 1, other] * pairwise[t, label, other]
        for state in range(len(final)):
            for label in range(n_labels if here[state] > 0 else 0):
                behind[0, label] += here[state] * weights[state, label]
                scores[0, label] += here[state] * suffixes[t + 1, next_state[state, label]]
        own_ends = ends.by_position[ends.position_starts[t] : ends.position_starts[t + 1]]
        for end in own_ends:
            is_last = end + 1 == ends.end_starts[ends.table[end] + 1]
            _add_expected(behind if is_last else scores, 1.0, table_message(ends, end, heard, np.int64(EXPECTED)))
        _add_expected(scores, 1.0, behind[0])
        total = exponentiate(scores, 0, scores, 0, n_labels)[1]
        for label in range(n_labels):
            if total > 0:  # else every label is forbidden beside some label elsewhere, and nothing changes
                chances[t, label] = scores[0, label] / total
            for end in own_ends:
                heard[end, label] = chances[t, label]
            if chances[t, label] > 0:
                expected += chances[t, label] * behind[0, label]
                for state in range(len(final)):
                    there[next_state[state, label]] += here[state] * chances[t, label]
    for state, chance in enumerate(reach[len(unary) % 2]):
        expected += chance * final[state] if chance > 0 else 0.0
    return expected
