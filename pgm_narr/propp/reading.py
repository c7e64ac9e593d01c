"""`propp.read`: stories under Propp's scheme, the thesis's tables among them."""

from collections.abc import Iterator
from pathlib import Path

from pgm_narr.io.files import PathLike
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.propp.thesis import voz
from pgm_narr.tagging import formats
from pgm_narr.tagging.story import Story


def read(path: PathLike, scenario: str | None = None) -> list[Story]:
    """The stories in a file, or in every file under a folder.

    In the folder of the thesis's tables, `scenario` picks one: automatic, annotated or, by default, filtered.
    """
    return list(iter_stories(path, scenario))


def iter_stories(path: PathLike, scenario: str | None = None) -> Iterator[Story]:
    """Like `read`, but holding only a block of rows in memory at a time."""
    for file in story_files(path, scenario):
        yield from voz.read_voz(file) if voz.scenario_of(file) else formats.iter_stories(file, SCHEME)


def story_files(path: PathLike, scenario: str | None = None, with_documents: bool = False) -> list[Path]:
    """The files that `read` would open. The thesis's scenarios hold the same tales, so only one is among them."""
    scenarios = voz.scenario_tables(path, scenario) if Path(path).exists() else {}
    return list(scenarios.values())[-1:] or formats.story_files(path, with_documents)
