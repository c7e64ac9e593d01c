"""A linear model over sparse named cues. A cue is kept as its checksum, so a model holds no text of its corpus."""

import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np

from pgm_narr.core.estimator import Estimator
from pgm_narr.io.migrations import migration

_ROUNDS = 60  # more change no answer that matters
_FEW_ROWS = 100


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
    """Multinomial logistic regression on the cues that at least `least` rows have. `C` is scikit-learn's.

    A small corpus keeps all its cues and is held back less, or it would teach nothing.
    """

    def __init__(self, least: int = 3, C: float = 0.02) -> None:
        self.least = least
        self.C = C

    def fit(self, cues: Cues, labels: np.ndarray, label_count: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        self.vocabulary_ = cues.frequent(self.least if len(labels) > _FEW_ROWS else 1)
        # Each label gets one more row, of the cues that all rows share: a pseudocount, so that none is missing.
        shared = Cues(np.tile(cues.frequent(len(labels)), label_count), np.zeros(label_count, int))
        shared.counts[:] = len(shared.codes) // label_count
        weights = np.zeros((len(self.vocabulary_), label_count))
        if label_count > 1:
            model = LogisticRegression(C=max(self.C, _FEW_ROWS / len(labels)), fit_intercept=False, max_iter=_ROUNDS)
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of few rounds, or few rows
                model.fit(Cues.joined([cues, shared]).matrix(self.vocabulary_), np.append(labels, range(label_count)))
            weights[:, -len(model.coef_) :] = model.coef_.T  # of two labels, only the second has weights
        self.weights_ = weights.astype(np.float16)
        vars(self).pop("_wide_weights", None)
        return self

    def scores(self, cues: Cues) -> np.ndarray:
        """Rows × labels: the sum of each row's weights."""
        return (cues.matrix(self.vocabulary_) @ self._wide_weights).astype(float)

    @cached_property
    def _wide_weights(self) -> np.ndarray:
        return self.weights_.astype(np.float32)


@migration("text.CueModel", format=1)
def _cue_model(state: dict[str, Any]) -> CueModel:
    return CueModel.from_state({name: state[name] for name in ("least", "vocabulary_", "weights_")})
