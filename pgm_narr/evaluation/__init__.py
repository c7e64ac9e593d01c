"""Folds, scores with intervals, and the comparison of decoders."""

from pgm_narr.core.folds import Fold, make_folds
from pgm_narr.evaluation.comparison import compare
from pgm_narr.evaluation.cross_validation import cross_apply
from pgm_narr.evaluation.metrics import (
    Difference,
    Estimate,
    accuracy,
    bootstrap,
    confusion,
    f1,
    macro_f1,
    paired_test,
    per_label,
    ratio,
)

__all__ = [
    "Difference",
    "Estimate",
    "Fold",
    "accuracy",
    "bootstrap",
    "compare",
    "confusion",
    "cross_apply",
    "f1",
    "macro_f1",
    "make_folds",
    "paired_test",
    "per_label",
    "ratio",
]
