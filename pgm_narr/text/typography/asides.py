"""What is printed among a text's words and is no part of them: captions, footnotes and the marks that point to them."""

import re
from collections.abc import Iterator
from typing import NamedTuple


class Extent(NamedTuple):
    """Characters of a text, and the kind of matter that they hold."""

    start: int
    end: int
    kind: str


LINE_END = r"(?>\r\n|[\n\r\x85\u2028])"
PARAGRAPH_BREAK = re.compile(rf"{LINE_END}(?:[^\S\n\r]*+{LINE_END})+|[\u2029\f]")

_PICTURE = (
    "illustration|picture|image|figure|fig|plate|photo|photograph|caption|frontispiece|decoration"
    "|abbildung|bild|ilustración|illustrazione|ilustração|иллюстрация|рисунок|рис"
)
_NOTE = "footnote|sidenote|note|transcriber|fußnote|fussnote|anmerkung|nota|примечание|прим"
_REST_OF_BRACKET = r"(?:[^\[\]]|\[[^\[\]]{0,200}+\]){0,5000}+\]"
_NUMBER = r"(?:\^\w{1,20}|(?:FN[ #]*)?\d{1,4}|[A-Za-z]|[*†‡]{1,3})"
_RAISED = "¹²³⁰⁴⁵⁶⁷⁸⁹"
_BRACKETED = re.compile(
    rf"""\[(?:
        (?P<caption>(?i:{_PICTURE})\b{_REST_OF_BRACKET}(?!\()|(?<=!\[)[^\[\]]{{0,500}}+\]\([^()\n]{{0,2000}}+\))
        |(?P<note>(?i:{_NOTE})\b{_REST_OF_BRACKET})
        |(?P<page>(?i:pg|page|p|s|seite|стр)\.?\s*[\divxlc]{{1,6}}\]|\d{{1,4}}(?=\]\w)\])
        |(?P<mark>{_NUMBER}\](?!\w))
    )""",
    re.VERBOSE,
)
_BARE_MARK = re.compile(
    rf"[({{^†‡{_RAISED}](?:(?<=\()\d{{1,3}}\)|(?<={{)\d{{1,4}}}}|(?<=\^)\d{{1,3}}|(?<![({{^])[{_RAISED}]*)"
)
_BARE_CAPTION = re.compile(
    rf"\n[ \t]*+(?=[A-ZА-Я])(?i:{_PICTURE})(?:\.? [\dIVX]{{1,4}}[.:]|:)[^\r\n]{{0,200}}+(?=\s*?\n\s*?\n)"
)
_MARKDOWN_SETTINGS = re.compile(r"\s*---\r?\n\w+:.*\n(?:.*\S.*\n){0,100}?---(?!\S)")
_COMMENT = re.compile(r"<!--[^<]*?-->")
_CODE = re.compile(r"```(?!(?:text|txt|plain|plaintext|markdown|md)\s)[\w+#-]++\r?\n(?:[^`]++|`(?!``))*+`{3,}")
_NEXT_WORD = re.compile(r",? (\w)(?!\w*+\.)")  # but for "i.e." and "cf.", with which notes begin
_LOOK_BACK = 80  # characters of white space


def find_asides(text: str) -> list[Extent]:
    """Each "caption", "note", "code" and "mark" (of a footnote or a page), in order and without overlap."""
    asides: list[Extent] = []
    pointed_to: set[str] = set()
    for start, end, kind in sorted(_candidates(text)):
        if asides and start < asides[-1].end:
            continue
        if kind == "mark" and _opens_line(text, start):
            word = _NEXT_WORD.match(text, end)
            is_among_notes = asides and asides[-1].kind == "note" and not text[asides[-1].end : start].strip()
            if word and word[1].islower() and not is_among_notes and not text.startswith("[^", start):
                continue  # the subject of its sentence, as in "[1] found that"
            if text[start:end] in pointed_to or text.startswith("[^", start):
                following = PARAGRAPH_BREAK.search(text, end)
                end, kind = following.start() if following else len(text), "note"
            elif text[start] == "(":  # an item of a list
                continue
        elif kind == "mark":
            if text[start] == "(" and text[start - 1].isspace():
                continue
            if not text[start - 1].isspace() or text[start] == "[":
                pointed_to.add(text[start:end])
        asides.append(Extent(start, end, "mark" if kind == "page" else kind))
    return asides


def _candidates(text: str) -> Iterator[Extent]:
    if settings := _MARKDOWN_SETTINGS.match(text):
        yield Extent(*settings.span(), "note")
    for found in _COMMENT.finditer(text):
        yield Extent(*found.span(), "note")
    for found in _CODE.finditer(text):  # a fence that names no language may hold verse, or a whole tale
        yield Extent(*found.span(), "code")
    for found in _BRACKETED.finditer(text):
        is_image = found.lastgroup == "caption" and found[0].endswith(")")
        yield Extent(found.start() - is_image, found.end(), found.lastgroup or "")
    for found in _BARE_MARK.finditer(text):
        yield Extent(*found.span(), "mark")
    for found in _BARE_CAPTION.finditer(text):
        if _opens_line(text, found.start() + 1):
            yield Extent(found.start() + 1, found.end(), "caption")


def _opens_line(text: str, at: int) -> bool:
    """Whether this place opens a paragraph, or a line of Markdown's footnotes."""
    before = text[max(at - _LOOK_BACK, 0) : at]
    gap = before[len(before.rstrip()) :]
    return gap == before or bool(PARAGRAPH_BREAK.search(gap)) or ("\n" in gap and text.startswith("[^", at))
