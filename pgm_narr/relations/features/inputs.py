"""What the classifiers read of a document's links: checksums of their cues, and vectors of their clauses."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pgm_narr.relations.documents import Document, cached
from pgm_narr.relations.features.clause import clauses_of
from pgm_narr.relations.features.graph_cues import spans_of
from pgm_narr.relations.features.link_cues import link_cues
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.cues import Cues
from pgm_narr.text.parsing.tuning import identity
from pgm_narr.text.parsing.word_vectors import pooled, word_vectors
from pgm_narr.text.parsing.words import Parse

if TYPE_CHECKING:
    import torch

# A clause's parts, each with one vector. Its span is all that hangs from it. Model files hold these numbers.
MEAN, FIRST, HEAD, SPAN, SPAN_FIRST, LAST, SENTENCE = _PARTS = range(7)
_WITHOUT_SPANS = [MEAN, FIRST, HEAD, MEAN, FIRST, LAST, SENTENCE]
_ARROWS = {"1>2": 1, "1<2": -1, None: 0}
_MOST_WORDS = 200  # of a span or a sentence
_PLAINER_EVERY = 6


class LinkInputs(NamedTuple):
    cues: Cues
    picks: np.ndarray  # links × (the clause, its partner) × parts: rows of the table
    arrows: np.ndarray  # 1 under the direction 1>2, -1 under 1<2, and 0 where none is given
    table: np.ndarray | None  # the vectors of every clause's parts

    @classmethod
    def of(cls, documents: Sequence[Document], encoder: Encoder | None) -> Self:
        """Of every link of these documents, which must be parsed."""
        clauses = ((document, unit) for document in documents for unit in clauses_of(document))
        number_of = {clause: number for number, clause in enumerate(clauses)}
        links = [(document, link) for document in documents for link in document.links]
        pairs = np.array([(number_of[each, link.second], number_of[each, link.first]) for each, link in links])
        return cls(
            Cues.joined(cached(document, "cues", _hashed_cues) for document in documents),
            pairs[:, :, None] * len(_PARTS) + _PARTS,
            np.array([_ARROWS[link.direction] for _, link in links]),
            np.concatenate([part_vectors(document, encoder) for document in documents]) if encoder else None,
        )

    def rows(self, kept: np.ndarray) -> Self:
        return type(self)(self.cues.rows(kept), self.picks[kept], self.arrows[kept], self.table)

    def vectors(self, links: slice = slice(None)) -> "torch.Tensor":
        """Links × (the clause, its partner) × parts × dimensions."""
        import torch

        assert self.table is not None
        return torch.from_numpy(self.table[self.picks[links]]).float()


def with_plainer_copies(documents: Sequence[Document], encoder: Encoder | None) -> tuple[LinkInputs, np.ndarray]:
    """The links to learn from, and the number of the link that each one is or copies.

    A corpus gives directions, paragraphs and speakers that a user's text may lack, so some links come again without.
    """
    given = LinkInputs.of(documents, encoder)
    turns = np.concatenate([np.arange(len(document.links)) % _PLAINER_EVERY for document in documents])
    parts = [(given.cues, given.picks, given.arrows, np.arange(len(turns)))]
    if any(link.direction for document in documents for link in document.links):
        cues = Cues.joined(cached(document, "undirected cues", _undirected_cues) for document in documents)
        kept = np.flatnonzero(turns == 0)
        parts.append((cues, given.picks[kept][:, :, _WITHOUT_SPANS], np.zeros(len(kept), int), kept))
    if any(document.parse and document.parse.words[-1].paragraph for document in documents):
        cues = Cues.joined(cached(document, "unbroken cues", _unbroken_cues) for document in documents)
        kept = turns == _PLAINER_EVERY // 2
        parts.append((cues.rows(kept), given.picks[kept], given.arrows[kept], np.flatnonzero(kept)))
    every_cue, *arrays = zip(*parts, strict=True)
    picks, arrows, originals = map(np.concatenate, arrays)
    return LinkInputs(Cues.joined(every_cue), picks, arrows, given.table), originals


def _hashed_cues(document: Document) -> Cues:
    return Cues.of((cue for group in groups for cue in group) for groups in link_cues(document))


def _undirected_cues(document: Document) -> Cues:
    links = [replace(link, direction=None) for link in document.links[::_PLAINER_EVERY]]
    return _hashed_cues(replace(document, links=links))


def _unbroken_cues(document: Document) -> Cues:
    assert document.parse is not None
    words = [replace(word, paragraph=0, speaker=None) for word in document.parse.words]
    return _hashed_cues(replace(document, parse=Parse(document.parse.text, words)))


def bags_of(document: Document) -> list[Sequence[int]]:
    """For each part of each clause, the words whose mean vector it is."""
    assert document.parse is not None
    spans, sentences, bags = spans_of(document), document.parse.sentences, list[Sequence[int]]()
    for unit, clause in clauses_of(document).items():
        span, sentence = spans[unit][:_MOST_WORDS], sentences[clause.head.sentence][:_MOST_WORDS]
        bags += unit, unit[:1], [clause.head_index], span, span[:1], unit[-1:], sentence
    return bags


def part_vectors(document: Document, encoder: Encoder, of_words: np.ndarray | None = None) -> np.ndarray:
    """From the encoder, or from the words' vectors if those are at hand. They are kept on the document."""

    def compute(document: Document) -> np.ndarray:
        import torch

        assert document.parse is not None
        words = word_vectors(encoder, document.parse) if of_words is None else of_words
        return pooled(torch.from_numpy(words).float(), bags_of(document)).half().numpy()

    return cached(document, ("vectors", *identity(encoder)), compute)
