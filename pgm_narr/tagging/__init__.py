"""Labelling text under any scheme."""

from pgm_narr.tagging.collection import Collection
from pgm_narr.tagging.formats import iter_stories, read, write
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.scoring import Agreement, Evaluation, agree, evaluate, evaluate_spans
from pgm_narr.tagging.spans.annotation import Annotation, Span
from pgm_narr.tagging.story import NONE, Segment, Story
from pgm_narr.tagging.tagger import Tagger

__all__ = [
    "NONE",
    "Agreement",
    "Annotation",
    "Collection",
    "Evaluation",
    "Scheme",
    "Segment",
    "Span",
    "Story",
    "Tagger",
    "agree",
    "evaluate",
    "evaluate_spans",
    "iter_stories",
    "read",
    "write",
]
