"""A linear scorer of words in context, which learns for itself which word of a passage shows its label.

Each word gets a score for each label, from its own vector and its sentence's. A passage's odds for a label, against
having none, are the sum of its words' exponentiated scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_narr.estimator import Saveable
from pgm_narr.text.passages import Passages

NO_LABEL = -1
_LARGEST_SCORE = 60.0  # exp of it fits a float32
_BIAS_STEP = 10.0  # the bias is hardly penalised, and moves as fast as the weights do
_FIRST_BIAS = -6.0


@dataclass(frozen=True)
class Lesson:
    """Passages to learn from. Where several words of a position have a label, any of them may be the one to show it."""

    passages: Passages
    labels: np.ndarray  # for each word: a label's number, or NO_LABEL
    complete: bool  # whether a position with no labelled word has no label; if not, it is unknown

    @classmethod
    def of_positions(cls, passages: Passages, labels: np.ndarray) -> "Lesson":
        return cls(passages, np.repeat(labels, passages.sizes), complete=False)


class WordScorer(Saveable, saved_as="text.WordScorer"):
    """`weights` is (word dimensions + sentence dimensions) × labels; it applies to `(vector - centre) / scale`."""

    def __init__(self, weights: np.ndarray, bias: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> None:
        self.weights, self.bias, self.centre, self.scale = weights, bias, centre, scale

    @classmethod
    def blank(cls, passages: Sequence[Passages], n_labels: int) -> "WordScorer":
        """A scorer that knows nothing but the spread of these vectors."""
        moments = [_moments([getattr(each, part) for each in passages if len(each)]) for part in ("words", "sentences")]
        centre, scale = np.hstack(moments).astype(np.float32)
        return cls(
            np.zeros((len(centre), n_labels), np.float32), np.full(n_labels, _FIRST_BIAS, np.float32), centre, scale
        )

    def word_scores(self, passages: Passages) -> np.ndarray:
        """Words × labels."""
        return _scores(passages, *self._unscaled())

    def log_odds(self, passages: Passages) -> np.ndarray:
        """Positions × labels."""
        if not len(passages):
            return np.zeros((0, len(self.bias)))
        return np.log(np.add.reduceat(np.exp(self.word_scores(passages).astype(float)), passages.starts))

    def _unscaled(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self.weights / self.scale[:, None]
        return weights, self.bias - self.centre @ weights

    def taught(self, lessons: Sequence[Lesson], penalty: float, steps: int) -> "WordScorer":
        """The most probable scorer given the lessons, under a normal prior of this precision around this one."""
        from scipy.optimize import minimize

        lessons = [lesson for lesson in lessons if len(lesson.passages)]

        def moved(point: np.ndarray) -> WordScorer:
            change = point.reshape(-1, len(self.bias)).astype(np.float32)
            return WordScorer(self.weights + change[:-1], self.bias + _BIAS_STEP * change[-1], self.centre, self.scale)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            weights, bias = moved(point)._unscaled()
            loss, by_weight, by_bias = 0.0, np.zeros(weights.T.shape, np.float32), np.zeros_like(bias)
            for lesson in lessons:
                loss += _add_gradient(lesson, _scores(lesson.passages, weights, bias), by_weight, by_bias)
            scaled = (by_weight.T - self.centre[:, None] * by_bias) / self.scale[:, None]
            gradient = np.vstack([scaled, _BIAS_STEP * by_bias]).ravel()
            return loss + penalty / 2 * point @ point, gradient + penalty * point

        start = np.zeros(self.weights.size + self.bias.size)
        options = {"maxiter": steps, "maxcor": 6, "ftol": 1e-5}
        return moved(minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x)


def _moments(blocks: list[np.ndarray]) -> np.ndarray:
    count = sum(map(len, blocks))
    mean = sum(block.sum(axis=0, dtype=float) for block in blocks) / count
    variance = sum(np.square(block - mean).sum(axis=0) for block in blocks) / count
    return np.array([mean, np.sqrt(variance) + 1e-3])


def _scores(passages: Passages, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
    own, context = np.split(weights, 2)
    scores = passages.words @ own + (passages.sentences @ context + bias)[passages.sentence_of]
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=scores)


def _add_gradient(lesson: Lesson, scores: np.ndarray, by_weight: np.ndarray, by_bias: np.ndarray) -> float:
    """Add the gradient of the lesson's negative log likelihood to the sums, and return its value."""
    passages, odds = lesson.passages, np.exp(scores)
    position_of = np.repeat(np.arange(len(passages)), passages.sizes)
    words = np.flatnonzero(lesson.labels != NO_LABEL)
    cells = (words, lesson.labels[words])
    right = np.bincount(position_of[words], odds[cells], len(passages))
    totals = np.add.reduceat(odds.sum(axis=1), passages.starts) + lesson.complete
    counted = (right > 0) | lesson.complete
    errors = odds * (counted / totals)[position_of, None]
    errors[cells] -= odds[cells] / right[position_of[words]]
    by_sentence = np.add.reduceat(errors, np.flatnonzero(np.diff(passages.sentence_of, prepend=-1)))
    width = passages.words.shape[1]
    by_weight[:, :width] += errors.T @ passages.words
    by_weight[:, width:] += by_sentence.T @ passages.sentences
    by_bias += by_sentence.sum(axis=0)
    return float(np.log(totals[counted]).sum(dtype=float) - np.log(right[right > 0]).sum())
