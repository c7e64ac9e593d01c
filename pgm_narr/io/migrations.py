"""How the objects in an older model file become today's.

A class whose saved state has not changed needs nothing. When it changes, or the class goes, its package says how the
old state is rebuilt, in a module that the package's `__init__` imports:

    @migration("propp.Tagger", format=1)
    def _tagger(state):
        return Tagger.from_state(state | {"scheme": PROPP})

The objects inside `state` have been rebuilt already. A migration may return anything that its parent can use.
"""

from collections.abc import Callable
from typing import Any

from pgm_narr.core.estimator import Saveable

Rebuild = Callable[[dict[str, Any]], Any]

_MIGRATIONS: dict[str, dict[int, Rebuild]] = {}


def migration(saved_as: str, *, format: int) -> Callable[[Rebuild], Rebuild]:
    """Register the function that rebuilds `saved_as` from files up to this format."""

    def register(rebuild: Rebuild) -> Rebuild:
        _MIGRATIONS.setdefault(saved_as, {})[format] = rebuild
        return rebuild

    return register


def rebuilder(saved_as: str, format: int) -> Rebuild | None:
    """The earliest migration that covers the format, or else the class's own `from_state`."""
    registered = _MIGRATIONS.get(saved_as, {})
    if covering := [last for last in registered if last >= format]:
        return registered[min(covering)]
    return Saveable.classes[saved_as].from_state if saved_as in Saveable.classes else None
