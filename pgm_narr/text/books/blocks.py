"""A text as a row of blocks, each with the signs that tell a heading from a paragraph."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise, zip_longest

from pgm_narr.text.books import wording
from pgm_narr.text.typography.asides import LINE_END, Extent
from pgm_narr.text.typography.quotes import MARKS

LONGEST_HEADING = 200  # characters
_WIDEST_WRAP = 130  # characters to a line
_TOP_OF_TEXT = 99  # as a gap
_LINE = re.compile(rf"([^\n\r\x85\u2028\u2029\f]*)(?:{LINE_END}|[\u2029\f]|\Z)")
_HASHES = re.compile(r"\ufeff? {0,3}(#{1,6})\s")
_UNDERLINE = re.compile(r"\s*(={3,}|-{3,})\s*")
_MARKUP = re.compile(r"[*_\ufeff]+|^[\s#=~]+|[#=~]$|\]\([^()\s]*\)|\[(?=[^\[\]]*\]\()|\{#[\w-]+\}")
_WORD = re.compile(r"[^\W_]")
_SENTENCE_SIGN = re.compile(
    r" (?!(?:an?|the|and|or|of|in|on|at|to|for|by|with|from"
    r"|his|her|its|their|who|that|de[nmrs]?|die|das|und|von|l[ae]|et)\b)[a-zа-я]"
)
_LONG_WORD = re.compile(r"(?<![\w'’-])[^\W\d_]{4,}")


@dataclass(frozen=True)
class Block:
    start: int
    end: int
    lines: tuple[str, ...]  # without captions and footnote marks
    gap: int  # blank lines before it
    level: int = 0  # of a Markdown or Word heading
    lead_in: str = ""  # a number or a "Chapter II" that stands above it

    @cached_property
    def text(self) -> str:
        return _MARKUP.sub("", " ".join(" ".join(self.lines).split())).strip()

    @cached_property
    def words(self) -> str:
        """How it begins, folded and without its number."""
        return wording.folded(unnumbered(self.text[:LONGEST_HEADING]))

    @cached_property
    def is_stopped(self) -> bool:
        return self.text.rstrip(MARKS + ") ").endswith((".", "!", "?", "…", "。", "！", "？"))

    @cached_property
    def is_upper(self) -> bool:
        return unnumbered(self.text).partition("(")[0].isupper()

    @cached_property
    def is_capitalised(self) -> bool:
        """In capitals, or with a capital to nearly every word. A sentence full of names must not pass for one."""
        if self.is_stopped and not self.is_upper and _SENTENCE_SIGN.search(self.text):
            return False
        return self.is_upper or self._capitals >= 0.75

    @cached_property
    def may_be_heading(self) -> bool:
        if self.level:
            return True
        if len(self.lines) > 4 or not 0 < len(self.text) <= LONGEST_HEADING:
            return False
        is_cut = (
            self.text[0].islower()
            or self.text[0] in "-–—"
            or self.text.rstrip(MARKS).endswith((",", ";", ":", "-", "—"))
        )
        return not is_cut or self.matter is not None

    @cached_property
    def is_speech(self) -> bool:
        if not self.text or self.text[0] not in MARKS:
            return False
        is_open = not any(mark in MARKS for mark in self.text[-3:]) and not self.is_capitalised
        return is_open or (self.is_stopped and (not self.is_upper or " " not in self.text))

    @cached_property
    def names_a_source(self) -> bool:
        """As "(From the Danish.)" does, above or below a tale."""
        return len(self.text) <= 2 * LONGEST_HEADING and bool(wording.SOURCE.match(self.text)) and self._capitals > 0.5

    @cached_property
    def _capitals(self) -> float:
        """The share of its long words that have one."""
        capitals = [word[0].isupper() for word in _LONG_WORD.findall(self.text)]
        return sum(capitals) / max(len(capitals), 1)

    @cached_property
    def is_prose(self) -> bool:
        """Whether it reads as running text."""
        if self.level or self.lead_in or self.names_a_source or wording.NUMBERING.fullmatch(self.text):
            return False
        return not self.may_be_heading or self.is_speech or (self.is_stopped and not self.is_capitalised)

    @cached_property
    def matter(self) -> str | None:
        """What it opens, if it is the heading of a preface, of notes or the like."""
        if len(self.text) > LONGEST_HEADING // 2 or not (self.level or self.is_capitalised or not self.is_stopped):
            return None
        return None if self.text[:1] in MARKS or self.text[:1].islower() else wording.matter_of(self.words)

    @cached_property
    def is_chapter(self) -> bool:
        """Whether it heads a part of a tale."""
        names = (wording.folded(self.lead_in), self.words)
        return self.may_be_heading and (not self.words or any(map(wording.CHAPTER.match, names)))

    @property
    def is_numbered(self) -> bool:
        return bool(self.lead_in or wording.NUMBERING.match(self.text))


def unnumbered(line: str) -> str:
    number = wording.NUMBERING.match(line)
    return line[number.end() :] if number else line


def usual_gap(blocks: Sequence[Block]) -> int:
    """The blank lines between two paragraphs."""
    gaps = Counter(block.gap for before, block in pairwise(blocks) if before.is_prose and block.is_prose)
    return gaps.most_common(1)[0][0] if gaps else min((block.gap for block in blocks), default=0)


def read_lines(text: str, start: int, end: int, asides: Sequence[Extent]) -> Iterator[Block]:
    """A block for each line that has a word. The gap before a caption or a rule passes to the line after it."""
    pieces, done = [], start
    for first, last, _ in asides:
        pieces += [text[done:first], re.sub(r"\S", "\0", text[first:last])]
        done = last
    gap, widest = _TOP_OF_TEXT, 0
    for found in _LINE.finditer("".join([*pieces, text[done:end]])):
        line = found[1].replace("\0", "")
        if _WORD.search(line):
            hashes = _HASHES.match(line)
            underline = _UNDERLINE.fullmatch(_LINE.match(found.string, found.end())[1])  # type: ignore[index]
            level = len(hashes[1]) if hashes else 0
            if underline and gap and len(line) <= LONGEST_HEADING:
                level = 1 if "=" in underline[1] else 2
            first = found.start() + len(found[1]) - len(found[1].lstrip().lstrip("\ufeff"))
            yield Block(start + first, start + found.start() + len(found[1].rstrip()), (line,), max(gap, widest), level)
            gap = widest = 0
        elif found[1].strip():
            gap, widest = 0, max(gap, widest)
        else:
            gap += 1


def join_lines(lines: Sequence[Block]) -> list[Block]:
    """Lines joined into paragraphs and headings."""
    widths = [line.end - line.start for line in lines]
    is_wrapped = 2 * sum(width for width in widths if width > _WIDEST_WRAP) < sum(widths)
    run_on = [line.gap for line in lines if line.lines[0].lstrip()[:1].islower()]
    spacing = Counter(run_on).most_common(1)[0][0] if is_wrapped and 5 * len(run_on) > len(lines) else 0
    has_paragraphs = is_wrapped and 50 * sum(line.gap > spacing for line in lines[1:]) > len(lines)
    full = 0.75 * sorted(widths)[len(widths) * 3 // 4] if lines else 0
    groups: list[list[Block]] = []
    for line in lines:
        if groups and is_wrapped and line.gap <= spacing and _runs_on(groups[-1], line, 0 if has_paragraphs else full):
            groups[-1].append(line)
        else:
            groups.append([line])
    return _with_lead_ins(
        [replace(own[0], end=own[-1].end, lines=tuple(each.lines[0] for each in own)) for own in groups]
    )


def _runs_on(group: list[Block], line: Block, full: float) -> bool:
    """Whether this line belongs to the block before it. With no blank lines to go by, a line under `full` ends one."""
    last = group[-1]
    if last.level or line.level:
        return False
    if line.lines[0].lstrip()[:1].islower():
        return True
    if last.end - last.start < full or (
        full and last.is_stopped and line.end - line.start < full and not line.is_prose
    ):
        return False
    is_long = line.end - line.start > 50
    stands_above = len(group) == 1 and is_long and not line.is_capitalised and last.is_capitalised and not last.is_prose
    return not (stands_above and (last.is_upper or last.end - last.start < 40))


def _with_lead_ins(blocks: list[Block]) -> list[Block]:
    """A bare number joins the heading under it."""
    joined: list[Block] = []
    names_have_stops = False
    for block, after in zip_longest(blocks, blocks[1:]):
        is_set_off = after and (names_have_stops or after.gap > block.gap or wording.OPENING.match(after.words))
        is_name = not block.is_prose or (block.may_be_heading and len(block.lines) == 1 and is_set_off)
        last = joined[-1] if joined else None
        is_bare = last and last.is_chapter and not last.lead_in and len(last.words.split()) <= 3 * bool(last.words)
        if last and is_bare and is_name and not block.is_chapter and block.gap <= max(last.gap, 1):
            names_have_stops |= block.is_prose
            joined[-1] = replace(
                block, start=last.start, gap=last.gap, level=last.level or block.level, lead_in=last.text
            )
        else:
            joined.append(block)
    return joined
