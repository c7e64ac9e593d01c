"""One canonical form for every way of typing a text, with the place that each of its characters came from."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_narr.text.typography.asides import find_asides
from pgm_narr.text.typography.dividers import find_dividers
from pgm_narr.text.typography.quotes import Role, find_roles

Edit = tuple[int, int, str]  # these characters give way to this text

# Most patterns open with a set of characters and then look back, since `re` finds such a start many times faster.
_LINE_MARKUP = re.compile(r"\n[ \t]*+(?:#{1,6}(?=\s)|(?:> ?)+|[•◦▪]|[-=~]{3,}+(?=[ \t\r]*+(?:\n|\Z)))")
_PAGE_NUMBER = re.compile(r"\n\r?\n[ \t-]*+\d{1,4}[ \t-]*+(?=\r?\n[ \t\r]*[\n\f])")
_LINK = re.compile(r"\[([^\[\]]{1,500}+)\]\([^()\s]{1,2000}+\)")
_UNPRINTED = re.compile(
    r"[*_\\<\xad\0-\x08\x0e-\x1b\x7f\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]"
    r"(?:(?<=\xad)\s*|(?<=\x1b)\[[\d;]*m|(?<=<)/?(?:i|b|em|strong|u|sc)>|(?<=\\)(?=[^\w\s]|_)|(?<![<\\])[*_]*)"
)
_VARIANT = re.compile(r"[…‐‑\ufb00-\ufb06]")
_VARIANTS = {"‐": "-", "‑": "-"}
_ACCENTED = re.compile(r"[^\W\d_][\u0300-\u036f\u1161-\u11c2\u3099\u309a]+")
_STRESS = re.compile("[\u0300\u0301]")
_BROKEN_WORD = re.compile(r"-(?<=\w-)\s++(?=\w)(?!(?:and|or|und|oder|et|ou|и|или)\s)")
_SPACE = re.compile(r"\s(?:\s+|(?<! ))")
_DASH = re.compile(r"[-‒–—―⸺](?:(?: ?[-‒–—―⸺])+|(?<!-)|(?<![^ ]-)(?= )) ?")
_SPACED_STOPS = re.compile(r"[,.;:!?)(](?:(?<=\() |(?<= [^(]))")
_TREEBANK_QUOTE = re.compile("``|''")


class Traced(NamedTuple):
    """A text, and for each of its characters the place in the text that it was made from."""

    text: str
    places: NDArray[np.int64]

    def edited(self, edits: Iterable[Edit]) -> "Traced":
        """With these edits, which are in order. What is put in takes the first and last places of what it replaces."""
        pieces, runs, done = [], [], 0
        for start, end, new in edits:
            start = max(start, done)
            pieces += [self.text[done:start], new]
            if len(new) < 2:
                runs.append(self.places[done : start + len(new)])
            else:
                runs += [self.places[done:start], self.places[[start] * (len(new) - 1) + [end - 1]]]
            done = end
        if not pieces:
            return self
        return Traced("".join([*pieces, self.text[done:]]), np.concatenate([*runs, self.places[done:]]))

    def replaced(self, pattern: re.Pattern[str], new: str | Callable[[str], str]) -> "Traced":
        found = pattern.finditer(self.text)
        return self.edited((*each.span(), new if isinstance(new, str) else new(each[0])) for each in found)


def trace_canonical(text: str, start: int = 0, end: int | None = None) -> Traced:
    """The canonical form of these characters: single spaces, straight quotes, `--` for dashes, and no markup."""
    text = "\n" + text[start:end]  # so that the first line starts as every other does
    traced = Traced(text, np.arange(start - 1, start - 1 + len(text)))
    traced = traced.edited((first, last, " " * (last - first)) for first, last in find_dividers(text))
    traced = traced.edited((first, last, "") for first, last, _ in find_asides(text))
    traced = traced.edited(_link_markup(traced.text)).replaced(_LINE_MARKUP, "\n")
    traced = traced.replaced(_PAGE_NUMBER, "\n").replaced(_UNPRINTED, "")
    if not traced.text.isascii():
        traced = traced.replaced(_VARIANT, lambda old: _VARIANTS.get(old) or unicodedata.normalize("NFKC", old))
        if not unicodedata.is_normalized("NFC", traced.text) or _STRESS.search(traced.text):
            traced = traced.replaced(_ACCENTED, lambda old: _STRESS.sub("", unicodedata.normalize("NFC", old)))
    if "``" in traced.text:
        traced = traced.replaced(_TREEBANK_QUOTE, lambda old: "“" if old == "``" else "”")
    traced = traced.replaced(_BROKEN_WORD, "-").replaced(_SPACE, " ")
    traced = _straightened(traced)
    traced = traced.edited(_dashes(traced.text))
    traced = traced.edited(_spaces_at_stops(traced.text))
    first, last = len(traced.text) - len(traced.text.lstrip()), len(traced.text.rstrip())
    return Traced(traced.text[first:last], traced.places[first:last])


def canonical(text: str) -> str:
    """The text as a model sees it, which is the same however it was typed."""
    return trace_canonical(text).text


def _link_markup(text: str) -> Iterator[Edit]:
    for link in _LINK.finditer(text):
        yield link.start(), link.start(1), ""
        yield link.end(1), link.end(), ""


def _straightened(traced: Traced) -> Traced:
    text = traced.text
    edits: list[Edit] = []
    for at, role in find_roles(text).items():
        if role is Role.CLOSES and text[at - 1] == " ":
            edits.append((at - 1, at, ""))
        straight = "'" if role is Role.APOSTROPHE else '"'
        if role is Role.OPENS and text[at + 1 : at + 2] == " ":
            edits.append((at, at + 2, straight))
        elif text[at] != straight:
            edits.append((at, at + 1, straight))
    return traced.edited(edits)


def _dashes(text: str) -> Iterator[Edit]:
    for dash in _DASH.finditer(text):
        start, end = dash.span()
        if dash[0] == "–" and text[start - 1].isdigit() and text[end : end + 1].isdigit():
            yield start, end, "-"
            continue
        if text[start - 1] == " ":
            yield start - 1, start, ""
        yield start, end - dash[0].endswith(" "), "--"
        if dash[0].endswith(" "):
            yield end - 1, end, ""


def _spaces_at_stops(text: str) -> Iterator[Edit]:
    for stop in _SPACED_STOPS.finditer(text):
        space = stop.start() + 1 if stop[0] == "( " else stop.start() - 1
        if not (stop[0] == "." and text[stop.end() : stop.end() + 1].isalnum()):  # as in " .5"
            yield space, space + 1, ""
