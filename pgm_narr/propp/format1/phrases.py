"""Plain text as the tagger sees it: a tale is a row of phrases."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from pgm_narr.propp.format1.passages import Passages, sentence_vectors
from pgm_narr.propp.format1.sentences import find_speech, split_phrases, split_sentences, split_words
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.sentences import Range, split_paragraphs

LONGEST_TALE = 300  # sentences; a longer one is tagged in equal parts


class PhrasedTale:
    """A run of sentences of `text`, with their phrases and words. All places are characters of the whole text."""

    def __init__(self, text: str, sentences: Sequence[Range]) -> None:
        self.text, self.sentences = text, list(sentences)
        phrases = [split_phrases(text, *sentence) for sentence in sentences]
        self.phrases = [phrase for own in phrases for phrase in own]
        self.sentence_of = np.repeat(np.arange(len(phrases)), [len(own) for own in phrases])
        self.words = np.array([word for sentence in sentences for word in split_words(text, *sentence)]).reshape(-1, 2)
        self.first_words = np.searchsorted(self.words[:, 0], [start for start, _ in self.phrases])
        self.sizes = np.diff(self.first_words, append=len(self.words))  # of the phrases, in words
        self.positions = (2 * self.first_words + self.sizes) / (2 * len(self.words))  # of their middles
        self.opens_sentence = np.diff(self.sentence_of, prepend=-1) > 0
        self._speech_edges = np.ravel(find_speech(text, sentences[0][0], sentences[-1][1]))

    def __len__(self) -> int:
        return len(self.phrases)

    def passages(self, encoders: Sequence[Encoder]) -> Passages:
        vectors = sentence_vectors(encoders, [self.text[start:end] for start, end in self.sentences])
        return Passages.of(vectors, self.sizes.tolist())

    def _in_speech(self, places: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._speech_edges, places, "right") % 2

    def spoken(self) -> np.ndarray:
        """The share of each phrase's words that are in quotes."""
        return np.add.reduceat(self._in_speech(self.words[:, 0]), self.first_words) / self.sizes

    def sentence_cues(self) -> np.ndarray:
        """Sentences × whether it starts a paragraph, starts inside speech, opens speech, and follows a question."""
        starts = np.array([start for start, _ in self.sentences])
        inside = self._in_speech(starts - 1)
        pairs = list(pairwise([(starts[0], starts[0]), *self.sentences]))
        new_paragraph = [len(split_paragraphs(f"x{self.text[last[1] : own[0]]}x")) > 1 for last, own in pairs]
        after_question = ["?" in self.text[last[0] : last[1]] for last, _ in pairs]
        return np.column_stack([new_paragraph, inside, self._in_speech(starts) > inside, after_question]).astype(float)


def phrased_parts(text: str, start: int, end: int) -> Iterator[PhrasedTale]:
    runs = ((start + first, start + last) for first, last in split_sentences(text[start:end]))
    sentences = [run for run in runs if split_words(text, *run)]
    for first, last in pairwise(np.linspace(0, len(sentences), -(-len(sentences) // LONGEST_TALE) + 1).astype(int)):
        yield PhrasedTale(text, sentences[first:last])
