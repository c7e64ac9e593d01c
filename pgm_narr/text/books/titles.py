"""Decide which blocks open a tale, and which open matter of another kind.

The strongest sign that a book has decides: Markdown or Word headings, then its contents page, then the space above
its headings, then their capitals.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from statistics import median_low
from typing import NamedTuple

from pgm_narr.text.books import wording
from pgm_narr.text.books.blocks import Block, usual_gap
from pgm_narr.text.books.contents import Contents, Entry, find_contents, match_entries

TALE = "tale"
_TITLE_PAGE, _LETTER = 300, 2000  # the most characters of prose on a title page, and in a dedication
_ANY_WORDS = re.compile("")
_BEFORE_TALES = (wording.FRONT_MATTER, wording.CONTENTS)


class Style(NamedTuple):
    """What most of a book's titles have in common."""

    gap: int
    is_upper: bool
    is_numbered: bool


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
        self.matter = {at: kind for at, kind in self.matter.items() if not self._is_title_like_matter(at)}
        if self.is_book:
            self.matter |= {
                at: wording.BACK_MATTER for at in headings if self._is_ending(at) and not blocks[at].is_prose
            }
        self._first_matter = min(self.matter, default=len(blocks))
        self.headings = [at for at in headings if at not in self.matter and self._may_name(at)]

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
        chapters = {at for at in self.headings if self.blocks[at].is_chapter}
        chapters -= {at for at in chapters if wording.NUMBERED_TALE.match(self.blocks[at].text)}
        are_tales = 2 * sum(map(self._opens_as_a_tale, chapters)) > max(len(chapters), 2)
        return [at for at in self.headings if are_tales or at not in chapters]

    def _by_level(self, marked: list[int]) -> dict[int, str]:
        marked = self._before_back_matter(marked)
        sections = self._sections(marked)
        marked = [at for at in marked if at not in sections]
        levels = sorted({self.blocks[at].level for at in marked})
        chosen = levels[-1] if levels else 0
        for level in levels[:-1]:
            own = [(at, after) for at, after in pairwise([*marked, len(self.blocks)]) if self.blocks[at].level == level]
            told = [at for at, after in own if self.prose(at, after) and not self._heads_a_group(at)]
            is_alone = len(own) == 1 and not (told and self._opens_as_a_tale(told[0]))
            is_alone &= len(marked) > 2 or self._opens_as_a_tale(marked[-1])  # a book has more than one section
            if 2 * len(told) > len(own) and not is_alone:
                chosen = level
                break
        groups = self._groups(marked, chosen)
        titles = {at for at in marked if self.blocks[at].level <= chosen}.union(groups, *groups.values())
        found = dict.fromkeys(sorted(titles), TALE)
        for at, after in pairwise(found):
            is_above = not self.blocks[at].lead_in if at in groups else self.blocks[at].level < chosen
            if is_above and self.prose(at, after) < _LETTER and not self._opens_as_a_tale(at):
                found[at] = wording.FRONT_MATTER
        starts = sorted({*found, *self.matter, *sections})  # a section after a tale's notes is none of them
        return found | {at: TALE for before, at in pairwise(starts) if at in sections and before in self.matter}

    def _sections(self, marked: list[int]) -> set[int]:
        """The headings of a level that names what every tale has, such as its "Text", and no tale."""
        sections = set()
        for level in sorted({self.blocks[at].level for at in marked})[1:]:
            own = [at for at in marked if self.blocks[at].level == level]
            uses = Counter(wording.folded(self.blocks[at].text) for at in own)
            others = [count for name, count in uses.items() if not wording.SECTION.fullmatch(name)]
            if 1 not in others and (len(others) < len(uses) or len(uses) == 1):
                sections |= set(own)
        return sections

    def _groups(self, marked: list[int], chosen: int) -> dict[int, list[int]]:
        """Each "Part two" or "Lake stories" that stands as high as the tales, and the titles under it."""
        groups, named = {}, set(marked)
        headings = [at for at in self.headings if self.blocks[at].level]
        for number, at in enumerate(headings):
            block = self.blocks[at]
            is_part = block.is_chapter and wording.GROUP.match(wording.folded(block.lead_in or block.text))
            if block.level <= chosen and (is_part or self._heads_a_group(at)):
                under = takewhile(lambda each: self.blocks[each].level > block.level, headings[number + 1 :])  # noqa: B023
                levels = {each: self.blocks[each].level for each in under if each in named}
                if levels:
                    top = min(levels.values()) if block.level == chosen else chosen
                    groups[at] = [each for each in levels if levels[each] <= top]
        return groups

    def _by_contents(self) -> dict[int, str]:
        if self.contents is None:
            return {}
        is_in_front = 2 * self.prose(0, self.contents.first) < self._prose_before[-1]
        headings = self._before_back_matter([at for at in self._named if (at > self.contents.first) == is_in_front])
        matched = match_entries(self.contents.entries, [self.blocks[at] for at in headings])
        listed = {headings[number]: entry for number, entry in sorted(matched.items())}
        if len(listed) < 2:
            return {}
        found = self._listed(listed)
        titles = [at for at, kind in found.items() if kind == TALE]
        return (
            self._unlisted([at for at in headings if at not in found], titles, self.contents) | found if titles else {}
        )

    def _style(self, headings: Sequence[int]) -> Style:
        blocks = [self.blocks[at] for at in headings]
        return Style(*(median_low(getattr(block, sign) for block in blocks) for sign in Style._fields))

    def _listed(self, listed: dict[int, Entry]) -> dict[int, str]:
        """A contents page also lists the sections of an introduction, and groups of tales."""
        style = self._style(list(listed))
        numbered = {at for at, entry in listed.items() if entry.is_numbered or self.blocks[at].is_numbered}
        first_numbered = min(numbered, default=0)
        share = len(numbered) / max(sum(not self._heads_a_group(at) for at in listed), 1)
        found = {}
        for at, entry in listed.items():
            block = self.blocks[at]
            is_lesser = block.is_speech or (block.is_upper < style.is_upper and block.gap <= self.usual_gap)
            if block.gap < style.gap and is_lesser:
                continue  # a line of a tale that happens to read like an entry
            lacks_number = share > 0.95 or (share > 0.66 and at < first_numbered)
            is_group = self._heads_a_group(at) or (lacks_number and not self._opens_as_a_tale(at))
            found[at] = wording.FRONT_MATTER if entry.in_front or (is_group and at not in numbered) else TALE
        return found

    def _unlisted(self, headings: list[int], titles: list[int], contents: Contents) -> dict[int, str]:
        """Contents pages miss tales, call them otherwise, or run their entries together. The titles' style tells."""
        style = self._style(titles)
        end = min((at for at in self.matter if at > titles[-1]), default=len(self.blocks))
        subtitles, first = {at + 1 for at in titles}, titles[0]
        headings = [at for at in headings if at < end and not self.blocks[at].is_prose and at not in subtitles]
        prominent = [at for at in headings if self.blocks[at].gap >= style.gap]
        is_spaced = style.gap > self.usual_gap
        following = dict(pairwise(sorted({*prominent, *titles, *self.matter, len(self.blocks)})))
        found = {}
        for at in headings:
            block = self.blocks[at]
            is_alike = (block.is_upper, block.is_numbered) == style[1:] and not self._heads_a_group(at)
            is_sure = self._opens_as_a_tale(at) or contents.mentions(block) or block.is_numbered
            if at not in following:
                if is_alike and block.is_numbered and self._opens_as_a_tale(at):
                    found[at] = TALE
            elif is_alike and (is_sure or (is_spaced and first < at < titles[-1])):
                found[at], first = TALE, min(first, at)
            elif is_spaced and at > titles[-1]:
                found[at] = TALE if is_alike and self.prose(at, following[at]) > _LETTER else wording.BACK_MATTER
            elif is_spaced and self._heads_a_group(at):
                found[at] = wording.FRONT_MATTER
        return found

    def _by_layout(self) -> dict[int, str]:
        named = self._before_back_matter([at for at in self._named if self._stands_apart(at)])
        spaced, plain = self._spaced(named), self._plain(named)
        titles = spaced if len(spaced) > 1 and 3 * len(spaced) > len(plain) else plain
        if titles and self._style(titles).is_numbered:
            titles = sorted(
                {*titles, *(at for at in plain if self.blocks[at].is_numbered and self._opens_as_a_tale(at))}
            )
        found = dict.fromkeys(titles, TALE)
        for at in titles if len(titles) > 2 else ():
            if self._heads_a_group(at):
                found[at] = wording.FRONT_MATTER
                if any(not block.is_prose for block in self.blocks[at + 1 : at + 2]) and self._may_name(at + 1):
                    found[at + 1] = TALE
        preface = min((at for at, kind in self.matter.items() if kind in _BEFORE_TALES), default=0)
        for at, after in pairwise(sorted({*found, *self.matter, len(self.blocks)})):
            if found.get(at) == TALE:
                most = _LETTER if at < preface else _TITLE_PAGE * self.is_book
                if self._opens_as_a_tale(at) or self.prose(at, after) >= most:
                    break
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
        titles = {at for at in spaced if self.blocks[at].gap >= least and self.blocks[at].is_prose <= is_prose}
        capitals = [at for at in named if at and is_upper and self.blocks[at].is_upper and not self.blocks[at].is_prose]
        for at, after in pairwise([*capitals, len(self.blocks)]):  # gaps that were typed by hand are uneven
            if self._opens_as_a_tale(at) or (not self.is_book and self.prose(at, after) >= _LETTER):
                titles.add(at)
        return sorted(at for at in titles if self.blocks[at].is_upper >= is_upper)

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
            [at for at in stopped if self.blocks[at].is_capitalised and self.blocks[at].text.endswith(".")],
        ]
        opening = {at for at in named if not self.blocks[at].is_prose and self._opens_as_a_tale(at)}
        sure = {at for at in opening if not self.blocks[at].is_stopped or self.blocks[at].is_upper}
        for style in styles:
            told = [at for at, after in pairwise([*style, len(self.blocks)]) if self.prose(at + 1, after)]
            follows = sum(at in opening for at in told)
            if len(told) > 1 and (follows or not self._follows_untitled_text(told[0])) and 2 * follows >= len(opening):
                return sorted({*style, *opening}) if style is not bare else style
        first = [at for at in named if not self.blocks[at].is_prose and not self._follows_untitled_text(at)][:1]
        return sorted({*first, *sure, *(at for at in bare if at and self._is_ending(at - 1))})

    def _before_back_matter(self, headings: list[int]) -> list[int]:
        """The notes at the end of a book repeat its titles. Notes after each tale end nothing."""
        late = [at for at in sorted(self.matter) if 2 * self._prose_before[at] > self._prose_before[-1]]
        uses = Counter(self.blocks[at].words for at in self.matter if at in late or self.blocks[at].level)
        for at in late:
            if self.matter[at] != wording.FRONT_MATTER and uses[self.blocks[at].words] == 1:
                later = [each for each in headings if each > at]
                if 20 * sum(map(self._opens_as_a_tale, later)) <= len(later):
                    return [each for each in headings if each < at]
        return headings

    def _may_name(self, at: int) -> bool:
        block = self.blocks[at]
        is_subtitle = block.text[:1] in "([" or (block.names_a_source and at and not self.blocks[at - 1].is_prose)
        is_spoken = block.is_speech and block.gap <= self.usual_gap
        return not (self._is_ending(at) or (not block.level and (is_subtitle or is_spoken)))

    def _is_title_like_matter(self, at: int) -> bool:
        """As "The Dedication" is, above "Once upon a time"."""
        return self.blocks[at].words.startswith("the ") and self._opens_as_a_tale(at)

    def _heads_a_group(self, at: int) -> bool:
        block = self.blocks[at]
        return bool(wording.COLLECTION.match(block.words)) and not block.is_numbered and not self._opens_as_a_tale(at)

    def _follows_untitled_text(self, at: int) -> bool:
        return self.prose(0, at) > _TITLE_PAGE and at < self._first_matter and not self.is_book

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
        following = [block for block in self.blocks[at + 1 : at + 3] if not block.names_a_source]
        return any(block.is_prose and words.match(block.words) for block in following[:1])

    def _is_ending(self, at: int) -> bool:
        block = self.blocks[at]
        if not ((block.is_upper or len(block.words) < 8) and wording.ENDING.fullmatch(block.words)):
            return False
        has_text = self._is_followed_by(_ANY_WORDS, at) and wording.END_OF_WHAT.match(block.words)
        return not (has_text or (" of " in block.words and self._opens_as_a_tale(at)))
