"""Pictures, which return matplotlib axes and draw on `ax` if it is given, and self-contained HTML pages."""

from pgm_narr.plot.automata import automaton
from pgm_narr.plot.collection import dendrogram
from pgm_narr.plot.pages import page
from pgm_narr.plot.scores import confusion, marginal_errors, width_curve
from pgm_narr.plot.sequences import contributions, lattice, marginals
from pgm_narr.plot.structure import factor_graph, network

__all__ = [
    "automaton",
    "confusion",
    "contributions",
    "dendrogram",
    "factor_graph",
    "lattice",
    "marginal_errors",
    "marginals",
    "network",
    "page",
    "width_curve",
]
