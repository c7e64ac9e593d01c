"""Rhetorical relations between clauses, and their granularity."""

from pgm_narr.relations import format1  # noqa: F401
from pgm_narr.relations.annotate.annotation import Annotation, LabelledClause
from pgm_narr.relations.documents import Document, Link
from pgm_narr.relations.features.nodes import NODES, PAPER_NODES
from pgm_narr.relations.formats.reading import read
from pgm_narr.relations.formats.writing import write
from pgm_narr.relations.network import Network
from pgm_narr.relations.schemes import COORDINATION, GRANULARITY, RELATIONS, START
from pgm_narr.relations.study.from_text import evaluate_text
from pgm_narr.relations.study.tasks import ScoreTables, evaluate, evaluate_fitted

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
    "ScoreTables",
    "evaluate",
    "evaluate_fitted",
    "evaluate_text",
    "read",
    "write",
]
