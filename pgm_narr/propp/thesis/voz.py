"""The feature tables of Valls-Vargas's thesis (the Voz system), under their published file names."""

from itertools import groupby
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.io.tables import read_table
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.tagging.formats.segment_tables import table_segments
from pgm_narr.tagging.story import Story

_PREFIX = "tool_corpus_functions_summary_5_dist_"
_FILES = {  # the table, and the story of each of its rows
    "automatic": (_PREFIX + "filtered_auto_nodiag.tsv", "story_indices_filtered_nodiag.txt"),
    "annotated": (_PREFIX + "filtered.tsv", "story_indices_filtered.txt"),
    "filtered": (_PREFIX + "filtered_nodiag.tsv", "story_indices_filtered_nodiag.txt"),
}
SCENARIOS = tuple(_FILES)
POSITION = "Func. Position"
THESIS_FEATURES = (
    POSITION,
    "Ratio Villain",
    "Possession",
    "Ratio Hero",
    "Ratio Other",
    "Becoming_aware",
    "Motion",
    "Manipulation",
    "Communication",
    "Self_motion",
)
_LABEL = "Function Group Label"
_LAST_TESTED_STORY = 1000


def scenario_of(path: PathLike) -> str | None:
    """The scenario whose table has this file's name."""
    return next((scenario for scenario, (table, _) in _FILES.items() if Path(path).name == table), None)


def scenario_tables(path: PathLike, scenario: str | None = None) -> dict[str, Path]:
    """The thesis's tables at a path, which is their folder or one of them; with `scenario`, that one alone."""
    if scenario is not None and scenario.lower() not in _FILES:
        raise unknown("scenario", scenario, SCENARIOS)
    root = Path(path)
    found = {name: root / table for name, (table, _) in _FILES.items() if root.is_dir() and (root / table).is_file()}
    if own := scenario_of(root):
        found = {own: root}
    if scenario is None:
        return found
    if scenario.lower() not in found:
        raise InputError(f"{path}: the {scenario} scenario needs the thesis's table {_FILES[scenario.lower()][0]}")
    return {scenario.lower(): found[scenario.lower()]}


def companions(table: Path) -> list[Path]:
    """Where all the tables and their indices lie, given one of them."""
    return [table.with_name(name) for names in _FILES.values() for name in names]


def read_voz(path: Path) -> list[Story]:
    """One of the three tables. Its stories numbered above 1000 are for training only."""
    table = read_table(path, [POSITION, _LABEL])
    position, label = table.find(POSITION), table.find(_LABEL)
    if position is None or label is None:
        raise InputError(
            f"{path}: the thesis's table has the columns {POSITION!r} and {_LABEL!r}, and this one lacks one"
        )
    index_path = path.with_name(_FILES[scenario_of(path) or ""][1])
    names = read_decoded(index_path).split()
    if len(names) != len(table) or not all(name.isdecimal() and len(name) < 10 for name in names):
        raise InputError(f"{index_path}: needs a story's number for each of the {len(table)} rows of {path.name}")
    segments = table_segments(
        table, SCHEME, {"label": label, "position": position}, [each for each in table.columns if each != label]
    )
    return [
        Story(name, [segment for _, segment in rows], str(path), train_only=int(name) > _LAST_TESTED_STORY)
        for name, rows in groupby(zip(names, segments, strict=True), key=lambda row: row[0])
    ]
