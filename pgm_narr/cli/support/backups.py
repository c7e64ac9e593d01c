"""An output may have been corrected by hand since it was written. A command that replaces it keeps a copy."""

import filecmp
import logging
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

from pgm_narr.io.files import OUR_MARK

until_the_end = ExitStack()  # of the command
_FOR_CORRECTING = re.compile(rb"(?im)^\W*story:|\A.*\b(suggested|break|doubt|moves|partner)\b")  # marks, or a header

log = logging.getLogger(__name__)


def _may_be_corrected(path: Path) -> bool:
    if path.suffix.lower() == ".xlsx" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as workbook:
            return workbook.comment != OUR_MARK
    with path.open("rb") as stream:
        return bool(_FOR_CORRECTING.search(stream.read(1_000_000).replace(b"\0", b"")))


@contextmanager
def backed_up(path: Path) -> Iterator[None]:
    """The copy stays only if the block changes the file."""
    if not path.is_file() or path.suffix.lower() == ".pgm" or not _may_be_corrected(path):
        yield
        return
    copy = next(each for number in count(1) if not (each := path.with_name(f"{path.name}.{number}.bak")).exists())
    shutil.copy2(path, copy)
    try:
        yield
    finally:
        if filecmp.cmp(path, copy, shallow=False):
            copy.unlink()
        else:
            log.warning("%s may have held corrections, so what it held is kept as %s", path, copy.name)
