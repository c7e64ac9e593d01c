"""Soft evidence on the relation, from the words, syntax and embeddings of both clauses."""

import os
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from pgm_narr.estimator import Estimator
from pgm_narr.relations.cues import link_cues
from pgm_narr.relations.documents import Document
from pgm_narr.relations.features import cached, clauses_of
from pgm_narr.text.context import word_vectors
from pgm_narr.text.cues import CueModel, Cues, log_shares
from pgm_narr.text.encoder import Encoder, as_encoder
from pgm_narr.text.perceptron import VectorModel

DEFAULT_ENCODER = "FacebookAI/roberta-base"
_DEFAULT_LAYER = 9  # of 12: the top layers serve the encoder's own training task


def resolve_encoder(encoder: Encoder | str | os.PathLike[str] | None) -> Encoder | None:
    if encoder is None:
        return None
    return (
        Encoder(DEFAULT_ENCODER, layer=_DEFAULT_LAYER) if encoder == DEFAULT_ENCODER else as_encoder(encoder)
    ).pinned()


class Reading(NamedTuple):
    """What the classifiers read, for a number of links."""

    cues: Cues
    vectors: np.ndarray | None

    @classmethod
    def of(cls, documents: Sequence[Document], encoder: Encoder | None) -> Self:
        """Of every link of these documents, which must be parsed."""
        cues = Cues.joined(cached(document, "cues", _hashed_cues) for document in documents)
        return cls(cues, np.concatenate([link_vectors(each, encoder) for each in documents]) if encoder else None)

    def rows(self, kept: np.ndarray) -> Self:
        return type(self)(self.cues.rows(kept), None if self.vectors is None else self.vectors[kept])


def _hashed_cues(document: Document) -> Cues:
    return Cues.of((cue for group in groups for cue in group) for groups in link_cues(document))


def link_vectors(document: Document, encoder: Encoder, of_words: np.ndarray | None = None) -> np.ndarray:
    """For each link: the clause's mean vector, its first word's, its head's, and its partner's mean."""

    def compute(document: Document) -> np.ndarray:
        assert document.parse is not None
        words = word_vectors(encoder, document.parse) if of_words is None else of_words
        clauses = clauses_of(document)
        means = {unit: words[list(unit)].mean(axis=0, dtype=np.float32) for unit in clauses}
        vectors = np.empty((len(document.links), 4, words.shape[1]), np.float16)
        for row, link in zip(vectors, document.links, strict=True):
            row[:] = (
                means[link.second],
                words[link.second[0]],
                words[clauses[link.second].head_index],
                means[link.first],
            )
        return vectors.reshape(len(vectors), 4 * words.shape[1])

    return cached(document, ("vectors", *encoder.get_params().values()), compute)


class Classifiers(Estimator, saved_as="relations.Classifiers"):
    """A linear model of the cues, named "words", and where there are vectors a perceptron, named "embeddings"."""

    def __init__(self, words: bool = True, seed: int = 0) -> None:
        self.words = words
        self.seed = seed

    def fit(self, reading: Reading, labels: np.ndarray, label_count: int) -> Self:
        self.cue_model_ = self.vector_model_ = None
        if self.words:
            self.cue_model_ = CueModel(seed=self.seed).fit(reading.cues, labels, label_count)
        if reading.vectors is not None:
            self.vector_model_ = VectorModel(seed=self.seed).fit(reading.vectors, reading.cues, labels, label_count)
        return self

    def scores(self, reading: Reading) -> dict[str, np.ndarray]:
        """Each classifier's log probabilities, links × labels."""
        found = {}
        if self.cue_model_:
            found["words"] = log_shares(self.cue_model_.scores(reading.cues))
        if self.vector_model_ and reading.vectors is not None:
            found["embeddings"] = log_shares(self.vector_model_.scores(reading.vectors, reading.cues))
        return found
