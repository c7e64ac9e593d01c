"""Find corrected stories again in the text that they came from.

A spreadsheet rewraps lines and an editor curls quotes, so only letters and digits are compared. Rows may be missing.
"""

import logging
import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from pgm_narr.tagging.marks import Mark, as_whole, marks_of, units_of
from pgm_narr.tagging.story import Range, Remark, Story

_PROBES = 5  # a story is absent if none of its longest sentences is found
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
    """Stories of other texts may be among them."""
    letters, found = _Letters(text), Corrections()
    for index, story in enumerate(stories):
        whole = as_whole(story)
        if whole.text == text:
            found.stories[index] = [(0, len(text))]
            found.marks.extend(marks_of(whole))
            found.remarks.extend(whole.remarks)
            continue
        if not (placed := _place(story, whole, letters)):
            continue
        found.stories[index] = placed.extents
        for mark in marks_of(whole):
            if run := placed.find(mark.start, mark.end):
                found.marks.append(mark._replace(start=run[0], end=run[1]))
            elif mark.label:
                words = (whole.text or "")[mark.start : mark.end]
                log.warning("%s: %.60r is not in the text, so its label is not kept", story.place(), words)
        found.remarks.extend(Remark(*run, each.notes) for each in whole.remarks if (run := placed.find(*each[:2])))
    found.notes = [Remark(runs[0][0], runs[-1][1], stories[index].notes) for index, runs in found.stories.items()]
    return found


def absent_from(text: str, stories: Sequence[Story]) -> list[Story]:
    letters, pairs = _Letters(text), zip(stories, map(as_whole, stories), strict=True)
    return [story for story, whole in pairs if whole.text != text and not _place(story, whole, letters)]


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


_story_letters = lru_cache(maxsize=1024)(_Letters)  # each is sought in many texts


class _Placed(NamedTuple):
    """Runs of a story's letters, each with where it starts among the text's."""

    own: _Letters
    other: _Letters
    runs: list[tuple[int, int, int]]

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
    """From the longest sentence that is found, each other one is sought onwards or backwards."""
    own = _story_letters(whole.text or "")
    if own.letters and (at := other.letters.find(own.letters)) >= 0:
        return _Placed(own, other, [(0, len(own.letters), at)])
    pieces = [piece for run in units_of(story) if (piece := own.within(*run))[0] < piece[1]]
    for first, last in sorted(pieces, key=lambda piece: piece[0] - piece[1])[:_PROBES]:
        if (at := other.letters.find(own.letters[first:last])) >= 0:
            break
    else:
        return None
    middle = pieces.index((first, last))
    after, before = [(first, last, at)], [(first, last, at)]
    for first, last in pieces[middle + 1 :]:
        if (at := other.letters.find(own.letters[first:last], after[-1][2] + after[-1][1] - after[-1][0])) >= 0:
            after.append((first, last, at))
    for first, last in reversed(pieces[:middle]):
        if (at := other.letters.rfind(own.letters[first:last], 0, before[-1][2])) >= 0:
            before.append((first, last, at))
    runs = before[:0:-1] + after
    return _Placed(own, other, runs) if 2 * sum(last - first for first, last, _ in runs) >= len(own.letters) else None
