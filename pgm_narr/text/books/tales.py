"""`find_tales`: each tale's title and extent, and what is left over."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from pgm_narr.core.errors import InputError
from pgm_narr.text.books import wording
from pgm_narr.text.books.blocks import Block, join_lines, read_lines
from pgm_narr.text.books.gutenberg import split_books
from pgm_narr.text.books.titles import TALE, Outline
from pgm_narr.text.typography.asides import Extent, find_asides

_GIVEN = -1  # the level of a title that the user's pattern found
_MOST_QUOTED, _OPENING = 3, 30  # extents of one kind, and characters of each
_FULL_STOP = re.compile(r"(?<!\.)\.$")


@dataclass(frozen=True, slots=True)
class Tale:
    """`start` and `end` count characters of the text that was given, and leave out the heading."""

    title: str  # empty if it has none
    start: int
    end: int


class Tales(list[Tale]):
    """A text's tales in order. `left_out` holds every other word but their titles: extents, each with its `kind`."""

    def __init__(self, tales: Iterable[Tale] = (), left_out: Iterable[Extent] = ()) -> None:
        super().__init__(tales)
        self.left_out = list(left_out)


def find_tales(text: str, titles: str | re.Pattern[str] | None = None, one_tale: bool = False) -> Tales:
    """The tales of a book, or the one tale of a plain text.

    `titles` is a regular expression that the title lines, and no others, begin with. `one_tale` says that the text is
    one tale whatever headings it has.
    """
    if not isinstance(text, str):
        raise InputError(f"find_tales takes a text, not a {type(text).__name__}; pn.text.read_text(path) reads a file")
    if titles is not None and one_tale:
        raise InputError("give the pattern of the titles or say that the text is one tale, not both")
    pattern = None if titles is None else title_pattern(titles)
    tales: list[Tale] = []
    left_out: list[Extent] = []
    for start, end, kind in split_books(text):
        if kind not in ("book", "text"):
            left_out += [Extent(start, end, kind)] if text[start:end].strip() else []
            continue
        asides = [Extent(start + first, start + last, what) for first, last, what in find_asides(text[start:end])]
        lines = list(read_lines(text, start, end, asides))
        left_out += [aside for aside in asides if aside.kind != "mark"]
        for part in _parts(lines, kind == "book", pattern, one_tale):
            tales.append(part) if isinstance(part, Tale) else left_out.append(part)
    if pattern and not tales:
        raise InputError(f"no line with a tale under it begins with the pattern of the titles, {pattern.pattern}")
    if one_tale and len(tales) > 1:
        raise InputError(f"the text holds {len(tales)} Project Gutenberg books, so it cannot be one tale")
    return Tales(tales, _without_overlap(left_out))


def title_pattern(titles: str | re.Pattern[str]) -> re.Pattern[str]:
    try:
        return re.compile(titles)
    except (re.error, TypeError) as error:
        raise InputError(f"the pattern of the titles, {titles!r}, is no regular expression: {error}") from error


def describe_left_out(left_out: Iterable[Extent], text: str = "") -> str:
    """Such as "licence (18,731 characters), notes (950)". With the text, a kind with few extents has their openings."""
    sizes: Counter[str] = Counter()
    openings = defaultdict(list)
    for start, end, kind in left_out:
        sizes[kind] += end - start
        if text and kind not in ("licence", "credits"):
            words = " ".join(text[start:end].split())
            openings[kind].append(words[:_OPENING] + "..." * (len(words) > _OPENING))
    parts: list[str] = []
    for kind, size in sizes.most_common():
        quoted = f": {', '.join(map(repr, openings[kind]))}" if 0 < len(openings[kind]) <= _MOST_QUOTED else ""
        parts.append(f"{kind} ({size:,}{'' if parts else ' characters'}{quoted})")
    return ", ".join(parts)


def _parts(lines: list[Block], is_book: bool, pattern: re.Pattern[str] | None, one_tale: bool) -> list[Tale | Extent]:
    if not lines:
        return []
    blocks = join_lines(lines) if pattern is None else _blocks_around_titles(lines, pattern)
    if one_tale:
        return [_whole(blocks)]
    outline = Outline(blocks, is_book)
    if pattern is None:
        openings = outline.openings()
    else:
        given = {at: TALE for at, block in enumerate(blocks) if block.level == _GIVEN}
        openings = dict(sorted((outline.matter | given).items()))
    first = min(openings, default=len(blocks))
    has_titles = TALE in openings.values()
    is_untitled = (
        pattern is None and not (outline.is_book and (has_titles or first < len(blocks))) and _has_prose(blocks[:first])
    )
    parts: list[Tale | Extent] = []
    if first:
        start, end = blocks[0].start, blocks[first - 1].end
        parts += _tale("", blocks[:first], has_titles) if is_untitled else [Extent(start, end, wording.FRONT_MATTER)]
    for at, after in pairwise([*openings, len(blocks)]):
        if openings[at] == TALE and _has_prose(blocks[at + 1 : after]):
            parts += _tale(_FULL_STOP.sub("", blocks[at].text), blocks[at + 1 : after], len(openings) > 1)
        else:
            kind = "heading" if openings[at] == TALE else openings[at]
            parts.append(Extent(blocks[at].start, blocks[after - 1].end, kind))
    return parts if pattern or any(isinstance(part, Tale) for part in parts) else [_whole(blocks)]


def _blocks_around_titles(lines: list[Block], pattern: re.Pattern[str]) -> list[Block]:
    blocks = []
    for is_title, own in groupby(
        lines, lambda line: bool(pattern.match(line.lines[0].strip()) or pattern.match(line.text))
    ):
        if not is_title:
            blocks += join_lines(list(own))
            continue
        for line in own:
            if blocks and blocks[-1].level == _GIVEN and not line.gap:  # a title of two lines
                blocks[-1] = replace(blocks[-1], end=line.end, lines=blocks[-1].lines + line.lines)
            else:
                blocks.append(replace(line, level=_GIVEN))
    return blocks


def _has_prose(blocks: Sequence[Block]) -> bool:
    return any(block.is_prose and not block.is_upper for block in blocks)


def _whole(blocks: Sequence[Block]) -> Tale:
    is_titled = not blocks[0].is_prose and not blocks[0].is_chapter and _has_prose(blocks[1:])
    return Tale(_FULL_STOP.sub("", blocks[0].text) if is_titled else "", blocks[is_titled].start, blocks[-1].end)


def _tale(title: str, body: Sequence[Block], among_others: bool) -> Iterator[Tale | Extent]:
    """The tale without the lines around it that give its source, or say that it ends."""
    first, last = 0, len(body)
    if among_others:
        while first < last - 1 and _is_label(body[first]):
            first += 1
        while first < last - 1 and _is_label(body[last - 1]):
            last -= 1
    yield Tale(title, body[first].start, body[last - 1].end)
    for label in [*body[:first], *body[last:]]:
        yield Extent(label.start, label.end, "heading" if label.level or label.is_chapter or label.is_upper else "note")


def _is_label(block: Block) -> bool:
    is_shouted = (
        block.is_upper and block.is_stopped and not block.is_chapter and not wording.ENDING.fullmatch(block.words)
    )
    is_name = (
        not block.is_prose and not is_shouted and (block.is_capitalised or block.is_chapter) and len(block.lines) == 1
    )
    return (is_name and not block.text.endswith(("!", "?"))) or block.names_a_source


def _without_overlap(extents: list[Extent]) -> Iterator[Extent]:
    """A caption in a preface is part of the preface."""
    done = 0
    for extent in sorted(extents, key=lambda extent: (extent.start, -extent.end)):
        if extent.end > done:
            yield extent._replace(start=max(extent.start, done))
            done = extent.end
