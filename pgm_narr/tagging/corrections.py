"""Find corrected stories again in the text that they came from.

A spreadsheet rewraps lines and an editor curls quotes, so only letters and digits are compared. Rows may be missing.
"""

import logging
import math
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from pgm_narr.tagging.marks import Mark, as_whole, marks_of, units_of
from pgm_narr.tagging.story import Range, Remark, Story
from pgm_narr.text.sentences import split_sentences

_PROBES = 5  # a story is absent if none of its longest sentences is found
_PART_OF_A_SENTENCE = 2.5  # a match that is no whole sentence is as doubtful as one this many sentences off
_LETTER = re.compile(r"[^\W_]")

log = logging.getLogger(__name__)


@dataclass
class Corrections:
    """What the user's stories say of a text, in its characters."""

    marks: list[Mark] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)  # each story's own, over its extent
    stories: dict[int, list[Range]] = field(default_factory=dict)  # where each one lies, by its index


def find_corrections(text: str, stories: Sequence[Story]) -> Corrections:
    """Stories of other texts may be among them. Where two label the same words, the later one holds."""
    letters, found = _Letters(text), Corrections()
    for index, story in enumerate(stories):
        whole = as_whole(story)
        marks, remarks = marks_of(whole), list(whole.remarks)
        if whole.text == text:
            found.stories[index] = [(0, len(text))]
        elif placed := _place(story, whole, letters):
            found.stories[index], marks = placed.extents, list(placed.marks(whole))
            remarks = [Remark(*run, each.notes) for each in remarks if (run := placed.find(*each[:2]))]
        else:
            continue
        noted = {each[:2]: each for each in found.remarks}
        found.remarks += [each for each in remarks if noted.get(each[:2]) != each]
        found.marks = _not_replaced(found.marks, marks, story) + marks
    found.notes = [Remark(runs[0][0], runs[-1][1], stories[index].notes) for index, runs in found.stories.items()]
    return found


def _not_replaced(earlier: list[Mark], later: list[Mark], story: Story) -> list[Mark]:
    kept, changed = [], 0
    for mark in earlier:
        labels = {each.label for each in later if each.start < mark.end and mark.start < each.end} - {None}
        kept += [] if labels else [mark]
        changed += bool(labels and mark.label and mark.label not in labels)
    if changed:
        log.warning("%s: its labels replace %d that an earlier given file has there", story.place(), changed)
    return kept


def shares_found(text: str, stories: Sequence[Story]) -> list[float]:
    """How much of each story is in the text: 0 if it is absent."""
    letters, pairs = _Letters(text), zip(stories, map(as_whole, stories), strict=True)
    return [
        1.0 if whole.text == text else placed.share if (placed := _place(story, whole, letters)) else 0.0
        for story, whole in pairs
    ]


@cache
def _bare(letter: str) -> str:
    return unicodedata.normalize("NFKD", letter.lower())[0]


class _Letters:
    """A text's letters and digits, without case or accents, and the place of each."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def places(self) -> Sequence[int]:
        return array("I", (each.start() for each in _LETTER.finditer(self.text)))

    @cached_property
    def letters(self) -> str:
        return "".join(map(_bare, _LETTER.findall(self.text)))

    def within(self, start: int, end: int) -> Range:
        return bisect_left(self.places, start), bisect_left(self.places, end)

    @cached_property
    def edges(self) -> list[int]:
        """The first letter of each sentence, and the count of letters."""
        return [*(self.within(*run)[0] for run in split_sentences(self.text)), len(self.letters)]

    @cached_property
    def sentences(self) -> dict[str, list[int]]:
        """Where each sentence starts, by its letters."""
        starts: dict[str, list[int]] = {}
        for first, last in pairwise(self.edges):
            starts.setdefault(self.letters[first:last], []).append(first)
        return starts

    def occurrences(self, letters: str, near: int) -> dict[int, float]:
        """Where they stand as a whole sentence, and at `near` if that is not -1; each with what speaks against it."""
        return ({near: _PART_OF_A_SENTENCE} if near >= 0 else {}) | dict.fromkeys(self.sentences.get(letters, ()), 0.0)

    def number(self, at: int) -> int:
        return bisect_right(self.edges, at)


_story_letters = lru_cache(maxsize=1024)(_Letters)  # each is sought in many texts


class _Placed(NamedTuple):
    """Runs of a story's letters, each with where it starts among the text's."""

    own: _Letters
    other: _Letters
    runs: list[tuple[int, int, int]]
    doubt: float = 0.0  # how far, in sentences, they lie from where their numbers put them

    @property
    def share(self) -> float:
        return sum(last - first for first, last, _ in self.runs) / len(self.own.letters)

    def marks(self, whole: Story) -> Iterator[Mark]:
        for mark in marks_of(whole):
            if run := self.find(mark.start, mark.end):
                yield mark._replace(start=run[0], end=run[1])
            elif mark.label:
                words = self.own.text[mark.start : mark.end]
                log.warning("%s: %.60r is not in the text, so its label is not kept", whole.place(), words)

    @property
    def extents(self) -> list[Range]:
        return [(self.other.places[at], self.other.places[at + last - first - 1] + 1) for first, last, at in self.runs]

    def find(self, start: int, end: int) -> Range | None:
        first, last = self.own.within(start, end)
        places = [self._letter(first), self._letter(last - 1)] if first < last else [None]
        if places[0] is None or places[1] is None:
            return None
        opening, closing = (
            self.own.text[start : self.own.places[first]],
            self.own.text[self.own.places[last - 1] + 1 : end],
        )
        start, end = places[0], places[1] + 1  # with the quotes and the full stop, where the text has the same
        return (
            start - len(opening) if self.other.text.endswith(opening, 0, start) else start,
            end + len(closing) if self.other.text.startswith(closing, end) else end,
        )

    def _letter(self, index: int) -> int | None:
        first, last, at = self.runs[max(bisect_right(self.runs, index, key=lambda run: run[0]) - 1, 0)]
        return self.other.places[at + index - first] if first <= index < last else None


def _place(story: Story, whole: Story, other: _Letters) -> _Placed | None:
    """Around the longest sentence that is found. Tales repeat themselves, and variants each other, so it may recur."""
    own = _story_letters(whole.text or "")
    if own.letters and (at := other.letters.find(own.letters)) >= 0 and at == other.letters.rfind(own.letters):
        return _Placed(own, other, [(0, len(own.letters), at)])
    numbered = story.numbers or {run: number for number, run in enumerate(units_of(story), 1)}
    pieces = [_Piece(*run, number) for each, number in numbered.items() if (run := own.within(*each))[0] < run[1]]
    for anchor in sorted(pieces, key=lambda piece: piece.first - piece.last)[:_PROBES]:
        if (at := other.letters.find(wanted := own.letters[anchor.first : anchor.last])) >= 0:
            break
    else:
        return None
    middle, title, options = pieces.index(anchor), _Letters(story.title).letters, []
    for start, doubt in other.occurrences(wanted, at).items():
        before = _followed(pieces[middle::-1], start, own, other)
        after = _followed(pieces[middle:], start, own, other)
        placed = _Placed(own, other, before.runs[:0:-1] + after.runs, doubt + before.doubt + after.doubt)
        under_title = start - heading if (heading := other.letters.rfind(title, 0, start)) >= 0 else math.inf
        options.append((-placed.share, placed.doubt, under_title, abs(other.number(start) - anchor.number), placed))
    best = min(options, key=lambda option: option[:-1])[-1]
    return best if best.share >= 0.5 else None


class _Piece(NamedTuple):
    """A sentence of a story, in letters."""

    first: int
    last: int
    number: float


def _followed(pieces: Sequence[_Piece], start: int, own: _Letters, other: _Letters) -> _Placed:
    """The first piece is at `start`. Each other is sought from the last one found, onwards or backwards."""
    last, runs, doubt = pieces[0], [(*pieces[0][:2], start)], 0.0
    for piece in pieces[1:]:
        wanted, at = own.letters[piece.first : piece.last], runs[-1][2]
        low, high = (at + last.last - last.first, len(other.letters)) if piece > last else (0, at)
        near = (other.letters.find if piece > last else other.letters.rfind)(wanted, low, high)
        expected = other.number(at) + piece.number - last.number
        options = [
            (against + abs(other.number(each) - expected), each)
            for each, against in other.occurrences(wanted, near).items()
            if low <= each <= high - len(wanted)
        ]
        if options:
            last, doubt = piece, doubt + min(options)[0]
            runs.append((piece.first, piece.last, min(options)[1]))
    return _Placed(own, other, runs, doubt)
