"""Unary, pairwise, counting and global factors."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors.algebra import counting
from pgm_narr.factors.automaton import Automaton
from pgm_narr.factors.factor import Factor, take_columns
from pgm_narr.factors.immutable import frozen
from pgm_narr.factors.table import Table


class Unary(Factor, saved_as="Unary"):
    """A score for each position's label: `scores` is positions × labels."""

    shape, table_names = "Unary", ("scores",)

    def __init__(
        self, scores: Any, *, labels: Iterable[Label] | None = None, name: str | None = None, weight: float = 1.0
    ) -> None:
        super().__init__(labels, name, weight)
        self.scores = self._checked(scores, "", ("positions", "labels"))
        self._check_width(self.labels)

    @property
    def length(self) -> int:
        return len(self.scores)

    def cells(self, paths: np.ndarray) -> list[np.ndarray]:
        return [np.arange(self.length) * self.n_labels + paths]

    def _places(self, n_terms: int, length: int) -> np.ndarray:
        return np.arange(n_terms)

    def _take(self, columns: np.ndarray) -> dict[str, Any]:
        return {"scores": take_columns(self.scores, columns) if self.length else frozen(np.zeros((0, len(columns))))}

    def __repr__(self) -> str:
        return self._repr(f"{self.length} positions × {self.n_labels} labels")


class Pairwise(Factor, saved_as="Pairwise"):
    """A score for each pair of neighbours: `edges` is (positions - 1) × previous label × label."""

    shape, table_names = "Pairwise", ("edges",)

    def __init__(
        self, edges: Any, *, labels: Iterable[Label] | None = None, name: str | None = None, weight: float = 1.0
    ) -> None:
        super().__init__(labels, name, weight)
        self.edges = self._checked(edges, "", ("(positions - 1)", "previous label", "label"))
        if self.edges.shape[1] != self.edges.shape[2]:
            raise InputError(f"{self.name}: expected (positions - 1) × labels × labels, got shape {self.edges.shape}")
        self._check_width(self.labels)

    @property
    def length(self) -> int:
        return len(self.edges) + 1

    def cells(self, paths: np.ndarray) -> list[np.ndarray]:
        return [(np.arange(len(self.edges)) * self.n_labels + paths[:, :-1]) * self.n_labels + paths[:, 1:]]

    def _places(self, n_terms: int, length: int) -> np.ndarray:
        return np.arange(n_terms) + 1

    def _take(self, columns: np.ndarray) -> dict[str, Any]:
        if not len(self.edges):
            return {"edges": frozen(np.zeros((0, len(columns), len(columns))))}
        return {"edges": take_columns(take_columns(self.edges, columns), columns, axis=1)}

    def __repr__(self) -> str:
        return self._repr(f"{self.length} positions × {self.n_labels} labels")


class Counts(Factor, saved_as="Counts"):
    """A score for how often each label occurs: `table` is labels × counts from 0. Its last column holds from there on.

    With `counted` (rows × labels, boolean), each row of the table counts a set of labels.
    """

    shape, table_names = "Counts", ("table",)

    def __init__(
        self,
        table: Any,
        *,
        counted: Any = None,
        labels: Iterable[Label] | None = None,
        name: str | None = None,
        weight: float = 1.0,
    ) -> None:
        super().__init__(labels, name, weight)
        self.table = self._checked(table, "", ("labels", "counts from 0"))
        if not self.table.size:
            raise InputError(f"{self.name}: expected labels × counts from 0, got shape {self.table.shape}")
        counted = np.eye(len(self.table)) if counted is None else counted
        self.counted = checks.numbers(counted, f"{self.name}: counted", ("rows", "labels")) != 0
        if len(self.counted) != len(self.table):
            raise InputError(f"{self.name}: the table has {len(self.table)} rows, but counted has {len(self.counted)}")
        self._check_width(self.labels)

    @property
    def n_labels(self) -> int:
        return self.counted.shape[1]

    def automata(self, length: int) -> list[Automaton]:
        """The same scores, in a story of this length, from an automaton for each row that ends on its count's score."""
        found = []
        for counted, row in zip(self.counted, self.table, strict=True):
            cap = min(int(np.flatnonzero(row != row[-1]).max(initial=-1)) + 1, length)
            next_state = counting(counted, cap)
            tables = next_state, np.zeros(next_state.shape), 0, row[: cap + 1]
            found.append(Automaton(*tables, name=self.name, weight=self.weight))
        return found

    def cells(self, paths: np.ndarray) -> list[np.ndarray]:
        n_paths, n_labels, width = len(paths), self.n_labels, self.table.shape[1]
        occurrences = np.bincount((paths + n_labels * np.arange(n_paths)[:, None]).ravel(), None, n_paths * n_labels)
        counts = occurrences.reshape(n_paths, n_labels).astype(float) @ self.counted.T  # floats multiply faster
        return [np.arange(0, self.table.size, width) + np.minimum(counts, width - 1).astype(int)]

    def _take(self, columns: np.ndarray) -> dict[str, Any]:
        return {"counted": take_columns(self.counted, columns)}

    def __repr__(self) -> str:
        return self._repr(f"{len(self.table)} counters up to {self.table.shape[1] - 1}")


class Global(Factor, saved_as="Global"):
    """Any function from a list of label names to a log score. With a true `upper_bound`, exact search can prune.

    `mapping` renames labels before the function sees them; `lift` sets it.
    """

    shape, table_names = "Global", ()
    at_leaves = True

    def __init__(
        self,
        function: Callable[[list[Label]], float],
        upper_bound: float | None = None,
        *,
        mapping: Mapping[Label, Label | None] | None = None,
        name: str | None = None,
        weight: float = 1.0,
    ) -> None:
        own_name = getattr(function, "__name__", "")
        super().__init__(None, name or (own_name if own_name.isidentifier() else None), weight)
        if not callable(function):
            raise InputError(f"{self.name}: expected a function of a list of labels, got {type(function).__name__}")
        if upper_bound is not None and not (isinstance(upper_bound, Real) and float(upper_bound) > -math.inf):
            raise InputError(f"{self.name}: upper_bound must be a number, not {upper_bound!r}")
        self.function = function
        self.upper_bound = math.inf if upper_bound is None else float(upper_bound)
        self._mapping = None if mapping is None else dict(mapping)

    @property
    def mapping(self) -> dict[Label, Label | None] | None:
        return None if self._mapping is None else dict(self._mapping)

    @property
    def highest(self) -> float:  # type: ignore[override]
        return max(self.upper_bound, 0.0) if self.upper_bound < math.inf else 0.0

    def __call__(self, labels: Iterable[Label]) -> float:
        names = list(labels)
        if self._mapping is not None:
            names = [self._mapping[name] for name in names if self._mapping[name] is not None]
        value = self.function(names)
        is_number = isinstance(value, Real | np.bool_)
        if not (is_number and (value == -math.inf or abs(float(value)) <= checks.LARGEST_SCORE)):
            raise InputError(f"{self.name}: returned {value!r} for {names!r:.200}; {checks.SCORE_RULE}")
        if value > self.upper_bound + 1e-9:
            raise InputError(
                f"{self.name}: returned {value} for {names!r:.200}, above its upper_bound {self.upper_bound}"
            )
        return float(value)

    def terms(self, paths: np.ndarray) -> np.ndarray:
        assert self.labels is not None, "only an aligned factor scores label numbers"
        return np.array([self(names) for names in self.labels.names(paths)], float)[:, None]

    def scaled(self, scale: float) -> Self:
        """With every score but -inf multiplied by a number of either sign."""
        bound = scale * self.upper_bound if scale > 0 else math.inf if scale else 0.0
        return self._changed(function=partial(_times, scale, self), upper_bound=bound, _mapping=None)

    def hard_part(self) -> Self:
        return self.scaled(0.0)

    def tabulated(self, length: int) -> Table | Automaton:
        """The same scores, in a very short story, from a table over every position."""
        assert self.labels is not None, "only an aligned factor knows its labels"
        n_labels, options = len(self.labels), dict[str, Any](name=self.name, weight=self.weight)
        limits.check("ENUMERATION", max(n_labels, 2) ** min(length, 64), f"{self.name}: listing its scores")
        scores = [self(names) for names in itertools.product(self.labels, repeat=length)]
        if not length:
            return Automaton([[0] * n_labels], [[0] * n_labels], 0, scores, **options)
        return Table(range(length), np.reshape(scores, (n_labels,) * length), **options)

    def _renamed(self, name: Label | None) -> Label | None:
        if self._mapping is None or name is None:
            return name
        if name not in self._mapping:
            raise unknown("label", name, self._mapping, self.name)
        return self._mapping[name]

    def aligned(self, labels: Labels) -> Self:
        for name in labels:
            self._renamed(name)
        return self._changed(labels=labels)

    def lift(self, mapping: Mapping[Label, Label | None]) -> Self:
        return self._changed(labels=None, _mapping={fine: self._renamed(coarse) for fine, coarse in mapping.items()})

    def __repr__(self) -> str:
        return self._repr(f"upper_bound={self.upper_bound:g}")


def _times(scale: float, function: Callable[[list[Label]], float], labels: list[Label]) -> float:
    score = function(labels)
    return score if score == -math.inf else scale * score


def global_factor(function: Callable[[list[Label]], float] | None = None, **options: Any) -> Any:
    """Turn a function into a `Global`: `@global_factor`, or `@global_factor(upper_bound=0.0)`."""
    return partial(Global, **options) if function is None else Global(function, **options)
