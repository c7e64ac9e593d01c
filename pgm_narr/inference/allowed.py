"""Which sequences a lattice allows, whatever their scores."""

from functools import partial

import numpy as np

from pgm_narr.core.labels import Label
from pgm_narr.factors import Automaton, Counts, Factor, Global, Pairwise, Table, Unary
from pgm_narr.lattice import Lattice


def hard_parts(lattice: Lattice) -> list[Factor]:
    """Factors that give an allowed sequence 0, and any other -inf."""
    return [_hard_part(factor).aligned(lattice.labels) for factor in lattice.factors]


def _hard_part(factor: Factor) -> Factor:
    match factor:
        case Unary():
            return Unary(_support(factor.scores), name=factor.name)
        case Pairwise():
            return Pairwise(_support(factor.edges), name=factor.name)
        case Table():
            return Table(factor.positions, _support(factor.scores), name=factor.name)
        case Counts():
            return Counts(_support(factor.table), counted=factor.counted, name=factor.name)
        case Automaton():
            tables = factor.next_state, _support(factor.weights), factor.start, _support(factor.final)
            return Automaton(*tables, at_leaves=factor.at_leaves, name=factor.name)
    assert isinstance(factor, Global)
    return Global(partial(_permitted, factor), upper_bound=0.0, name=factor.name)


def _support(scores: np.ndarray) -> np.ndarray:
    return np.where(scores > -np.inf, 0.0, -np.inf)


def _permitted(factor: Global, labels: list[Label]) -> float:
    return 0.0 if factor(labels) > -np.inf else -np.inf
