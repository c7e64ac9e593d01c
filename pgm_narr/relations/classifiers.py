"""Soft evidence on the relation, from the words, syntax and embeddings of both clauses."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import log_softmax

from pgm_narr.core.estimator import Estimator
from pgm_narr.io.migrations import migration
from pgm_narr.relations.documents import Document
from pgm_narr.relations.features.inputs import CLAUSE_PARTS, SPAN_PARTS, LinkInputs, link_bags
from pgm_narr.text.encoder import Encoder, as_encoder
from pgm_narr.text.parsing import tuning
from pgm_narr.text.parsing.cues import CueModel, Cues
from pgm_narr.text.parsing.perceptron import VectorModel
from pgm_narr.text.parsing.word_vectors import pooled, word_vectors

if TYPE_CHECKING:
    import torch

DEFAULT_ENCODER = "FacebookAI/roberta-base"
WORDS, EMBEDDINGS = "words", "embeddings"
_ROWS_AT_ONCE = 2048
_COSINE_COPIES = 10  # a single one would be lost among thousands of inputs
_DEFAULT_LAYER = 9  # of 12: the top layers serve the encoder's own training task
_TUNING_RATE = 3e-4  # of the perceptrons, which are fitted already
_LINKS_A_LOSS = 64


def resolve_encoder(encoder: Encoder | str | os.PathLike[str] | None) -> Encoder | None:
    if encoder is None:
        return None
    if encoder == DEFAULT_ENCODER:
        encoder = Encoder(DEFAULT_ENCODER, layer=_DEFAULT_LAYER, precision="auto")
    return as_encoder(encoder, "auto").pinned()


class Classifiers(Estimator, saved_as="relations.Classifiers"):
    """A linear model of the cues, named "words", and where there are vectors a perceptron, named "embeddings".

    If directions are given, a second perceptron reads the clauses in the arrow's order, and the two are averaged.
    """

    def __init__(self, words: bool = True, seed: int = 0) -> None:
        self.words = words
        self.seed = seed

    def fit(self, given: LinkInputs, labels: np.ndarray, label_count: int) -> Self:
        self.cue_model_ = CueModel().fit(given.cues, labels, label_count) if self.words else None
        self.vector_models_: list[VectorModel] = []
        if given.vectors is not None:
            sample = given.vectors[:: max(1, len(labels) // _ROWS_AT_ONCE), :, :CLAUSE_PARTS].astype(np.float32)
            self.centre_, self.spread_ = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + np.float32(1e-3)
            is_directed = bool(given.forward.any())
            self.own_parts_, self.other_parts_ = list(range(CLAUSE_PARTS + SPAN_PARTS * is_directed)), [0, 2]
            for follows_arrow in range(1 + is_directed):
                model = VectorModel(seed=self.seed + follows_arrow)
                self.vector_models_.append(model.fit(self._rows(given, follows_arrow), given.cues, labels, label_count))
        return self

    def tune(
        self, encoder: Encoder, documents: Sequence[Document], labels: Sequence[np.ndarray], passes: int
    ) -> Encoder:
        """Train the fitted perceptrons further, together with the encoder's adapters. An unknown label is -1."""
        import torch

        modules = [model.module() for model in self.vector_models_]
        inputs = [LinkInputs.of([document], None) for document in documents]
        parses = [document.parse for document in documents if document.parse]

        def loss(number: int, words: torch.Tensor, stretch: range) -> torch.Tensor:
            links = documents[number].links
            kept = np.array([link.second[0] in stretch for link in links]) & (labels[number] >= 0)
            given, bags = inputs[number].rows(kept), link_bags(documents[number], kept)
            vectors = pooled(words, bags).unflatten(0, (int(kept.sum()), 2, CLAUSE_PARTS + SPAN_PARTS))
            tables = self._vector_scores(modules, vectors, self._present(given.cues), given.forward)
            targets = torch.from_numpy(labels[number][kept].astype(np.int64)).repeat(len(tables))
            return torch.nn.functional.cross_entropy(tables.flatten(0, 1), targets, reduction="sum") / _LINKS_A_LOSS

        vectors, rates = [word_vectors(encoder, parse) for parse in parses], dict.fromkeys(modules, _TUNING_RATE)
        tuned = tuning.tune(encoder, parses, vectors, rates, loss, passes, self.seed)
        for model, module in zip(self.vector_models_, modules, strict=True):
            model.keep(module)
        return tuned

    def scores(self, given: LinkInputs) -> dict[str, np.ndarray]:
        """Each classifier's log probabilities, links × labels."""
        found = {}
        if self.cue_model_:
            found[WORDS] = log_softmax(self.cue_model_.scores(given.cues), axis=1)
        if self.vector_models_ and given.vectors is not None:
            tables = [
                model.scores(self._rows(given, follows_arrow), given.cues)
                for follows_arrow, model in enumerate(self.vector_models_)
            ]
            found[EMBEDDINGS] = log_softmax(np.mean(tables, axis=0), axis=1)
        return found

    def gains(
        self, given: LinkInputs, leads: Mapping[str, np.ndarray], groups: Cues, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each group of cues, and each of the links' vectors, adds to a weighted sum of the labels' scores.

        `leads` has each classifier's weights, links × labels, and `owners` each group's link. A perceptron is linear
        near any one input, so its share is the slope there times the input's distance from the usual.
        """
        of_groups, of_vectors = np.zeros(len(owners)), np.zeros((len(given.forward), 2, CLAUSE_PARTS))
        if self.cue_model_:
            of_groups += (self.cue_model_.scores(groups) * leads[WORDS][owners]).sum(axis=1)
        if self.vector_models_ and given.vectors is not None:
            import torch

            with torch.inference_mode(False), torch.enable_grad():
                vectors = torch.from_numpy(given.vectors).float().requires_grad_()
                present = self._present(given.cues).requires_grad_()
                modules = [model.applied for model in self.vector_models_]
                scores = self._vector_scores(modules, vectors, present, given.forward).mean(dim=0)
                lead = (scores * torch.from_numpy(leads[EMBEDDINGS])).sum()
                by_vector, by_cue = (slope.numpy() for slope in torch.autograd.grad(lead, [vectors, present]))
            of_vectors = (by_vector[:, :, :CLAUSE_PARTS] * (given.vectors[:, :, :CLAUSE_PARTS] - self.centre_)).sum(-1)
            rows, columns = groups.matrix(self.vector_models_[0].vocabulary_).nonzero()
            of_groups += np.bincount(rows, by_cue[owners[rows], columns], len(owners))
        return of_groups, of_vectors

    def _present(self, cues: Cues) -> "torch.Tensor":
        import torch

        return torch.from_numpy(cues.matrix(self.vector_models_[0].vocabulary_).toarray())

    def _vector_scores(
        self, modules: Sequence[Any], vectors: "torch.Tensor", present: "torch.Tensor", forward: np.ndarray
    ) -> "torch.Tensor":
        import torch

        return torch.stack(
            [module(self._laid_out(vectors, forward * arrow), present) for arrow, module in enumerate(modules)]
        )

    def _rows(self, given: LinkInputs, follows_arrow: int) -> np.ndarray:
        import torch

        assert given.vectors is not None
        blocks = [slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(given.forward), _ROWS_AT_ONCE)]
        swapped = given.forward * follows_arrow
        return np.concatenate(
            [self._laid_out(torch.from_numpy(given.vectors[rows]), swapped[rows]).half().numpy() for rows in blocks]
        )

    def _laid_out(self, vectors: "torch.Tensor", swapped: np.ndarray) -> "torch.Tensor":
        """One row for each link: the clause's vectors, its partner's (the reverse where `swapped`), and cosines."""
        import torch

        scaled = (vectors[:, :, :CLAUSE_PARTS] - torch.tensor(self.centre_)) / torch.tensor(self.spread_)
        cosines = torch.nn.functional.cosine_similarity(scaled[:, 0], scaled[:, 1], dim=-1).tile(1, _COSINE_COPIES)
        is_swapped = torch.from_numpy(swapped.astype(bool))[:, None, None]
        own, other = (torch.where(is_swapped, vectors[:, 1 - side], vectors[:, side]) for side in (0, 1))
        return torch.cat([own[:, self.own_parts_].flatten(1), other[:, self.other_parts_].flatten(1), cosines], dim=1)


@migration("relations.Classifiers", format=1)
def _classifiers(state: dict[str, Any]) -> Classifiers:
    return Classifiers.from_state(state | {"own_parts_": [0, 1, 2], "other_parts_": [0]})
