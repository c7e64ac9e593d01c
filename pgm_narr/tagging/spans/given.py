"""What a user has fixed in a text, in any of the forms that `annotate` takes."""

import os
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from pgm_narr.core.errors import InputError
from pgm_narr.tagging.corrections import Corrections, find_corrections
from pgm_narr.tagging.formats import read
from pgm_narr.tagging.formats.annotations import stories_of
from pgm_narr.tagging.marks import Mark, holding, marks_of
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.spans.annotation import Annotation, Span
from pgm_narr.tagging.story import NONE, Story
from pgm_narr.text.books import Tale


def corrections_of(given: Any, text: str, scheme: Scheme) -> Corrections:
    if isinstance(given, Corrections):
        return given
    if isinstance(given, str | os.PathLike):
        given = read(given, scheme)
    items = [] if given is None else list(given) if isinstance(given, Iterable) else [given]
    stories = [scheme.relabel(each) for each in items if isinstance(each, Story)]
    found = find_corrections(text, stories)
    if stories and not found.stories:
        raise InputError(f"{stories[0].place()}: no given story is found in the text; give the text that was corrected")
    found.marks += [_mark(each, text, scheme) for each in items if not isinstance(each, Story)]
    return found


def _mark(given: Any, text: str, scheme: Scheme) -> Mark:
    parts = (given.start, given.end, given.label) if hasattr(given, "label") else given
    if not (isinstance(parts, Sequence) and len(parts) == 3 and all(isinstance(at, Integral) for at in parts[:2])):
        raise InputError(f"given takes stories, spans or (start, end, label), not {given!r:.60}")
    if not 0 <= parts[0] < parts[1] <= len(text):
        raise InputError(f"given: characters {parts[0]} to {parts[1]} are not in a text of {len(text):,}")
    label, subtype, negative = scheme.variant(parts[2], f"given, at character {parts[0]}")
    return Mark(int(parts[0]), int(parts[1]), label, subtype=subtype, negative=negative)


def given_by_tale(corrections: Corrections, text: str, tales: Sequence[Tale]) -> list[tuple[tuple[int, int, str], ...]]:
    """Each tale's (start, end, label) that a tagger must keep."""
    found: list[list[tuple[int, int, str]]] = [[] for _ in tales]
    for start, end, label in (
        (*mark[:2], mark.label) for mark in corrections.marks if mark.label and not mark.continued
    ):
        first = bisect_right(tales, start, key=lambda tale: tale.end)
        reached = [number for number in range(first, len(tales)) if tales[number].start < end]
        if not reached and label != NONE:
            raise InputError(f"given: {text[start:end]!r:.60} is in no tale; one_tale or titles says where tales are")
        for number in reached if label == NONE else reached[:1]:
            found[number].append((start, end, label))
    return list(map(tuple, found))


def corrected_spans(annotation: Annotation) -> Iterator[Span]:
    """The spans in the user's moves, and with the user's subtypes and repetitions in their symbols."""
    told = {
        (sentence, mark.label): mark
        for tale, story in zip(annotation.tales, stories_of(annotation), strict=True)
        for mark in reversed(marks_of(story))
        for sentence in (
            [] if mark.continued else holding(tale.sentences, tale.start + mark.start, tale.start + mark.end)
        )
    }
    moves: dict[int, int] = {}  # each tale's latest
    for span in annotation:
        (sentence,) = holding(annotation.tales[span.tale - 1].sentences, span.anchor, span.anchor + 1)
        if mark := told.get((sentence, span.label)):
            span = replace(span, symbol=annotation.scheme.symbol(mark) + (" again" if mark.again else ""))
            moves |= {} if mark.move is None else {span.tale: mark.move + 1}
        yield replace(span, move=moves.get(span.tale, 1))
