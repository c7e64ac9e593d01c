"""What a user has fixed in a text, in any of the forms that `annotate` takes."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

from pgm_narr.core.errors import InputError
from pgm_narr.tagging.corrections import given_in
from pgm_narr.tagging.formats import read
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.story import NONE, Story
from pgm_narr.text.books import Tale

Fixed = tuple[int, int, str]


def given_by_tale(given: Any, text: str, tales: Sequence[Tale], scheme: Scheme) -> list[tuple[Fixed, ...]]:
    """Each tale's (start, end, label)."""
    found: list[list[Fixed]] = [[] for _ in tales]
    for start, end, label in _fixed(given, text, scheme):
        first = bisect_right(tales, start, key=lambda tale: tale.end)
        reached = [number for number in range(first, len(tales)) if tales[number].start < end]
        if not reached and label != NONE:
            raise InputError(f"given: {text[start:end]!r:.60} is in no tale; one_tale or titles says where tales are")
        for number in reached if label == NONE else reached[:1]:
            found[number].append((start, end, label))
    return list(map(tuple, found))


def _fixed(given: Any, text: str, scheme: Scheme) -> list[Fixed]:
    if isinstance(given, str | os.PathLike):
        given = read(given, scheme)
    items = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
    stories = [each for each in items if isinstance(each, Story)]
    others: list[Any] = [*given_in(text, stories), *(each for each in items if not isinstance(each, Story))]
    fixed = []
    for each in others:
        parts = (each.start, each.end, each.label) if hasattr(each, "label") else each
        if not (isinstance(parts, Sequence) and len(parts) == 3 and all(isinstance(at, Integral) for at in parts[:2])):
            raise InputError(f"given takes stories, spans or (start, end, label), not {each!r:.60}")
        if not 0 <= parts[0] < parts[1] <= len(text):
            raise InputError(f"given: characters {parts[0]} to {parts[1]} are not in a text of {len(text):,}")
        fixed.append((int(parts[0]), int(parts[1]), scheme.parse(parts[2], f"given, at character {parts[0]}")))
    return fixed
