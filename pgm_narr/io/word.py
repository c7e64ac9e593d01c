"""A Word file's text, with its headings marked as Markdown's are.

The XML is read directly, since python-docx leaves out tracked insertions and content controls without a word.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike, check_unpacked, decode_text

_BODY = re.compile(r"word/document\d*\.xml")
_STYLES = "word/styles.xml"
_HEADING = re.compile(r"heading ?(\d)")
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_UNSHOWN = {"del", "moveFrom", "Fallback", "pPr"}  # tracked deletions, second copies of text boxes, and settings


def read_word(path: PathLike) -> str:
    """The body with its tracked changes accepted: a blank line between paragraphs, and captions in brackets."""
    try:
        check_unpacked(path)
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            body = archive.read(next(filter(_BODY.fullmatch, names), "word/document.xml"))
            styles = _style_names(fromstring(archive.read(_STYLES))) if _STYLES in names else {}
        if b"<" not in body:  # bare text, with no markup to read
            return decode_text(body, path)
        paragraphs = [(styles.get(style, style.lower()), text) for style, text in _paragraphs(fromstring(body))]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, ParseError, RuntimeError, EOFError) as error:
        raise InputError(f"{path}: damaged, locked, or not a Word file ({error})") from error
    has_title = any(style == "title" for style, _ in paragraphs)
    return "\n\n".join(_marked(style, text, has_title) for style, text in paragraphs)


def _local(name: str) -> str:
    return name.rpartition("}")[2]


def _attribute(element: Element | None, name: str = "val") -> str:
    return "" if element is None else next((value for key, value in element.items() if _local(key) == name), "")


def _style_names(styles: Element) -> dict[str, str]:
    """Each style's English name. A user's own style counts as the heading that it is based on."""
    by_id = {_attribute(style, "styleId"): style for style in styles.iterfind("{*}style")}
    names = {key: _attribute(style.find("{*}name")).lower() for key, style in by_id.items()}
    bases = {key: names.get(_attribute(style.find("{*}basedOn")), "") for key, style in by_id.items()}
    own = [key for key, style in by_id.items() if _attribute(style, "customStyle") and _HEADING.fullmatch(bases[key])]
    return names | {key: bases[key] for key in own}


def _paragraphs(element: Element) -> Iterator[tuple[str, str]]:
    """Each one's style and text. Those in a text box follow the paragraph that holds the box."""
    if _local(element.tag) == "p":
        yield _attribute(element.find("{*}pPr/{*}pStyle")), "".join(_pieces(element))
    for child in element:
        if _local(child.tag) not in _UNSHOWN:
            yield from _paragraphs(child)


def _pieces(element: Element) -> Iterator[str]:
    for child in element:
        name = _local(child.tag)
        if name == "t" or name in _CHARACTERS:
            yield _CHARACTERS.get(name) or child.text or ""
        elif name != "p" and name not in _UNSHOWN:
            yield from _pieces(child)


def _marked(style: str, text: str, has_title: bool) -> str:
    heading, line = _HEADING.fullmatch(style), " ".join(text.split())
    if line and (heading or style == "title"):
        return f"{'#' * (min(int(heading[1]) + has_title, 6) if heading else 1)} {line}"
    return f"[Caption: {line}]" if line and style == "caption" else text
