"""Read parses from CoNLL-U. Of the MISC column only SpaceAfter is read: corpora keep gold relations there."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import compress, islice
from sys import intern

from pgm_narr.core.errors import InputError
from pgm_narr.text.parsing.words import Parse, Word

NEW_DOCUMENT = re.compile(r"#\s*newdoc(?:[ _]id\s*=(.*)|\s*)")
_NEW_PARAGRAPH = re.compile(r"#\s*newpar(?:\s.*)?")
_SPEAKER = re.compile(r"#\s*speaker\s*=(.*)")
_RANGE = re.compile(r"[0-9]{1,9}-([0-9]{1,9})")
_EMPTY_NODE = re.compile(r"[0-9]+\.[0-9]+")
_VERB_TAGS = (("Ger", "VBG"), ("Part|Pres", "VBG"), ("Part", "VBN"), ("Past", "VBD"), ("Pres", "VBP"))

Line = tuple[int, str]


def numbered_lines(text: str) -> Iterator[Line]:
    """Only line feeds and carriage returns end a line: other separators may be part of a word."""
    return enumerate(unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1)


def parse_conllu(text: str, source: str) -> dict[str, Parse]:
    """Each document's parse, by its `# newdoc id`; a document without one has the name ""."""
    builders: dict[str, _Builder] = {}
    builder = None
    for comments, rows in _sentences(text):
        speaker, new_paragraph = None, False
        for number, comment in comments:
            if found := NEW_DOCUMENT.fullmatch(comment):
                name = (found[1] or "").strip()
                if name in builders:
                    raise InputError(f"{source}, line {number}: a second document named {name!r:.60}")
                builder = builders[name] = _Builder(source)
            elif found := _SPEAKER.fullmatch(comment):
                speaker = found[1].strip() or None
            elif _NEW_PARAGRAPH.fullmatch(comment):
                new_paragraph = True
        builder = builder or builders.setdefault("", _Builder(source))
        builder.add_sentence(rows, speaker, new_paragraph)
    return {name: each.finish() for name, each in builders.items()}


def marked_beginnings(text: str, source: str) -> dict[str, list[int]]:
    """The words at which each document's gold segments begin. This is for scoring; no model may read it."""
    rows = (line.split("\t") for _, rows in _sentences(text) for _, line in rows)
    marks = ("Seg=B-seg" in cells[-1] or "BeginSeg=Yes" in cells[-1] for cells in rows if cells[0].isdecimal())
    return {
        name: list(compress(range(len(parse.words)), list(islice(marks, len(parse.words)))))
        for name, parse in parse_conllu(text, source).items()
    }


def _sentences(text: str) -> Iterator[tuple[list[Line], list[Line]]]:
    comments: list[Line] = []
    rows: list[Line] = []
    for number, raw in numbered_lines(text):
        line = raw.strip().lstrip("\ufeff")  # joined files keep their byte-order marks
        if rows and (not line or line[0] == "#"):
            yield comments, rows
            comments, rows = [], []
        if line:
            (comments if line[0] == "#" else rows).append((number, line))
    if rows:
        yield comments, rows


class _Builder:
    def __init__(self, source: str) -> None:
        self.source = source
        self.words: list[Word] = []
        self.lines: list[int] = []
        self.pieces: list[str] = []

    def add_sentence(self, rows: list[Line], speaker: str | None, new_paragraph: bool) -> None:
        first, gap, position, sentence, paragraph = len(self.words), "", 0, 0, 0
        if self.words:
            last = self.words[-1]
            new_paragraph |= speaker != last.speaker
            gap = "\n\n" if new_paragraph else " "
            position, sentence, paragraph = last.end, last.sentence + 1, last.paragraph + new_paragraph
        token_end, token_misc = 0, ""  # a token such as "don't" spans several words
        for number, line in rows:
            cells = line.split("\t")
            if len(cells) != 10:
                raise self._error(number, f"{len(cells)} tab-separated columns, where CoNLL-U has 10")
            name, form, lemma, pos, tag, features, head, role, _, misc = cells
            expected = len(self.words) - first + 1
            if name != str(expected):
                if found := _RANGE.fullmatch(name):
                    token_end, token_misc = int(found[1]), misc
                elif not _EMPTY_NODE.fullmatch(name):
                    raise self._error(number, f"word id {name!r:.30}, where {expected} should come")
                continue
            if not (head.isdecimal() and len(head) < 10):
                raise self._error(number, f"head {head!r:.30} is not a word's number; the file must be parsed")
            start = position + len(gap)
            position = start + len(form)
            lemma = (form if lemma == "_" else lemma).lower()
            tag = _tag(pos, features) if tag == "_" else tag
            governor = first + int(head) - 1 if int(head) else -1
            labels = intern(form), intern(lemma), intern(pos), intern(tag)
            place = start, position, sentence, paragraph
            self.words.append(Word(*labels, governor, intern(role), *place, speaker, joined=not gap))
            self.lines.append(number)
            self.pieces += gap, form
            joined = expected < token_end or "SpaceAfter=No" in (token_misc if expected == token_end else misc)
            gap = "" if joined else " "
        for index in range(first, len(self.words)):
            if self.words[index].head >= len(self.words):
                raise self._error(self.lines[index], "the head lies past the end of the sentence")

    def finish(self) -> Parse:
        parse = Parse("".join(self.pieces), self.words)
        if len(parse.top_down) < len(self.words):
            stray = min(set(range(len(self.words))).difference(parse.top_down))
            raise self._error(self.lines[stray], "the heads form a cycle")
        return parse

    def _error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {message}")


def _tag(pos: str, features: str) -> str:
    """For a file without Penn tags: the ones that tense and aspect are read from."""
    if pos not in ("VERB", "AUX"):
        return pos
    values = {feature.partition("=")[2] for feature in features.split("|")}
    return next((tag for needed, tag in _VERB_TAGS if values.issuperset(needed.split("|"))), "VB")
