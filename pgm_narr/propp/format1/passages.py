"""A story's positions as bags of contextual word vectors."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.propp.format1.sentences import canonical, split_sentences, split_words
from pgm_narr.tagging.emission.focus import find_words
from pgm_narr.tagging.story import Segment
from pgm_narr.text.encoder import Encoder, Tokens

_BLANK = "something"  # stands in for a text without a word


class SentenceVectors(NamedTuple):
    words: np.ndarray  # words × dimensions, for the words of `split_words`
    mean: np.ndarray


def sentence_vectors(encoders: Sequence[Encoder], sentences: Sequence[str]) -> list[SentenceVectors]:
    """The same sentence gets the same vectors however its quotes, spaces and line breaks were typed."""
    texts = [" " + canonical(sentence) for sentence in sentences]  # some encoders know a word by the space before it
    encoded = zip(*(encoder.tokens(texts) for encoder in encoders), strict=True)
    return [_pooled(text, tokens) for text, tokens in zip(texts, encoded, strict=True)]


def _pooled(text: str, encoded: Sequence[Tokens]) -> SentenceVectors:
    places = np.array(split_words(text), np.int32).reshape(-1, 2)
    parts = []
    for spans, vectors in encoded:
        first = np.searchsorted(np.maximum.accumulate(spans[:, 1]), places[:, 0], side="right")
        last = np.searchsorted(np.maximum.accumulate(spans[:, 1]), places[:, 1], side="left")
        first, last = np.minimum(first, len(spans) - 1), np.minimum(last, len(spans) - 1)
        words = vectors[first]
        for word in np.flatnonzero(last > first):
            words[word] = vectors[first[word] : last[word] + 1].mean(axis=0)
        parts.append(words)
    return SentenceVectors(np.hstack(parts), np.concatenate([tokens.mean() for tokens in encoded]))


@dataclass(frozen=True)
class Passages:
    """Each position has at least one word, and so has each sentence. Words are in the order of both."""

    words: np.ndarray  # words × dimensions
    sentences: np.ndarray  # sentences × dimensions
    sentence_of: np.ndarray  # for each word
    starts: np.ndarray  # each position's first word

    @classmethod
    def of(cls, sentences: Sequence[SentenceVectors], sizes: Sequence[int]) -> "Passages":
        """The sentences' words, dealt out in order to positions of these sizes."""
        if not sentences:
            return cls(np.zeros((0, 0)), np.zeros((0, 0)), np.zeros(0, int), np.zeros(0, int))
        return cls(
            np.concatenate([each.words for each in sentences]),
            np.array([each.mean for each in sentences]),
            np.repeat(np.arange(len(sentences)), [len(each.words) for each in sentences]),
            np.cumsum([0, *sizes[:-1]]),
        )

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=len(self.words))

    def linear(self, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """A linear map of each word's vector followed by its sentence's."""
        own, context = np.split(weights, 2)
        return self.words @ own + (self.sentences @ context + bias)[self.sentence_of]

    def log_sums(self, scores: np.ndarray) -> np.ndarray:
        """For each position, the log of the sum of its words' exponentiated scores."""
        return np.log(np.add.reduceat(np.exp(scores.astype(float)), self.starts))


@dataclass(eq=False, repr=False)
class Standardiser(Saveable, saved_as="text.Standardiser"):
    """The mean and spread of each dimension of the words, then of the sentences."""

    centre: np.ndarray
    scale: np.ndarray

    def applied(self, vectors: np.ndarray) -> np.ndarray:
        """Standardised rows of both kinds of dimension, or of the sentences' alone."""
        return (vectors - self.centre[-vectors.shape[1] :]) / self.scale[-vectors.shape[1] :]

    def folded(self, weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The linear map that does to raw vectors what this one does to standardised ones."""
        weights = weights / self.scale[:, None]
        return weights, bias - self.centre @ weights


def segment_passages(encoders: Sequence[Encoder], segments: Sequence[Segment]) -> Passages:
    """A position for each segment: the focus's words as they stand in the text, or all if none of them does."""
    plans = [_chosen_words(segment.text, segment.focus) for segment in segments]
    chosen = [pair for plan in plans for pair in plan]
    encoded = zip(chosen, sentence_vectors(encoders, [text for text, _ in chosen]), strict=True)
    sentences = [SentenceVectors(vectors.words[words], vectors.mean) for (_, words), vectors in encoded]
    return Passages.of(sentences, [sum(len(words) for _, words in plan) for plan in plans])


def _chosen_words(text: str, focus: str) -> list[tuple[str, list[int]]]:
    """The sentences that hold the chosen words, each with those words' numbers in it."""
    text = text if _forms(text) else focus if _forms(focus) else _BLANK
    sentences = [text[start:end] for start, end in split_sentences(text)]
    forms = [_forms(sentence) for sentence in sentences]
    firsts = list(accumulate(map(len, forms), initial=0))
    chosen: dict[int, list[int]] = {}
    for number in find_words([form for own in forms for form in own], _forms(focus)) or range(firsts[-1]):
        sentence = bisect_right(firsts, number) - 1
        chosen.setdefault(sentence, []).append(number - firsts[sentence])
    return [(sentences[sentence], words) for sentence, words in chosen.items()]


def _forms(text: str) -> list[str]:
    return [text[start:end].lower() for start, end in split_words(text)]
