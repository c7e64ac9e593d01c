"""Stories from a table that has one row to a segment."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import MISSING, Sheet, fold
from pgm_narr.io.tables.names import TOTALS, check_spelling, name_key
from pgm_narr.tagging.formats.columns import LABEL, STORY, move_number, tale_name
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import FeatureRow, Segment, Story

_STORY = (*STORY, "document", "document id", "doc", "doc id")
_SPELLINGS = {"story": _STORY, "text": ("text",), "label": LABEL, "focus": ("focus",), "position": ("position",)}
_COUNTER = re.compile(r"(.* )?(id|no\.?|nr\.?|#)|((row|line|segment|sentence)( number| index)?|index|number|level 0)")
_ORDER = re.compile(r"position|(row|line|segment|sentence|clause)( number| index| no\.?| nr\.?| #)?")
_RESULTS = re.compile("file|segment|start|end|anchor|tale|symbol|name|probability|doubt|runners up|optimal|gold")
_LIST = re.compile(r"""\[\s*(?:"([^"]*)"|'([^']*)')?\s*\]""")
_POSITIONS = (-0.5, 1.5)  # published positions run a little past 1

log = logging.getLogger(__name__)


def read_segment_table(blocks: Iterable[Sheet], scheme: Spellings, source: str) -> Iterator[Story]:
    """Yield each story as soon as its last row has been read."""
    story: Story | None = None
    spelt: dict[str, str] = {}
    announced: set[str] = set()
    latest: dict[str, float] = {}  # the story's last value in each column that numbers its rows
    named_once = True  # merged cells, or a habit, give the story's name in its first row only
    for table in _unsorted(iter(blocks)):
        roles, features, notes = _columns(table, announced)
        segments = table_segments(table, scheme, roles, features, notes)
        titles = table.text(column) if (column := table.find("title")) else [""] * len(table)
        finished, opens = [], np.zeros(len(table), dtype=bool)
        rows = zip(_story_names(table, roles["story"]), segments, _moves(table), strict=True)
        for index, (name, segment, move) in enumerate(rows):
            segment.move = move - 1 if move else 0
            if story and (name == story.id or (not name and named_once)):
                named_once = named_once and not name
                segment.move = segment.move if move else story.segments[-1].move
                story.segments.append(segment)
                continue
            _check_new_story(name, segment, spelt, table.place(index))
            finished += [story] if story else []
            story, named_once, opens[index] = Story(name, [segment], source, title=titles[index]), True, True
        assert story is not None
        _check_order(table, opens, latest)
        longest = max([*finished, story], key=lambda each: len(each.segments))
        limits.check("STORY_LENGTH", len(longest.segments), f"{longest.place()}: its number of segments")
        yield from finished
    if story:
        yield story


def _columns(table: Sheet, announced: set[str]) -> tuple[dict[str, str], list[str], list[str]]:
    """The columns that have a role, the numeric features, and the notes."""
    roles = {role: column for role, names in _SPELLINGS.items() if (column := table.find(*names))}
    if "story" not in roles:
        raise InputError(
            f"{table.source}: no column named 'story' (found: {', '.join(table.columns):.200}); "
            "it names each row's story, and may have the same name in every row"
        )
    is_ours = table.find("symbol") and table.find("anchor", "segment")  # `tag` wrote it
    others = [
        each
        for each in table.columns
        if each not in roles.values() and not (is_ours and _RESULTS.fullmatch(fold(each)))
    ]
    counters = [each for each in others if _COUNTER.fullmatch(fold(each)) or (is_ours and fold(each) == "move")]
    features = [each for each in others if each not in counters and table.is_numeric(each)]
    notes = [column for column in others if column not in features]
    if not features and not {"text", "position"} & roles.keys():
        raise InputError(
            f"{table.source}: no 'text' column and no numeric features (found: {', '.join(table.columns):.200}); "
            "name the column that holds the segments' words 'text'"
        )
    _announce(table.source, features, [] if is_ours else notes, "text" in roles, announced)
    return roles, features, notes


def _story_names(table: Sheet, column: str) -> list[str]:
    """In the spans that `tag` wrote of a book, each tale is a story."""
    tale = table.find("tale") if table.find("anchor") else None
    if tale is None or tale == column:
        return table.text(column)
    pairs = zip(table.text(column), table.text(tale), strict=True)
    return [tale_name(name, int(number)) if number.isdecimal() else name for name, number in pairs]


def _unsorted(blocks: Iterator[Sheet]) -> Iterable[Sheet]:
    """`tag` numbers the segments throughout when it sorts them by doubt, so that their order can be restored."""
    first = next(blocks)
    if not first.find("doubt") or not (counter := first.find("segment")):
        return chain([first], blocks)
    tables = [first, *blocks]
    order = np.argsort(np.concatenate([table.numbers(counter) for table in tables]), kind="stable").tolist()

    def ordered(parts: Iterable[Sequence]) -> Sequence:
        return list(map([cell for part in parts for cell in part].__getitem__, order))

    columns = {name: ordered(each.columns.get(name, [""] * len(each)) for each in tables) for name in first.columns}
    return [Sheet(first.source, columns, ordered(each.rows for each in tables), first.unit, first.delimiter)]


def _check_order(table: Sheet, opens: np.ndarray, latest: dict[str, float]) -> None:
    """A story's rows must not go backwards by their position or number. `opens` tells the rows that start a story."""
    stories = np.cumsum(opens)
    for column in table.columns:
        if not _ORDER.fullmatch(fold(column)) or not table.is_numeric(column):
            continue
        cells = table.columns[column]
        if fold(column) == "position":
            values = table.numbers(column, allow_missing=True)
        else:  # a counter may hold 3a or 4-6
            values = np.array([cell if cell.isascii() and cell.isdecimal() else "nan" for cell in cells], dtype=float)
        values, owners = np.append(latest.get(column, np.nan), values), np.append(0, stories)
        filled = np.flatnonzero(~np.isnan(values))
        back = np.flatnonzero((np.diff(values[filled]) < 0) & (np.diff(owners[filled]) == 0))
        if len(back):
            before, row = filled[back[0]], filled[back[0] + 1]
            raise InputError(
                f"{table.place(row - 1, column)}: {values[row]:g} comes after {values[before]:g} in one story; sort "
                "its rows into the order of the story, or rename the column if it holds something else"
            )
        latest[column] = values[filled[-1]] if len(filled) and owners[filled[-1]] == stories[-1] else np.nan


def _announce(source: str, features: list[str], notes: list[str], has_text: bool, announced: set[str]) -> None:
    kind = "numeric features" + " (not read by the text presets)" * has_text
    groups = {kind: features, "kept as notes, not as features": notes}
    message = "; ".join(f"{title}: {', '.join(columns)}" for title, columns in groups.items() if columns)
    if message and message not in announced:
        announced.add(message)
        log.warning("%s: %s", source, message)


def _check_new_story(name: str, first: Segment, spelt: dict[str, str], place: str) -> None:
    if spelt.get(name_key(name)) == name:
        raise InputError(
            f"{place}: story {name!r:.60} comes again after another story; keep a story's rows together and in order, "
            "and give different stories different names"
        )
    if spelt and first.label is None and not first.text and TOTALS.fullmatch(name):
        raise InputError(f"{place}: {name!r} looks like a row of totals, not a story; delete the row")
    check_spelling(name, spelt, place)


def table_segments(
    table: Sheet, scheme: Spellings, roles: Mapping[str, str], features: Sequence[str], notes: Sequence[str] = ()
) -> list[Segment]:
    """One segment for each row. `roles` names the columns that hold the text, label, focus and position."""

    def cells(role: str) -> list[str]:
        return table.text(roles[role]) if role in roles else [""] * len(table)

    texts = cells("text")
    spelt = cells("label")
    first_use = {label: index for index, label in reversed(list(enumerate(spelt)))}
    codes = {
        label: _variant(label, scheme, table.place(first_use[label], roles.get("label", "")))
        for label in dict.fromkeys(spelt)
    }
    # Beside text, a numeric column may be a mere annotation with gaps; a tagger that needs it refuses them.
    matrix = np.empty((len(table), len(features)))
    for index, column in enumerate(features):
        matrix[:, index] = table.numbers(column, allow_missing=any(texts))
    bare = [index for index in np.flatnonzero(np.isnan(matrix).all(axis=1)).tolist() if not texts[index]]
    if "text" in roles and bare:
        raise InputError(f"{table.place(bare[0], roles['text'])}: the segment has no text")
    columns = {column: index for index, column in enumerate(features)}
    noted = zip(*map(table.text, notes), strict=True) if notes else repeat(())
    rows = zip(
        texts,
        map(codes.__getitem__, spelt),
        cells("focus"),
        _positions(table, roles.get("position")),
        matrix,
        noted,
        strict=False,
    )
    return [
        Segment(
            text,
            label,
            focus,
            position,
            FeatureRow(columns, row.tobytes()),
            dict(zip(notes, note, strict=True)),
            subtype=subtype,
            negative=negative,
        )
        for text, (label, subtype, negative), focus, position, row, note in rows
    ]


def _variant(cell: str, scheme: Spellings, place: str) -> tuple[str | None, str, bool]:
    """A label may stand in a list, as doccano writes it: `["A"]`."""
    if listed := _LIST.fullmatch(cell):
        cell = listed[1] or listed[2] or ""
    elif cell.startswith(('["', "['")):
        raise InputError(f"{place}: {cell:.60} holds several labels; give each a row of its own")
    return (None, "", False) if cell.lower() in MISSING else scheme.variant(cell, place)


def _moves(table: Sheet) -> Sequence[int | None]:
    """A `move` column beside the text numbers the moves, if it holds nothing but numbers from 1 and empty cells."""
    cells = table.text(column) if (column := table.find("move")) and table.find("text") else []
    return (
        list(map(move_number, cells)) if cells and all(map(move_number, filter(None, cells))) else [None] * len(table)
    )


def _positions(table: Sheet, column: str | None) -> Sequence[float | None]:
    if column is None:
        return [None] * len(table)
    values = table.numbers(column, allow_missing=True)
    if len(outside := np.flatnonzero((values < _POSITIONS[0]) | (values > _POSITIONS[1]))):
        raise InputError(
            f"{table.place(outside[0], column)}: {values[outside[0]]:g} is not a share of the tale, from 0 to 1; "
            "rename the column if it holds something else"
        )
    return np.where(np.isnan(values), np.array(None), values).tolist()
