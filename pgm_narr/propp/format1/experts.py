"""The fitted experts of given segments. Their fields are those of the file, some of which only `fit` read."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgm_narr.experts import Expert, RowExpert
from pgm_narr.factors import Automaton, Unary
from pgm_narr.propp.format1.passages import Passages
from pgm_narr.propp.format1.scorer import Exemplars, WordScorer
from pgm_narr.text.experts import log_shares


@dataclass(eq=False, repr=False)
class Position(RowExpert, saved_as="propp.Position"):
    """The log density of a position (0 to 1) given each label, which is 0 where it is uniform."""

    prior: np.ndarray | None
    strength: float
    bandwidth: float
    on: str | None = "position"
    name: str = "position"
    weight: float = 1.0
    shares_: np.ndarray = field(init=False)  # labels × evenly spaced positions

    def score_rows(self, rows: Any) -> np.ndarray:
        steps = self.shares_.shape[1]
        return np.log(steps * self.shares_.T[np.rint(np.ravel(rows).clip(0, 1) * (steps - 1)).astype(int)])


@dataclass(eq=False, repr=False)
class Succession(Expert, saved_as="propp.Succession"):
    """A fitted first-order Markov chain."""

    prior: np.ndarray
    strength: float
    name: str = "markov"
    weight: float = 1.0
    shares_: np.ndarray = field(init=False)  # (the start, then each label) × labels
    reads_input = False

    def factor(self, x: Any = None) -> Automaton:
        next_state = np.broadcast_to(np.arange(1, len(self.shares_)), self.shares_.shape)
        return Automaton(next_state, np.log(self.shares_), labels=self.labels_, name=self.title)


@dataclass(eq=False, repr=False, kw_only=True)
class _OfPassages(Expert):
    on: str | None = "passages"
    name: str | None = None
    weight: float = 1.0


@dataclass(eq=False, repr=False)
class Words(_OfPassages, saved_as="text.Words"):
    """The log share of each label, less its log share in training (`base_rates`)."""

    scorer: WordScorer
    base_rates: np.ndarray

    def factor(self, x: Passages) -> Unary:
        return Unary(log_shares(self.scorer.log_odds(x)) - self.base_rates, name=self.title)


@dataclass(eq=False, repr=False)
class Correction(_OfPassages, saved_as="text.Correction"):
    """What the user's stories added to the scorer: its scores once it had learned them, less its scores before."""

    scorer: WordScorer
    penalty: float
    steps: int
    scorer_: WordScorer = field(init=False)

    def factor(self, x: Passages) -> Unary:
        before = self.scorer.word_scores(x)
        after = before + self.scorer_.change_from(self.scorer, x)
        return Unary(log_shares(x.log_sums(after)) - log_shares(x.log_sums(before)), name=self.title)


@dataclass(eq=False, repr=False)
class Neighbours(_OfPassages, saved_as="text.Neighbours"):
    """The log share of each label among a passage's nearest exemplars."""

    exemplars: Exemplars
    votes: int
    exemplars_: Exemplars = field(init=False)

    def factor(self, x: Passages) -> Unary:
        shares = self.exemplars_.log_shares(x, self.exemplars_.scorer.word_scores(x))
        return Unary(shares, labels=self.labels_, name=self.title)
