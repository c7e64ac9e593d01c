"""The part of a lattice that is the same for every story."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from pgm_narr.core.labels import Labels
from pgm_narr.factors import Automaton, Counts, Factor
from pgm_narr.factors.immutable import Immutable
from pgm_narr.lattice.counters import Counters
from pgm_narr.lattice.intersection import intersect
from pgm_narr.lattice.machine import Machine


class Backbone(Immutable):
    """The automata and counts among some factors, aligned to the labels and composed on first need."""

    def __init__(self, labels: Labels, factors: Sequence[Factor]) -> None:
        self.labels = labels
        self.key = _shared(factors)
        self._aligned = {factor: factor.aligned(labels) for factor in self.key}
        active = [self._aligned[factor] for factor in self.key if factor.weight > 0]
        self.automata = tuple(each for each in active if isinstance(each, Automaton) and not each.at_leaves)
        self.counts = tuple(each for each in active if isinstance(each, Counts))
        self._machines: dict[bool, Machine] = {}

    @staticmethod
    def of(labels: Labels, factors: Sequence[Factor], known: "Backbone | None" = None) -> "Backbone":
        """`known` if it was made for these factors; else one shared with other recent graphs over them."""
        key = _shared(factors)
        if known is not None and known.key == key:
            return known
        return _recent(labels, tuple(map(type, labels)), key)

    def aligned(self, factor: Factor) -> Factor:
        return self._aligned.get(factor) or factor.aligned(self.labels)

    def machine(self, remember_label: bool) -> Machine:
        if remember_label not in self._machines:
            product = intersect(self.automata, len(self.labels), remember_label)
            weights, final = np.zeros(product.arcs.shape), np.zeros(len(product.arcs))
            for automaton, states in zip(self.automata, product.members.T, strict=True):
                weights += automaton.weight * automaton.weights[states]
                final += automaton.weight * automaton.final[states]
            self._machines[remember_label] = Machine(product, weights, final)
        return self._machines[remember_label]

    @cached_property
    def counters(self) -> Counters:
        return Counters(self.counts, len(self.labels))

    def __reduce__(self) -> tuple[type, tuple[Labels, tuple[Factor, ...]]]:
        return Backbone, (self.labels, self.key)


def _shared(factors: Sequence[Factor]) -> tuple[Factor, ...]:
    return tuple([each for each in factors if isinstance(each, (Automaton, Counts))])


@lru_cache(maxsize=8)
def _recent(labels: Labels, kinds: tuple[type, ...], factors: tuple[Factor, ...]) -> Backbone:
    """Factors compare by identity. `kinds` tells the labels 1 and True apart."""
    return Backbone(labels, factors)
