"""From a file to its text: plain text, Markdown or Word. Other kinds are refused, never read as if they were prose."""

import re
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.io.word import read_word

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".docx")
_ALSO_PLAIN = ("", ".utf8", ".utf-8")  # pipes have no suffix, and Project Gutenberg's links end in the last
_SAVE_AS = "save it as plain text (.txt), Markdown (.md) or Word (.docx)"
_DISGUISED = {
    "HTML": re.compile(
        r"\s*(?:<!--.{0,1000}?-->\s*)?<(?:!doctype html|html|head|body|p|div|h1|meta)[\s>]", re.I | re.S
    ),
    "XML": re.compile(r"\s*<\?xml"),
    "RTF": re.compile(r"\s*\{\\rtf"),
    "PDF": re.compile(r"%PDF-\d"),
    "LaTeX": re.compile(r"\s*\\documentclass"),
    "JSON": re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]{1,100}"\s*:'),
}
_TABLE = re.compile(
    r"""(?:[^\t\r\n.!?]{1,40}(?:\t[^\t\r\n.!?]{1,40})+\t*\r?\n[^\t\r\n]+\t
    |"?\w+"?(?P<mark>[,;])"?\w+"?(?:(?P=mark)"?\w+"?)*\r?\n[^\r\n]*(?P=mark))""",
    re.VERBOSE,
)


def read_text(path: PathLike) -> str:
    """The text of a plain, Markdown or Word file. A Word file's headings come as Markdown's do."""
    suffix = Path(path).suffix.lower()
    if suffix == ".docx":
        return read_word(path)
    if Path(path).is_file() and suffix not in SUFFIXES + _ALSO_PLAIN:
        raise InputError(f"{path}: a {suffix} file is not read as text; {_SAVE_AS}")
    return checked_prose(read_decoded(path), path)


def checked_prose(text: str, place: object) -> str:
    """The text, unless it is markup or a table under a name that does not say so."""
    for kind, opening in _DISGUISED.items():
        if opening.match(text) and not (kind == "HTML" and str(place).lower().endswith((".md", ".markdown"))):
            raise InputError(f"{place}: it holds {kind}, not plain text; {_SAVE_AS}")
    if _TABLE.match(text):
        raise InputError(f"{place}: it holds a table, not running text; a table's name must end in .tsv or .csv")
    return text
