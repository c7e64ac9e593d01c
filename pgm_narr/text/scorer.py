"""A scorer of words in context, which learns for itself which word of a passage shows its label.

Each word gets a score for each label, from its own vector and its sentence's. A passage's odds for a label, against
having none, are the sum of its words' exponentiated scores.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.text.network import WordNetwork, train_network
from pgm_narr.text.passages import NO_LABEL, Lesson, Passages, Standardiser

_LARGEST_SCORE = 60.0  # exp of it fits a float32
_BIAS_STEP = 10.0  # the bias is hardly penalised, and moves as fast as the weights do
_FIRST_BIAS = -6.0
_PENALTY, _STEPS = 150.0, 30
_REMEMBERED = 16
_recent: OrderedDict[bytes, np.ndarray] = OrderedDict()  # ablations and searches teach the same lessons many times


@dataclass(eq=False, repr=False)
class WordScorer(Saveable, saved_as="text.WordScorer"):
    """A linear model, which can go on learning, plus a fixed network."""

    standardiser: Standardiser
    weights: np.ndarray  # (word dimensions + sentence dimensions) × labels
    bias: np.ndarray
    network: WordNetwork | None = None

    def __deepcopy__(self, memo: dict[int, object]) -> "WordScorer":
        return self  # it is never changed, so copies of an expert share it

    @classmethod
    def trained(cls, lessons: Sequence[Lesson], n_labels: int) -> "WordScorer":
        """The mean of a linear model and a network, each trained alone."""
        standardiser = Standardiser.of([lesson.passages for lesson in lessons])
        bias = np.full(n_labels, _FIRST_BIAS, np.float32)
        blank = cls(standardiser, np.zeros((len(standardiser.centre), n_labels), np.float32), bias)
        linear, network = blank.taught(lessons, _PENALTY, _STEPS), train_network(lessons, standardiser, bias)
        halved = replace(network, output=network.output / 2, bias=network.bias / 2)
        return cls(standardiser, linear.weights / 2, linear.bias / 2, halved)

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

    def taught(self, lessons: Sequence[Lesson], penalty: float, steps: int) -> "WordScorer":
        """The most probable scorer given the lessons, under a normal prior of this precision around this one."""
        lessons = [lesson for lesson in lessons if len(lesson.passages)]
        digest = sha256(
            repr((penalty, steps, [lesson.complete for lesson in lessons])).encode() + self.weights.tobytes()
        )
        for lesson in lessons:
            for part in (
                lesson.labels,
                lesson.passages.starts,
                lesson.passages.sentences,
                lesson.passages.words[:, :8],
            ):
                digest.update(part.tobytes())
        key = digest.digest()
        change = _recent[key] = _recent.pop(key) if key in _recent else self._best_change(lessons, penalty, steps)
        if len(_recent) > _REMEMBERED:
            _recent.popitem(last=False)
        return replace(self, weights=self.weights + change[:-1], bias=self.bias + _BIAS_STEP * change[-1])

    def _best_change(self, lessons: Sequence[Lesson], penalty: float, steps: int) -> np.ndarray:
        """A row for each weight, and a last one for the bias."""
        from scipy.optimize import minimize

        before = [self.word_scores(lesson.passages) for lesson in lessons]
        centre, scale = self.standardiser.centre[:, None], self.standardiser.scale[:, None]

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            change = point.reshape(-1, len(self.bias)).astype(np.float32)
            weights, bias = self.standardiser.folded(change[:-1], _BIAS_STEP * change[-1])
            loss, by_weight, by_bias = 0.0, np.zeros(weights.T.shape, np.float32), np.zeros_like(bias)
            for lesson, scores in zip(lessons, before, strict=True):
                loss += _add_gradient(lesson, scores + lesson.passages.linear(weights, bias), by_weight, by_bias)
            gradient = np.vstack([(by_weight.T - centre * by_bias) / scale, _BIAS_STEP * by_bias]).ravel()
            return loss + penalty / 2 * point @ point, gradient + penalty * point

        start = np.zeros(self.weights.size + self.bias.size)
        options = {"maxiter": steps, "maxcor": 5, "ftol": 1e-4}
        best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        return best.reshape(-1, len(self.bias)).astype(np.float32)


def _add_gradient(lesson: Lesson, scores: np.ndarray, by_weight: np.ndarray, by_bias: np.ndarray) -> float:
    """Add the gradient of the lesson's negative log likelihood to the sums, and return its value."""
    passages, odds = lesson.passages, np.exp(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE))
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
