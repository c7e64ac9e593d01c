"""Labels: names at every public boundary, integers inside."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, unknown

Label = Any  # any hashable value but None, which marks a hole
HOLE = -1


class Labels(tuple[Label, ...]):
    """An ordered set of label names."""

    _positions: dict[Label, int]
    _array: np.ndarray

    def __new__(cls, names: Iterable[Label]) -> Self:
        if isinstance(names, cls):
            return names
        if isinstance(names, set | frozenset) or not isinstance(names, Iterable):
            raise InputError(f"labels must be an ordered list of names, not {type(names).__name__}")
        self = super().__new__(cls, (name.item() if isinstance(name, np.generic) else name for name in names))
        limits.check("LABELS", len(self), f"a set of {len(self):,} labels")
        try:
            self._positions = {name: index for index, name in enumerate(self)}
        except TypeError as error:
            raise InputError(f"a label must be hashable, such as a string or an integer ({error})") from error
        if not self or None in self._positions:
            raise InputError("labels must hold at least one name, and None is not one")
        if len(self._positions) < len(self):
            raise InputError(f"the label {Counter(self).most_common(1)[0][0]!r} is listed more than once")
        self._array = np.fromiter(self, object, len(self))
        return self

    def find(self, name: Label, place: str = "") -> int:
        try:
            return self._positions[name]
        except (KeyError, TypeError):
            raise unknown("label", name, self, place) from None

    def indices(self, names: Iterable[Label], place: str = "", holes: bool = False) -> np.ndarray:
        """The names as integers. With `holes`, None becomes -1."""
        if not isinstance(names, Iterable):
            raise InputError(f"{place or 'labels'}: expected a list of labels, not {names!r}")
        prefix = f"{place}, " if place else ""
        found = [
            HOLE if holes and name is None else self.find(name, f"{prefix}position {position}")
            for position, name in enumerate(names)
        ]
        return np.array(found, np.int32)

    def names(self, indices: np.ndarray) -> list[Any]:
        """Integers as names: a list for a path, and a list of lists for several."""
        return self._array[indices].tolist()
