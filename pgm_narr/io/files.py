"""Reading and writing files so that nothing is lost."""

import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError

PathLike = str | os.PathLike[str]


def read_bytes(path: PathLike) -> bytes:
    """A file's content, refused if it is past the size limit."""
    try:
        limits.check("FILE_BYTES", Path(path).stat().st_size, f"{path}: its size in bytes")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def decode_text(content: bytes, place: object) -> str:
    """UTF-8 text without its byte-order mark. Line ends are kept, so offsets point into the user's own text."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{place}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def read_text(path: PathLike) -> str:
    return decode_text(read_bytes(path), path)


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


def expand(path: PathLike, suffixes: Collection[str]) -> list[Path]:
    """A file itself, or the files with these suffixes under a folder, with `tale2` before `tale10`."""
    root = Path(path)
    if not root.is_dir():
        return [root]
    found = [
        each
        for each in root.rglob("*")
        if each.suffix.lower() in suffixes
        and not each.is_dir()
        and not any(part.startswith((".", "~$")) for part in each.relative_to(root).parts)  # hidden and lock files
    ]
    if not found:
        raise InputError(f"{path}: the folder has no {', '.join(suffixes)} file")
    return sorted(found, key=lambda each: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(each).lower()), each))
