"""Pictures, which return matplotlib axes and draw on `ax` if it is given, and self-contained HTML pages."""

from pgm_narr.plot.automata import automaton
from pgm_narr.plot.charts import confusion, marginal_errors, width_curve
from pgm_narr.plot.collection_page import dendrogram
from pgm_narr.plot.graphs import factor_graph, network
from pgm_narr.plot.pages import page
from pgm_narr.plot.positions import contributions, lattice, marginals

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
