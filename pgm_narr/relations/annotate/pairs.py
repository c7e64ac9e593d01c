"""What the partner chooser reads of a text: its clauses, and each clause against the earlier ones within reach."""

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pgm_narr.relations.features.clause import Clause
from pgm_narr.relations.features.link_cues import CONTENT, clause_cues
from pgm_narr.text.parsing.cues import Cues
from pgm_narr.text.parsing.word_vectors import pooled
from pgm_narr.text.parsing.words import Parse

if TYPE_CHECKING:
    import torch

REACH = 48  # clauses back
TRAIT_VALUES = 12  # at most, for each trait of a pair
_STEPS = np.array([1, 2, 3, 4, 5, 7, 10, 14, 20, 30])


class Pairs(NamedTuple):
    """Column d of a clause's row is about the clause d + 1 before it."""

    cues: Cues
    traits: np.ndarray  # clauses × reach × traits of the pair

    @classmethod
    def of(cls, parse: Parse, clauses: Sequence[Clause]) -> Self:
        return cls(Cues.of(_cues(parse, clause) for clause in clauses), _traits(parse, clauses))


def clause_vectors(clauses: Sequence[Clause], words: "torch.Tensor") -> "torch.Tensor":
    """Clauses × (mean, first word, head) × dimensions."""
    if not words.shape[1]:
        return words.new_zeros(len(clauses), 3, 0)
    bags = [bag for each in clauses for bag in (each.unit, each.unit[:1], (each.head_index,))]
    return pooled(words.float(), bags).unflatten(0, (-1, 3))


def earlier(count: int) -> np.ndarray:
    """Clauses × reach: the numbers of the candidates, which are negative before the text begins."""
    return np.arange(count)[:, None] - np.arange(1, min(REACH, max(count - 1, 1)) + 1)


def _cues(parse: Parse, clause: Clause) -> list[str]:
    return [
        *clause_cues(parse, clause),
        f"marker: {clause.marker}",
        f"type: {clause.clause_type}",
        f"event class: {clause.event_class}",
        f"depth: {min(parse.depths[clause.head_index], 4)} {clause.head.head > clause.head_index}",
    ]


def _traits(parse: Parse, clauses: Sequence[Clause]) -> np.ndarray:
    others = np.maximum(earlier(len(clauses)), 0)
    own = np.arange(len(clauses))[:, None]

    def gap(values: Iterable[int]) -> np.ndarray:
        numbers = np.fromiter(values, int)
        return np.searchsorted(_STEPS, numbers[own] - numbers[others], side="right")

    def same(values: Iterable[Hashable]) -> np.ndarray:
        """0 if they differ, 1 if they agree, and 2 if the later clause has no value."""
        known: dict[Hashable, int] = {None: 0}
        numbers = np.array([known.setdefault(value, len(known)) for value in values])
        return np.where(numbers[own] == 0, 2, numbers[own] == numbers[others])

    sentences, paragraphs = gap(each.head.sentence for each in clauses), gap(each.head.paragraph for each in clauses)
    traits = [
        gap(range(len(clauses))),
        sentences,
        paragraphs,
        np.minimum(sentences, 3) * 3 + np.minimum(paragraphs, 2),
        gap(np.cumsum([each.head.head < 0 for each in clauses])),
        _syntax(clauses, own, others),
        _shared_words(clauses, others),
        same(each.head.speaker for each in clauses),
        same(each.subject and each.subject.lemma for each in clauses),
        same(each.words[0].lemma for each in clauses),
        same(each.head.lemma for each in clauses),
        same(each.head.role for each in clauses),
        same(each.tense for each in clauses),
        same((each.words[0].tag, each.head.tag, each.words[-1].tag) for each in clauses),
    ]
    return np.stack(traits, axis=-1).astype(np.uint8)


def _syntax(clauses: Sequence[Clause], own: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How the dependencies join the two clauses, as a number; 0 if they don't."""
    clause_of = {word: number for number, clause in enumerate(clauses) for word in clause.unit}
    above = np.array([*(clause_of.get(clause.head.head, -1) for clause in clauses), -1])
    ways = [
        above[own] == others,
        above[others] == own,
        (above[own] == above[others]) & (above[own] >= 0),
        above[above[own]] == others,
        above[above[others]] == own,
        (above[above[own]] == above[others]) & (above[others] >= 0),
        (above[above[others]] == above[own]) & (above[own] >= 0),
    ]
    return np.select(ways, range(1, len(ways) + 1))


def _shared_words(clauses: Sequence[Clause], others: np.ndarray) -> np.ndarray:
    lemmas = [{word.lemma for word in clause.words if word.pos in CONTENT} for clause in clauses]
    return np.minimum(
        [[len(ours & lemmas[at]) for at in row] for ours, row in zip(lemmas, others.tolist(), strict=True)], 4
    )
