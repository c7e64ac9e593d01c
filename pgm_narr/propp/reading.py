"""`propp.read`: stories from a file or a folder, by the reader that each file's name asks for."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io import tables
from pgm_narr.io.files import PathLike, expand
from pgm_narr.propp import voz
from pgm_narr.propp.marked import read_marked
from pgm_narr.propp.segment_tables import read_segment_table
from pgm_narr.propp.story import Story
from pgm_narr.propp.sty import read_sty

_READERS: dict[str, Callable[[Path], Iterable[Story]]] = {
    **dict.fromkeys(tables.SUFFIXES, read_segment_table),
    ".sty": read_sty,
    ".txt": read_marked,
}


def read(path: PathLike, scenario: str | None = None) -> list[Story]:
    """The stories in a file, or in every file under a folder.

    In the folder of the thesis's tables, `scenario` picks one: automatic, annotated or, by default, filtered.
    """
    return list(iter_stories(path, scenario))


def iter_stories(path: PathLike, scenario: str | None = None) -> Iterator[Story]:
    """Like `read`, but holding only a block of rows in memory at a time."""
    for file in story_files(path, scenario):
        reader = voz.read_voz if voz.scenario_of(file) else _READERS.get(file.suffix.lower(), read_segment_table)
        yield from reader(file)


def story_files(path: PathLike, scenario: str | None = None) -> list[Path]:
    """The files that `read` would open."""
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder")
    if scenarios := voz.scenario_tables(path, scenario):  # the same tales three times over: only one may be read
        return list(scenarios.values())[-1:]
    return expand(path, _READERS)
