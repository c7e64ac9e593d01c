"""What plain text lacks: where its clauses are, and how likely each earlier clause is to be a clause's partner."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pgm_narr.core.devices import seeded
from pgm_narr.core.estimator import Estimator
from pgm_narr.core.labels import HOLE
from pgm_narr.relations import schemes
from pgm_narr.relations.annotate.pairs import REACH, Pairs, clause_vectors
from pgm_narr.relations.documents import Document, Unit
from pgm_narr.relations.features.clause import describe
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.clauses import ClauseSplitter, word_labels
from pgm_narr.text.parsing.cues import Cues
from pgm_narr.text.parsing.tuning import tune
from pgm_narr.text.parsing.word_vectors import word_vectors
from pgm_narr.text.parsing.words import Parse

if TYPE_CHECKING:
    import torch

    from pgm_narr.relations.annotate.partner_module import PairScores, PartnerModule

_CUES = 1500
_EPOCHS, _EPOCHS_BEFORE_TUNING = 12, 3
_RATE, _TUNING_RATE = 2e-3, 1.5e-3
_CLAUSES_A_LOSS = 200
_CLAUSES_AT_ONCE = 400
_BORROWED = 0.2  # the weight of a partner that only another scheme gives


class Example(NamedTuple):
    """A text's clauses, and for each scheme and clause what is known of its link."""

    parse: Parse
    units: list[Unit]
    steps: np.ndarray  # how many clauses lie between it and its partner
    relations: np.ndarray  # numbers of the labels
    weights: np.ndarray

    @classmethod
    def of(cls, by_scheme: Sequence[Document], labels: Sequence[str]) -> Self:
        """From one document under each of the schemes. The first lends the others the partners that they lack."""
        parse, units = by_scheme[0].parse, by_scheme[0].units
        assert parse is not None
        number_of, shape = {unit: number for number, unit in enumerate(units)}, (len(by_scheme), len(units))
        steps, relations, weights = np.zeros(shape, int), np.full(shape, HOLE), np.zeros(shape, np.float32)
        for row, document in enumerate(by_scheme):
            steps[row], weights[row] = steps[0], _BORROWED * weights[0]
            for link in document.links:
                at = row, number_of[link.second]
                steps[at], weights[at] = number_of[link.second] - number_of[link.first] - 1, 1.0
                relations[at] = labels.index(link.relation) if link.relation else HOLE
        return cls(parse, units, steps.clip(0, REACH - 1), relations, weights * (steps >= 0) * (steps < REACH))


class Linker(Estimator, saved_as="relations.Linker"):
    """A clause splitter and a scorer of partners. With an encoder, it is tuned for `passes` on both tasks at once."""

    def __init__(self, encoder: Encoder | None = None, passes: int = 4, seed: int = 0) -> None:
        self.encoder = encoder
        self.passes = passes
        self.seed = seed

    def fit(self, documents: Sequence[Sequence[Document]]) -> Self:
        """Each item is one text's document under each of `schemes.SCHEMES`."""
        import torch

        from pgm_narr.relations.annotate.partner_module import PartnerModule
        from pgm_narr.text.parsing.layers import Standardise, arrays_of
        from pgm_narr.text.training import shuffled, train

        self.labels_ = schemes.ordered([name for each in documents for name in each[0].relations if name])
        examples = [Example.of(each, self.labels_) for each in documents]
        self.encoder_ = encoder = self.encoder.pinned() if self.encoder else None
        clauses = [[describe(each.parse, unit) for unit in each.units] for each in examples]
        candidates = [Pairs.of(each.parse, own) for each, own in zip(examples, clauses, strict=True)]
        words = [self.word_vectors(each.parse) for each in examples]
        pooled = [clause_vectors(own, torch.from_numpy(each)) for own, each in zip(clauses, words, strict=True)]
        self.vocabulary_ = Cues.joined(each.cues for each in candidates).frequent(3, _CUES)
        self.sizes_ = len(self.vocabulary_), candidates[0].traits.shape[-1], len(schemes.SCHEMES), len(self.labels_)
        with seeded(self.seed):
            module = PartnerModule(Standardise.of(torch.cat(pooled).numpy()), *self.sizes_)

        def link_loss(number: int, vectors: torch.Tensor, counted: np.ndarray | bool = True) -> torch.Tensor:
            return _loss(module(vectors, *self._inputs(candidates[number])), examples[number], counted)

        steps = shuffled(range(len(examples)), _EPOCHS_BEFORE_TUNING if encoder else _EPOCHS, self.seed)
        train({module: _RATE}, steps, lambda number: link_loss(number, pooled[number]), weight_decay=0.1)
        parses, units = [each.parse for each in examples], [each.units for each in examples]
        if encoder:
            with seeded(self.seed):  # it only steers the tuning: the splitter is fitted afterwards
                cutter = torch.nn.Sequential(
                    Standardise.of(np.concatenate(words)), torch.nn.Linear(encoder.dimensions, 3)
                )
            cuts = [torch.from_numpy(word_labels(each.parse, each.units)) for each in examples]

            def both_losses(number: int, vectors: torch.Tensor, stretch: range) -> torch.Tensor:
                inside = np.array([unit[0] in stretch for unit in units[number]])
                own = slice(stretch.start, stretch.stop)
                cut_loss = torch.nn.functional.cross_entropy(cutter(vectors[own]), cuts[number][own], reduction="sum")
                return link_loss(number, clause_vectors(clauses[number], vectors), inside) + cut_loss / _CLAUSES_A_LOSS

            rates = {module: _TUNING_RATE, cutter: _TUNING_RATE}
            self.encoder_ = tune(encoder, parses, words, rates, both_losses, self.passes, self.seed)
        self.arrays_ = arrays_of(module)
        self.splitter_ = ClauseSplitter(self.encoder_, self.seed).fit(parses, units, words)
        vars(self).pop("_module", None)
        return self

    def word_vectors(self, parse: Parse) -> np.ndarray:
        """Words × dimensions; without an encoder there are no dimensions."""
        return word_vectors(self.encoder_, parse) if self.encoder_ else np.zeros((len(parse.words), 0), np.float16)

    def scores(self, parse: Parse, units: Sequence[Unit], words: np.ndarray, scheme: str) -> np.ndarray:
        """Log P(partner, relation): clauses × reach × `labels_`, with -inf for what lies before the text."""
        import torch

        clauses = [describe(parse, unit) for unit in units]
        joint = np.full((len(clauses), REACH, len(self.labels_)), -np.inf, np.float32)
        vectors, row = clause_vectors(clauses, torch.from_numpy(words)), schemes.SCHEMES.index(scheme)
        for start in range(0, len(clauses), _CLAUSES_AT_ONCE):
            seen, own = slice(max(start - REACH, 0), start + _CLAUSES_AT_ONCE + REACH), min(start, REACH)
            with torch.inference_mode():
                found = self._module(vectors[seen], *self._inputs(Pairs.of(parse, clauses[seen])))
            table = (found.partners[row, ..., None] + found.relations[row])[own : own + _CLAUSES_AT_ONCE].numpy()
            joint[start : start + len(table), : table.shape[1]] = table
        joint[np.arange(len(clauses))[:, None] <= np.arange(REACH)] = -np.inf
        return joint

    def _inputs(self, candidates: Pairs) -> "tuple[torch.Tensor, torch.Tensor]":
        import torch

        return torch.from_numpy(candidates.cues.matrix(self.vocabulary_).toarray()), torch.from_numpy(candidates.traits)

    @cached_property
    def _module(self) -> "PartnerModule":
        from pgm_narr.relations.annotate.partner_module import PartnerModule
        from pgm_narr.text.parsing.layers import load_module

        return load_module(lambda standardise: PartnerModule(standardise, *self.sizes_), self.arrays_)


def _loss(scores: "PairScores", example: Example, counted: np.ndarray | bool) -> "torch.Tensor":
    import torch

    rows, clauses = np.indices(example.steps.shape)
    partners = scores.partners[rows, clauses, example.steps]
    relations = scores.relations[rows, clauses, example.steps, example.relations]
    likelihoods = partners + relations * torch.from_numpy(example.relations != HOLE)
    return -(likelihoods * torch.from_numpy(example.weights * counted)).sum() / _CLAUSES_A_LOSS
