"""Find a book's contents page, and the headings that its entries point to."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pgm_narr.text.books import wording
from pgm_narr.text.books.blocks import Block, unnumbered

_LEAST_LIKENESS = 78  # of 100, between an entry and its heading
_MOST_PAIRS = 20_000_000  # of an entry and a heading; past that, the layout decides alone
_PAGE = re.compile(r"(?:\s\s|\t|\.\s?\.|…)[\s.…]*+(?:(?P<roman>[ivxl]+)|\d+)\.?\s*$|\s\d+\s*$")
_COLUMNS = re.compile(r"(?:(?:chap|chapter|no|tale) )?(?:page|seite|стр)")
_ARTICLE = re.compile(r"^(?:the|a|an) ")


class Entry(NamedTuple):
    words: str
    is_numbered: bool
    in_front: bool  # on a page with a Roman number, or indented under a preface


class Contents(NamedTuple):
    first: int  # the block of its heading
    last: int  # the first block after it
    entries: list[Entry]
    words: str  # all of the entries, run together

    def mentions(self, heading: Block) -> bool:
        return f" {_key(heading.words)} " in f" {self.words} "


def find_contents(blocks: Sequence[Block], usual_gap: int) -> Contents | None:
    first = next((number for number, block in enumerate(blocks) if block.matter == wording.CONTENTS), None)
    if first is None:
        return None
    last = prose = next((at for at in range(first + 1, len(blocks)) if _is_paragraph(blocks[at])), len(blocks))
    if prose < len(blocks):  # the heading over that paragraph is the book's, not the page's
        above = [at for at in range(prose - 1, max(prose - 5, first + 1), -1) if blocks[at].may_be_heading]
        listed = {entry.words: at for at in range(prose - 1, first, -1) for entry in _entries([blocks[at]])}
        repeats = [at for at in above if listed.get(_key(blocks[at].words), at) < at]
        spaced = [at for at in above if blocks[at].gap > usual_gap or blocks[at].level]
        last = next(iter(repeats or spaced or above), prose)
    pictures = next((at for at in range(first + 2, last) if _opens_pictures(blocks[at], usual_gap)), last)
    entries = _entries(blocks[first + 1 : pictures])
    return Contents(first, last, entries, " ".join(entry.words for entry in entries))


def match_entries(entries: Sequence[Entry], headings: Sequence[Block]) -> dict[int, Entry]:
    """The entry of each listed heading, by the heading's number. Both are in the book's order."""
    if not 0 < len(entries) * len(headings) <= _MOST_PAIRS:
        return {}
    likeness = _likeness([entry.words for entry in entries], [_key(heading.words) for heading in headings])
    prominence = np.array([min(heading.gap, 4) + 4 * bool(heading.level) for heading in headings])
    gains = np.where(likeness >= _LEAST_LIKENESS, likeness - _LEAST_LIKENESS + 10 + 2 * prominence, 0)
    best = np.zeros((len(entries) + 1, len(headings) + 1), np.int32)
    for row, gain in enumerate(gains):
        best[row + 1, 1:] = np.maximum.accumulate(np.maximum(best[row, 1:], best[row, :-1] + gain))
    matched, row, column = {}, len(entries), len(headings)
    while row and column:
        if best[row, column] == best[row, column - 1]:
            column -= 1
        elif best[row, column] == best[row - 1, column]:
            row -= 1
        else:
            row, column = row - 1, column - 1
            matched[column] = entries[row]
    return matched


def _likeness(entries: list[str], headings: list[str]) -> np.ndarray:
    """Entries × headings. An entry may run on to the next line, and either may add a subtitle or a source."""
    from rapidfuzz import fuzz, process

    def alike(these: list[str], those: list[str]) -> np.ndarray:
        return process.cdist(these, those, scorer=fuzz.ratio, score_cutoff=_LEAST_LIKENESS, dtype=np.int16)

    likeness = alike(entries, headings)
    run_on = [" ".join(entries[at : at + 3]).split() for at in range(len(entries))]
    by_length = sorted(range(len(headings)), key=lambda at: headings[at].count(" "))
    for spaces, group in groupby(by_length, lambda at: headings[at].count(" ")):
        columns = list(group)
        starts = alike([" ".join(words[: spaces + 1]) for words in run_on], [headings[at] for at in columns])
        likeness[:, columns] = np.maximum(likeness[:, columns], starts - (5 if spaces else 15))
    for row, entry in enumerate(entries):
        if " " in entry:
            longer = [at for at, heading in enumerate(headings) if heading.startswith(entry + " ")]
            likeness[row, longer] = np.maximum(likeness[row, longer], _LEAST_LIKENESS)
    return likeness


def _opens_pictures(block: Block, usual_gap: int) -> bool:
    return block.gap > usual_gap and block.words.endswith(("illustrations", "plates"))


def _key(words: str) -> str:
    return _ARTICLE.sub("", words)


def _is_paragraph(block: Block) -> bool:
    """Running text, as no list of titles reads."""
    if not block.is_prose or len(block.text) < 60 or block.is_numbered or any(map(_PAGE.search, block.lines)):
        return False
    run_on = sum(line.lstrip()[:1].islower() for line in block.lines[1:])
    is_ended = block.is_stopped or block.text.endswith((":", "-", "—"))
    return is_ended and not block.is_capitalised and 3 * run_on >= len(block.lines) - 2


def _entries(blocks: Sequence[Block]) -> list[Entry]:
    entries, preface_indent = [], None
    for block in blocks:
        for line in block.lines:
            page = _PAGE.search(line[-100:])
            title = line[: len(line) - len(page[0])] if page else line
            indent, title = len(title) - len(title.lstrip()), title.strip(" \t_*-").partition("](")[0]
            words = wording.folded(unnumbered(title))
            if preface_indent is not None and indent <= preface_indent:
                preface_indent = None
            is_numbered = bool(block.lead_in or wording.NUMBERING.match(title))
            in_front = bool(page and page["roman"]) or (preface_indent is not None and not page and not is_numbered)
            if wording.matter_of(words) == wording.FRONT_MATTER:
                preface_indent = indent
            elif block.gap > 2 and line is block.lines[0]:
                preface_indent, in_front = None, bool(page and page["roman"])
            if words and not _COLUMNS.fullmatch(words):
                entries.append(Entry(_key(words), is_numbered, in_front))
    return entries
