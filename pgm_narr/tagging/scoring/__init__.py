"""Scoring taggers against labelled stories, and labellings against each other."""

from pgm_narr.tagging.scoring.agreement import Agreement, agree
from pgm_narr.tagging.scoring.matching import matches
from pgm_narr.tagging.scoring.results import Evaluation, SpanEvaluation
from pgm_narr.tagging.scoring.validation import evaluate, evaluate_fitted, evaluate_fitted_spans, evaluate_spans

__all__ = [
    "Agreement",
    "Evaluation",
    "SpanEvaluation",
    "agree",
    "evaluate",
    "evaluate_fitted",
    "evaluate_fitted_spans",
    "evaluate_spans",
    "matches",
]
