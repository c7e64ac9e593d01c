"""Stories from a file or a folder, by the reader that each file's name asks for."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io import tables
from pgm_narr.io.files import PathLike, expand
from pgm_narr.tagging.formats.marked import read_marked
from pgm_narr.tagging.formats.segment_tables import read_segment_table
from pgm_narr.tagging.formats.sty import read_sty
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import Story

_READERS: dict[str, Callable[[Path, Spellings], Iterable[Story]]] = {
    **dict.fromkeys(tables.SUFFIXES, read_segment_table),
    ".sty": read_sty,
    ".txt": read_marked,
}


def read(path: PathLike, scheme: Spellings | None = None) -> list[Story]:
    """The stories in a file, or in every file under a folder. Without a scheme, any label is taken."""
    return list(iter_stories(path, scheme))


def iter_stories(path: PathLike, scheme: Spellings | None = None) -> Iterator[Story]:
    """Like `read`, but holding only a block of rows in memory at a time."""
    scheme = scheme or Spellings()
    for file in story_files(path):
        yield from _READERS.get(file.suffix.lower(), read_segment_table)(file, scheme)


def story_files(path: PathLike) -> list[Path]:
    """The files that `read` would open."""
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder")
    return expand(path, _READERS)
