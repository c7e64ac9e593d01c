"""Stories from a table that has one row to a segment."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike
from pgm_narr.io.tables import MISSING, Sheet, fold, read_blocks
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import FeatureRow, Segment, Story

_SPELLINGS = {
    "story": ("story", "story id", "tale", "tale id"),
    "text": ("text",),
    "label": ("label", "function"),
    "focus": ("focus",),
    "position": ("position",),
}
_COUNTER = re.compile(r"(.* )?(id|no\.?|nr\.?|#)|((row|line|segment|sentence)( number| index)?|index|number|level 0)")
_TOTALS = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)
_POSITIONS = (-0.5, 1.5)  # published positions run a little past 1

log = logging.getLogger(__name__)


def read_segment_table(path: PathLike, scheme: Spellings) -> Iterator[Story]:
    """Yield each story as soon as its last row has been read."""
    story: Story | None = None
    seen: set[str] = set()
    announced: set[str] = set()
    named_once = True  # merged cells, or a habit, give the story's name in its first row only
    for table in read_blocks(path, [name for names in _SPELLINGS.values() for name in names]):
        roles = {role: column for role, names in _SPELLINGS.items() if (column := table.find(*names))}
        if "story" not in roles:
            raise InputError(f"{table.source}: no column named 'story' (found: {', '.join(table.columns):.200})")
        others = [column for column in table.columns if column not in roles.values()]
        features = [each for each in others if not _COUNTER.fullmatch(fold(each)) and table.is_numeric(each)]
        notes = [column for column in others if column not in features]
        if not features and not {"text", "position"} & roles.keys():
            raise InputError(
                f"{table.source}: no 'text' column and no numeric features (found: {', '.join(table.columns):.200}); "
                "name the column that holds the segments' words 'text'"
            )
        _announce(table.source, features, notes, "text" in roles, announced)
        finished = []
        for index, (name, segment) in enumerate(
            zip(table.text(roles["story"]), table_segments(table, scheme, roles, features, notes), strict=True)
        ):
            if story and (name == story.id or (not name and named_once)):
                named_once = named_once and not name
                story.segments.append(segment)
                continue
            _check_new_story(name, segment, seen, table.place(index))
            seen.add(name)
            finished += [story] if story else []
            story, named_once = Story(name, [segment], str(path)), True
        assert story is not None
        longest = max([*finished, story], key=lambda each: len(each.segments))
        limits.check("STORY_LENGTH", len(longest.segments), f"{longest.place()}: its number of segments")
        yield from finished
    if story:
        yield story


def _announce(source: str, features: list[str], notes: list[str], has_text: bool, announced: set[str]) -> None:
    kind = "numeric features" + " (not read by the text presets)" * has_text
    groups = {kind: features, "kept as notes, not as features": notes}
    message = "; ".join(f"{title}: {', '.join(columns)}" for title, columns in groups.items() if columns)
    if message and message not in announced:
        announced.add(message)
        log.warning("%s: %s", source, message)


def _check_new_story(name: str, first: Segment, seen: set[str], place: str) -> None:
    if not name:
        raise InputError(f"{place}: the row names no story")
    if name in seen:
        raise InputError(
            f"{place}: story {name!r:.60} comes again after another story; keep a story's rows together and in order, "
            "and give different stories different names"
        )
    if seen and first.label is None and not first.text and _TOTALS.fullmatch(name):
        raise InputError(f"{place}: {name!r} looks like a row of totals, not a story; delete the row")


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
        label: None if label.lower() in MISSING else scheme.parse(label, table.place(first_use[label], roles["label"]))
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
    return [
        Segment(
            text,
            codes[label],
            focus,
            position,
            FeatureRow(columns, row.tobytes()),
            dict(zip(notes, note, strict=True)),
        )
        for text, label, focus, position, row, note in zip(
            texts, spelt, cells("focus"), _positions(table, roles.get("position")), matrix, noted, strict=False
        )
    ]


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
