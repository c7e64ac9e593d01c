"""The part of a lattice that is the same for every story."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from pgm_narr.core.labels import Labels
from pgm_narr.factors import Automaton, Counts, Factor
from pgm_narr.lattice.counters import Counters
from pgm_narr.lattice.intersection import intersect
from pgm_narr.lattice.machine import Machine


class Backbone:
    """The automata and counts among some factors, aligned to the labels and composed on first need."""

    def __init__(self, labels: Labels, factors: Sequence[Factor]) -> None:
        self.labels = labels
        self.key = _key(factors)
        self.aligned = {factor: factor.aligned(labels).replace() for factor, *_ in self.key}
        active = [self.aligned[factor] for factor, weight, *_ in self.key if weight > 0]
        self.automata = [each for each in active if isinstance(each, Automaton) and not each.at_leaves]
        self.counts = [each for each in active if isinstance(each, Counts)]
        self._machines: dict[bool, Machine] = {}

    @staticmethod
    def of(labels: Labels, factors: Sequence[Factor], known: "Backbone | None" = None) -> "Backbone":
        """`known` if it was made for these factors; else one shared with other recent graphs over them."""
        key = _key(factors)
        return known if known is not None and known.key == key else _recent(labels, key)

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

    def __reduce__(self) -> tuple[type, tuple[Labels, list[Factor]]]:
        return Backbone, (self.labels, [factor for factor, *_ in self.key])


_Key = tuple[tuple[Factor, float, bool, str], ...]


def _key(factors: Sequence[Factor]) -> _Key:
    """Factors compare by identity; their tables are read-only, but these attributes can be set."""
    shared = (each for each in factors if isinstance(each, Automaton | Counts))
    return tuple((each, each.weight, each.at_leaves, each.name) for each in shared)


@lru_cache(maxsize=8)
def _recent(labels: Labels, key: _Key) -> Backbone:
    return Backbone(labels, [factor for factor, *_ in key])
