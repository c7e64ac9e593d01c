"""Parse plain text with spaCy, and reshape its trees to Universal Dependencies, which CoNLL-U corpora use."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError
from pgm_narr.core.parallel import batches
from pgm_narr.text.parsing.parser import load_parser
from pgm_narr.text.parsing.words import LIST_ITEM, Parse, Word
from pgm_narr.text.sentences import Sentence, plain, read_sentences, split_paragraphs

_LONGEST_SENTENCE = 400  # words; the parser's memory grows with a sentence's length
_PIECE = re.compile(r"\S{1,200}")  # the tokenizer's time grows with the square of a piece's length
_ITEM_NUMBER = re.compile(r"\(?(?:\d{1,3}|[IVX]{1,5})[.)](?!\S)")
_CLOSES_UP = re.compile(r"[.,;:!?%)\]…”]+|['’](?:s|re|ve|d|ll|m)|n['’]t|[-/]", re.IGNORECASE)
_OPENS = ("(", "[", "“", "$", "-", "/")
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


class Token(NamedTuple):
    """A word that is not parsed yet, and its characters in the text."""

    form: str
    start: int
    end: int
    joined: bool = False
    paragraph: int = 0
    speaker: str | None = None


def parse_text(text: str) -> Parse:
    """The words of an English text. Their places are characters of `text` as it was given."""
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}")
    limits.check("FILE_BYTES", len(text), "the text's length")
    paragraphs = [start for start, _ in split_paragraphs(text)]

    def tokens(sentence: Sentence) -> list[Token]:
        places, paragraph = sentence.places.tolist(), bisect_right(paragraphs, sentence.start) - 1
        return [
            Token(form, places[first], places[last - 1] + 1, joined, paragraph)
            for form, first, last, joined, *_ in tokenize(sentence.text)
        ]

    return parse_tokens(text, map(tokens, read_sentences(text)))


def tokenize(text: str) -> Iterator[Token]:
    """The words of a sentence or clause. The number of a list's item is one word, with its stop."""
    flat, tokenizer = plain(text), load_parser().tokenizer
    if not flat.strip():
        flat = text.encode(errors="replace").decode()  # a masked clause is all underscores
    number, done = _ITEM_NUMBER.match(flat), -1
    if number:
        yield Token(number[0], 0, number.end())
    for piece in _PIECE.finditer(flat, number.end() if number else 0):
        for token in tokenizer(piece[0]):
            start = piece.start() + token.idx
            yield Token(token.text, start, start + len(token), start == done)
            done = start + len(token)


def closed_up(tokens: Sequence[Token]) -> list[Token]:
    """Tokens that were written with spaces between them, joined as print would join them."""
    joined, quoted = list(tokens[:1]), bool(tokens) and tokens[0].form == '"'
    for before, token in pairwise(tokens):
        closes = quoted if token.form == '"' else bool(_CLOSES_UP.fullmatch(token.form))
        opened = quoted if before.form == '"' else before.form in _OPENS
        joined.append(token._replace(joined=token.joined or closes or opened))
        quoted ^= token.form == '"'
    return joined


def parse_tokens(text: str, sentences: Iterable[Sequence[Token]], may_split: bool = True) -> Parse:
    """One word for each token, in order. With `may_split` the parser may end a sentence sooner than it was told."""
    parser = load_parser()
    from spacy.tokens import Doc

    def unparsed(tokens: Sequence[Token]) -> tuple[Any, Sequence[Token]]:
        told = tokens[_is_numbered(tokens) :]
        forms = [plain(token.form).strip() or "_" for token in told]
        spaces = [not token.joined for token in told[1:]] + [False]
        starts = [True] + [None if may_split else False] * (len(told) - 1)
        return Doc(parser.vocab, words=forms, spaces=spaces, sent_starts=starts), tokens

    parse, sentence = Parse(text), 0
    stretches = (stretch for tokens in sentences for stretch in batches(tokens, _LONGEST_SENTENCE))
    for doc, tokens in parser.pipe(map(unparsed, stretches), as_tuples=True, batch_size=64):
        numbered = _is_numbered(tokens)
        for span in doc.sents:
            words = [_word(each, span.start, tokens[each.i + numbered], sentence) for each in span]
            _to_universal(words)
            if numbered and not span.start:
                root = len(parse.words) + 1 + span.root.i
                form, start, end, _, paragraph, speaker = tokens[0]
                parse.words.append(
                    Word(form, form, "X", LIST_ITEM, root, "discourse", start, end, sentence, paragraph, speaker)
                )
            for word in words:
                word.head += len(parse.words) if word.head >= 0 else 0
            parse.words += words
            sentence += 1
    return parse


def _is_numbered(tokens: Sequence[Token]) -> bool:
    return len(tokens) > 1 and bool(_ITEM_NUMBER.fullmatch(tokens[0].form))


def _word(parsed: Any, first: int, token: Token, sentence: int) -> Word:
    head = -1 if parsed.head.i == parsed.i else parsed.head.i - first
    analysis = parsed.lemma_.lower(), parsed.pos_, parsed.tag_, head, parsed.dep_
    return Word(token.form, *analysis, token.start, token.end, sentence, token.paragraph, token.speaker, token.joined)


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
