"""A story's positions as bags of contextual word vectors."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

import numpy as np

from pgm_narr.text.encoder import Encoder
from pgm_narr.text.sentences import split_sentences, split_words
from pgm_narr.text.vectors import SentenceVectors, sentence_vectors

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

    def vectors(self) -> np.ndarray:
        """Positions × twice the dimensions: the mean of the words, then that of their sentences."""
        both = np.hstack([self.words, self.sentences[self.sentence_of]])
        return np.add.reduceat(both, self.starts) / self.sizes[:, None].astype(np.float32) if len(self) else both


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
