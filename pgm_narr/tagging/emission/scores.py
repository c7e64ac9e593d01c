"""What the network makes of a story, in NumPy."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_narr.tagging.emission.lessons import Target


class TokenScores(NamedTuple):
    odds: np.ndarray  # tokens × labels, in logs
    firsts: np.ndarray  # each sentence's first token, and then the count of tokens
    spans: np.ndarray  # tokens × (start, end), in characters of each one's sentence
    moves: np.ndarray  # for each sentence, the log odds that a label in it opens a new move
    features: np.ndarray  # tokens × width, or × 0 unless they were asked for

    @classmethod
    def joined(cls, parts: Sequence["TokenScores"]) -> "TokenScores":
        odds, _, spans, moves, features = map(np.concatenate, zip(*parts, strict=True))
        firsts = np.cumsum(np.concatenate([[0], *(np.diff(part.firsts) for part in parts)]))
        return cls(odds, firsts, spans, moves, features)

    def under(self, target: Target) -> np.ndarray:
        return tokens_under(target, self.firsts, self.spans)

    def by_sentence(self) -> tuple[np.ndarray, np.ndarray]:
        """Sentences × labels, twice: the log odds, and the first character of the token that gives most of them."""
        starts, sizes = self.firsts[:-1], np.diff(self.firsts)
        peaks = np.maximum.reduceat(self.odds, starts)
        below = self.odds - np.repeat(peaks, sizes, axis=0)
        best = np.minimum.reduceat(np.where(below < 0, len(below), np.arange(len(below))[:, None]), starts)
        return peaks + np.log(np.add.reduceat(np.exp(below), starts), dtype=float), self.spans[best, 0]

    def by_target(self, targets: Sequence[Target]) -> np.ndarray:
        """Targets × labels, in log odds."""
        return np.array([np.logaddexp.reduce(self.odds[self.under(each)], dtype=float) for each in targets])

    def vectors(self, targets: Sequence[Target]) -> np.ndarray:
        """Each target's features. A token counts as far as it shows any label."""
        rows = [self.under(each) for each in targets]
        strengths = [np.exp(self.odds[each] - self.odds[each].max()).sum(axis=1) for each in rows]
        return np.array([own @ self.features[each] / own.sum() for each, own in zip(rows, strengths, strict=True)])


def tokens_under(target: Target, firsts: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """The tokens that overlap the target, or all of its sentence's if none does."""
    own = np.arange(firsts[target.sentence], firsts[target.sentence + 1])
    inside = np.zeros(len(own), bool)
    for start, end in target.runs:
        inside |= (spans[own, 1] > start) & (spans[own, 0] < end)
    return own[inside] if inside.any() else own
