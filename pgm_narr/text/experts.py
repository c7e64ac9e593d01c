"""Experts that read text."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr.core.errors import InputError, Unsupported
from pgm_narr.core.estimator import clone
from pgm_narr.core.labels import Label
from pgm_narr.experts import Expert, Neural, RowExpert
from pgm_narr.experts.expert import Targets
from pgm_narr.factors import Factor, Unary
from pgm_narr.text.encoder import SMALL_ENCODER, Encoder, EncoderLike, as_encoder


def log_shares(scores: np.ndarray) -> np.ndarray:
    """The log softmax of each row."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _texts(column: Any, reader: str) -> list[str]:
    if isinstance(column, str) or not all(isinstance(text, str) for text in column):
        raise InputError(f"{reader}: it reads a list of texts, one for each position; choose its column with on=")
    return list(column)


class Encoded(Expert, saved_as="text.Encoded"):
    """Gives any expert that reads numbers, such as `KNN` or `Classifier`, the sentence vectors of a column of texts.

    With `neighbours`, each row also has the vectors of the texts before and after it (zeros at a story's ends).
    """

    def __init__(
        self,
        expert: Expert,
        encoder: EncoderLike = SMALL_ENCODER,
        neighbours: bool = False,
        *,
        on: str | None = None,
        name: str = "encoded",
        weight: float = 1.0,
    ) -> None:
        self.expert, self.neighbours = expert, neighbours
        self.encoder = encoder if isinstance(encoder, Encoder) else os.fspath(encoder)
        self.on, self.name, self.weight = on, name, weight

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        if isinstance(self.expert, Neural) and self.expert.epochs:
            raise Unsupported(f"{self.title}: it cannot train a Neural; give that a column of Encoder().encode(texts)")
        self.encoder_ = as_encoder(self.encoder).pinned()
        self.encoder_.tokens((text for x in X for text in _texts(x, self.title)), keep=True)  # in large batches
        self.expert_ = clone(self.expert).fit([self._rows(x) for x in X], y, labels)
        return self

    def factor(self, x: Any) -> Any:
        self.check_fitted()
        made = self.expert_.factor(self._rows(x))
        return made.replace(name=self.title) if isinstance(made, Factor) else made

    def _rows(self, x: Any) -> np.ndarray:
        vectors = self.encoder_.encode(_texts(x, self.title))
        padded = np.pad(vectors, ((1, 1), (0, 0)))
        return np.hstack([vectors, padded[:-2], padded[2:]]) if self.neighbours else vectors


class Descriptions(RowExpert, saved_as="text.Descriptions"):
    """Scores a text by its likeness to each label's description (a sentence, or several). It needs no training.

    The scores are the log softmax of the cosines, multiplied by `sharpness`.
    """

    def __init__(
        self,
        descriptions: Mapping[Label, str | Sequence[str]],
        encoder: EncoderLike = SMALL_ENCODER,
        sharpness: float = 20.0,
        *,
        on: str | None = None,
        name: str = "descriptions",
        weight: float = 1.0,
    ) -> None:
        self.descriptions, self.sharpness = dict(descriptions), sharpness
        self.encoder = encoder if isinstance(encoder, Encoder) else os.fspath(encoder)
        self.on, self.name, self.weight = on, name, weight

    def score_rows(self, rows: Any) -> np.ndarray:
        encoder = as_encoder(self.encoder)
        described = [[each] if isinstance(each, str) else each for each in self.descriptions.values()]
        centres = np.array([encoder.encode(sentences).mean(axis=0) for sentences in described])
        centres /= np.linalg.norm(centres, axis=1, keepdims=True)
        return log_shares(self.sharpness * encoder.encode(_texts(rows, self.title)) @ centres.T)

    def factor(self, x: Any) -> Unary:
        return Unary(self.score_rows(x), labels=list(self.descriptions), name=self.title)
