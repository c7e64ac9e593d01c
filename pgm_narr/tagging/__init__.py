"""Labelling text under any scheme."""

from pgm_narr.tagging.formats import iter_stories, read, write
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.scoring import Evaluation, evaluate, evaluate_spans
from pgm_narr.tagging.story import NONE, Segment, Story

__all__ = [
    "NONE",
    "Evaluation",
    "Scheme",
    "Segment",
    "Story",
    "evaluate",
    "evaluate_spans",
    "iter_stories",
    "read",
    "write",
]
