"""What the kinds of table share."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import fold

STORY = ("story", "story id", "tale", "tale id")
LABEL = ("label", "function", "labels")


def beside(ours: Collection[str], theirs: Mapping[str, Any]) -> dict[str, Any]:
    """The user's own columns, to stand beside ours. One that has the name of one of ours becomes `own name`."""
    taken = set(map(fold, ours))
    return {f"own {name}" if fold(name) in taken else name: value for name, value in theirs.items()}


def move_number(cell: str) -> int | None:
    """pandas writes 2 as 2.0."""
    return int(found[1]) if (found := re.fullmatch(r"([1-9]\d{0,3})(?:[.,]0+)?", cell)) else None


def tale_name(name: str, number: int) -> str:
    """What a file's tale with this number is called as a story."""
    return name if number == 1 else f"{name} {number}"


def name_key(name: str) -> str:
    return fold(name).rstrip(".")


def check_spelling(name: str, spelt: dict[str, str], place: str) -> None:
    """A story needs a name, spelt in one way. `spelt` gathers the names so far."""
    if not name:
        raise InputError(f"{place}: the row names no story")
    if (first := spelt.setdefault(name_key(name), name)) != name:
        raise InputError(
            f"{place}: stories {first!r:.60} and {name!r:.60} differ only in case or spacing, or by a stop; "
            "spell them alike if they are one story, or give them different names"
        )
