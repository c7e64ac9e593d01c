"""The table in which a scholar corrects a tagger: a row for every sentence, which may be sorted in any way."""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any, NamedTuple

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import MISSING, SUFFIXES, Sheet, read_blocks
from pgm_narr.io.tables.names import check_spelling
from pgm_narr.tagging.formats.columns import LABEL, STORY, beside, move_number
from pgm_narr.tagging.marks import Mark, as_whole, holding, marked_story, marks_of, read_marks, spell_mark
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import NONE, Range, Remark, Story
from pgm_narr.text.sentences import split_sentences
from pgm_narr.text.typography.asides import PARAGRAPH_BREAK

_ALWAYS = ("story", "title", "sentence", "break", "label", "text", "move")
_COLUMNS = (*_ALWAYS, "focus", "suggested", "probability", "doubt", "runners_up", "layout")
_OF_STORY = "story: "  # opens the name of a column that speaks of the whole story
_NO_FUNCTION = ("-", "–", "—")
_MOST_TEXTS_TO_A_NUMBER, _FEW_ROWS = 1.25, 3  # some rows may have been split by hand, and then sorted apart
_NUMBERED_FOCUS = re.compile(r"(.+) \(([1-9]\d{0,5})\)", re.DOTALL)

log = logging.getLogger(__name__)


class _Row(NamedTuple):
    number: float
    place: str
    cells: dict[str, str]
    notes: dict[str, str]


def is_sentence_table(table: Sheet) -> bool:
    return sum(bool(table.find(name)) for name in ("sentence", "break", "suggested")) > 1


def holds_corrections(path: Path) -> bool:
    """Whether the file is such a table, and someone has changed a label that was suggested in it."""
    blocks = read_blocks(path, _ALWAYS) if path.suffix.lower() in SUFFIXES and path.is_file() else ()
    with suppress(InputError):
        rows = (row.cells for table in takewhile(lambda table: table.find("suggested"), blocks) for row in _rows(table))
        return any(row["label"].replace(NONE, "") != row["suggested"].replace(NONE, "") for row in rows)
    return False


def read_sentence_table(tables: Iterable[Sheet], scheme: Spellings, source: str) -> list[Story]:
    """An empty label means no function, `?` that it is not known. A row with no number stays under the one above."""
    stories: dict[str, list[_Row]] = {}
    spelt: dict[str, str] = {}
    name, number = "", 0.0
    for row in (row for table in tables for row in _rows(table)):
        name, number = row.cells["story"] or name, number if math.isnan(row.number) else row.number
        check_spelling(name, spelt, row.place)
        stories.setdefault(name, []).append(row._replace(number=number))
    for name, rows in stories.items():
        limits.check("STORY_LENGTH", len(rows), f"{source}, story {name!r}: its number of sentences")
        numbers, texts = [row.number for row in rows], {(row.number, row.cells["text"]) for row in rows}
        if min(len(list(groupby(numbers))), len(texts)) > len(set(numbers)) * _MOST_TEXTS_TO_A_NUMBER + _FEW_ROWS:
            raise InputError(f"{source}, story {name!r}: its numbers come twice; if it is two tales, name them apart")
        rows.sort(key=lambda row: row.number)
    in_order = sorted(stories, key=lambda name: stories[name][0].number)
    return [_story(name, stories[name], scheme, source) for name in in_order]


def _rows(table: Sheet) -> Iterator[_Row]:
    roles = {role: table.find(role) for role in _COLUMNS} | {"story": table.find(*STORY), "label": table.find(*LABEL)}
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
    text, runs, marks, remarks = "", dict[Range, float](), [], []
    for _, group in groupby(rows, lambda row: (row.number, row.cells["text"], not row.cells["sentence"] and row.place)):
        copies = list(group)  # a row is copied to give its sentence a second label
        before, sentence, after = _laid_out(copies[0], is_first=not text)
        start = len(text) + len(before)
        text += before + sentence + after
        runs[start, start + len(sentence)] = copies[0].number
        distinct = {(row.cells["label"], row.cells["focus"]): row for row in copies}
        marks += [mark for row in distinct.values() for mark in _marks(row, sentence, start, scheme)]
        if own := {key: value for key, value in _joined(copies).items() if not key.startswith(_OF_STORY)}:
            remarks.append(Remark(start, start + len(sentence), own))
    notes = {key.removeprefix(_OF_STORY): value for key, value in _joined(rows).items() if key.startswith(_OF_STORY)}
    title = next((row.cells["title"] for row in rows if row.cells["title"]), "")
    fields = {"source": source, "title": title, "remarks": tuple(remarks), "notes": notes}
    numbers = _sentences(text, runs)
    return marked_story(name, text, marks, list(numbers), numbers=numbers, **fields)


def _joined(noted: Iterable[_Row | Remark]) -> dict[str, str]:
    """Their own columns in one row. Values that differ stand side by side."""
    values: dict[str, dict[str, None]] = {}
    for key, value in (pair for each in noted for pair in each.notes.items()):
        values.setdefault(key, {})[str(value)] = None
    return {key: "; ".join(own) for key, own in values.items()}


def _sentences(text: str, rows: Mapping[Range, float]) -> dict[Range, float]:
    """The rows, each cut into the sentences that it holds, with their numbers."""
    found, sentences = split_sentences(text), dict[Range, float]()
    for (start, end), number in rows.items():
        own = [(max(first, start), min(last, end)) for first, last in holding(found, start, end) if last > start]
        sentences |= dict.fromkeys(own if len(own) > 1 else [(start, end)], number)
    return sentences


def _usual_gap(is_first: bool, opens_paragraph: object) -> str:
    return "" if is_first else "\n\n" if opens_paragraph else " "


def _laid_out(row: _Row, is_first: bool) -> tuple[str, str, str]:
    """What stood before the row's sentence, the sentence with its line breaks, and what stood after it."""
    try:
        gaps = {number: "" + gap for number, gap in json.loads(row.cells["layout"] or "{}").items()}
    except (ValueError, TypeError, AttributeError):
        raise InputError(f"{row.place}, column 'layout': it holds the text's line breaks; empty the cell") from None
    pieces = re.split(r"(\s+)", row.cells["text"])
    pieces[1::2] = [gaps.get(str(number), gap) for number, gap in enumerate(pieces[1::2], 2)]
    before = gaps.get("1")
    if before is None or bool(PARAGRAPH_BREAK.search(before)) != bool(row.cells["break"]):
        before = _usual_gap(is_first, row.cells["break"])
    return before, "".join(pieces), gaps.get("end", "")


def _layout(before: str, sentence: str, after: str, is_first: bool) -> str:
    """What `_laid_out` needs: whatever stands before a word, by the word's number, unless it is the usual space."""
    gaps = {"1": before} if before != _usual_gap(is_first, PARAGRAPH_BREAK.search(before)) else {}
    gaps |= {str(number): gap for number, gap in enumerate(re.findall(r"\s+", sentence), 2) if gap != " "}
    gaps |= {"end": after} if after else {}
    return json.dumps(gaps) if gaps else ""


def _marks(row: _Row, sentence: str, start: int, scheme: Spellings) -> Iterator[Mark]:
    spelt, end = row.cells["label"], start + len(sentence)
    if not spelt or spelt in _NO_FUNCTION:
        if row.cells["move"] and not row.cells["suggested"]:
            log.warning("%s: a move is kept only in a row that has a label", row.place)
        yield from [Mark(start, end, NONE)] if spelt or row.cells["suggested"] else []  # deleted, so denied
        return
    marks = read_marks("?" if spelt.lower() in MISSING else spelt, start, end, scheme, f"{row.place}, column 'label'")
    focuses, moves = re.split(r"(?<!\\)\|", row.cells["focus"]), row.cells["move"].split(";")
    if row.cells["focus"] and len(focuses) != len(marks):
        log.warning("%s: each label needs its own focus, with | between; they mark the whole sentence", row.place)
    for index, mark in enumerate(marks):
        if move := moves[min(index, len(moves) - 1)].strip():
            if not (number := move_number(move)):
                raise InputError(f"{row.place}, column 'move': {move!r:.40} is not a move's number, from 1")
            mark = mark._replace(move=number - 1 if mark.move is None else mark.move)
        if focus := len(focuses) == len(marks) and focuses[index].strip().replace(r"\|", "|"):
            first, last = _find_focus(focus, sentence, row.place)
            mark = mark._replace(start=start + first, end=start + last)
        yield mark


def _occurrences(words: str, sentence: str) -> list[Range]:
    """Where the words stand, however they are spaced: as whole words first, then inside others."""
    places = [at for at, character in enumerate(sentence) if not character.isspace()]
    wanted, letters = "".join(words.split()), "".join(sentence.split())
    runs = [
        (place, places[at + len(wanted) - 1] + 1) for at, place in enumerate(places) if letters.startswith(wanted, at)
    ]
    return sorted(runs, key=lambda run: sentence[run[0] - 1 : run[0]].isalnum() or sentence[run[1] :][:1].isalnum())


def _find_focus(focus: str, sentence: str, place: str) -> Range:
    """`fought (2)` is the second `fought`."""
    numbered = _NUMBERED_FOCUS.fullmatch(focus)
    runs = _occurrences(numbered[1], sentence)[int(numbered[2]) - 1 :] if numbered else []
    if not (runs := runs or _occurrences(focus, sentence)):
        log.warning("%s: the focus %.60r is not in the sentence, so its label marks all of it", place, focus)
    return runs[0] if runs else (0, len(sentence))


def _spell_focus(sentence: str, start: int, end: int) -> str:
    words = " ".join(sentence[start:end].split())
    if not words or (start, end) == (0, len(sentence)):
        return ""
    runs = _occurrences(words, sentence)
    number = next(number for number, (first, last) in enumerate(runs, 1) if start <= first and last <= end)
    return words.replace("|", r"\|") + (f" ({number})" if number > 1 or _NUMBERED_FOCUS.fullmatch(words) else "")


def sentence_rows(
    story: Story, scheme: Spellings, sentences: Sequence[Range] | None = None
) -> Iterator[tuple[Range, dict[str, Any], list[Mark]]]:
    """A row for each sentence, or for the sentences that one mark runs over, with its characters and its marks."""
    story = as_whole(story)
    text, marks = story.text or "", marks_of(story)
    runs = _row_ranges([*(sentences or split_sentences(text)), *(mark[:2] for mark in marks if not mark.continued)])
    held: dict[Range, list[Mark]] = {run: [] for run in runs}
    remarks: dict[Range, list[Remark]] = {run: [] for run in runs}
    for mark in marks:
        for start, end in holding(runs, mark.start, mark.end):
            held[start, end].append(mark._replace(start=max(mark.start, start), end=min(mark.end, end)))
    for remark in story.remarks:
        remarks[holding(runs, remark.start, remark.start + 1)[0]].append(remark)
    for index, ((start, end), own) in enumerate(held.items()):
        before, sentence = text[runs[index - 1][1] if index else 0 : start], text[start:end]
        moves = ["" if mark.move is None else str(mark.move + 1) for mark in own]
        focuses = [_spell_focus(sentence, mark.start - start, mark.end - start) for mark in own]
        row = {
            "story": story.id,
            "title": story.title,
            "sentence": index + 1,
            "break": "¶" if PARAGRAPH_BREAK.search(before) else "",
            "label": "; ".join(spell_mark(mark, scheme) for mark in own),
            "text": " ".join(sentence.split()),
            "move": "; ".join(moves) if len({*moves} - {""}) > 1 else int(max(moves)) if any(moves) else None,
            "focus": " | ".join(focuses) if any(focuses) else "",
            "layout": _layout(before, sentence.strip(), text[end:] if index + 1 == len(runs) else "", not index),
        }
        notes = {_OF_STORY + key: value for key, value in story.notes.items()}
        yield (start, end), row | beside(_COLUMNS, _joined(remarks[start, end])) | notes, own


def _row_ranges(ranges: Iterable[Range]) -> list[Range]:
    runs: list[Range] = []
    for start, end in sorted(ranges):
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
    used = dict.fromkeys(key for row in numbered for key in row if row[key] or key not in ("focus", "layout"))
    ours = [column for column in _COLUMNS if column in used or column in _ALWAYS]
    return numbered, [*ours, *(column for column in used if column not in _COLUMNS)]
