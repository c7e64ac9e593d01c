"""The hooks by which an object shows itself in a notebook, and a job its progress."""

from collections.abc import Callable, Iterable
from functools import singledispatch
from typing import Any

Progress = Callable[[Any], Iterable[Any]]  # wraps the steps of a long job, as tqdm does

loaders: list[Callable[[], Any]] = []  # each imports a module that registers with `bundle`


@singledispatch
def bundle(value: Any) -> dict[str, str]:
    """The value by MIME type. It is empty, so that the `repr` shows, where there is nothing to draw."""
    return {}


class Displayed:
    """Drawing code loads only when a notebook asks."""

    __slots__ = ()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        for load in loaders:
            load()
        return bundle(self)
