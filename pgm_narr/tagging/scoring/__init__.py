"""Scoring taggers against labelled stories, and labellings against each other."""

from pgm_narr.tagging.scoring.agreement import Agreement, agree
from pgm_narr.tagging.scoring.baselines import MostFrequent, baselines
from pgm_narr.tagging.scoring.matching import matches
from pgm_narr.tagging.scoring.results import Evaluation, SpanEvaluation, calibration
from pgm_narr.tagging.scoring.validation import (
    evaluate,
    evaluate_fitted,
    evaluate_fitted_spans,
    evaluate_many,
    evaluate_spans,
    held_out_graphs,
)

__all__ = [
    "Agreement",
    "Evaluation",
    "MostFrequent",
    "SpanEvaluation",
    "agree",
    "baselines",
    "calibration",
    "evaluate",
    "evaluate_fitted",
    "evaluate_fitted_spans",
    "evaluate_many",
    "evaluate_spans",
    "held_out_graphs",
    "matches",
]
