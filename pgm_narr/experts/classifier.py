"""A scikit-learn classifier as an emission model."""

from typing import Any, Self

import numpy as np

from pgm_narr.core.errors import ModelFileError
from pgm_narr.core.estimator import clone
from pgm_narr.core.labels import Labels
from pgm_narr.experts.expert import Wrapper, smoothed_logs


class Classifier(Wrapper, saved_as="Classifier"):
    """Any scikit-learn classifier. One without probabilities gives the softmax of its decision function.

    Its probabilities are smoothed by `pseudocount` training rows for each label, so none is ever impossible. Its
    `class_weight` goes by label name.
    """

    part = "estimator"

    def __init__(
        self,
        estimator: Any,
        pseudocount: float = 0.1,
        *,
        on: str | None = None,
        name: str = "classifier",
        weight: float = 1.0,
    ) -> None:
        self.estimator, self.pseudocount = estimator, pseudocount
        self.on, self.name, self.weight = on, name, weight

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        self.seen_, self.n_rows_ = np.unique(targets), len(targets)
        self.estimator_ = _with_numbers_for_names(self.estimator, self.labels_, self.seen_, self.title)
        if len(self.seen_) > 1:  # most classifiers refuse a single class
            self.estimator_.fit(rows, targets)

    def _shares(self, rows: Any) -> np.ndarray:
        if len(self.seen_) == 1:
            return np.ones((len(rows), 1))
        if hasattr(self.estimator_, "predict_proba"):
            return self.estimator_.predict_proba(rows)
        if not hasattr(self.estimator_, "decision_function"):
            return self.estimator_.predict(rows)[:, None] == self.seen_
        from scipy.special import softmax

        margins = self.estimator_.decision_function(rows)
        return softmax(np.column_stack([np.zeros(len(margins)), margins]) if margins.ndim == 1 else margins, axis=1)

    def score_rows(self, rows: Any) -> np.ndarray:
        counts = np.zeros((len(rows), len(self.labels_)))
        counts[:, self.seen_] = self._shares(rows) * self.n_rows_
        return smoothed_logs(counts, self.pseudocount)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        expert = super().from_state(state)
        seen = state.get("seen_", ())
        if len(seen) > 1 and not np.array_equal(getattr(expert.estimator_, "classes_", ()), seen):
            raise ModelFileError(f"the part {expert.title!r} must be the fitted classifier: the expert's `estimator_`")
        return expert


def _with_numbers_for_names(estimator: Any, labels: Labels, seen: np.ndarray, place: str) -> Any:
    """A copy that speaks of labels by number, as it is fitted. scikit-learn refuses the weight of an absent class."""
    estimator = clone(estimator)
    for key, value in estimator.get_params().items() if hasattr(estimator, "get_params") else ():
        if key.rpartition("__")[2] == "class_weight" and isinstance(value, dict):
            weights = {labels.find(name, f"{place}: {key}"): weight for name, weight in value.items()}
            estimator.set_params(**{key: {number: weights.get(number, 1.0) for number in seen.tolist()}})
        elif key.rpartition("__")[2] == "constant" and value is not None:
            estimator.set_params(**{key: labels.find(value, f"{place}: {key}")})
    return estimator
