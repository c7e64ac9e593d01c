"""A linear model over sparse named cues. A cue is kept as its checksum, so a model holds no text of its corpus."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from pgm_narr.core.estimator import Estimator
from pgm_narr.core.jit import kernel


class Cues(NamedTuple):
    """The checksums of every row's cues, end to end, and how many each row has."""

    codes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, rows: Iterable[Iterable[str]]) -> Self:
        codes: list[int] = []
        ends = [0]
        for row in rows:
            codes += map(crc32, map(str.encode, dict.fromkeys(row)))
            ends.append(len(codes))
        return cls(np.array(codes, np.uint32), np.diff(ends))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls(*map(np.concatenate, zip(cls.of([]), *parts, strict=True)))

    def rows(self, kept: np.ndarray) -> Self:
        """The rows where `kept` is true."""
        return type(self)(self.codes[np.repeat(kept, self.counts)], self.counts[kept])

    def frequent(self, least: int, most: int | None = None) -> np.ndarray:
        """The sorted checksums that at least `least` rows have; of those, the `most` commonest."""
        codes, counts = np.unique(self.codes, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:most]
        return np.sort(codes[commonest[counts[commonest] >= least]])

    def matrix(self, vocabulary: np.ndarray) -> Any:
        """Rows × the sorted `vocabulary`: a sparse array of 0 and 1."""
        from scipy.sparse import csr_array

        columns = np.searchsorted(vocabulary, self.codes)
        known = np.append(vocabulary, 0)[columns] == self.codes
        known &= columns < len(vocabulary)
        ends = np.append(0, np.cumsum(known))[np.append(0, np.cumsum(self.counts))]
        parts = np.ones(ends[-1], np.float32), columns[known].astype(np.int32), ends.astype(np.int32)
        return csr_array(parts, shape=(len(self.counts), len(vocabulary)))


class CueModel(Estimator, saved_as="text.CueModel"):
    """Multinomial logistic regression, fitted by AdaGrad while a share of the cues is dropped at random."""

    def __init__(
        self, least: int = 2, epochs: int = 8, rate: float = 0.015, dropout: float = 0.5, seed: int = 0
    ) -> None:
        self.least = least
        self.epochs = epochs
        self.rate = rate
        self.dropout = dropout
        self.seed = seed

    def fit(self, cues: Cues, labels: np.ndarray, label_count: int) -> Self:
        self.vocabulary_ = cues.frequent(self.least)
        matrix, random = cues.matrix(self.vocabulary_), np.random.default_rng(self.seed)
        weights = np.zeros((len(self.vocabulary_), label_count), np.float32)
        squares = np.full_like(weights, 0.1)
        for _ in range(self.epochs):
            kept = random.random(matrix.nnz, np.float32) >= self.dropout
            rows = matrix.indptr, matrix.indices, kept, labels.astype(np.int64), random.permutation(len(labels))
            _adagrad_epoch(*rows, weights, squares, np.float32(self.rate), np.float32(1 / (1 - self.dropout)))
        self.weights_ = weights.astype(np.float16)
        return self

    def scores(self, cues: Cues) -> np.ndarray:
        """Rows × labels: the sum of each row's weights."""
        return (cues.matrix(self.vocabulary_) @ self.weights_.astype(np.float32)).astype(float)


@kernel
def _adagrad_epoch(
    ends: np.ndarray,
    columns: np.ndarray,
    kept: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    squares: np.ndarray,
    rate: np.float32,
    scale: np.float32,
) -> None:
    count = weights.shape[1]
    gradient = np.empty(count, np.float32)
    for row in order:
        gradient[:] = 0.0
        for at in range(ends[row], ends[row + 1]):
            if kept[at]:
                for label in range(count):
                    gradient[label] += scale * weights[columns[at], label]
        peak = gradient.max()
        for label in range(count):
            gradient[label] = np.exp(gradient[label] - peak)
        gradient /= gradient.sum()
        gradient[labels[row]] -= 1.0
        for at in range(ends[row], ends[row + 1]):
            if kept[at]:
                column = columns[at]
                for label in range(count):
                    squares[column, label] += gradient[label] * gradient[label]
                    weights[column, label] -= rate * gradient[label] / np.sqrt(squares[column, label])
