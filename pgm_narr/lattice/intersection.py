"""The trimmed intersection of automata. It holds no scores, so new weights and refitted tables reuse it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from pgm_narr.factors import Automaton, algebra
from pgm_narr.factors.immutable import frozen

_ADVICE = "score one at the leaves (at_leaves=True), write counts as one Counts factor, or decode with 'ilp' or 'bp'"


@dataclass(frozen=True)
class _Request:
    """Compares by topology alone, for the cache."""

    topologies: tuple[bytes, ...]
    n_labels: int
    remember_label: bool
    automata: Sequence[Automaton] = field(compare=False)


@dataclass(frozen=True, eq=False)
class Intersection:
    """State 0 is the start."""

    arcs: np.ndarray  # states × labels: the next state, or -1
    members: np.ndarray  # states × automata: each automaton's own state
    context: np.ndarray  # states: the label last read, where it is remembered; else 0

    @cached_property
    def next_state(self) -> np.ndarray:
        """The arcs, with each missing one pointed where its label leads elsewhere, so that more rows are equal."""
        return frozen(np.where(self.arcs >= 0, self.arcs, np.maximum(self.arcs.max(axis=0), 0)).astype(np.int32))

    @cached_property
    def groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """States with the same context and next states share most of a kernel's work; a plain chain is one group.

        Returns the states sorted by group, where each group starts among them, and each state's group.
        """
        _, group = algebra.row_classes(np.column_stack([self.next_state, self.context]))
        starts = np.append(0, np.cumsum(np.bincount(group)))
        order = np.argsort(group, kind="stable").astype(np.uint32)
        return frozen(order), frozen(starts), frozen(group.astype(np.uint32))


def intersect(automata: Sequence[Automaton], n_labels: int, remember_label: bool) -> Intersection:
    return _intersect(_Request(tuple(each.topology() for each in automata), n_labels, remember_label, automata))


@lru_cache(maxsize=16)
def _intersect(request: _Request) -> Intersection:
    n_labels = request.n_labels
    what = "the intersection of " + ", ".join(repr(each.name) for each in request.automata)
    if request.remember_label:  # the start may pass for label 0: a first position scores alike in every context
        arcs = np.tile(np.arange(n_labels, dtype=np.int32), (n_labels, 1))
    else:
        arcs = np.zeros((1, n_labels), np.int32)
    members, can_end = np.arange(len(arcs))[:, None], np.ones(len(arcs), bool)
    for automaton in request.automata:
        own = np.where(automaton.weights > -np.inf, automaton.next_state, -1)
        arcs, left, right = algebra.product(arcs, own, automaton.start, what, _ADVICE)
        can_end = can_end[left] & (automaton.final[right] > -np.inf)
        arcs, kept = algebra.trim(arcs, can_end)
        members, can_end = np.column_stack([members[left], right])[kept], can_end[kept]
    return Intersection(frozen(arcs), frozen(members[:, 1:]), frozen(members[:, 0].astype(np.uint32)))
