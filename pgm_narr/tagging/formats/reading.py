"""Stories from a file or a folder, by the reader that each file's name asks for."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io import tables
from pgm_narr.io.files import PathLike, expand
from pgm_narr.tagging.formats.columns import LABEL, STORY
from pgm_narr.tagging.formats.doccano import has_spans, read_spans
from pgm_narr.tagging.formats.marked import read_marked
from pgm_narr.tagging.formats.segment_tables import read_segment_table
from pgm_narr.tagging.formats.sentence_tables import is_sentence_table, read_sentence_table
from pgm_narr.tagging.formats.sty import read_sty
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import Story
from pgm_narr.text import documents


def _read_table(path: Path, scheme: Spellings) -> Iterable[Story]:
    """The first rows tell which kind of table it is."""
    blocks = tables.read_blocks(path, [*STORY, *LABEL, "text", "focus", "position"])
    first = next(blocks)
    reader = read_sentence_table if is_sentence_table(first) else read_spans if has_spans(first) else read_segment_table
    return reader(chain([first], blocks), scheme, str(path))


_READERS: dict[str, Callable[[Path, Spellings], Iterable[Story]]] = {
    **dict.fromkeys(tables.SUFFIXES, _read_table),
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
        suffix = file.suffix.lower()
        yield from _READERS.get(suffix, read_marked if suffix in documents.SUFFIXES else _read_table)(file, scheme)


def story_files(path: PathLike, with_documents: bool = False) -> list[Path]:
    """The files that `read` would open. Word and Markdown files in a folder count only `with_documents`."""
    if not Path(path).exists():
        raise InputError(f"{path}: no such file or folder")
    return expand(path, dict.fromkeys([*_READERS, *(documents.SUFFIXES if with_documents else ())]))
