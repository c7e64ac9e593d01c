"""Spans in JSON Lines, as doccano has them: `{"text": "...", "label": [[start, end, "A"]]}`, a story to a line.

The objects that doccano's `entities` and Label Studio's short export use for spans are read too. doccano hands other
keys back as it got them, so those carry the story's name, title, moves and the user's own columns.
"""

import json
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import Sheet
from pgm_narr.tagging.formats.columns import STORY
from pgm_narr.tagging.marks import Mark, as_whole, marked_story, marks_of, read_marks, spell_mark
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import Remark, Story

_SPANS = ("entities", "label", "labels")


def has_spans(table: Sheet) -> bool:
    column = table.find(*_SPANS)
    if not column or not table.find("text"):
        return False
    cells = {cell.replace(" ", "", 1)[:2] for cell in table.columns[column]}
    return bool(cells & {"[[", "[{"}) or (cells == {"[]"} and bool(table.find("moves") or not table.find(*STORY)))


def read_spans(tables: Iterable[Sheet], scheme: Spellings, source: str) -> Iterator[Story]:
    for table in tables:
        roles = {role: table.find(role) for role in ("text", "title", "moves", "own_columns")}
        roles |= {"spans": table.find(*_SPANS), "story": table.find(*STORY, "id")}
        for index in range(len(table)):
            place = table.place(index)
            cells = {role: table.columns[column][index] if column else "" for role, column in roles.items()}
            notes = {
                column: values[index]
                for column, values in table.columns.items()
                if column not in roles.values() and values[index] not in ("", "[]", "{}")
            }
            if not cells["text"].strip():
                raise InputError(f"{place}: the story has no text")
            try:
                marks = _marks(cells, scheme, place)
                remarks = tuple(
                    Remark(_whole(a), _whole(b), dict(own)) for a, b, own in json.loads(cells["own_columns"] or "[]")
                )
            except InputError:
                raise
            except (ValueError, TypeError, LookupError, AttributeError) as error:
                raise InputError(f'{place}: spans are written as [[start, end, "label"], ...] ({error})') from None
            name = cells["story"] or f"{Path(source).stem} {table.rows[index]}"
            yield marked_story(
                name, cells["text"], marks, source=source, title=cells["title"], remarks=remarks, notes=notes
            )


def _marks(cells: dict[str, str], scheme: Spellings, place: str) -> list[Mark]:
    text, marks = cells["text"], []
    moves = [(0, 1), *((_whole(at), _whole(move)) for at, move in json.loads(cells["moves"] or "[]"))]
    for span in json.loads(cells["spans"] or "[]"):
        quoted = None
        if isinstance(span, dict):
            named = span.get("label") or "; ".join(span["labels"])
            quoted, span = (
                span.get("text"),
                (span.get("start_offset", span.get("start")), span.get("end_offset", span.get("end")), named),
            )
        first, last, spelling = _whole(span[0]), _whole(span[1]), span[2]
        words = text[first:last]
        if not 0 <= first < last <= len(text) or not words.strip():
            raise InputError(f"{place}: the span {first} to {last} holds no words of a text of {len(text)} characters")
        if quoted and quoted.replace("\\n", " ").split() != words.split():  # Label Studio quotes each span's words
            raise InputError(
                f"{place}: characters {first} to {last} are {words!r:.40}, but the span says {quoted!r:.40}"
            )
        start = last - len(words.lstrip())  # a mouse takes in the spaces around
        move = moves[bisect_right(moves, start, key=lambda each: each[0]) - 1][1] - 1 if cells["moves"] else None
        for mark in read_marks(spelling, start, start + len(words.strip()), scheme, place):
            marks.append(mark._replace(move=move) if mark.move is None else mark)
    return marks


def _whole(number: object) -> int:
    """pandas writes 8 as 8.0."""
    return int(str(number).removesuffix(".0"))


def span_record(story: Story, scheme: Spellings) -> dict[str, Any]:
    """`moves` holds the character at which each move is entered."""
    story = as_whole(story)
    spans: list[list[Any]] = []
    moves: list[list[int]] = []
    for mark in marks_of(story):
        spelling = spell_mark(mark, scheme)
        if mark.move is not None and mark.move + 1 != (moves[-1][1] if moves else 1):
            if spans and spans[-1][0] == mark.start:  # no offset tells it from the function before
                spelling += f" move {mark.move + 1}"
            else:
                moves.append([mark.start, mark.move + 1])
        spans.append([mark.start, mark.end, spelling])
    record = {"story": story.id, "title": story.title, "text": story.text, "label": spans, "moves": moves}
    record |= {"own_columns": [list(each) for each in story.remarks]} if story.remarks else {}
    return record | {key: value for key, value in story.notes.items() if key not in record}
