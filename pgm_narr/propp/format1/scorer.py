"""A scorer of words in context, which learns for itself which word of a passage shows its label.

Each word gets a score for each label, from its own vector and its sentence's. A passage's odds for a label, against
having none, are the sum of its words' exponentiated scores.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.propp.format1.passages import Passages, Standardiser

_GELU = 1.702  # x times the sigmoid of this multiple of x
_STEPS = 300  # a unit vector's coordinates are kept as whole numbers of one part in this many
_SHARPNESS = 15.0  # a neighbour's vote is the exp of this times its cosine
_FLOOR = 0.003  # added to each label's share of the votes


@dataclass(eq=False, repr=False)
class WordNetwork(Saveable, saved_as="text.WordNetwork"):
    """One hidden layer over a word's standardised vector and its sentence's."""

    standardiser: Standardiser
    hidden: np.ndarray  # inputs × units, in half precision to keep the file small
    hidden_bias: np.ndarray
    output: np.ndarray  # units × labels
    bias: np.ndarray

    @cached_property
    def _first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        return self.standardiser.folded(self.hidden.astype(np.float32), self.hidden_bias)

    def scores(self, passages: Passages) -> np.ndarray:
        """Words × labels."""
        units = passages.linear(*self._first_layer)
        return (units * (1 + np.tanh(_GELU / 2 * units)) / 2) @ self.output + self.bias


@dataclass(eq=False, repr=False)
class WordScorer(Saveable, saved_as="text.WordScorer"):
    """A linear model plus a network."""

    standardiser: Standardiser
    weights: np.ndarray  # (word dimensions + sentence dimensions) × labels
    bias: np.ndarray
    network: WordNetwork | None = None

    def __deepcopy__(self, memo: dict[int, object]) -> "WordScorer":
        return self  # it is never changed, so copies of an expert share it

    def word_scores(self, passages: Passages) -> np.ndarray:
        """Words × labels."""
        if not len(passages):
            return np.zeros((0, len(self.bias)), np.float32)
        scores = passages.linear(*self.standardiser.folded(self.weights, self.bias))
        return scores if self.network is None else scores + self.network.scores(passages)

    def change_from(self, earlier: "WordScorer", passages: Passages) -> np.ndarray:
        """What being taught added to the word scores; cheaper than running the network again."""
        change = WordScorer(self.standardiser, self.weights - earlier.weights, self.bias - earlier.bias)
        return change.word_scores(passages)

    def log_odds(self, passages: Passages) -> np.ndarray:
        """Positions × labels."""
        return passages.log_sums(self.word_scores(passages))


@dataclass(eq=False, repr=False)
class Exemplars(Saveable, saved_as="text.Exemplars"):
    """Labelled passages as short unit vectors, in which each word counts as far as the scorer finds it telling."""

    scorer: WordScorer
    projection: np.ndarray  # onto the principal components of the first passages
    points: np.ndarray  # passages × components
    labels: np.ndarray
    votes: np.ndarray

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ballots = np.eye(len(self.scorer.bias), dtype=np.float32)[self.labels] * self.votes[:, None]
        return self.projection.astype(np.float32), self.points.T.astype(np.float32) / _STEPS, ballots

    def log_shares(self, passages: Passages, word_scores: np.ndarray) -> np.ndarray:
        """Positions × labels. `word_scores` are the scorer's."""
        projection, points, ballots = self._tables
        if not len(passages):
            return np.zeros((0, ballots.shape[1]))
        strength = np.logaddexp.reduce(word_scores, axis=1, keepdims=True)
        shares = np.exp(strength - np.repeat(passages.log_sums(strength), passages.sizes, axis=0)).astype(np.float32)
        vectors = np.hstack([passages.words, passages.sentences[passages.sentence_of]])
        own = self.scorer.standardiser.applied(np.add.reduceat(shares * vectors, passages.starts)) @ projection
        votes = np.exp(_SHARPNESS * (own / np.linalg.norm(own, axis=1, keepdims=True) @ points)) @ ballots
        return np.log(votes / votes.sum(axis=1, keepdims=True) + _FLOOR)
