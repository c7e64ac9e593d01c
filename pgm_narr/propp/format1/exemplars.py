"""Nearest neighbours among labelled passages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.experts import Expert
from pgm_narr.factors import Unary
from pgm_narr.propp.format1.passages import Passages
from pgm_narr.propp.format1.scorer import WordScorer

_STEPS = 300  # a unit vector's coordinates are kept as whole numbers of one part in this many
_SHARPNESS = 15.0  # a neighbour's vote is the exp of this times its cosine
_FLOOR = 0.003  # added to each label's share of the votes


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

    def _points(self, passages: Passages, word_scores: np.ndarray | None = None) -> np.ndarray:
        points = _pooled(self.scorer, passages, word_scores) @ self._tables[0]
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def log_shares(self, passages: Passages, word_scores: np.ndarray | None = None) -> np.ndarray:
        """Positions × labels. `word_scores` are the scorer's, if they are at hand."""
        _, points, ballots = self._tables
        if not len(passages):
            return np.zeros((0, ballots.shape[1]))
        votes = np.exp(_SHARPNESS * (self._points(passages, word_scores) @ points)) @ ballots
        return np.log(votes / votes.sum(axis=1, keepdims=True) + _FLOOR)


def _pooled(scorer: WordScorer, passages: Passages, word_scores: np.ndarray | None = None) -> np.ndarray:
    from scipy.sparse import csr_array

    word_scores = scorer.word_scores(passages) if word_scores is None else word_scores
    strength = np.logaddexp.reduce(word_scores, axis=1, keepdims=True)
    shares = np.exp(strength - np.repeat(passages.log_sums(strength), passages.sizes, axis=0)).astype(np.float32)
    own, rows = np.arange(len(shares)), np.append(passages.starts, len(shares))
    parts = ((own, passages.words), (passages.sentence_of, passages.sentences))
    means = [csr_array((shares[:, 0], columns, rows), (len(passages), len(each))) @ each for columns, each in parts]
    return scorer.standardiser.applied(np.hstack(means))


class Neighbours(Expert, saved_as="text.Neighbours"):
    """The log share of each label among a passage's nearest exemplars."""

    exemplars_: Exemplars

    def __init__(
        self,
        exemplars: Exemplars,
        votes: int = 1,
        *,
        on: str | None = "passages",
        name: str = "knn",
        weight: float = 1.0,
    ) -> None:
        self.exemplars, self.votes = exemplars, votes
        self.on, self.name, self.weight = on, name, weight

    def factor(self, x: Passages) -> Unary:
        self.check_fitted()
        return Unary(self.exemplars_.log_shares(x), labels=self.labels_, name=self.title)
