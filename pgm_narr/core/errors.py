"""The errors that the package raises on purpose."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class PgmNarrError(Exception):
    """Base class. Its message is one line that names the cause and the place."""

    def within(self, place: str) -> "PgmNarrError":
        return type(self)(f"{place}: {self}")


class InputError(PgmNarrError, ValueError):
    """An argument or a file is malformed."""


class RowError(InputError):
    """One row of a table is at fault. Whoever joined several stories' rows can tell which story it belongs to."""

    def __init__(self, what: str, found: str, index: list[int], rule: str) -> None:
        super().__init__(what, found, index, rule)
        self.what, self.found, self.index, self.rule = what, found, index, rule

    def __str__(self) -> str:
        return f"{self.what}: {self.found} at index {self.index}; {self.rule}"

    def within(self, place: str, row: int | None = None) -> "RowError":
        index = self.index if row is None else [row, *self.index[1:]]
        return RowError(f"{place}: {self.what}", self.found, index, self.rule)


class LimitError(InputError):
    """The input is past one of the limits in `pgm_narr.limits`."""


class ModelFileError(InputError):
    """A model file is damaged, too new, or lacks one of the user's own parts."""


class NotFitted(PgmNarrError, ValueError, AttributeError):
    """A model was used before `fit`."""


class Unsupported(PgmNarrError, ValueError):
    """An algorithm cannot honour one of the factors."""


class Infeasible(PgmNarrError):
    """It is proved that the factors allow no sequence."""


class SearchFailed(PgmNarrError):
    """A search ended without an allowed sequence, though one may exist."""


class WorkerLost(PgmNarrError):
    """A worker process, or the cluster, went away and its work could not be done again."""


class DownloadFailed(PgmNarrError):
    """A public corpus could not be fetched whole; the message says how to use a local copy."""


class MissingDependency(PgmNarrError, ImportError):
    """An optional library or a pretrained model is absent; the message says how to get it."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Any of our errors in the block is raised as one of its kind that names the place, with the first as its cause."""
    try:
        yield
    except PgmNarrError as error:
        raise error.within(place) from error


def unknown(kind: str, value: object, valid: Iterable[object], place: str = "") -> InputError:
    """The error for a misspelt name: the value, its place and the nearest valid names."""
    names = [str(name) for name in valid]
    folded = list(dict.fromkeys(name.lower() for name in names))
    close = get_close_matches(str(value).lower()[:100], folded, n=3, cutoff=0.5)
    nearest = [name for match in close for name in names if name.lower() == match]
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    hint = f"nearest: {', '.join(nearest)}" if nearest else f"valid: {listed}"
    return InputError(f"{place}{': ' if place else ''}unknown {kind} {value!r:.100} ({hint})")
