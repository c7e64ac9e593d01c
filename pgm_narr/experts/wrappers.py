"""scikit-learn's and pomegranate's models as emissions. The user's own object saves as a slot."""

import copy
from typing import Any, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, ModelFileError
from pgm_narr.core.estimator import clone
from pgm_narr.experts.base import RowExpert, smoothed_logs


class _Wrapper(RowExpert):
    """Holds the user's object as a parameter and, once fitted, a fitted copy of it."""

    part: str

    def to_state(self) -> dict[str, Any]:
        state = super().to_state()
        return state | {self.part: state.get(f"{self.part}_", state[self.part])}  # one slot serves for both


class Classifier(_Wrapper, saved_as="Classifier"):
    """Any scikit-learn classifier. One without probabilities gives the softmax of its decision function.

    Its probabilities are smoothed by `pseudocount` training rows for each label, so none is ever impossible.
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
        self.estimator_ = clone(self.estimator)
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
        if len(state.get("seen_", ())) > 1 and not np.array_equal(
            getattr(expert.estimator_, "classes_", ()), expert.seen_
        ):
            raise ModelFileError(f"the part {expert.title!r} must be the fitted classifier: the expert's `estimator_`")
        return expert


class Distributions(_Wrapper, saved_as="Distributions"):
    """log P(row | label), from a copy of one pomegranate distribution for each label, or from a dict of them by label.

    Each is fitted on its label's rows, and on all rows with a total weight of `pooling`, which smooths rare labels.
    """

    part = "distribution"

    def __init__(
        self,
        distribution: Any,
        pooling: float = 1.0,
        *,
        on: str | None = None,
        name: str = "distributions",
        weight: float = 1.0,
    ) -> None:
        self.distribution, self.pooling = distribution, pooling
        self.on, self.name, self.weight = on, name, weight

    def _tensor(self, rows: Any) -> Any:
        import torch

        whole = np.asarray(rows).dtype.kind in "iub"  # categorical distributions index with their input
        return torch.tensor(checks.features(rows, self.title), dtype=torch.int32 if whole else torch.float32)

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        import torch

        given = self.distribution
        if isinstance(given, list | tuple | torch.nn.ModuleList) and len(given) == len(self.labels_):
            given = dict(zip(self.labels_, given, strict=True))
        elif not isinstance(given, dict | list | tuple):
            given = dict.fromkeys(self.labels_, given)
        if not isinstance(given, dict) or set(given) != set(self.labels_):
            raise InputError(f"{self.title}: give one distribution, or one for each of the labels {list(self.labels_)}")
        data, shared = self._tensor(rows), checks.nonnegative(self.pooling, "pooling") / len(targets)
        fitted = torch.nn.ModuleList(copy.deepcopy(given[label]) for label in self.labels_)
        for number, distribution in enumerate(fitted):
            own = targets == number
            distribution.fit(
                data, sample_weight=torch.tensor(own + (shared if own.any() else 1.0), dtype=torch.float32)
            )
        self.distribution_ = fitted

    def score_rows(self, rows: Any) -> np.ndarray:
        data = self._tensor(rows)
        return np.column_stack([each.log_probability(data).detach().double().numpy() for each in self.distribution_])
