"""Rewriting factors in the shape that suits an algorithm, where that is cheap. No sequence's score changes."""

import math

import numpy as np

from pgm_narr.core import limits
from pgm_narr.factors import Automaton, Counts, Global
from pgm_narr.factors.algebra import counting
from pgm_narr.lattice import Lattice

CHEAP_SEQUENCES = 200_000
_CHEAP_ARCS = 1_000_000_000  # positions × states × labels
_FEW_STATES = 2_000


def _is_cheap(lattice: Lattice, sizes: list[int]) -> bool:
    states = lattice.n_states * math.prod(sizes)
    arcs = states * len(lattice.labels)
    fits = states <= limits.AUTOMATON_STATES and arcs <= limits.AUTOMATON_ARCS
    return fits and arcs * lattice.length <= _CHEAP_ARCS and states * lattice.length <= limits.TRELLIS_CELLS


def fold_leaf_automata(lattice: Lattice) -> Lattice:
    sizes = [each.n_states for each in lattice.opaque if isinstance(each, Automaton)]
    if not sizes or not _is_cheap(lattice, sizes):
        return lattice
    factors = [each.replace(at_leaves=False) if isinstance(each, Automaton) else each for each in lattice.factors]
    return lattice.with_factors(factors)


def fold_counts(lattice: Lattice) -> Lattice:
    if not lattice.counts or not _is_cheap(lattice, (np.minimum(lattice.counters.caps, lattice.length) + 1).tolist()):
        return lattice
    others = [each for each in lattice.factors if not isinstance(each, Counts)]
    return lattice.with_factors([*others, *lattice.counting_automata()])


def fold_globals(lattice: Lattice) -> Lattice:
    """In a very short story, a global factor is a table over every position."""
    n_labels, length = len(lattice.labels), lattice.length
    if not any(isinstance(each, Global) for each in lattice.opaque) or max(n_labels, 2) ** length > CHEAP_SEQUENCES:
        return lattice

    factors = [each.tabulated(length) if isinstance(each, Global) else each for each in lattice.factors]
    return lattice.with_factors(factors)


def unfold_counts(lattice: Lattice) -> Lattice:
    """Automata that only count, as `at_most` and `at_least` do, become `Counts` if their product would be large."""
    if math.prod(each.n_states for each in lattice.backbone.automata) <= _FEW_STATES:
        return lattice
    automata = [each for each in lattice.factors if isinstance(each, Automaton)]
    found = {each: counts for each in automata if (counts := _as_counts(each, lattice.length)) is not None}
    many_states = math.prod(each.n_states for each in found) > _FEW_STATES
    if len(found) < 2 or not many_states:
        return lattice
    if lattice.length * sum(each.table.size for each in found.values()) > limits.TRELLIS_CELLS:
        return lattice
    return lattice.with_factors([found.get(each, each) for each in lattice.factors])  # type: ignore[call-overload]


def _as_counts(automaton: Automaton, length: int) -> Counts | None:
    weights, cap = automaton.weights, automaton.n_states - 1
    counted = automaton.next_state[0] == 1
    each_one = weights[:, counted.argmax()]
    strays = (automaton.next_state != counting(counted, cap)) & (weights > -np.inf)
    if automaton.start or not counted.any() or strays.any():
        return None
    if weights[:, ~counted].any() or (weights[:, counted] != each_one[:, None]).any():
        return None
    if max(automaton.highest, -automaton.lowest) > 1e6:  # adding its scores up would round them
        return None
    width = cap + 2 if each_one[-1] in (0, -np.inf) else max(length, cap) + 1  # else every further one scores too
    states = np.minimum(np.arange(width), cap)
    row = np.append(0.0, np.cumsum(each_one[states[:-1]])) + automaton.final[states]
    return Counts([row], counted=[counted], name=automaton.name, weight=automaton.weight)
