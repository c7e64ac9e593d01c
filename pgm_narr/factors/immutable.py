"""Factors, graphs and lattices never change, which is what lets them share tables and caches."""

from typing import Any

import numpy as np


def frozen(array: np.ndarray) -> np.ndarray:
    """A read-only view."""
    view = array.view()
    view.setflags(write=False)
    return view


class Immutable:
    """An attribute is set once, and an array among them is read-only."""

    _instead = "make a new one"

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            self.__delattr__(name)
        self.__dict__[name] = frozen(value) if isinstance(value, np.ndarray) else value

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"the {name} of this {type(self).__name__} cannot be changed; {self._instead}")

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({key: frozen(each) if isinstance(each, np.ndarray) else each for key, each in state.items()})
