"""Propp's narrative functions: the inventory, readers and taggers."""

from pgm_narr.propp.annotation import Annotation, Span
from pgm_narr.propp.bundled import bundled_examples, bundled_tales, descriptions
from pgm_narr.propp.functions import FUNCTIONS, NAMES, SYMBOLS, formula, parse_label
from pgm_narr.propp.reading import iter_stories, read
from pgm_narr.propp.rules import rules
from pgm_narr.propp.scoring import evaluate_spans
from pgm_narr.propp.story import Segment, Story
from pgm_narr.propp.tagger import Tagger
from pgm_narr.propp.validation import Evaluation, evaluate

__all__ = [
    "FUNCTIONS",
    "NAMES",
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
    "parse_label",
    "read",
    "rules",
]
