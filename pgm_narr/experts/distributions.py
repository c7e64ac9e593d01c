"""pomegranate's distributions as generative emissions."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, ModelFileError, located
from pgm_narr.experts.expert import Wrapper

if TYPE_CHECKING:
    from pgm_narr.experts.families import Family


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

    @property
    def is_categorical(self) -> bool:
        from pomegranate.distributions import Categorical

        return all(isinstance(each, Categorical) for each in self.given())

    def start(self, features: np.ndarray) -> "Family | None":
        """The given distributions as they are, if they have parameters that can tell the labels apart."""
        given = self.given()
        return self._family(given, features) if all(map(_has_parameters, given)) and len(set(given)) > 1 else None

    def estimate(self, features: np.ndarray, shares: np.ndarray) -> "Family":
        """The best distributions for rows that each belong to the labels in these shares: rows × labels."""
        from pgm_narr.experts.families import family_of

        given = self.given()
        weights = shares + checks.nonnegative(self.pooling, f"{self.title}: pooling") / len(shares)
        weights[:, np.ones(len(shares)) @ shares < 1e-30] = 1.0  # a label with no row of its own takes them all
        with located(self.title):
            return family_of(given).fit(given, features, weights)

    def log_prior(self, scores: np.ndarray) -> float:
        """What pooling adds to the log likelihood that `estimate` maximises, from the training rows' scores."""
        return float(self.pooling * scores.sum() / len(scores)) if self.pooling else 0.0

    def adopt(self, family: "Family") -> None:
        import torch

        self.distribution_ = torch.nn.ModuleList(family.distributions())

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        self.adopt(self.estimate(checks.features(rows, self.title), targets[:, None] == np.arange(len(self.labels_))))

    def score_rows(self, rows: Any) -> np.ndarray:
        features = checks.features(rows, self.title)
        family = self._family(list(self.distribution_), features)
        with located(self.title):
            return family.score(features)

    def _family(self, fitted: list[Any], features: np.ndarray) -> "Family":
        from pgm_narr.experts.families import family_of

        if getattr(fitted[0], "d", None) not in (None, features.shape[1]):
            raise InputError(f"{self.title}: got {features.shape[1]} features, but it was fitted on {fitted[0].d}")
        return family_of(fitted).of(fitted)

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
