"""From a tale's marginals to the chance that a span is right, and the least chance that is worth reporting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pgm_narr.core.estimator import Saveable

_REACH, _DECAY = 40, 10.0  # in sentences: how far a rival is looked for, and how fast it fades


class Outcomes(NamedTuple):
    """A held-out tale's candidate spans."""

    features: np.ndarray
    right: Sequence[bool]
    gold: int  # how many spans it should have


@dataclass(frozen=True)
class Calibration(Saveable, saved_as="tagging.Calibration"):
    coefficients: tuple[float, ...] = (0.0, 1.0, 0.0)  # of `features`
    threshold: float = 0.3

    @classmethod
    def fitted(cls, tales: Sequence[Outcomes]) -> "Calibration":
        from sklearn.linear_model import LogisticRegression

        rows, right = np.concatenate([each.features for each in tales]), np.concatenate([each.right for each in tales])
        if len(set(right)) < 2:
            return cls()
        model = LogisticRegression(C=100, fit_intercept=False).fit(rows, right)
        if model.coef_[0, 1] <= 0:  # the marginals tell nothing, and must not be turned upside down
            return cls()
        hits = np.cumsum(right[np.argsort(-model.decision_function(rows))])
        f1 = 2 * hits / (np.arange(1, len(hits) + 1) + sum(each.gold for each in tales))
        # A span raises the expected F1 just when its probability is over half of the best F1.
        return cls(tuple(model.coef_[0].tolist()), float(f1.max()) / 2)

    def probabilities(self, marginals: np.ndarray) -> np.ndarray:
        """Sentences × labels. What the factors make certain or impossible stays so."""
        chances = np.exp(-np.logaddexp(0, -features(marginals) @ self.coefficients))
        return np.where((marginals > 0) & (marginals < 1 - 1e-9), chances, marginals.clip(0, 1).round())


def features(marginals: np.ndarray) -> np.ndarray:
    """Sentences × labels × (1, the log odds, the likelier rivals nearby).

    An event that is told over several sentences, or three times over, is right only once.
    """
    shares = marginals.clip(1e-12, 1 - 1e-6)
    rivals = np.zeros_like(shares)
    for distance in range(1, min(_REACH, len(shares))):
        earlier, later, fading = shares[:-distance], shares[distance:], np.exp(-distance / _DECAY)
        rivals[distance:] += fading * earlier * (earlier >= later)
        rivals[:-distance] += fading * later * (later > earlier)
    return np.stack([np.ones_like(shares), np.log(shares / (1 - shares)), rivals], axis=-1)
