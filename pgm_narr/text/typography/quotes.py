"""Tell opening quotation marks, closing ones and apostrophes apart.

The roles come from what stands around each mark, not from its shape, so that every style of quoting reads alike.
"""

import re
from collections.abc import Iterator
from enum import Enum

MARKS = "\"'`“”„‟‘’‚‛«»‹›「」『』´ʼ"
_RUN = re.compile(f"[{MARKS}][{MARKS}]*")
_OPENING, _CLOSING = "“„‟‘‚‛«‹「『`", "”’»›」』"
_CLIPPED_WORD = re.compile(r"(?i:t(?:is|was|will|were|would|wasn|isn|ain)|em|un|ee|ll|ve|re|[sdn]|neath|gainst|\d0s)\b")
_ENDS_CLAUSE = re.compile(r"[,;:!?)\]]|\.(?!\.)")
_FIRST_UNSPACED_SCRIPT = "\u2e80"


class Role(Enum):
    OPENS = "opens"
    CLOSES = "closes"
    APOSTROPHE = "apostrophe"
    ENDS_WORD = "closes or is an apostrophe"


def find_roles(text: str) -> dict[int, Role]:
    """The role of the mark at each place of a text that has single spaces. None is left as `ENDS_WORD`."""
    roles = dict(_roles_by_neighbours(text))
    depth = 0
    closing: list[int] = []
    for at, role in [*roles.items(), (len(text), Role.OPENS)]:
        if role is Role.OPENS:
            doubtful = [place for place in closing if roles[place] is Role.ENDS_WORD]
            depth = max(depth - (len(closing) - len(doubtful)), 0)
            # Speech that is still open takes the likeliest of them to close it: "the boys' toys" ends after toys.
            for place in sorted(doubtful, key=lambda place: (text[place - 1] == "s", place)):
                roles[place] = Role.CLOSES if depth else Role.APOSTROPHE
                depth = max(depth - 1, 0)
            is_resumed = text[max(at - 2, 0) : at] in (". ", "! ", "? ")  # as in each paragraph of a long speech
            depth, closing = 1 if is_resumed else min(depth + 1, 2), []
        elif role is not Role.APOSTROPHE:
            closing.append(at)
    return roles


def _roles_by_neighbours(text: str) -> Iterator[tuple[int, Role]]:
    is_open: dict[str, bool] = {}
    for run in _RUN.finditer(text):
        start, end = run.span()
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        if before.isalnum() and after.isalnum() and max(before, after) < _FIRST_UNSPACED_SCRIPT:
            yield start, Role.APOSTROPHE
            yield from ((at, Role.OPENS) for at in range(start + 1, end))
            continue
        for at in range(start, end):
            mark = text[at]
            if at == end - 1 and _CLIPPED_WORD.match(text, end):
                yield at, Role.APOSTROPHE
                continue
            if max(before, after) >= _FIRST_UNSPACED_SCRIPT or before == after == " " or before == after == "-":
                opens = _opens_unaided(text, at, is_open.get(mark, False))
            else:
                opens = after.isalnum() or (before in " ([" and after != " " and not _ENDS_CLAUSE.match(text, end))
            is_open[mark] = opens
            yield at, Role.OPENS if opens else Role.ENDS_WORD if at == start and before.isalpha() else Role.CLOSES


def _opens_unaided(text: str, at: int, is_open: bool) -> bool:
    """For a mark whose two sides look alike."""
    if text[at] in _OPENING + _CLOSING:
        return text[at] in _OPENING
    return text[at - 2 : at] == ": " or not (is_open or at + 1 == len(text))
