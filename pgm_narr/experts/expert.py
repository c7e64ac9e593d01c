"""The base classes of experts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, RowError, unknown
from pgm_narr.core.estimator import Estimator
from pgm_narr.core.labels import HOLE, Label, Labels
from pgm_narr.factors import Factor, Unary

Targets = Sequence[Sequence[Label | None]]


class Expert(Estimator):
    """Write `factor(x)` and, if there is something to learn, `fit`. `on` names the column that it reads."""

    on: str | None = None
    name: str | None = None
    weight: float = 1.0
    reads_input = True  # if not, it gives every story the same factor

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        """Learn from this expert's column of each story, and its labels, in which None is a hole."""
        self._encode(y, labels)
        return self

    def factor(self, x: Any) -> Factor | Sequence[Factor]:
        """One story's factor, or a list of them that share this expert's weight."""
        raise NotImplementedError(f"{type(self).__name__} must define factor(x)")

    @property
    def learns(self) -> bool:
        return type(self).fit is not Expert.fit

    @property
    def by_rows(self) -> bool:
        """Whether the rows of many stories may be scored in one call."""
        return False

    @property
    def title(self) -> str:
        return self.name or type(self).__name__.lower()

    def column(self, story: Any) -> Any:
        """The part of a story's input that this expert reads."""
        if self.on is None:
            if not isinstance(story, Mapping) or not self.reads_input:
                return story
            if len(story) != 1:
                raise InputError(f"{self.title}: the input has the columns {list(story)}; choose one with on=")
            return next(iter(story.values()))
        if not hasattr(story, "keys"):
            raise InputError(f"{self.title}: it reads the column {self.on!r}, but the input has no named columns")
        if self.on not in story:
            raise unknown("column", self.on, story.keys(), self.title)
        return story[self.on]

    def _encode(self, y: Targets, labels: Iterable[Label] | None) -> list[np.ndarray]:
        """Set `labels_`, and return each story's label numbers, with -1 for a hole."""
        seen = (label for story in y for label in story if label is not None)
        self.labels_ = Labels(dict.fromkeys(seen) if labels is None else labels)
        return [self.labels_.indices(story, f"story {number}", holes=True) for number, story in enumerate(y)]

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return super().from_state(state | ({"labels_": Labels(state["labels_"])} if "labels_" in state else {}))


class RowExpert(Expert):
    """An expert that scores each position from its own row alone, so a whole batch takes one call."""

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        """Learn from the labelled rows of all stories, and their numbers in `labels_`."""

    def score_rows(self, rows: Any) -> np.ndarray:
        """Log scores: rows × labels."""
        raise NotImplementedError(f"{type(self).__name__} must define score_rows(rows)")

    @property
    def learns(self) -> bool:
        return type(self).fit_rows is not RowExpert.fit_rows or type(self).fit is not RowExpert.fit

    @property
    def by_rows(self) -> bool:
        return type(self).factor is RowExpert.factor  # a subclass's own factor(x) may look at the whole story

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        paths = self._encode(y, labels)
        check_lengths([len(x) for x in X], y)
        targets = np.concatenate([*paths, np.zeros(0, np.int32)])
        known = np.flatnonzero(targets != HOLE)
        if self.learns:
            if not len(known):
                raise InputError(f"{self.title}: no position has a label to learn from")
            rows = self.stack(X)
            labelled = [rows[row] for row in known] if isinstance(rows, list) else rows.take(known, axis=0)
            with naming_stories(X, known):
                self.fit_rows(labelled, targets[known])
        return self

    def stack(self, X: Sequence[Any]) -> Any:
        """The rows of several stories, end to end: an array, a DataFrame or a list, as they came."""
        filled = [x for x in X if len(x)]
        if len(filled) == 1 and isinstance(filled[0], np.ndarray):
            return filled[0]
        if filled and hasattr(filled[0], "iloc"):
            import pandas

            return pandas.concat(filled)
        if not filled or isinstance(filled[0], list | tuple):
            return list(chain.from_iterable(filled))
        try:
            return np.concatenate(filled)
        except ValueError as error:
            shapes = {number: " × ".join(map(str, np.shape(x[0]))) or "1" for number, x in enumerate(X) if len(x)}
            first = min(shapes)
            odd = next((number for number, shape in shapes.items() if shape != shapes[first]), None)
            if odd is None:
                raise InputError(f"{self.title}: the stories' rows cannot be joined ({error})") from error
            raise InputError(
                f"story {odd}: {self.title}: got {shapes[odd]} features, but story {first} has {shapes[first]}"
            ) from error

    def factor(self, x: Any) -> Unary:
        if self.learns:
            self.check_fitted()
        return Unary(self.score_rows(x) if len(x) else [], labels=getattr(self, "labels_", None), name=self.title)


class Scores(RowExpert, saved_as="Scores"):
    """The expert whose input already is the unary table: positions × labels, in logs."""

    def __init__(self, *, on: str | None = None, name: str = "scores", weight: float = 1.0) -> None:
        self.on, self.name, self.weight = on, name, weight

    def score_rows(self, rows: Any) -> np.ndarray:
        return rows


class Wrapper(RowExpert):
    """Holds the user's object as the parameter `part` and, once fitted, a fitted copy of it. It saves as a slot."""

    part: str

    def to_state(self) -> dict[str, Any]:
        state = super().to_state()
        return state | {self.part: state.get(f"{self.part}_", state[self.part])}  # one slot serves for both


@contextmanager
def naming_stories(X: Sequence[Any], chosen: np.ndarray | None = None) -> Iterator[None]:
    """A fault in a row of these stories, joined end to end, or in the `chosen` rows of them, names its own story."""
    try:
        yield
    except RowError as error:
        row = error.index[0] if chosen is None else int(chosen[error.index[0]])
        starts = np.cumsum([0, *map(len, X)])
        story = int(np.searchsorted(starts, row, side="right")) - 1
        raise error.within(f"story {story}", row - int(starts[story])) from error


def check_lengths(lengths: Sequence[int], y: Targets) -> None:
    if len(lengths) != len(y):
        raise InputError(f"got {len(lengths)} stories but {len(y)} lists of labels")
    for number, (length, labels) in enumerate(zip(lengths, y, strict=True)):
        if length != len(labels):
            raise InputError(f"story {number}: {length} positions but {len(labels)} labels")


def smoothed_logs(counts: np.ndarray, pseudocount: float) -> np.ndarray:
    """Log shares along the last axis. A row with nothing in it is uniform."""
    counts = counts + checks.nonnegative(pseudocount, "pseudocount")
    totals = counts.sum(axis=-1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(totals > 0, np.log(counts / totals), -np.log(counts.shape[-1]))
