"""Find a story again in the text that it came from.

A spreadsheet rewraps lines and an editor curls quotes, so only letters and digits are compared. Rows may be missing.
"""

import math
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from pgm_narr.tagging.marks import units_of
from pgm_narr.tagging.story import Range, Story
from pgm_narr.text.sentences import split_sentences

_PROBES = 5  # a story is absent if none of its longest sentences is found
_PART_OF_A_SENTENCE = 2.5  # a match that is no whole sentence is as doubtful as one this many sentences off
_LETTER = re.compile(r"[^\W_]")


@cache
def _bare(letter: str) -> str:
    return unicodedata.normalize("NFKD", letter.lower())[0]


class Letters:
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


_story_letters = lru_cache(maxsize=1024)(Letters)  # each is sought in many texts


class Placed(NamedTuple):
    """Runs of a story's letters, each with where it starts among the text's."""

    own: Letters
    other: Letters
    runs: list[tuple[int, int, int]]
    doubt: float = 0.0  # how far, in sentences, they lie from where their numbers put them

    @property
    def share(self) -> float:
        return sum(last - first for first, last, _ in self.runs) / len(self.own.letters)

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


def place(story: Story, whole: Story, other: Letters) -> Placed | None:
    """Around the longest sentence that is found. Tales repeat themselves, and variants each other, so it may recur."""
    own = _story_letters(whole.text or "")
    if own.letters and (at := other.letters.find(own.letters)) >= 0 and at == other.letters.rfind(own.letters):
        return Placed(own, other, [(0, len(own.letters), at)])
    numbered = story.numbers or {run: number for number, run in enumerate(units_of(story), 1)}
    pieces = [_Piece(*run, number) for each, number in numbered.items() if (run := own.within(*each))[0] < run[1]]
    for anchor in sorted(pieces, key=lambda piece: piece.first - piece.last)[:_PROBES]:
        if (at := other.letters.find(wanted := own.letters[anchor.first : anchor.last])) >= 0:
            break
    else:
        return None
    middle, title, options = pieces.index(anchor), Letters(story.title).letters, []
    for start, doubt in other.occurrences(wanted, at).items():
        before = _followed(pieces[middle::-1], start, own, other)
        after = _followed(pieces[middle:], start, own, other)
        placed = Placed(own, other, before.runs[:0:-1] + after.runs, doubt + before.doubt + after.doubt)
        under_title = start - heading if (heading := other.letters.rfind(title, 0, start)) >= 0 else math.inf
        options.append((-placed.share, placed.doubt, under_title, abs(other.number(start) - anchor.number), placed))
    best = min(options, key=lambda option: option[:-1])[-1]
    return best if best.share >= 0.5 else None


class _Piece(NamedTuple):
    """A sentence of a story, in letters."""

    first: int
    last: int
    number: float


def _followed(pieces: Sequence[_Piece], start: int, own: Letters, other: Letters) -> Placed:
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
    return Placed(own, other, runs, doubt)
