"""Plain text as the tagger sees it: a tale is a row of phrases."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from pgm_narr.propp.format1.passages import Passages
from pgm_narr.propp.format1.sentences import (
    Range,
    find_speech,
    split_paragraphs,
    split_phrases,
    split_sentences,
    split_words,
)
from pgm_narr.propp.format1.vectors import sentence_vectors
from pgm_narr.text.encoder import Encoder

LONGEST_TALE = 300  # sentences; a longer one is tagged in equal parts
_WORD_CHARACTER = re.compile(r"[^\W_]")


class PhrasedTale:
    """A run of sentences of `text`, with their phrases and words. All places are characters of the whole text."""

    def __init__(self, text: str, sentences: Sequence[Range]) -> None:
        self.text, self.sentences = text, list(sentences)
        phrases = [split_phrases(text, *sentence) for sentence in sentences]
        self.phrases = [phrase for own in phrases for phrase in own]
        self.sentence_of = np.repeat(np.arange(len(phrases)), [len(own) for own in phrases])
        self.words = np.array([word for sentence in sentences for word in split_words(text, *sentence)]).reshape(-1, 2)
        self.first_words = np.searchsorted(self.words[:, 0], [start for start, _ in self.phrases])

    def __len__(self) -> int:
        return len(self.phrases)

    @cached_property
    def opens_sentence(self) -> np.ndarray:
        return np.diff(self.sentence_of, prepend=-1) > 0

    @property
    def positions(self) -> np.ndarray:
        """The middle of each phrase, as a share of the tale's words."""
        return (self.first_words + np.append(self.first_words[1:], len(self.words))) / (2 * len(self.words))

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


def worded_sentences(text: str, start: int, end: int) -> list[Range]:
    sentences = [(start + first, start + last) for first, last in split_sentences(text[start:end])]
    return [sentence for sentence in sentences if _WORD_CHARACTER.search(text, *sentence)]


def equal_parts(sentences: list[Range]) -> Iterator[list[Range]]:
    parts = -(-len(sentences) // LONGEST_TALE)
    for first, last in pairwise(np.linspace(0, len(sentences), parts + 1).astype(int)):
        yield sentences[first:last]
