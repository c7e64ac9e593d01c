"""What the classifiers read of a document's links: checksums of their cues, and vectors of their clauses."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from pgm_narr.relations.documents import Document
from pgm_narr.relations.features.graph_cues import spans_of
from pgm_narr.relations.features.link_cues import link_cues
from pgm_narr.relations.features.nodes import cached, clauses_of
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.cues import Cues
from pgm_narr.text.parsing.tuning import identity
from pgm_narr.text.parsing.word_vectors import pooled, word_vectors
from pgm_narr.text.parsing.words import Parse

CLAUSE_PARTS = 3  # the mean of its words, its first word and its head
SPAN_PARTS = 2  # the mean and the first word of all that hangs from it
_SPAN_WORDS = 200
_PLAINER_EVERY = 6


class LinkInputs(NamedTuple):
    cues: Cues
    vectors: np.ndarray | None  # links × (the clause, its partner) × parts × dimensions
    forward: np.ndarray  # whether the direction is given as 1>2

    @classmethod
    def of(cls, documents: Sequence[Document], encoder: Encoder | None) -> Self:
        """Of every link of these documents, which must be parsed."""
        return cls(
            Cues.joined(cached(document, "cues", _hashed_cues) for document in documents),
            np.concatenate([link_vectors(document, encoder) for document in documents]) if encoder else None,
            np.array([link.direction == "1>2" for document in documents for link in document.links], bool),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        cues, vectors, forward = zip(*parts, strict=True)
        return cls(Cues.joined(cues), None if vectors[0] is None else np.concatenate(vectors), np.concatenate(forward))

    def rows(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        vectors = None if self.vectors is None else self.vectors[kept]
        return type(self)(self.cues.rows(kept), vectors, self.forward[kept])


def with_plainer_copies(documents: Sequence[Document], encoder: Encoder | None) -> tuple[LinkInputs, np.ndarray]:
    """The links to learn from, and the number of the link that each one is or copies.

    A corpus gives directions, paragraphs and speakers that a user's text may lack, so some links come again without.
    """
    given = LinkInputs.of(documents, encoder)
    parts, numbers = [given], np.arange(len(given.forward))
    originals = [numbers]
    if any(link.direction for document in documents for link in document.links):
        kept = numbers % _PLAINER_EVERY == 0
        cues = Cues.joined(cached(document, "undirected cues", _undirected_cues) for document in documents).rows(kept)
        vectors = None if given.vectors is None else given.vectors[kept][:, :, [0, 1, 2, 0, 1]]
        parts.append(LinkInputs(cues, vectors, np.zeros(kept.sum(), bool)))
        originals.append(numbers[kept])
    if any(document.parse and document.parse.words[-1].paragraph for document in documents):
        kept = numbers % _PLAINER_EVERY == _PLAINER_EVERY // 2
        cues = Cues.joined(cached(document, "unbroken cues", _unbroken_cues) for document in documents).rows(kept)
        parts.append(given.rows(kept)._replace(cues=cues))
        originals.append(numbers[kept])
    return LinkInputs.joined(parts), np.concatenate(originals)


def _hashed_cues(document: Document) -> Cues:
    return Cues.of((cue for group in groups for cue in group) for groups in link_cues(document))


def _undirected_cues(document: Document) -> Cues:
    return _hashed_cues(replace(document, links=[replace(link, direction=None) for link in document.links]))


def _unbroken_cues(document: Document) -> Cues:
    assert document.parse is not None
    words = [replace(word, paragraph=0, speaker=None) for word in document.parse.words]
    return _hashed_cues(replace(document, parse=Parse(document.parse.text, words)))


def link_bags(document: Document, kept: np.ndarray | None = None) -> list[Sequence[int]]:
    """The words that each of the links' vectors is the mean of, end to end."""
    spans, links = spans_of(document), document.links if kept is None else compress(document.links, kept)
    bags = {
        unit: [*clause.bags, spans[unit][:_SPAN_WORDS], spans[unit][:1]]
        for unit, clause in clauses_of(document).items()
    }
    return [bag for link in links for unit in (link.second, link.first) for bag in bags[unit]]


def link_vectors(document: Document, encoder: Encoder, of_words: np.ndarray | None = None) -> np.ndarray:
    """From the encoder, or from the words' vectors if those are at hand. They are kept on the document."""

    def compute(document: Document) -> np.ndarray:
        import torch

        assert document.parse is not None
        words = torch.from_numpy(word_vectors(encoder, document.parse) if of_words is None else of_words).float()
        return pooled(words, link_bags(document)).unflatten(0, (-1, 2, CLAUSE_PARTS + SPAN_PARTS)).half().numpy()

    return cached(document, ("vectors", *identity(encoder)), compute)
