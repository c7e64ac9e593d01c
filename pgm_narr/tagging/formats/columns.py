"""What the kinds of table share."""

import re
from collections.abc import Collection, Mapping
from typing import Any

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
