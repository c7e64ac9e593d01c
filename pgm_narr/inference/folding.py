"""Composing into the lattice what was left out of it, where that is cheap. No sequence's score changes."""

import math

import numpy as np

from pgm_narr.core import limits
from pgm_narr.factors import Automaton, Counts
from pgm_narr.lattice import Lattice

_CHEAP_ARCS = 100_000_000  # positions × states × labels


def _is_cheap(lattice: Lattice, sizes: list[int]) -> bool:
    states = lattice.n_states * math.prod(sizes)
    arcs = states * len(lattice.labels)
    return states <= limits.AUTOMATON_STATES and arcs <= limits.AUTOMATON_ARCS and arcs * lattice.length <= _CHEAP_ARCS


def fold_leaf_automata(lattice: Lattice) -> Lattice:
    sizes = [each.n_states for each in lattice.leaves if isinstance(each, Automaton)]
    if not sizes or not _is_cheap(lattice, sizes):
        return lattice
    factors = [each.replace(at_leaves=False) if isinstance(each, Automaton) else each for each in lattice.factors]
    return lattice.with_factors(factors)


def fold_counts(lattice: Lattice) -> Lattice:
    """Each counter becomes an automaton whose final weights are its table."""
    counters = lattice.counters
    caps = np.minimum(counters.caps, lattice.length).tolist()
    if not lattice.counts or not _is_cheap(lattice, [cap + 1 for cap in caps]):
        return lattice
    factors = [each for each in lattice.factors if not isinstance(each, Counts)]
    for counted, row, cap in zip(counters.counted, counters.table, caps, strict=True):
        next_state = np.minimum(np.arange(cap + 1)[:, None] + counted, cap)
        factors.append(Automaton(next_state, np.zeros(next_state.shape), final=row[: cap + 1], name="counts"))
    return lattice.with_factors(factors)
