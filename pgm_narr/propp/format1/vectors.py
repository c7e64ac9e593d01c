"""Contextual vectors of a sentence's words, from one or more encoders side by side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_narr.propp.format1.sentences import canonical, split_words
from pgm_narr.text.encoder import Encoder, Tokens


class SentenceVectors(NamedTuple):
    words: NDArray[np.float32]  # words × dimensions, for the words of `split_words`
    mean: NDArray[np.float32]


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
