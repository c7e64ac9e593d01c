"""Soft evidence on the relation, from the words, syntax and embeddings of both clauses."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax

from pgm_narr.core.estimator import Estimator
from pgm_narr.relations.documents import Document
from pgm_narr.relations.features.link_cues import link_cues
from pgm_narr.relations.features.nodes import cached, clauses_of
from pgm_narr.text.encoder import Encoder, as_encoder
from pgm_narr.text.parsing.cues import CueModel, Cues
from pgm_narr.text.parsing.perceptron import VectorModel
from pgm_narr.text.parsing.word_vectors import word_vectors

DEFAULT_ENCODER = "FacebookAI/roberta-base"
_ROWS_AT_ONCE = 2048
_UNDIRECTED_EVERY = 4
_COSINE_COPIES = 10  # a single one would be lost among thousands of inputs
_DEFAULT_LAYER = 9  # of 12: the top layers serve the encoder's own training task


def resolve_encoder(encoder: Encoder | str | os.PathLike[str] | None) -> Encoder | None:
    if encoder is None:
        return None
    return (
        Encoder(DEFAULT_ENCODER, layer=_DEFAULT_LAYER) if encoder == DEFAULT_ENCODER else as_encoder(encoder)
    ).pinned()


class LinkInputs(NamedTuple):
    """What the classifiers read, for a number of links."""

    cues: Cues
    vectors: np.ndarray | None  # links × (the clause, its partner) × (mean, first word, head) × dimensions
    forward: np.ndarray  # whether the direction is given as 1>2

    @classmethod
    def of(cls, documents: Sequence[Document], encoder: Encoder | None) -> Self:
        """Of every link of these documents, which must be parsed."""
        return cls(
            Cues.joined(cached(document, "cues", _hashed_cues) for document in documents),
            np.concatenate([link_vectors(document, encoder) for document in documents]) if encoder else None,
            np.array([link.direction == "1>2" for document in documents for link in document.links], bool),
        )

    def rows(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        return type(self)(
            self.cues.rows(kept), None if self.vectors is None else self.vectors[kept], self.forward[kept]
        )


def _hashed_cues(document: Document) -> Cues:
    return Cues.of((cue for group in groups for cue in group) for groups in link_cues(document))


def undirected_cues(documents: Sequence[Document]) -> Cues | None:
    """The cues as they would be if no link's direction were given; None if none is."""
    if not any(link.direction for document in documents for link in document.links):
        return None

    def compute(document: Document) -> Cues:
        return _hashed_cues(replace(document, links=[replace(link, direction=None) for link in document.links]))

    return Cues.joined(cached(document, "undirected cues", compute) for document in documents)


def link_vectors(document: Document, encoder: Encoder, of_words: np.ndarray | None = None) -> np.ndarray:
    """The vectors of a `LinkInputs`, from the encoder or from the words' vectors if those are at hand."""

    def compute(document: Document) -> np.ndarray:
        assert document.parse is not None
        words = word_vectors(encoder, document.parse) if of_words is None else of_words
        of_clause = {
            unit: (words[list(unit)].mean(axis=0, dtype=np.float32), words[unit[0]], words[clause.head_index])
            for unit, clause in clauses_of(document).items()
        }
        vectors = np.empty((len(document.links), 2, 3, words.shape[1]), np.float16)
        for row, link in zip(vectors, document.links, strict=True):
            row[:] = of_clause[link.second], of_clause[link.first]
        return vectors

    return cached(document, ("vectors", *encoder.get_params().values()), compute)


class Classifiers(Estimator, saved_as="relations.Classifiers"):
    """A linear model of the cues, named "words", and where there are vectors a perceptron, named "embeddings".

    If directions are given, a second perceptron reads the clauses in the arrow's order, and the two are averaged.
    """

    def __init__(self, words: bool = True, seed: int = 0) -> None:
        self.words = words
        self.seed = seed

    def fit(self, given: LinkInputs, labels: np.ndarray, label_count: int, undirected: Cues | None = None) -> Self:
        """Some links are learned again with their `undirected` cues, for plain text and rows whose direction is `_`."""
        again = (np.arange(len(labels)) % _UNDIRECTED_EVERY == 0) & (undirected is not None)
        cues = Cues.joined([given.cues, undirected.rows(again)]) if undirected else given.cues
        labels = np.append(labels, labels[again])
        self.cue_model_ = CueModel(seed=self.seed).fit(cues, labels, label_count) if self.words else None
        self.vector_models_: list[VectorModel] = []
        if given.vectors is not None:
            sample = given.vectors[:: max(1, len(labels) // _ROWS_AT_ONCE)].astype(np.float32)
            self.centre_, self.spread_ = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + np.float32(1e-3)
            copies = self._inputs(given.vectors[again], np.zeros(again.sum(), bool))
            for follows_arrow in (False, True) if given.forward.any() else (False,):
                inputs = np.concatenate([*self._inputs(given.vectors, given.forward & follows_arrow), *copies])
                model = VectorModel(seed=self.seed + follows_arrow)
                self.vector_models_.append(model.fit(inputs, cues, labels, label_count))
        return self

    def scores(self, given: LinkInputs) -> dict[str, np.ndarray]:
        """Each classifier's log probabilities, links × labels."""
        found = {}
        if self.cue_model_:
            found["words"] = log_softmax(self.cue_model_.scores(given.cues), axis=1)
        if self.vector_models_ and given.vectors is not None:
            tables = [
                model.scores(np.concatenate(self._inputs(given.vectors, given.forward & follows_arrow)), given.cues)
                for model, follows_arrow in zip(self.vector_models_, (False, True), strict=False)
            ]
            found["embeddings"] = log_softmax(np.mean(tables, axis=0), axis=1)
        return found

    def _inputs(self, vectors: np.ndarray, swapped: np.ndarray) -> list[np.ndarray]:
        """In blocks of rows: the clause's three vectors, its partner's mean (or `swapped`), and their likeness."""
        parts = []
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            own = vectors[start : start + _ROWS_AT_ONCE]
            rows, main = np.arange(len(own)), swapped[start : start + len(own)].astype(int)
            scaled = (own - self.centre_) / self.spread_
            scaled /= np.linalg.norm(scaled, axis=-1, keepdims=True) + np.float32(1e-6)
            cosines = np.tile((scaled[:, 0] * scaled[:, 1]).sum(axis=-1), _COSINE_COPIES)
            chosen = own[rows, main].reshape(len(own), -1), own[rows, 1 - main, 0]
            parts.append(np.hstack([*chosen, cosines], dtype=np.float16))
        return parts
