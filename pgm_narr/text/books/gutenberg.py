"""Tell Project Gutenberg's own pages from the books between them."""

import re

from pgm_narr.text.typography.asides import PARAGRAPH_BREAK, Extent

_MARKER = re.compile(
    r"\*\*\* ?(?P<edge>START|END) OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG[^*]{0,300}+\**"
    r"|(?P<small_print>\*END\*? ?THE SMALL PRINT.*)"
    r"|End of (?:the |this |The )?Project Gutenberg"
)
_CREDIT = re.compile(
    r"\W*(?:(?:This )?e-?(?:text|book|file) (?:was )?)?(?:produced|prepared|transcribed|scanned|created) (?:by|from)\b"
    r"|.*?(?:Project\s+Gutenberg|Distributed\s+Proofread|Internet\s+Archive|pgdp\.net)",
    re.IGNORECASE | re.DOTALL,
)
_LONGEST_CREDIT = 1000  # characters


def split_books(text: str) -> list[Extent]:
    """The text as extents of kind "licence", "credits" and "book"; or one of kind "text", if it is not theirs."""
    extents, start, inside = [], 0, None
    for marker in _MARKER.finditer(text):
        if marker["edge"] == "START" or marker["small_print"]:
            if inside:  # the book before it was cut short
                extents += _credited(text, start, marker.start())
                start = marker.start()
            extents.append(Extent(start, marker.end(), "licence"))
            start, inside = marker.end(), True
        elif inside is not False:
            extents += _credited(text, start, marker.start())
            start, inside = marker.start(), False
    if inside is None:
        return [Extent(0, len(text), "text")]
    return extents + (_credited(text, start, len(text)) if inside else [Extent(start, len(text), "licence")])


def _credited(text: str, start: int, end: int) -> list[Extent]:
    first = start
    for gap in PARAGRAPH_BREAK.finditer(text, start, end):
        paragraph = text[first : gap.start()].strip()
        if paragraph and (len(paragraph) > _LONGEST_CREDIT or not _CREDIT.match(paragraph)):
            break
        first = gap.end()
    return [Extent(start, first, "credits"), Extent(first, end, "book")]
