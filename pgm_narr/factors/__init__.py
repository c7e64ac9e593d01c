"""The six factor shapes, and short ways to write new factors."""

from pgm_narr.factors.automaton import Automaton
from pgm_narr.factors.constraints import at_least, at_most, forbid_transition, precedence
from pgm_narr.factors.factor import Factor
from pgm_narr.factors.patterns import pattern
from pgm_narr.factors.shapes import Counts, Global, Pairwise, Unary, global_factor
from pgm_narr.factors.table import Table

__all__ = [
    "Automaton",
    "Counts",
    "Factor",
    "Global",
    "Pairwise",
    "Table",
    "Unary",
    "at_least",
    "at_most",
    "forbid_transition",
    "global_factor",
    "pattern",
    "precedence",
]
