"""What every factor has: a name, a weight, and a way to line up with a graph's labels."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.core.estimator import Saveable
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors.immutable import Immutable, frozen

SILENT = -1


class Factor(Saveable, Immutable):
    """A log score for label sequences. It cannot be changed: `replace` makes a new one.

    Without `labels`, its columns follow the graph's label order. With them it is aligned by name, and `...` among them
    stands for every other label.
    """

    shape: ClassVar[str]
    table_names: ClassVar[tuple[str, ...]]  # the attributes that hold its scores, the main one first
    highest = 0.0  # no unweighted score is above it
    at_leaves = False  # scored on whole sequences only, not while they grow
    _instead = "replace(...) makes a new factor"

    def __init__(self, labels: Iterable[Label] | None, name: str | None, weight: float) -> None:
        self.name = str(name or self.shape.lower())
        self.weight = _checked_weight(weight, self.name)
        self.labels = None if labels is None else Labels(labels)

    def _checked(self, scores: Any, part: str, axes: tuple[str, ...]) -> np.ndarray:
        what = f"{self.name}: {part}" if part else self.name
        if getattr(scores, "requires_grad", False):
            raise InputError(
                f"{what}: this tensor requires grad, but a factor holds plain numbers and would never train it; use "
                "the torch layer pn.CRF, or pn.log_partition, or pass tensor.detach()"
            )
        table = checks.log_scores(scores, what, axes)
        vars(self)["highest"] = max(self.highest, table.item(table.argmax()) if table.size else 0.0)
        return table

    @property
    def score_tables(self) -> list[np.ndarray]:
        return [getattr(self, name) for name in self.table_names]

    @property
    def lowest(self) -> float:
        """The smallest of its unweighted scores that is not -inf, or 0."""
        return min((float(table.min(initial=0.0, where=table > -np.inf)) for table in self.score_tables), default=0.0)

    @property
    def length(self) -> int | None:
        """The number of positions, where the factor fixes it."""
        return None

    @property
    def n_labels(self) -> int:
        return getattr(self, self.table_names[0]).shape[-1]

    def cells(self, paths: np.ndarray) -> list[np.ndarray]:
        """For each of its tables, laid flat: the cells that each path of label numbers meets (paths × terms)."""
        raise NotImplementedError

    def terms(self, paths: np.ndarray) -> np.ndarray:
        """Paths × terms: the unweighted scores that add up to each path's."""
        return np.concatenate(list(map(np.ndarray.take, self.score_tables, self.cells(paths))), axis=1)

    def contributions(self, path: np.ndarray) -> np.ndarray:
        """One path's terms by where they fall: a score for each position, then one for the sequence as a whole."""
        terms = self.terms(path[None])[0]
        return np.bincount(self._places(len(terms), len(path)), terms, len(path) + 1)

    def _places(self, n_terms: int, length: int) -> np.ndarray:
        return np.full(n_terms, length)

    def rescored(self, change: Callable[[np.ndarray], np.ndarray], names: Iterable[str] | None = None) -> Self:
        """A copy with `change(table)` in place of each of its tables, or of those with these names."""
        twin = self._changed(highest=self.highest if names else 0.0)
        for name in names or self.table_names:
            table = change(getattr(self, name))
            vars(twin)[name] = frozen(twin._checked(table, name, ("cells",) * table.ndim))
        return twin

    def hard_part(self) -> Self:
        """The factor that gives 0 to whatever this one allows."""
        return self.rescored(lambda scores: np.where(scores > -np.inf, 0.0, -np.inf))

    def _take(self, columns: np.ndarray) -> dict[str, Any]:
        """The factor's tables for new labels, each given as one of its columns or as SILENT."""
        raise NotImplementedError

    def _changed(self, **attributes: Any) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), **attributes)
        return twin

    def replace(self, *, name: str | None = None, weight: float | None = None) -> Self:
        """A copy with another name or weight."""
        name = str(name or self.name)
        return self._changed(name=name, weight=self.weight if weight is None else _checked_weight(weight, name))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """What a grid search can vary, as in `rules__weight`."""
        return {"weight": self.weight}

    def _check_width(self, labels: Labels | None) -> None:
        # An empty list says nothing of its width.
        if labels is not None and self.n_labels != len(labels) and any(self.score_tables[0].shape):
            raise InputError(f"{self.name}: its table has the shape for {self.n_labels} labels, not for {len(labels)}")

    def _columns(self, names: list[Label]) -> np.ndarray:
        own = self.labels or Labels(range(self.n_labels))
        if ... in own:
            used = Labels(dict.fromkeys(name for name in names if name is not None))
            for name in own:  # a constraint on a misspelt label would otherwise never fire
                if name is not ...:
                    used.find(name, self.name)
            names = [name if name is None or name in own else ... for name in names]
        return np.array([SILENT if name is None else own.find(name, self.name) for name in names])

    def aligned(self, labels: Labels) -> Self:
        """The same factor with its columns in the order of `labels`."""
        if self.labels is None:
            self._check_width(labels)
            return self
        if self.labels is labels or self.labels == labels:
            return self
        return self._changed(labels=labels, **self._take(self._columns(list(labels))))

    def lift(self, mapping: Mapping[Label, Label | None]) -> Self:
        """Carry the factor over to finer labels: `mapping` gives each one's label here, or None if it is silent.

        A factor without label names takes column numbers.
        """
        return self._changed(labels=Labels(mapping), **self._take(self._columns(list(mapping.values()))))

    def _repr(self, detail: str) -> str:
        return f"{self.shape}({self.name!r}, {detail}{'' if self.weight == 1 else f', weight={self.weight:.3g}'})"

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self._changed()  # the tables are read-only, so copies share them

    __sklearn_clone__ = __deepcopy__


def _checked_weight(weight: float, name: str) -> float:
    if checks.nonnegative(weight, f"the weight of {name!r}") > checks.LARGEST_SCORE:
        raise InputError(f"the weight of {name!r} is {weight:g}; the most is {checks.LARGEST_SCORE:g}")
    return float(weight)


def take_columns(table: np.ndarray, columns: np.ndarray, silent: Any = 0, axis: int = -1) -> np.ndarray:
    """The chosen columns, with `silent` for each one that is SILENT."""
    table = np.moveaxis(table, axis, -1)
    chosen = np.where(columns == SILENT, silent, table[..., columns]).astype(table.dtype)
    return frozen(np.ascontiguousarray(np.moveaxis(chosen, -1, axis)))
