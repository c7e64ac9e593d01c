"""A story's positions as bags of contextual word vectors."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.core.labels import HOLE
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.format1_sentences import split_sentences, split_words
from pgm_narr.text.vectors import SentenceVectors, sentence_vectors

NO_LABEL = HOLE
_BLANK = "something"  # stands in for a text without a word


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


@dataclass(frozen=True)
class Lesson:
    """Passages to learn from. Where several words of a position have a label, any of them may be the one to show it."""

    passages: Passages
    labels: np.ndarray  # for each word: a label's number, or NO_LABEL
    complete: bool  # whether a position with no labelled word has no label; if not, it is unknown

    @classmethod
    def of_positions(cls, passages: Passages, labels: np.ndarray) -> "Lesson":
        return cls(passages, np.repeat(labels, passages.sizes), complete=False)


@dataclass(eq=False, repr=False)
class Standardiser(Saveable, saved_as="text.Standardiser"):
    """The mean and spread of each dimension of the words, then of the sentences."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, stories: Sequence[Passages]) -> "Standardiser":
        moments = [_moments([getattr(each, part) for each in stories if len(each)]) for part in ("words", "sentences")]
        return cls(*np.hstack(moments).astype(np.float32))

    def applied(self, vectors: np.ndarray) -> np.ndarray:
        """Standardised rows of both kinds of dimension, or of the sentences' alone."""
        return (vectors - self.centre[-vectors.shape[1] :]) / self.scale[-vectors.shape[1] :]

    def folded(self, weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The linear map that does to raw vectors what this one does to standardised ones."""
        weights = weights / self.scale[:, None]
        return weights, bias - self.centre @ weights


def _moments(blocks: list[np.ndarray]) -> np.ndarray:
    count = sum(map(len, blocks))
    mean = sum(block.sum(axis=0, dtype=float) for block in blocks) / count
    variance = sum(np.square(block - mean).sum(axis=0) for block in blocks) / count
    return np.array([mean, np.sqrt(variance) + 1e-3])


def segment_passages(encoders: Sequence[Encoder], stories: Sequence[Sequence[tuple[str, str]]]) -> list[Passages]:
    """A position for each (text, focus): the focus's words as they stand in the text, or all if none of them does."""
    plans = [[_chosen_words(text, focus) for text, focus in story] for story in stories]
    encoded = iter(sentence_vectors(encoders, [text for story in plans for plan in story for text, _ in plan]))
    results = []
    for story in plans:
        chosen = [words for plan in story for _, words in plan]
        sentences = [
            SentenceVectors(vectors.words[words], vectors.mean)
            for words, vectors in zip(chosen, islice(encoded, len(chosen)), strict=True)
        ]
        results.append(Passages.of(sentences, [sum(len(words) for _, words in plan) for plan in story]))
    return results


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


def find_words(words: list[str], wanted: list[str]) -> list[int]:
    """Where the wanted words stand: as one run if they do, else wherever each does, with any ending.

    Empty if under half of them, by length, can be found: the few that can say little of what was meant.
    """
    joined, run = f" {' '.join(words)} ", f" {' '.join(wanted)} "
    if wanted and run in joined:
        first = joined.count(" ", 0, joined.index(run))
        return list(range(first, first + len(wanted)))
    present = set(words)
    exact = present.intersection(wanted)
    stems = {_stem(form) for form in wanted if form not in present}.intersection(map(_stem, present))
    if 2 * sum(len(form) for form in wanted if form in exact or _stem(form) in stems) < sum(map(len, wanted)):
        return []
    return [number for number, word in enumerate(words) if word in exact or _stem(word) in stems]


def _stem(word: str) -> str:
    for ending in ("ing", "ied", "ies", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)
    return word
