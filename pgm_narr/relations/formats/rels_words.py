"""The words of a `.rels` file that has no parses beside it, pieced together from its rows and parsed."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from pgm_narr.relations.formats.cuts import split_tokens
from pgm_narr.text.parsing.dependencies import Token, closed_up, parse_tokens
from pgm_narr.text.parsing.words import Parse

GAP = "<*>"  # between the parts of an interrupted clause


@dataclass
class RowWords:
    """What one document's rows say of its words, which they number from 1."""

    forms: dict[int, str] = field(default_factory=dict)
    sentence_starts: set[int] = field(default_factory=set)
    _miscounted: list[tuple[range, list[str]]] = field(default_factory=list)

    def add(self, spans: Sequence[range], text: str, is_sentence: bool = False) -> None:
        if is_sentence:
            self.sentence_starts |= {spans[0].start, spans[-1].stop}
        forms = text.replace(GAP, " ").split()
        if len(forms) == sum(map(len, spans)):
            for number, form in zip((number for span in spans for number in span), forms, strict=True):
                self.forms.setdefault(number, form)
        elif not is_sentence:
            parts = text.split(GAP) if text.count(GAP) == len(spans) - 1 else [text]
            self._miscounted += [(span, part.split()) for span, part in zip(spans, parts, strict=False)]

    def parsed(self) -> tuple[Parse, list[int]]:
        """The parse, and each word's number in the file. An ellipsis stands for words that no row covers."""
        numbered = list(self.forms.items())
        taken = set(self.forms)
        for span, forms in self._miscounted:  # a text that is not cut into the words that its numbers count
            if span.start not in taken and span[-1] not in taken:
                taken |= {span.start, span[-1]}
                last = len(forms) - 1
                numbered += [(span[i * (len(span) - 1) // max(last, 1)], form) for i, form in enumerate(forms)]
        ends = {span[-1] for span, _ in self._miscounted} | self.forms.keys()
        numbered += [(end + 1, "…") for end in ends - {max(taken, default=0)} if end in taken and end + 1 not in taken]
        numbered.sort(key=lambda pair: pair[0])
        tokens, at = [], 0
        for _, form in numbered:
            tokens.append(Token(form, at, at + len(form)))
            at += len(form) + 1
        text, numbers = " ".join(form for _, form in numbered), [number for number, _ in numbered]
        if not self.sentence_starts:
            return parse_tokens(text, split_tokens(tokens, text)), numbers
        starts = sorted(self.sentence_starts)
        owners = groupby(zip(numbers, tokens, strict=True), lambda pair: bisect_right(starts, pair[0]))
        sentences = (closed_up([token for _, token in members]) for _, members in owners)
        return parse_tokens(text, sentences, may_split=False), numbers
