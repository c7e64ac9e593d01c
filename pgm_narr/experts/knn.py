"""The k-nearest-neighbours emission model."""

from typing import Any, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.jit import inlined, kernel
from pgm_narr.experts.expert import RowExpert, smoothed_logs

_BLOCK = 512  # training rows whose distances stay in the fastest cache together
_QUERIES = 64  # rows scored while a block is there


class KNN(RowExpert, saved_as="KNN"):
    """P(label | row) = (neighbours with the label + pseudocount) / (k + pseudocount × labels).

    `metric` is "euclidean" or "cosine". Of equally near rows, the one earlier in training wins.
    """

    def __init__(
        self,
        k: int = 5,
        pseudocount: float = 0.1,
        metric: str = "euclidean",
        *,
        on: str | None = None,
        name: str = "knn",
        weight: float = 1.0,
    ) -> None:
        self.k, self.pseudocount, self.metric = k, pseudocount, metric
        self.on, self.name, self.weight = on, name, weight

    def _points(self, rows: Any) -> np.ndarray:
        if self.metric not in ("euclidean", "cosine"):
            raise unknown("metric", self.metric, ("euclidean", "cosine"), self.title)
        points = checks.features(rows, self.title)
        if self.metric == "cosine":
            return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-300)
        return points if points.flags.writeable else points.copy()  # a read-only array would compile a second kernel

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        checks.whole(self.k, f"{self.title}: k")
        checks.nonnegative(self.pseudocount, f"{self.title}: pseudocount")
        self.points_ = self._points(rows).T.copy()  # features × rows
        self.targets_ = targets

    def neighbours(self, rows: Any) -> np.ndarray:
        """For each row, the numbers of its nearest labelled training rows, nearest first."""
        self.check_fitted()
        queries = self._points(rows)
        if queries.shape[1] != len(self.points_):
            raise InputError(f"{self.title}: got {queries.shape[1]} features, but it was fitted on {len(self.points_)}")
        k = min(checks.whole(self.k, f"{self.title}: k"), self.points_.shape[1])
        nearest = np.zeros((len(queries), k), np.int64)
        _find_nearest(self.points_, queries, nearest, np.full(nearest.shape, np.inf))
        return nearest

    def score_rows(self, rows: Any) -> np.ndarray:
        votes = self.targets_[self.neighbours(rows)]
        cells = votes + len(self.labels_) * np.arange(len(votes))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(votes) * len(self.labels_))
        return smoothed_logs(counts.reshape(len(votes), -1), self.pseudocount)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        knn = super().from_state(state)
        if "points_" in state:
            knn.points_ = checks.features(knn.points_, knn.title)
            targets = knn.targets_
            if targets.shape != knn.points_.shape[1:] or not 0 <= targets.min() <= targets.max() < len(knn.labels_):
                raise InputError("the k-NN index and its labels do not match")
        return knn


@inlined
def _add_squares(points: np.ndarray, first: int, size: int, query: np.ndarray, squares: np.ndarray) -> None:
    """Two features at a time, which halves the passes over `squares`."""
    for feature in range(0, len(query) - 1, 2):
        one, other = points[feature, first : first + size], points[feature + 1, first : first + size]
        x, y = query[feature], query[feature + 1]
        for row in range(size):
            squares[row] = squares[row] + (one[row] - x) ** 2 + (other[row] - y) ** 2
    if len(query) % 2:
        last, x = points[-1, first : first + size], query[-1]
        for row in range(size):
            squares[row] += (last[row] - x) ** 2


@kernel
def _find_nearest(points: np.ndarray, queries: np.ndarray, nearest: np.ndarray, distances: np.ndarray) -> None:
    """Squared differences, not a matrix product: its rounding would break ties between equally near rows."""
    k, squares = nearest.shape[1], np.empty(_BLOCK)
    for first_query in range(0, len(queries), _QUERIES):
        for first in range(0, points.shape[1], _BLOCK):
            size = min(_BLOCK, points.shape[1] - first)
            for query in range(first_query, min(first_query + _QUERIES, len(queries))):
                squares[:] = 0.0
                _add_squares(points, first, size, queries[query], squares)
                furthest, nearer = distances[query, k - 1], 0
                for row in range(size):
                    nearer += squares[row] < furthest
                for row in range(size if nearer else 0):
                    if squares[row] < furthest:
                        place = k - 1
                        while place and distances[query, place - 1] > squares[row]:
                            distances[query, place] = distances[query, place - 1]
                            nearest[query, place] = nearest[query, place - 1]
                            place -= 1
                        distances[query, place], nearest[query, place] = squares[row], first + row
                        furthest = distances[query, k - 1]
