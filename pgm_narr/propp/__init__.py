"""Propp's narrative functions: the inventory, readers and taggers."""

from pgm_narr.propp import migrations  # noqa: F401 (it registers them)
from pgm_narr.propp.bundled import bundled_examples, bundled_tales, descriptions
from pgm_narr.propp.functions import FUNCTIONS, NAMES, SYMBOLS
from pgm_narr.propp.labelled_books import labelled_tales
from pgm_narr.propp.reading import iter_stories, read
from pgm_narr.propp.rules import rules
from pgm_narr.propp.scheme import SCHEME, Segment, formula, parse_label
from pgm_narr.propp.tagger import Tagger
from pgm_narr.propp.thesis import published, validation
from pgm_narr.tagging.scoring import Evaluation, evaluate, evaluate_spans
from pgm_narr.tagging.spans.annotation import Annotation, Span
from pgm_narr.tagging.story import Story

__all__ = [
    "FUNCTIONS",
    "NAMES",
    "SCHEME",
    "SYMBOLS",
    "Annotation",
    "Evaluation",
    "Segment",
    "Span",
    "Story",
    "Tagger",
    "bundled_examples",
    "bundled_tales",
    "descriptions",
    "evaluate",
    "evaluate_spans",
    "formula",
    "iter_stories",
    "labelled_tales",
    "parse_label",
    "published",
    "read",
    "rules",
    "validation",
]
