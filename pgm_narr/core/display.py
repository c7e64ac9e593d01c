"""The hook by which an object shows itself in a notebook."""

from typing import Any


class Displayed:
    """`plot.notebook` knows each subclass's picture or table. It loads only when a notebook asks."""

    __slots__ = ()

    def _repr_mimebundle_(self, include: Any = None, exclude: Any = None) -> dict[str, str]:
        from pgm_narr.plot.notebook import bundle

        return bundle(self)
