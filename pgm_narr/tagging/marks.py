"""A whole story as marks on its text. Every file format reads into this form, and writes from it."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import fold
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import NONE, Range, Remark, Segment, Story
from pgm_narr.text.sentences import split_sentences

UNKNOWN = "?"

_SPELLING = re.compile(r"(.*?)(?:\s+(again|continued))?(?:\s+move\s+([1-9]\d{0,3}))?", re.IGNORECASE | re.DOTALL)
_SEMICOLON = re.compile(r";(?![^\[]*\])")
_OTHER_SEPARATORS = (re.compile(r",\s+|\s*[+&/|\n]\s*"), re.compile(r"[\s,]+"))


class Mark(NamedTuple):
    """`label` may be NONE, or None for "not known"."""

    start: int
    end: int
    label: str | None
    again: bool = False  # it repeats the latest function with this label
    move: int | None = None  # from 0; None for the move of the function before
    subtype: str = ""
    negative: bool = False
    continued: bool = False  # it carries on the latest function with this label


def read_marks(spellings: str, start: int, end: int, scheme: Spellings, place: str) -> list[Mark]:
    """The marks that a scholar wrote for these characters: `A1; B again; a move 2`, `none` or `?`."""

    declared = getattr(scheme, "labels", ())

    def one(spelling: str) -> Mark:
        if spelling == UNKNOWN:
            return Mark(start, end, None)
        if spelling in declared:  # it may itself end in "again"
            return Mark(start, end, spelling)
        parts: Any = _SPELLING.fullmatch(spelling)
        label, subtype, negative = scheme.variant(parts[1], place)
        kind, move = (parts[2] or "").lower(), int(parts[3]) - 1 if parts[3] else None
        return Mark(start, end, label, kind == "again", move, subtype, negative, kind == "continued")

    def several(spelling: str, separators: Sequence[re.Pattern[str]]) -> list[Mark]:
        try:
            return [one(spelling)]
        except InputError:
            if not separators:
                raise
            pieces = filter(None, separators[0].split(spelling))
            try:
                return [mark for piece in pieces for mark in several(piece, separators[1:])] or [one(spelling)]
            except InputError:
                return [one(spelling)]  # its error names all that was written

    pieces = filter(None, map(str.strip, [spellings] if spellings in declared else _SEMICOLON.split(spellings)))
    return [mark for piece in pieces for mark in several(piece, _OTHER_SEPARATORS)]


def spell_mark(mark: Mark, scheme: Spellings) -> str:
    """What `read_marks` reads back, but for the move."""
    if mark.label is None:
        return UNKNOWN
    kind = " again" if mark.again else " continued" if mark.continued else ""
    return scheme.spell(mark.label, mark.subtype, mark.negative) + kind


def marked_story(
    name: str, text: str, marks: Iterable[Mark], sentences: Sequence[Range] | None = None, **fields: Any
) -> Story:
    """The whole story with a segment for each function. `fields` are the story's own: title, source and so on."""
    sentences = sentences or split_sentences(text) or [(0, len(text))]
    segments: list[Segment] = []
    latest: dict[str, Segment] = {}
    unlabelled: dict[str | None, list[Range]] = {NONE: [], None: []}
    for mark in sorted(marks, key=lambda mark: mark.start):
        run, own = (mark.start, mark.end), holding(sentences, mark.start, mark.end)
        if mark.label is None or mark.label == NONE:
            unlabelled[mark.label].append(run)
        elif mark.continued and mark.label in latest:
            latest[mark.label].end = max(latest[mark.label].end or 0, own[-1][1])
        elif mark.again and mark.label in latest:
            segment = latest[mark.label]
            segment.repeats += (run,)
            segment.repeat_forms += ((mark.subtype, mark.negative),)
            segment.instances = tuple(sorted({*segment.instances, *own}))
        else:
            move = mark.move if mark.move is not None else segments[-1].move if segments else 0
            latest[mark.label] = Segment(
                " ".join(word for first, last in own for word in text[first:last].split()),
                mark.label,
                focus=" ".join(text[mark.start : mark.end].split()),
                position=mark.start / len(text),
                marks=(run,),
                instances=tuple(own),
                move=move,
                end=own[-1][1],
                subtype=mark.subtype,
                negative=mark.negative,
            )
            segments.append(latest[mark.label])
    return Story(name, segments, text=text, cleared=tuple(unlabelled[NONE]), unknown=tuple(unlabelled[None]), **fields)


def holding(sentences: Sequence[Range], start: int, end: int) -> Sequence[Range]:
    """The sentences in which these characters lie."""
    first, last = (max(bisect_right(sentences, at, key=lambda run: run[0]) - 1, 0) for at in (start, end - 1))
    return sentences[first : last + 1]


def marks_of(story: Story) -> list[Mark]:
    """A whole story's marks, in text order. Words of one telling that stand apart become repetitions."""
    marks = [*(Mark(*run, NONE) for run in story.cleared), *(Mark(*run, None) for run in story.unknown)]
    for segment in story.segments:
        first, *rest = segment.marks
        marks.append(Mark(*first, segment.label, False, segment.move, segment.subtype, segment.negative))
        marks += [Mark(*run, segment.label, True) for run in rest]
        for run, form in zip_longest(segment.repeats, segment.repeat_forms, fillvalue=()):
            marks.append(Mark(*run, segment.label, True, None, *form))  # type: ignore[call-arg]
        told_until = next((end for _, end in segment.instances if end >= first[1]), first[1])
        if segment.end is not None and (more := (story.text or "")[told_until : segment.end].lstrip()):
            marks.append(Mark(segment.end - len(more), segment.end, segment.label, continued=True))
    return sorted(marks, key=lambda mark: mark.start)


def as_whole(story: Story) -> Story:
    """The story itself if it is whole, or else its segments' texts in a row, each marked with its label."""
    if story.is_whole:
        return story
    rows = units_of(story)
    marks = [
        Mark(*row, each.label, False, each.move, each.subtype, each.negative)
        for row, each in zip(rows, story.segments, strict=True)
    ]
    text = " ".join(each.text for each in story.segments)
    own = zip(rows, map(_own_columns, story.segments), strict=True)
    fields = {"source": story.source, "title": story.title, "notes": story.notes}
    return marked_story(
        story.id, text, marks, rows, remarks=tuple(Remark(*row, notes) for row, notes in own if notes), **fields
    )


def _own_columns(segment: Segment) -> dict[str, str]:
    numbers = {name: f"{value:.15g}" for name, value in segment.features.items() if not math.isnan(value)}
    return {
        name: cell
        for name, cell in {**numbers, **segment.notes}.items()
        if cell and fold(name) not in ("title", "move")
    }


def units_of(story: Story) -> list[Range]:
    """What is labelled in the text of `as_whole(story)`: its sentences, or its given segments."""
    if story.is_whole:
        return split_sentences(story.text or "")
    rows: list[Range] = []
    for index, each in enumerate(story.segments):
        if not each.text.strip():
            raise InputError(f"{story.place(index)}: it has no text")
        start = rows[-1][1] + 1 if rows else 0
        rows.append((start, start + len(each.text)))
    return rows
