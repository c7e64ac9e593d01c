"""Decide which blocks open a tale, and which open matter of another kind.

The strongest sign that a book has decides: Markdown or Word headings, then its contents page, then the space above
its headings, then their capitals.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from statistics import median_low

from pgm_narr.text.books import wording
from pgm_narr.text.books.blocks import Block, usual_gap
from pgm_narr.text.books.contents import find_contents, match_entries

TALE = "tale"
_TITLE_PAGE, _LETTER = 300, 2000  # the most characters of prose on a title page, and in a dedication


class Outline:
    """Blocks are known by their numbers. `openings` says what kind of matter starts at each that starts any."""

    def __init__(self, blocks: Sequence[Block], is_book: bool) -> None:
        self.blocks, self.usual_gap = blocks, usual_gap(blocks)
        self.contents = find_contents(blocks, self.usual_gap)
        self.is_book = is_book or self.contents is not None
        self._prose_before = list(accumulate((len(block.text) * block.is_prose for block in blocks), initial=0))
        page = range(self.contents.first + 1, self.contents.last) if self.contents else range(0)
        headings = [at for at, block in enumerate(blocks) if block.may_be_heading and at not in page]
        self.matter = {at: kind for at in headings if (kind := blocks[at].matter) and self._stands_apart(at)}
        if self.is_book:
            self.matter |= {
                at: wording.BACK_MATTER for at in headings if self._is_ending(at) and not blocks[at].is_prose
            }
        self.headings = [at for at in headings if at not in self.matter and not self._is_ending(at)]

    def openings(self) -> dict[int, str]:
        marked = [at for at in self._named if self.blocks[at].level]
        found = self._by_level(marked) if len(marked) > 1 else self._by_contents() or self._by_layout()
        return dict(sorted((found | self.matter).items()))

    def prose(self, first: int, last: int) -> int:
        """The characters of running text in these blocks."""
        return self._prose_before[last] - self._prose_before[first]

    @cached_property
    def _named(self) -> list[int]:
        """The headings that may be titles. Chapters are, where most of them open as a tale does."""
        chapters = [at for at in self.headings if self.blocks[at].is_chapter and self.blocks[at].words]
        are_tales = 2 * sum(map(self._opens_as_a_tale, chapters)) > max(len(chapters), 2)
        unnamed = {at for at in self.headings if self.blocks[at].is_chapter}.difference(chapters if are_tales else ())
        return [at for at in self.headings if at not in unnamed]

    def _by_level(self, marked: list[int]) -> dict[int, str]:
        marked = self._before_back_matter(marked)
        levels = sorted({self.blocks[at].level for at in marked})
        chosen = levels[-1] if levels else 0
        for level in levels[:-1]:
            own = [(at, after) for at, after in pairwise([*marked, len(self.blocks)]) if self.blocks[at].level == level]
            told = [
                at for at, after in own if self.prose(at, after) and not wording.COLLECTION.match(self.blocks[at].words)
            ]
            is_alone = len(own) == 1 and not (told and self._opens_as_a_tale(told[0]))
            if 2 * len(told) > len(own) and not is_alone:
                chosen = level
                break
        found = {at: TALE for at in marked if self.blocks[at].level <= chosen}
        for at, after in pairwise(found):
            if self.blocks[at].level < chosen and self.prose(at, after) < _LETTER and not self._opens_as_a_tale(at):
                found[at] = wording.FRONT_MATTER
        return found

    def _by_contents(self) -> dict[int, str]:
        if self.contents is None:
            return {}
        is_in_front = 2 * self.prose(0, self.contents.first) < self._prose_before[-1]
        headings = [at for at in self._named if (at > self.contents.first) == is_in_front]
        headings = self._before_back_matter(headings)
        matched = match_entries(self.contents.entries, [self.blocks[at] for at in headings])
        listed = {headings[number]: entry for number, entry in sorted(matched.items())}
        if len(listed) < 2:
            return {}
        gap = median_low(self.blocks[at].gap for at in listed)
        is_upper = median_low(self.blocks[at].is_upper for at in listed)
        is_numbered = {at: entry.is_numbered or self.blocks[at].is_numbered for at, entry in listed.items()}
        all_numbered = 3 * sum(is_numbered.values()) > 2 * len(listed)
        found = {}
        for at, entry in listed.items():
            block = self.blocks[at]
            if block.gap < gap and (block.is_speech or (block.is_upper < is_upper and block.gap <= self.usual_gap)):
                continue  # a line of a tale that happens to read like an entry
            is_group = (all_numbered and not is_numbered[at]) or wording.COLLECTION.match(block.words)
            is_other = entry.in_front or (is_group and not is_numbered[at] and not self._opens_as_a_tale(at))
            found[at] = wording.FRONT_MATTER if is_other else TALE
        titles = [at for at, kind in found.items() if kind == TALE]
        if not titles or (gap <= self.usual_gap and not is_upper):
            return found
        numbers_shown = median_low(self.blocks[at].is_numbered for at in titles)
        alike = [at for at in headings if at > titles[0] and self.blocks[at].gap >= gap and at not in found]
        end = min((at for at in self.matter if at > titles[-1]), default=len(self.blocks))
        edges = sorted({*alike, *found, *self.matter, len(self.blocks)})
        for at, after in pairwise(edges):  # contents pages miss tales, or call them otherwise
            block = self.blocks[at]
            if at in found or at in self.matter or at > end or block.is_prose:
                continue
            is_alike = block.is_upper == is_upper and block.is_numbered == numbers_shown
            is_clear = gap > self.usual_gap or self._opens_as_a_tale(at)
            if is_alike and is_clear and not wording.COLLECTION.match(block.words):
                found[at] = TALE if at < titles[-1] or self.prose(at, after) > _LETTER else wording.BACK_MATTER
            elif gap > self.usual_gap and (at > titles[-1] or wording.COLLECTION.match(block.words)):
                found[at] = wording.BACK_MATTER if at > titles[-1] else wording.FRONT_MATTER
        return found

    def _by_layout(self) -> dict[int, str]:
        named = self._before_back_matter([at for at in self._named if self._stands_apart(at)])
        if (
            3 * sum(len(self.blocks[at].text) for at in named if not self.blocks[at].is_prose)
            > sum(len(block.text) for block in self.blocks)
            and not self._prose_before[-1]
        ):
            return {}
        spaced, plain = self._spaced(named), self._plain(named)
        titles = spaced if len(spaced) > 1 and 3 * len(spaced) > len(plain) else plain
        found = dict.fromkeys(titles, TALE)
        prefaces = [at for at, kind in self.matter.items() if kind in (wording.FRONT_MATTER, wording.CONTENTS)]
        for at, after in pairwise(sorted({*titles, *self.matter, len(self.blocks)})):
            if at not in found:
                continue
            size = self.prose(at, after)
            is_title_page = (self.is_book and size < _TITLE_PAGE) or (prefaces and at < prefaces[0] and size < _LETTER)
            if self._opens_as_a_tale(at) or not is_title_page:
                break
            found[at] = wording.FRONT_MATTER
        for at in titles[1:] if len(titles) > 2 else ():
            block = self.blocks[at]
            if wording.COLLECTION.match(block.words) and not block.is_numbered and not self._opens_as_a_tale(at):
                found[at] = wording.FRONT_MATTER
        return found

    def _spaced(self, named: list[int]) -> list[int]:
        """The headings under the widest gap that is common, in the case that most of them have."""
        spaced = [at for at in named if self.blocks[at].gap > self.usual_gap and not self.blocks[at].is_speech]
        spaced = [at for at in spaced if len(self.blocks[at].lines) == 1 or not self.blocks[at].is_prose]
        told = [at for at, after in pairwise([*spaced, len(self.blocks)]) if self.prose(at + 1, after)]
        counts = Counter(self.blocks[at].gap for at in told if at)
        if not counts:
            return []
        gap = max(gap for gap, count in counts.items() if 3 * count >= max(counts.values()))
        common = [self.blocks[at] for at in told if self.blocks[at].gap >= gap]
        is_upper = median_low(block.is_upper for block in common)
        is_prose = 5 * sum(block.is_prose for block in common) > len(common) > 2
        least = gap - (is_upper and gap > self.usual_gap + 2)
        return [
            at
            for at in spaced
            if self.blocks[at].gap >= least
            and self.blocks[at].is_upper >= is_upper
            and self.blocks[at].is_prose <= is_prose
        ]

    def _plain(self, named: list[int]) -> list[int]:
        """With no gap to go by, a heading needs others of its style, or to be followed as a title is."""
        named = [at for at in named if self.blocks[at].is_upper or len(self.blocks[at].lines) <= 2]
        named = [at for at in named if not (at and self._is_followed_by(wording.CONTINUATION, at))]
        bare = [at for at in named if not self.blocks[at].is_stopped]
        stopped = [at for at in named if self.blocks[at].is_stopped and not self.blocks[at].is_speech]
        styles = [
            [at for at in named if self.blocks[at].is_upper and self.blocks[at].is_numbered],
            [at for at in bare if self.blocks[at].is_upper],
            [at for at in stopped if self.blocks[at].is_upper],
            [at for at in named if self.blocks[at].is_numbered and not self.blocks[at].is_prose],
            bare,
            [at for at in stopped if self.blocks[at].is_capitalised],
        ]
        opening = [at for at in named if not self.blocks[at].is_prose and self._opens_as_a_tale(at)]
        for style in styles:
            told = [at for at, after in pairwise([*style, len(self.blocks)]) if self.prose(at + 1, after)]
            follows = sum(at in opening for at in told)
            if len(told) > 1 and (follows or not self._prose_since_matter(told[0])) and 2 * follows >= len(opening):
                return sorted({*style, *opening}) if style is not bare else style
        first = [at for at in named if not self.blocks[at].is_prose and not self._prose_since_matter(at)][:1]
        return sorted({*first, *opening, *(at for at in bare if at and self._is_ending(at - 1))})

    def _before_back_matter(self, headings: list[int]) -> list[int]:
        """The notes at the end of a book repeat its titles. Notes after each tale end nothing."""
        uses = Counter(self.blocks[at].words for at in self.matter)
        for at, kind in sorted(self.matter.items()):
            is_late = 2 * self._prose_before[at] > self._prose_before[-1]
            is_last = kind != wording.FRONT_MATTER and is_late and uses[self.blocks[at].words] == 1
            if is_last and not any(self._opens_as_a_tale(later) for later in headings if later > at):
                return [each for each in headings if each < at]
        return headings

    def _prose_since_matter(self, at: int) -> bool:
        return self.prose(0, at) > _TITLE_PAGE and not any(earlier < at for earlier in self.matter) and not self.is_book

    def _stands_apart(self, at: int) -> bool:
        """Whether the sentence before it is finished, and the one after it is new."""
        block = self.blocks[at]
        if block.level or block.gap > self.usual_gap + 1:
            return True
        before, after = self.blocks[at - 1 : at], self.blocks[at + 1 : at + 2]
        is_awaited = any(each.is_prose and each.text[-1:] in ",:-—" for each in before)
        return not is_awaited and not any(each.text[:1].islower() for each in after)

    def _opens_as_a_tale(self, at: int) -> bool:
        return self._is_followed_by(wording.OPENING, at)

    def _is_followed_by(self, words: re.Pattern[str], at: int) -> bool:
        return any(block.is_prose and words.match(block.words) for block in self.blocks[at + 1 : at + 2])

    def _is_ending(self, at: int) -> bool:
        block = self.blocks[at]
        return (block.is_upper or len(block.words) < 8) and bool(wording.ENDING.fullmatch(block.words))
