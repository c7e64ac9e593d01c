"""pomegranate's distributions as generative emissions."""

import copy
from typing import Any, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, ModelFileError, located
from pgm_narr.experts.base import Wrapper


class Distributions(Wrapper, saved_as="Distributions"):
    """log P(row | label), from a copy of one pomegranate distribution for each label, or from a dict of them by label.

    Each is fitted on its label's rows, and on all rows with a total weight of `pooling`, which smooths rare labels.
    If they all come with parameters, EM starts from those.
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

    def given(self) -> list[Any]:
        """The user's distribution for each label."""
        import torch

        given, labels = self.distribution, self.labels_
        if isinstance(given, dict):
            given = [given[label] for label in labels] if set(given) == set(labels) else []
        elif not isinstance(given, list | tuple | torch.nn.ModuleList):
            given = [given] * len(labels)
        if len(given) != len(labels) or not all(hasattr(each, "log_probability") for each in given):
            raise InputError(
                f"{self.title}: give one pomegranate distribution, or one for each of the labels {list(labels)}"
            )
        return list(given)

    def start_from_given(self) -> bool:
        """Take the given distributions as they are, if they have parameters that can tell the labels apart."""
        import torch

        given = self.given()
        if ready := all(map(_has_parameters, given)) and len(set(given)) > 1:
            self.distribution_ = torch.nn.ModuleList(map(copy.deepcopy, given))
        return ready

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        self.fit_shares(rows, targets[:, None] == np.arange(len(self.labels_)))

    def fit_shares(self, rows: Any, shares: np.ndarray) -> None:
        """Learn from rows that each belong to the labels in these shares: rows × labels."""
        import torch

        from pgm_narr.experts.families import family_of

        given, features = self.given(), checks.features(rows, self.title)
        weights = shares + checks.nonnegative(self.pooling, f"{self.title}: pooling") / len(shares)
        weights[:, shares.sum(axis=0) < 1e-30] = 1.0  # a label with no row of its own takes them all
        with located(self.title):
            self.distribution_ = torch.nn.ModuleList(family_of(given).fit(given, features, weights))

    def log_prior(self, scores: np.ndarray) -> float:
        """What pooling adds to the log likelihood that `fit_shares` maximises, from the training rows' scores."""
        return float(self.pooling * scores.sum() / len(scores)) if self.pooling else 0.0

    def score_rows(self, rows: Any) -> np.ndarray:
        from pgm_narr.experts.families import family_of

        fitted, features = list(self.distribution_), checks.features(rows, self.title)
        if features.shape[1] != (fitted[0].d or features.shape[1]):
            raise InputError(f"{self.title}: got {features.shape[1]} features, but it was fitted on {fitted[0].d}")
        with located(self.title):
            return family_of(fitted).score(fitted, features)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        expert = super().from_state(state)
        if "distribution_" in state:
            part = expert.distribution_
            if not hasattr(part, "__len__") or len(part) != len(expert.labels_) or not all(map(_has_parameters, part)):
                raise ModelFileError(
                    f"the part {expert.title!r} must be the fitted distributions: the expert's `distribution_`"
                )
        return expert


def _has_parameters(distribution: Any) -> bool:
    return getattr(distribution, "_initialized", False)
