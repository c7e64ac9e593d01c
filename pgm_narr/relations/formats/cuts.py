"""Parse a text that comes already cut into clauses, and keep the cuts."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pgm_narr.relations.documents import Unit
from pgm_narr.text.language import require_english
from pgm_narr.text.parsing.dependencies import Token, closed_up, parse_tokens, tokenize
from pgm_narr.text.parsing.words import Parse
from pgm_narr.text.sentences import read_sentences

_STOP = re.compile(r"[.!?…]\W{0,3}$")


class Cut(NamedTuple):
    """A run of text that is not blank. A change of paragraph or speaker begins a paragraph."""

    text: str
    paragraph: object = None
    speaker: str | None = None


def check_english(text: str, place: str) -> None:
    require_english(text, place, "relations are found only in English")


def parse_cuts(cuts: Sequence[Cut], place: str) -> tuple[Parse, list[Unit]]:
    """The parse of the cuts end to end, and each one's words."""
    check_english(" ".join(cut.text for cut in cuts), place)
    lacks_stops = 10 * sum(bool(_STOP.search(cut.text.strip())) for cut in cuts) < len(cuts)
    paragraphs, sentences, units = [], [], []
    offset = count = 0
    for number, ((_, speaker), members) in enumerate(groupby(cuts, lambda cut: cut[1:])):
        texts, tokens, at = [" ".join(cut.text.split()) for cut in members], list[Token](), offset
        starts = []
        for text in texts:
            if lacks_stops and tokens and text[0].isupper() and tokens[-1].form != ",":
                starts.append(at)
            own = [Token(form, at + a, at + b, joined, number, speaker) for form, a, b, joined, *_ in tokenize(text)]
            units.append(tuple(range(count, count + len(own))))
            tokens += own
            at, count = at + len(text) + 1, count + len(own)
        paragraphs.append(" ".join(texts))
        sentences += split_tokens(tokens, paragraphs[-1], offset, starts)
        offset = at + 1
    return parse_tokens("\n\n".join(paragraphs), sentences), units


def split_tokens(tokens: Sequence[Token], text: str, offset: int = 0, starts: Sequence[int] = ()) -> list[list[Token]]:
    """Into the sentences of `text`, which starts at `offset`, and at the further `starts`. No token is left out."""
    found = [offset + sentence.start for sentence in read_sentences(text)][1:]
    cuts = np.searchsorted([token.start for token in tokens], sorted({*found, *starts})).tolist()
    return [closed_up(tokens[first:last]) for first, last in zip([0, *cuts], [*cuts, len(tokens)], strict=True)]
