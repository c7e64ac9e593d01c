"""Parse plain text with spaCy, and reshape its trees to Universal Dependencies, which CoNLL-U corpora use."""

import re
from collections.abc import Iterator
from typing import Any

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.text.parsing.parser import load_parser
from pgm_narr.text.parsing.words import Parse, Word
from pgm_narr.text.sentences import plain, split_paragraphs, split_sentences

_STRETCH = re.compile(
    r"\S.{0,1998}(?=\s|$)|\S{1,2000}", re.DOTALL
)  # the parser's memory grows with a sentence's length
_PIECE = re.compile(r"\S+")
_RENAMED = {
    "ROOT": "root",
    "acomp": "xcomp",
    "agent": "obl:agent",
    "attr": "xcomp",
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "dative": "iobj",
    "dobj": "obj",
    "intj": "discourse",
    "meta": "dep",
    "neg": "advmod",
    "npadvmod": "obl:unmarked",
    "nsubjpass": "nsubj:pass",
    "oprd": "xcomp",
    "pcomp": "advcl",
    "pobj": "obl",
    "poss": "nmod:poss",
    "preconj": "cc:preconj",
    "predet": "det:predet",
    "prep": "obl",
    "prt": "compound:prt",
    "quantmod": "advmod",
    "relcl": "acl:relcl",
}
_NOMINAL = ("NOUN", "PROPN", "PRON", "NUM")


def parse_text(text: str) -> Parse:
    """The words of an English text. Their places are characters of `text` as it was given."""
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}")
    limits.check("FILE_BYTES", len(text), "the text's length")
    parse, sentence = Parse(text), 0
    for doc, (places, paragraph) in load_parser().pipe(_stretches(text), as_tuples=True, batch_size=64):
        for span in doc.sents:
            words = [_word(token, span.start, places, sentence, paragraph) for token in span]
            _to_universal(words)
            for word in words:
                word.head += len(parse.words) if word.head >= 0 else 0
            parse.words += words
            sentence += 1
    return parse


def _stretches(text: str) -> Iterator[tuple[str, tuple[list[int], int]]]:
    """Each sentence with single spaces, the place in `text` of each of its characters, and its paragraph."""
    flat = plain(text).encode(errors="replace").decode()  # a lone surrogate would crash the tokenizer
    for paragraph, (offset, end) in enumerate(split_paragraphs(text)):
        for start, stop in split_sentences(text[offset:end]):
            for stretch in _STRETCH.finditer(flat, offset + start, offset + stop):
                pieces = list(_PIECE.finditer(flat, *stretch.span()))
                places = [place for piece in pieces for place in range(piece.start(), piece.end() + 1)]
                yield " ".join(piece[0] for piece in pieces), (places, paragraph)


def _word(token: Any, first: int, places: list[int], sentence: int, paragraph: int) -> Word:
    head = -1 if token.head.i == token.i else token.head.i - first
    start, end = places[token.idx], places[token.idx + len(token) - 1] + 1
    return Word(
        token.text, token.lemma_.lower(), token.pos_, token.tag_, head, token.dep_, start, end, sentence, paragraph
    )


def _to_universal(words: list[Word]) -> None:
    """Make content words the heads, and rename the roles. Heads index `words`."""

    def promote(upper: int, wanted: tuple[str, ...], demoted_role: str) -> Word | None:
        below = [index for index, word in enumerate(words) if word.head == upper]
        chosen = next((index for index in below if words[index].role in wanted), None)
        if chosen is None or any(words[index].role == "expl" and words[index].lemma == "there" for index in below):
            return None
        words[chosen].head, words[chosen].role = words[upper].head, words[upper].role
        for index in [upper, *below]:
            if index != chosen:
                words[index].head = chosen
        words[upper].role = demoted_role
        return words[chosen]

    for index, word in enumerate(words):
        if word.role in ("prep", "agent", "dative") or word.pos == "ADP":
            modifies_noun = word.head >= 0 and words[word.head].pos in _NOMINAL
            if (noun := promote(index, ("pobj",), "case")) and noun.role == "prep" and modifies_noun:
                noun.role = "nmod"
            elif not noun and (verb := promote(index, ("pcomp",), "mark")) and verb.role in ("prep", "agent"):
                verb.role = "acl" if modifies_noun else "advcl"
    for index, word in enumerate(words):
        if word.lemma == "be" and word.role not in ("aux", "auxpass"):
            promote(index, ("attr", "acomp", "prep"), "cop")
    for index, word in enumerate(words):
        if word.role == "cc":
            later = range(index + 1, len(words))
            word.head = next((i for i in later if words[i].role == "conj" and words[i].head == word.head), word.head)
    for word in words:
        while word.role == "conj" and word.head >= 0 and words[word.head].role == "conj" and words[word.head].head >= 0:
            word.head = words[word.head].head
        word.role = "mark" if word.role == "aux" and word.tag == "TO" else _RENAMED.get(word.role, word.role)
