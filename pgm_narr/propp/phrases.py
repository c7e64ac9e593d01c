"""Plain text as the tagger sees it: one or more tales, each a row of phrases."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from pgm_narr.propp.format1.sentences import (
    Range,
    find_speech,
    plain,
    split_paragraphs,
    split_phrases,
    split_sentences,
    split_words,
)
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.passages import Passages
from pgm_narr.text.vectors import sentence_vectors

SHORTEST_TALE = 10  # sentences; a shorter section belongs to the next
LONGEST_TALE = 300  # sentences; a longer one is tagged in equal parts
_LONGEST_TITLE = 80  # characters
_BOOK_START = re.compile(r"^\*\*\* ?START OF TH.{0,300}?\*\*\*", re.MULTILINE | re.DOTALL)
_BOOK_END = re.compile(r"^\*\*\* ?END OF TH", re.MULTILINE)
_CHAPTER = re.compile(r"(?i:chapter|part|scene)\b|[\W\dIVXL]*$")
_WORD_CHARACTER = re.compile(r"[^\W_]")


class Tale:
    """A run of sentences of `text`, with their phrases and words. All places are characters of the whole text."""

    def __init__(self, text: str, sentences: Sequence[Range]) -> None:
        self.text, self.sentences = text, list(sentences)
        phrases = [split_phrases(text, *sentence) for sentence in sentences]
        self.phrases = [phrase for own in phrases for phrase in own]
        self.sentence_of = np.repeat(np.arange(len(phrases)), [len(own) for own in phrases])
        self.words = np.array([word for sentence in sentences for word in split_words(text, *sentence)]).reshape(-1, 2)
        self.first_words = np.searchsorted(self.words[:, 0], [start for start, _ in self.phrases])

    @classmethod
    def whole(cls, text: str) -> "Tale":
        """All of the text as one tale."""
        return cls(text, _worded_sentences(text, 0, len(text)))

    def __len__(self) -> int:
        return len(self.phrases)

    @cached_property
    def opens_sentence(self) -> np.ndarray:
        return np.diff(self.sentence_of, prepend=-1) > 0

    @property
    def positions(self) -> np.ndarray:
        """The middle of each phrase, as a share of the tale's words."""
        return (self.first_words + np.append(self.first_words[1:], len(self.words))) / (2 * len(self.words))

    def word_numbers(self, start: int, end: int) -> np.ndarray:
        """The words that overlap these characters."""
        return np.arange(np.searchsorted(self.words[:, 1], start, "right"), np.searchsorted(self.words[:, 0], end))

    def phrase_of(self, words: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.first_words, words, "right") - 1

    def passages(self, encoders: Sequence[Encoder]) -> Passages:
        vectors = sentence_vectors(encoders, [self.text[start:end] for start, end in self.sentences])
        return Passages.of(vectors, np.diff(self.first_words, append=len(self.words)).tolist())

    @cached_property
    def _speech_edges(self) -> np.ndarray:
        return np.ravel(find_speech(self.text, self.sentences[0][0], self.sentences[-1][1]))

    def _in_speech(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._speech_edges, places, "right") % 2

    def spoken(self) -> np.ndarray:
        """The share of each phrase's words that are in quotes."""
        sizes = np.diff(self.first_words, append=len(self.words))
        return np.add.reduceat(self._in_speech(self.words[:, 0]), self.first_words) / sizes

    def sentence_cues(self) -> np.ndarray:
        """Sentences × whether it starts a paragraph, starts inside speech, opens speech, and follows a question."""
        starts = np.array([start for start, _ in self.sentences])
        inside = self._in_speech(starts - 1)
        pairs = list(pairwise([(starts[0], starts[0]), *self.sentences]))
        new_paragraph = [len(split_paragraphs(f"x{self.text[last[1] : own[0]]}x")) > 1 for last, own in pairs]
        after_question = ["?" in self.text[last[0] : last[1]] for last, _ in pairs]
        return np.column_stack([new_paragraph, inside, self._in_speech(starts) > inside, after_question]).astype(float)


def split_tales(text: str) -> list[list[Range]]:
    """Each tale's sentences. A title starts a new tale; titles and Project Gutenberg's own pages belong to none."""
    opening = _BOOK_START.search(text)
    first = opening.end() if opening else 0
    closing = _BOOK_END.search(text, first)
    body = text[first : closing.start() if closing else len(text)]
    paragraphs = [(first + start, first + end) for start, end in split_paragraphs(body)]
    headings = {(start, end) for start, end in paragraphs if _is_heading(text[start:end])}
    if sum(end - start for start, end in headings) > len(body) / 3:  # so they are how this text is written
        headings = set()
    tales: list[list[Range]] = [[]]
    for start, end in paragraphs:
        if (start, end) not in headings:
            tales[-1] += _worded_sentences(text, start, end)
        elif len(tales[-1]) >= SHORTEST_TALE and not _CHAPTER.match(text[start:end].lstrip("# ")):
            tales.append([])
    if len(tales) > 1 and len(tales[-1]) < SHORTEST_TALE:
        tales[-2:] = [tales[-2] + tales[-1]]
    return [part for sentences in tales for part in _equal_parts(sentences)]


def _worded_sentences(text: str, start: int, end: int) -> list[Range]:
    sentences = [(start + first, start + last) for first, last in split_sentences(text[start:end])]
    return [sentence for sentence in sentences if _WORD_CHARACTER.search(text, *sentence)]


def _is_heading(paragraph: str) -> bool:
    line = " ".join(plain(paragraph).split())
    if len(line) > _LONGEST_TITLE or '"' in line or line.startswith("'") or line.endswith((",", ":", ";", "!", "?")):
        return False
    long_words = [word for word in line.split() if len(word) > 3 and word[0].isalpha()]
    in_title_case = {word[0].isupper() for word in long_words} == {True} and not line.endswith(".")
    return line.startswith("#") or line.isupper() or in_title_case


def _equal_parts(sentences: list[Range]) -> Iterator[list[Range]]:
    parts = -(-len(sentences) // LONGEST_TALE)
    for first, last in pairwise(np.linspace(0, len(sentences), parts + 1).astype(int)):
        yield sentences[first:last]
