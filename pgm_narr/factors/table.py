"""A factor over a few positions, anywhere in the story."""

import math
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import Label
from pgm_narr.factors.factor import Factor, take_columns


class Table(Factor, saved_as="Table"):
    """A score for the labels at `positions`: `scores` has one axis of labels for each of them, in the order given.

    A negative position counts from the story's end.
    """

    shape, table_names = "Table", ("scores",)
    at_leaves = True  # it is not in the composed automaton; an algorithm that knows no better scores whole sequences

    def __init__(
        self,
        positions: Iterable[int],
        scores: Any,
        *,
        labels: Iterable[Label] | None = None,
        name: str | None = None,
        weight: float = 1.0,
    ) -> None:
        super().__init__(labels, name, weight)
        listed = list(positions) if isinstance(positions, Iterable) else []
        if not listed or not all(isinstance(each, int | np.integer) and type(each) is not bool for each in listed):
            raise InputError(f"{self.name}: positions must list whole numbers, such as [2, 9], not {positions!r:.60}")
        self.positions = self._distinct(tuple(map(int, listed)))
        size = math.prod(getattr(scores, "shape", ()))  # before it is copied
        limits.check("TABLE_FACTOR_CELLS", size, f"{self.name}: its number of scores")
        self.scores = self._checked(scores, "", ("labels",) * len(listed))
        if len(set(self.scores.shape)) > 1 or not self.scores.size:
            raise InputError(f"{self.name}: every axis has one score for each label; got shape {self.scores.shape}")
        self._check_width(self.labels)

    def _distinct(self, positions: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(positions)) < len(positions):
            raise InputError(f"{self.name}: a position is named twice in {list(positions)}")
        return positions

    def placed(self, length: int) -> Self:
        """The same factor in a story of this length, with its positions counted from the start."""
        for position in self.positions:
            if not -length <= position < length:
                raise InputError(f"{self.name}: position {position} is not in a story of length {length}")
        if min(self.positions) >= 0:
            return self
        return self._changed(positions=self._distinct(tuple(each % length for each in self.positions)))

    def cells(self, paths: np.ndarray) -> list[np.ndarray]:
        return [np.ravel_multi_index([paths[:, each] for each in self.positions], self.scores.shape)[:, None]]

    def _places(self, n_terms: int, length: int) -> np.ndarray:
        return np.array([max(each % length for each in self.positions)])

    def _take(self, columns: np.ndarray) -> dict[str, Any]:
        limits.check("TABLE_FACTOR_CELLS", len(columns) ** self.scores.ndim, f"{self.name}: its number of scores")
        scores = self.scores
        for axis in range(scores.ndim):
            scores = take_columns(scores, columns, axis=axis)
        return {"scores": scores}

    def __repr__(self) -> str:
        return self._repr(f"positions {list(self.positions)}, {self.n_labels} labels")
