"""Sentences, phrases and speech, cut as they were when these taggers learned."""

import re
from collections.abc import Iterator

from pgm_narr.text.sentences import Range, plain, split_paragraphs, stripped

_ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof st mt sr jr capt col gen lt sgt rev messrs mme mlle vs vol pp ch fig cf viz e.g i.e".split()  # noqa: SIM905
)
_QUOTE = re.compile('["“”]')
_QUOTE_OR_STOP = re.compile(r'["“”]|[.!?…]+')
_CLOSERS = re.compile(r"""(?:[”’'»)\]_*]|\[\d+\])*""")
_NEXT_START = re.compile(r"""\s++[\s"“‘'«(\[_*—–-]{0,6}(\w)""")
_WORD_BEFORE = re.compile(r"[\w.]*$")
_SPACED_QUOTE = re.compile(r'\s?["”]')
_PHRASE_BREAK = re.compile(
    r"""[;:,!?]["”’']?\s+|\s*(?:—|--)\s*|\s[-–]\s+|(?<=\w)\s+(?=(?:and|but|then|so|when|while|until|who)\s)"""
)
_WORD = re.compile(r"[^\W_]+")
_TWO_WORDS = re.compile(r"[^\W_][\W_]+[^\W_]")
_SPACE_BEFORE_MARK = re.compile(r" (?=[,.;:!?)])|(?<=^\") | (?=\"$)")


def canonical(text: str) -> str:
    """The text as it would be typed with straight quotes and single spaces. It has the same words."""
    return _SPACE_BEFORE_MARK.sub("", " ".join(plain(text).split()))


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    return [found.span() for found in _WORD.finditer(text, start, len(text) if end is None else end)]


def split_sentences(text: str) -> list[Range]:
    """Sentences, in order. A blank line always ends one; a single line break, as in hard-wrapped text, never does."""
    return [sentence for start, end in split_paragraphs(text) for sentence in _sentences(text, start, end)]


def split_phrases(text: str, start: int, end: int) -> list[Range]:
    """A sentence cut at its commas and conjunctions, into pieces that can each tell of one event."""
    cuts = [start]
    for found in _PHRASE_BREAK.finditer(text, start, end):
        if len(split_words(text, cuts[-1], found.end())) > 1 and _TWO_WORDS.search(text, found.end(), end):
            cuts.append(found.end())
    return [stripped(text, first, last) for first, last in zip(cuts, [*cuts[1:], end], strict=True)]


def find_speech(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    """The quoted runs, with their marks. One that is left open ends with its paragraph or at the next opening mark."""
    runs: list[Range] = []
    for first, last in split_paragraphs(text, start, end):
        opened = None
        for mark in _QUOTE.finditer(text, first, last):
            opens = _opens(text, mark.start(), opened is not None)
            if opened is not None or not (opens or runs):  # the text may itself begin inside speech
                runs.append((first if opened is None else opened, mark.start() if opens else mark.end()))
            opened = mark.start() if opens else None
        if opened is not None:
            runs.append((opened, last))
    return runs


def _sentences(text: str, start: int, end: int) -> Iterator[Range]:
    in_speech = False
    position = start
    while found := _QUOTE_OR_STOP.search(text, position, end):
        position = found.end()
        if found[0] in '"“”':
            in_speech = _opens(text, found.start(), in_speech)
            continue
        position = _after_closers(text, position, end)
        quote = _SPACED_QUOTE.match(text, position, end)
        if quote and not _opens(text, quote.end() - 1, in_speech):
            position, in_speech = _after_closers(text, quote.end(), end), False
        following = _NEXT_START.match(text, position, end)
        if following and not following[1].islower() and not (found[0] == "." and _is_short_form(text, found.start())):
            yield stripped(text, start, position)
            start = position
    yield stripped(text, start, end)


def _after_closers(text: str, position: int, end: int) -> int:
    closers = _CLOSERS.match(text, position, end)
    return closers.end() if closers else position


def _opens(text: str, at: int, in_speech: bool) -> bool:
    """Whether the quotation mark at this place opens speech. Only one with space on both sides needs the count."""
    if text[at] != '"':
        return text[at] == "“"
    space_before, space_after = not text[at - 1 : at].strip(), not text[at + 1 : at + 2].strip()
    return space_before if space_before != space_after else not in_speech


def _is_short_form(text: str, stop: int) -> bool:
    found = _WORD_BEFORE.search(text, max(stop - 12, 0), stop)
    word = found[0] if found else ""
    return word.lower() in _ABBREVIATIONS or (len(word) == 1 and word.isupper() and word != "I")
