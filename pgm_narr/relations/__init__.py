"""Rhetorical relations between clauses, and their granularity."""

from pgm_narr.relations.annotation import Annotation, LabelledClause
from pgm_narr.relations.documents import Document, Link
from pgm_narr.relations.features import NODES, PAPER_NODES
from pgm_narr.relations.network import Network
from pgm_narr.relations.reading import read
from pgm_narr.relations.schemes import COORDINATION, GRANULARITY, RELATIONS, START
from pgm_narr.relations.study import Report, evaluate, evaluate_fitted
from pgm_narr.relations.text_study import evaluate_text

__all__ = [
    "COORDINATION",
    "GRANULARITY",
    "NODES",
    "PAPER_NODES",
    "RELATIONS",
    "START",
    "Annotation",
    "Document",
    "LabelledClause",
    "Link",
    "Network",
    "Report",
    "evaluate",
    "evaluate_fitted",
    "evaluate_text",
    "read",
]
