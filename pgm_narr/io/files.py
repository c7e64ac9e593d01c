"""Reading and writing files so that nothing is lost."""

import logging
import os
import re
import shutil
import uuid
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import TextIO

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError

PathLike = str | os.PathLike[str]

# With all that chardet knows to choose from, short Windows-1252 files are misread.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1257), 866, 932, 949)),
    *("mac-roman", "iso8859-2", "iso8859-7", "koi8-r", "koi8-u", "euc_jis_2004", "gb18030", "big5hkscs"),
)
_MOST_NAMED = 50  # files
OUR_MARK = b"pgm-narr"  # the zip comment of our workbooks; a spreadsheet program drops it when it saves
log = logging.getLogger(__name__)


def read_bytes(path: PathLike) -> bytes:
    """A file's content, refused if it is past the size limit."""
    try:
        limits.check("FILE_BYTES", Path(path).stat().st_size, f"{path}: its size in bytes")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode_text(content: bytes, place: object) -> str:
    """The text without its byte-order mark. Line ends are kept, so offsets point into the user's own text."""
    try:
        return content.decode(_encoding_of(content, place))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{place}, line {line}: damaged, or in an unknown encoding; save the file as UTF-8") from error


def _encoding_of(content: bytes, place: object) -> str:
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{place}: not a text file")
    return encoding


@contextmanager
def open_decoded(path: PathLike) -> Iterator[TextIO]:
    """Like `read_decoded`, as a stream that can be rewound. A large table is not held in memory while it is used."""
    if not Path(path).is_file():  # a pipe can be read only once
        yield StringIO(read_decoded(path), newline="")
        return
    try:
        with Path(path).open(encoding=_encoding_of(read_bytes(path), path), newline="") as stream:
            yield stream
    except UnicodeDecodeError:
        read_decoded(path)  # raises the error that names the line
        raise


def read_decoded(path: PathLike) -> str:
    return decode_text(read_bytes(path), path)


def check_unpacked(path: PathLike) -> None:
    """Refuse a workbook or a Word file that unpacks to more than a file may hold."""
    with zipfile.ZipFile(path) as archive:
        limits.check("FILE_BYTES", sum(each.file_size for each in archive.infolist()), f"{path}: its unpacked size")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    if Path(path).is_char_device() or Path(path).is_fifo():  # a stream holds nothing to lose, and must not be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing_text(path: PathLike) -> Iterator[TextIO]:
    """Like `replacing`, for a stream of UTF-8 text."""
    with (
        replacing(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        yield stream


def expand(path: PathLike, suffixes: Collection[str], companions: Collection[str] = (".conllu",)) -> list[Path]:
    """A file itself, or the files with these suffixes under a folder, with `tale2` before `tale10`.

    The other files are named in a warning, but for `companions`, which are read with the file that they stand beside.
    """
    root = Path(path)
    if not root.is_dir():
        return [root]
    files = [
        each
        for each in root.rglob("*")
        if not each.is_dir()
        and not any(part.startswith((".", "~$")) for part in each.relative_to(root).parts)  # hidden and lock files
    ]
    files.sort(key=lambda each: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(each).lower()), each))
    found = [each for each in files if each.suffix.lower() in suffixes]
    stems = {each.with_suffix("") for each in found}
    skipped = [
        str(each.relative_to(root))
        for each in files
        if each.suffix.lower() not in suffixes and not (each.suffix in companions and each.with_suffix("") in stems)
    ]
    if skipped:
        more = f" and {len(skipped) - _MOST_NAMED:,} more" if len(skipped) > _MOST_NAMED else ""
        log.warning("%s: skipped, as not of a kind that is read: %s%s", path, ", ".join(skipped[:_MOST_NAMED]), more)
    if not found:
        raise InputError(f"{path}: the folder has no {', '.join(suffixes)} file")
    return found
