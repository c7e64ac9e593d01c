"""The table in which a scholar corrects a tagger: a row for every sentence, which may be sorted in any way."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import MISSING, Sheet, fold
from pgm_narr.tagging.formats.columns import LABEL, STORY, check_spelling
from pgm_narr.tagging.marks import Mark, as_whole, marked_story, marks_of, read_marks, spell_mark
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import NONE, Range, Remark, Story
from pgm_narr.text.sentences import split_sentences

COLUMNS = "story title sentence break label text move focus suggested probability doubt runners_up".split()  # noqa: SIM905
PARAGRAPH = "¶"

_OURS = {fold(column) for column in COLUMNS}
_NO_FUNCTION = ("", "-", "–", "—")


def is_sentence_table(table: Sheet) -> bool:
    return sum(bool(table.find(name)) for name in ("sentence", "break", "suggested")) > 1


@dataclass
class _Row:
    number: float
    place: str
    cells: dict[str, str]
    notes: dict[str, str]


@dataclass
class _Draft:
    """A story's text, as its rows are joined."""

    pieces: list[str] = field(default_factory=list)
    sentences: list[Range] = field(default_factory=list)

    def add(self, row: _Row) -> Range:
        gap = "" if not self.pieces else "\n\n" if row.cells["break"] else " "
        start = self.sentences[-1][1] + len(gap) if self.pieces else 0
        self.pieces.append(gap + row.cells["text"])
        self.sentences.append((start, start + len(row.cells["text"])))
        return self.sentences[-1]


def read_sentence_table(tables: Iterable[Sheet], scheme: Spellings, source: str) -> list[Story]:
    """An empty label means no function, `?` that it is not known. A row with no number stays under the one above."""
    stories: dict[str, list[_Row]] = {}
    spelt: dict[str, str] = {}
    name = ""
    for table in tables:
        for row in _rows(table):
            name = row.cells["story"] or name
            check_spelling(name, spelt, row.place)
            rows = stories.setdefault(name, [])
            if math.isnan(row.number):
                row.number = rows[-1].number if rows else 0
            rows.append(row)
    for name, rows in stories.items():
        limits.check("STORY_LENGTH", len(rows), f"{source}, story {name!r}: its number of sentences")
        rows.sort(key=lambda row: row.number)
    return [
        _story(name, stories[name], scheme, source)
        for name in sorted(stories, key=lambda each: stories[each][0].number)
    ]


def _rows(table: Sheet) -> Iterator[_Row]:
    roles = {role: table.find(role) for role in COLUMNS} | {"story": table.find(*STORY), "label": table.find(*LABEL)}
    for needed in ("story", "label", "sentence", "text"):
        if not roles[needed]:
            raise InputError(f"{table.source}: no column named {needed!r} (found: {', '.join(table.columns):.200})")
    cells = {role: table.text(column) if column else [""] * len(table) for role, column in roles.items()}
    own = {column: table.text(column) for column in table.columns if column not in roles.values()}
    for index, number in enumerate(table.numbers(str(roles["sentence"]), allow_missing=True).tolist()):
        if not cells["text"][index]:
            raise InputError(f"{table.place(index, str(roles['text']))}: the sentence has no text")
        notes = {column: values[index] for column, values in own.items() if values[index]}
        yield _Row(number, table.place(index), {role: values[index] for role, values in cells.items()}, notes)


def _story(name: str, rows: list[_Row], scheme: Spellings, source: str) -> Story:
    draft, marks, remarks = _Draft(), [], []
    for _, group in groupby(rows, lambda row: (row.number, row.cells["text"], not row.cells["sentence"] and row.place)):
        copies = list(group)  # a row is copied to give its sentence a second label
        start, end = draft.add(copies[0])
        marks += [mark for row in copies for mark in _marks(row, start, end, scheme)]
        if notes := {key: value for row in copies for key, value in row.notes.items()}:
            remarks.append(Remark(start, end, notes))
    title = next((row.cells["title"] for row in rows if row.cells["title"]), "")
    text = "".join(draft.pieces)
    return marked_story(name, text, marks, draft.sentences, source=source, title=title, remarks=tuple(remarks))


def _marks(row: _Row, start: int, end: int, scheme: Spellings) -> Iterator[Mark]:
    spelt = row.cells["label"]
    if spelt in _NO_FUNCTION:
        spelt = NONE if spelt or row.cells["suggested"] else ""  # to delete a suggestion is to deny it
    marks = read_marks(
        "?" if spelt and spelt.lower() in MISSING else spelt, start, end, scheme, f"{row.place}, column 'label'"
    )
    focuses, moves = row.cells["focus"].split("|"), row.cells["move"].split(";")
    after = 0
    for index, mark in enumerate(marks):
        if move := moves[min(index, len(moves) - 1)].strip().removesuffix(".0"):
            if not move.isdecimal() or not 0 < int(move[:9]) < 10_000:
                raise InputError(f"{row.place}, column 'move': {move!r:.40} is not a move's number, from 1")
            mark = mark._replace(move=int(move) - 1 if mark.move is None else mark.move)
        focus = focuses[index].strip() if len(focuses) == len(marks) else ""
        if focus and focus in row.cells["text"]:
            after = at if (at := row.cells["text"].find(focus, after)) >= 0 else row.cells["text"].find(focus)
            mark = mark._replace(start=start + after, end=start + after + len(focus))
        yield mark


def sentence_rows(
    story: Story, scheme: Spellings, sentences: Sequence[Range] | None = None
) -> Iterator[tuple[Range, dict[str, Any], list[Mark]]]:
    """A row for each sentence, or for the sentences that one mark runs over, with its characters and its marks."""
    story = as_whole(story)
    text, marks = story.text or "", marks_of(story)
    runs = _row_ranges(sentences or split_sentences(text), [mark for mark in marks if not mark.continued])
    starts = [start for start, _ in runs]
    held: list[list[Mark]] = [[] for _ in runs]
    notes: list[dict[str, Any]] = [{} for _ in runs]
    for mark in marks:
        first, last = (max(bisect_right(starts, at) - 1, 0) for at in (mark.start, mark.end - 1))
        for index in range(first, last + 1):
            held[index].append(mark._replace(start=max(mark.start, runs[index][0]), end=min(mark.end, runs[index][1])))
    for remark in story.remarks:
        notes[max(bisect_right(starts, remark.start) - 1, 0)] |= remark.notes
    for index, ((start, end), own) in enumerate(zip(runs, held, strict=True)):
        own.sort(key=lambda mark: mark.start)
        moves = ["" if mark.move is None else str(mark.move + 1) for mark in own]
        focuses = ["" if mark[:2] == (start, end) else " ".join(text[mark.start : mark.end].split()) for mark in own]
        gap = text[runs[index - 1][1] : start] if index else ""
        row = {
            "story": story.id,
            "title": story.title,
            "sentence": index + 1,
            "break": PARAGRAPH if max(gap.count("\n"), gap.count("\r")) > 1 else "",
            "label": "; ".join(spell_mark(mark, scheme) for mark in own),
            "text": " ".join(text[start:end].split()),
            "move": "; ".join(moves) if len({*moves} - {""}) > 1 else int(max(moves)) if any(moves) else None,
            "focus": " | ".join(focuses) if any(focuses) else "",
        }
        theirs = {key: value for key, value in {**story.notes, **notes[index]}.items() if fold(key) not in _OURS}
        yield (start, end), row | theirs, own


def _row_ranges(sentences: Sequence[Range], marks: Sequence[Mark]) -> list[Range]:
    runs: list[Range] = []
    for start, end in sorted([*sentences, *((mark.start, mark.end) for mark in marks)]):
        if runs and start < runs[-1][1]:
            runs[-1] = (runs[-1][0], max(runs[-1][1], end))
        else:
            runs.append((start, end))
    return runs


def numbered_rows(
    rows: Iterable[Mapping[str, Any]], doubtful_first: bool = False
) -> tuple[list[dict[str, Any]], list[str]]:
    """The rows, numbered throughout so that sorting by `sentence` restores their order, and the columns in use."""
    numbered = [{**row, "sentence": number} for number, row in enumerate(rows, 1)]
    if doubtful_first:
        numbered.sort(key=lambda row: -(row.get("doubt") or 0))
    present = dict.fromkeys(key for row in numbered for key in row if key != "focus" or row[key])
    known = [column for column in COLUMNS if column in present or column in COLUMNS[:7]]
    return numbered, [*known, *(column for column in present if column not in COLUMNS)]
