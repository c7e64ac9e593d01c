"""The fitted experts of given segments."""

from typing import Any

import numpy as np

from pgm_narr.experts import Expert, RowExpert
from pgm_narr.factors import Automaton, Unary
from pgm_narr.propp.format1.passages import Passages
from pgm_narr.propp.format1.scorer import WordScorer
from pgm_narr.text.experts import log_shares

_GRID = np.linspace(0, 1, 41)


class Position(RowExpert, saved_as="propp.Position"):
    """The log density of a position (0 to 1) given each label: a kernel estimate, 0 where it is uniform.

    `prior` is another one's `shares_`, and counts as `strength` segments of each label; without it, the uniform does.
    """

    shares_: np.ndarray

    def __init__(
        self,
        prior: np.ndarray | None = None,
        strength: float = 10.0,
        bandwidth: float = 0.08,
        *,
        on: str | None = "position",
        name: str = "position",
        weight: float = 1.0,
    ) -> None:
        self.prior, self.strength, self.bandwidth = prior, strength, bandwidth
        self.on, self.name, self.weight = on, name, weight

    def score_rows(self, rows: Any) -> np.ndarray:
        return np.log(len(_GRID) * self.shares_.T[np.rint(_places(rows) * (len(_GRID) - 1)).astype(int)])


def _places(rows: Any) -> np.ndarray:
    return np.asarray(rows, dtype=float).ravel().clip(0, 1)


class Succession(Expert, saved_as="propp.Succession"):
    """A first-order Markov chain whose rows are drawn towards those of `prior`, which count as `strength` steps each.

    `prior` is (the start, then each label) × labels, such as another one's `shares_`.
    """

    reads_input = False

    shares_: np.ndarray

    def __init__(self, prior: np.ndarray, strength: float = 20.0, *, name: str = "markov", weight: float = 1.0) -> None:
        self.prior, self.strength, self.name, self.weight = prior, strength, name, weight

    def factor(self, x: Any = None) -> Automaton:
        self.check_fitted()
        next_state = np.broadcast_to(np.arange(1, len(self.shares_)), self.shares_.shape)
        return Automaton(next_state, np.log(self.shares_), labels=self.labels_, name=self.title)


class Words(Expert, saved_as="text.Words"):
    """A fixed `WordScorer`'s evidence: the log share of each label, less its log share in training (`base_rates`)."""

    def __init__(
        self,
        scorer: WordScorer,
        base_rates: np.ndarray,
        *,
        on: str | None = "passages",
        name: str = "words",
        weight: float = 1.0,
    ) -> None:
        self.scorer, self.base_rates = scorer, base_rates
        self.on, self.name, self.weight = on, name, weight

    def factor(self, x: Passages) -> Unary:
        return Unary(log_shares(self.scorer.log_odds(x)) - self.base_rates, name=self.title)


class Correction(Expert, saved_as="text.Correction"):
    """What new stories add to a `WordScorer`: its scores once it has learned them too, less its scores before.

    Beside `Words`, this expert's weight is how far to move from the old scorer to the new.
    """

    scorer_: WordScorer

    def __init__(
        self,
        scorer: WordScorer,
        penalty: float = 100.0,
        steps: int = 20,
        *,
        on: str | None = "passages",
        name: str = "correction",
        weight: float = 1.0,
    ) -> None:
        self.scorer, self.penalty, self.steps = scorer, penalty, steps
        self.on, self.name, self.weight = on, name, weight

    def factor(self, x: Passages) -> Unary:
        self.check_fitted()
        before = self.scorer.word_scores(x)
        after = before + self.scorer_.change_from(self.scorer, x)
        return Unary(log_shares(x.log_sums(after)) - log_shares(x.log_sums(before)), name=self.title)
