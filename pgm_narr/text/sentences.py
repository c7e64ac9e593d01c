"""Cut text into sentences and words.

Sentences are cut in the text's canonical form, so its typography moves no boundary. The layout is consulted only
where there is no punctuation to go by, as after a heading.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from pgm_narr.text.typography import Traced, trace_canonical
from pgm_narr.text.typography.asides import LINE_END, PARAGRAPH_BREAK
from pgm_narr.text.typography.dividers import find_dividers

Range = tuple[int, int]

_ABBREVIATIONS = frozenset(
    """mr mrs ms dr prof st mt sr jr capt col gen lt sgt rev messrs mme mlle vs vol pp p ch fig cf viz e.g i.e v
    hr frl hl nr bzw vgl ca z u d z.b d.h sra srta sig т г гг св ул см стр тов т.е т.к""".split()  # noqa: SIM905
)
_ONE_LETTER_WORDS = "IЯ"
_STOP = re.compile(r"""[.!?।؟։。！？](?:(?<=[。！？])[。！？]*+|(?<![.!?]{2})[.!?]*+["')\]]*+(?= |--))""")
_NEXT_WORD = re.compile(r"""(?:[ "'(¿¡.-]|\[(?!\w\] )){0,12}+([\w\[])""")  # the sound [a] has no case
_ORDINAL = re.compile(r"\b(?i:am|im|vom|zum|zur|beim|der|die|das|dem|den|des) \d{1,2}$")
_LIST_NUMBER = re.compile(r" ?(?:\d{1,3}|[IVX]{1,5})\.")
_SPEECH_TAG = re.compile(
    r" (?!(?:The|An?|Then|And|But|So|When|He|She|They|It|We|You|Nobody|No) )"
    r"[A-Z][\w'.-]*+(?: [A-Z][\w'-]*+){0,3}+(?: \w+ly)? "
    r"(?:said|says|asked|asks|cried|cries|answered|replied|shouted|called|exclaimed|whispered|thought|begged"
    r"|[ei]nquired|demanded|roared|screamed|muttered|murmured|sighed|yelled|added|wondered|repeated|growled|laughed)"
    r"""\b(?![^.!?"]{0,40}[,:] "[A-Z]| that\b| nothing\b)"""
)
_LINE_BREAK = re.compile(LINE_END)
_OWN_LINE = re.compile(r"\n(?=[ \t]*+(?:#{1,6}|[*•◦▪]|\d{1,3}[.)])[ \t])|#[ \t][^\n#]*+\n")
_LONGEST_SENTENCE = 1000  # characters to a stop, on average, beyond which a text counts as unpunctuated
_SHORT_LINE = 30  # characters
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"  # Han and kana
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[^\W_]")
_PLAIN = str.maketrans(dict(zip("“”„«»‘’\r\n\t\xa0\ufeff_", '"""""\'\'      ', strict=True)))
_PLAIN |= dict.fromkeys(range(0xD800, 0xE000), " ")  # halves of characters, which no tokenizer takes


@dataclass(frozen=True, slots=True)
class Sentence:
    """`start` and `end` count characters of the text that was given, and so does each of `places`."""

    start: int
    end: int
    text: str  # the canonical form, which is all that a model sees
    places: NDArray[np.int64] = field(repr=False, compare=False)  # one for each character of `text`


def read_sentences(text: str, start: int = 0, end: int | None = None) -> list[Sentence]:
    """The sentences of these characters, in order. Each has at least one word."""
    traced = trace_canonical(text, start, end)
    form, places = traced
    stops = list(_punctuated_ends(form))
    dividers = [start + first - 1 for first, _ in find_dividers("\n" + text[start:end])]
    cuts = sorted({0, *stops, *_cuts_before(dividers, traced), *_laid_out_ends(text, traced, stops), len(form)})
    sentences = []
    numbered = {last for first, last in pairwise(cuts[:-1]) if _LIST_NUMBER.fullmatch(form, first, last)}
    for first, last in pairwise(cut for cut in cuts if cut not in numbered):
        if _WORD.search(form, first, last):
            first, last = first + (form[first] == " "), last - (form[last - 1] == " ")
            first += 2 * form.startswith('--"', first)  # between two speeches, a dash stands for a new paragraph
            after = int(places[last - 1]) + 1
            while after < len(text) and unicodedata.combining(text[after]):
                after += 1
            sentences.append(Sentence(int(places[first]), after, form[first:last], places[first:last]))
    return sentences


def split_sentences(text: str) -> list[Range]:
    """The characters of each sentence, in order."""
    return [(sentence.start, sentence.end) for sentence in read_sentences(text)]


def split_paragraphs(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    """The runs of text between blank lines."""
    end = len(text) if end is None else end
    edges = [start, *(edge for gap in PARAGRAPH_BREAK.finditer(text, start, end) for edge in gap.span()), end]
    pieces = (stripped(text, *run) for run in zip(edges[::2], edges[1::2], strict=True))
    return [(first, last) for first, last in pieces if first < last]


def split_words(text: str, start: int = 0, end: int | None = None) -> list[Range]:
    """The runs of letters and digits. In Chinese and Japanese, which mark no word's end, each character."""
    return [found.span() for found in _WORD.finditer(text, start, len(text) if end is None else end)]


def plain(text: str) -> str:
    """The text with straight quotes and on one line, and of the same length, so that places in it still hold."""
    return text.translate(_PLAIN)


def _punctuated_ends(form: str) -> Iterator[int]:
    has_capitals, quotes, counted = not form.islower(), 0, 0
    for stop in _STOP.finditer(form):
        at, end = stop.span()
        if form[at] in "。！？" and form[end : end + 1] == '"':  # with no spaces, only a count tells that it closes
            quotes, counted = quotes + form.count('"', counted, end), end
            end += quotes % 2
        following = _NEXT_WORD.match(form, end)
        if not following or (following[1].islower() and (has_capitals or stop[0] != ".")):
            continue
        if stop[0] == "." and _is_short_form(form, at, following[1]):
            continue
        if stop[0].endswith(('?"', '!"', '..."')) and _SPEECH_TAG.match(form, end):
            continue
        yield end


def _is_short_form(form: str, stop: int, following: str) -> bool:
    """Whether the full stop at this place belongs to an abbreviation, an initial or an ordinal number."""
    before = form[max(stop - 12, 0) : stop]
    word = before.rpartition(" ")[2].rpartition("-")[2].lstrip('"([')
    if word.lower() in _ABBREVIATIONS or (word == "No" and following.isdigit()):
        return True
    if word.isdigit() or word.isupper():
        letter = word.rpartition(".")[2]
        is_initial = len(letter) == 1 and letter.isupper() and letter not in _ONE_LETTER_WORDS
        return is_initial or bool(_ORDINAL.search(before))
    return False


def _laid_out_ends(text: str, traced: Traced, stops: list[int]) -> Iterator[int]:
    """Where the layout ends a sentence that has no stop: after a heading, or an item of a list."""
    form, places = traced
    if not form:
        return

    def gaps(pattern: re.Pattern[str]) -> list[int]:
        return _cuts_before([gap.end() for gap in pattern.finditer(text, max(places[0] - 7, 0), places[-1])], traced)

    paragraphs = gaps(PARAGRAPH_BREAK)
    stop_count = len(stops) + (form.rstrip("\"')")[-1:] in ".!?")
    if stop_count * _LONGEST_SENTENCE < len(form):
        yield from paragraphs or ([] if stop_count else gaps(_LINE_BREAK))
        return
    ended = {0, *stops}
    unended = [cut for cut in paragraphs if cut not in ended]
    runs_on = any(form[cut - 1] != ":" and form[cut + 1 : cut + 2].islower() for cut in unended)
    is_double_spaced = runs_on and 3 * len(unended) > len(paragraphs)
    for start, cut in pairwise([0, *paragraphs]):
        following = _NEXT_WORD.match(form, cut)
        line = form[start:cut].rstrip("\"')]")
        if cut in ended or not line[-1:].isalnum() or not following or following[1].islower():
            continue
        is_interrupted = is_double_spaced or "]" in text[places[cut - 1] + 1 : places[following.start(1)]]
        if not is_interrupted or (start in ended and (line.isupper() or len(line) < _SHORT_LINE)):
            ended.add(cut)
            yield cut
    for cut in gaps(_OWN_LINE):
        following = _NEXT_WORD.match(form, cut)
        if following and not following[1].islower():
            yield cut


def _cuts_before(places: list[int], traced: Traced) -> list[int]:
    """From places in the text that was given to places in its canonical form."""
    cuts = np.unique(np.searchsorted(traced.places, places)).tolist()
    return [cut - (traced.text[cut - 1] == " ") for cut in cuts if cut]


def stripped(text: str, start: int, end: int) -> Range:
    while start < end and (text[start].isspace() or text[start] == "\ufeff"):
        start += 1
    while start < end and text[end - 1].isspace():
        end -= 1
    return start, end
