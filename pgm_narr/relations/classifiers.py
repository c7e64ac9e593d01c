"""Soft evidence on the relation, from the words, syntax and embeddings of both clauses."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from scipy.special import log_softmax

from pgm_narr.core.estimator import Estimator
from pgm_narr.io.migrations import migration
from pgm_narr.relations.documents import Document
from pgm_narr.relations.features.inputs import FIRST, HEAD, LAST, MEAN, SENTENCE, SPAN, SPAN_FIRST, LinkInputs, bags_of
from pgm_narr.text.encoder import Encoder, as_encoder
from pgm_narr.text.parsing import tuning
from pgm_narr.text.parsing.cues import CueModel, Cues
from pgm_narr.text.parsing.perceptron import VectorModel
from pgm_narr.text.parsing.word_vectors import pooled, word_vectors

if TYPE_CHECKING:
    import torch

DEFAULT_ENCODER = "FacebookAI/roberta-base"
WORDS, EMBEDDINGS = "words", "embeddings"
_LAYER_OF = {DEFAULT_ENCODER: 9, "FacebookAI/roberta-large": 17}  # their top layers serve their own training task
_COMPARED = [MEAN, FIRST, HEAD]  # the two clauses' cosines of these parts are inputs too
_COSINE_COPIES = 10  # a single one would be lost among thousands of inputs
_ROWS_AT_ONCE = 1024
_TUNING_RATE = 3e-4  # of the perceptrons, which are fitted already
_LINKS_A_LOSS = 64
_LEFT_OUT = 1e-9  # not 0, since a lone perceptron must answer for every link

# What one perceptron reads: parts of the clause, parts of its partner, and what it does with a link's arrow. One that
# follows it has the two change places under 1>2. One that needs it does so too, and leaves other links to the rest.
View = tuple[list[int], list[int], Literal["ignores", "follows", "needs"]]


def resolve_encoder(encoder: Encoder | str | os.PathLike[str] | None) -> Encoder | None:
    if encoder is None:
        return None
    if isinstance(encoder, str) and encoder in _LAYER_OF:
        encoder = Encoder(encoder, layer=_LAYER_OF[encoder], precision="auto")
    return as_encoder(encoder, "auto").pinned()


def _views(is_directed: bool) -> list[View]:
    """The clause in its setting serves prose best, both clauses alike serve dialogue, and few parts a small corpus."""
    clause, partner = [MEAN, FIRST, HEAD, LAST], [MEAN, HEAD, LAST, SENTENCE]
    if not is_directed:
        narrow: View = [MEAN, FIRST, HEAD], [MEAN], "ignores"
        return [([*clause, SENTENCE], partner, "ignores"), narrow, narrow]
    wide = [*clause, SENTENCE, SPAN, SPAN_FIRST]
    return [(wide, partner, "needs"), (clause, clause, "needs"), (wide, [MEAN, HEAD], "ignores")]


class Classifiers(Estimator, saved_as="relations.Classifiers"):
    """A linear model of the cues, named "words", and where there are vectors a few perceptrons, named "embeddings".

    Each perceptron has its own view of the vectors, and their scores are averaged.
    """

    def __init__(self, words: bool = True, seed: int = 0) -> None:
        self.words = words
        self.seed = seed

    def fit(self, given: LinkInputs, labels: np.ndarray, label_count: int, most_views: int | None = None) -> Self:
        self.cue_model_ = CueModel().fit(given.cues, labels, label_count) if self.words else None
        self.views_: list[View] = []
        if given.table is not None:
            sample = given.vectors(slice(None, None, max(1, len(labels) // _ROWS_AT_ONCE)))[:, :, _COMPARED].numpy()
            self.centre_, self.spread_ = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + np.float32(1e-3)
            self.views_ = _views(bool((given.arrows > 0).any()))[:most_views]
        self.vector_models_: list[VectorModel] = []
        for number, view in enumerate(self.views_):
            kept = (given.arrows != 0) | (view[-1] != "needs")
            own, model = given.rows(kept), VectorModel(seed=self.seed + number)
            self.vector_models_.append(model.fit(self._rows(own, view), own.cues, labels[kept], label_count))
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
            kept = np.array([link.second[0] in stretch for link in documents[number].links]) & (labels[number] >= 0)
            given = inputs[number].rows(kept)
            vectors = pooled(words, bags_of(documents[number]))[given.picks]
            tables = self._vector_scores(modules, vectors, self._present(given.cues), given.arrows)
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
        if self.views_:
            pairs = zip(self.vector_models_, self.views_, strict=True)
            tables = [model.scores(self._rows(given, view), given.cues) for model, view in pairs]
            found[EMBEDDINGS] = log_softmax(np.einsum("vl,vlr->lr", self._shares(given), tables), axis=1)
        return found

    def gains(
        self, given: LinkInputs, leads: Mapping[str, np.ndarray], groups: Cues, owners: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What each group of cues, and the vectors of both clauses' first words and heads, add to a sum of scores.

        `leads` has each classifier's weights, links × labels, and `owners` each group's link. A perceptron is linear
        near any one input, so its share is the slope there times the input's distance from the usual.
        """
        of_groups, of_words = np.zeros(len(owners)), np.zeros((len(given.arrows), 2, 2))
        if self.cue_model_:
            of_groups += (self.cue_model_.scores(groups) * leads[WORDS][owners]).sum(axis=1)
        if self.views_:
            import torch

            with torch.inference_mode(False), torch.enable_grad():
                vectors = given.vectors().requires_grad_()
                present = [each.requires_grad_() for each in self._present(given.cues)]
                modules = [model.applied for model in self.vector_models_]
                weights = torch.from_numpy(self._shares(given)[..., None] * leads[EMBEDDINGS])
                lead = (self._vector_scores(modules, vectors, present, given.arrows) * weights).sum()
                by_vector, *by_cues = (slope.numpy() for slope in torch.autograd.grad(lead, [vectors, *present]))
            words = np.s_[:, :, FIRST : HEAD + 1]
            of_words = (by_vector[words] * (vectors.detach().numpy()[words] - self.centre_[words[-1]])).sum(-1)
            for model, by_cue in zip(self.vector_models_, by_cues, strict=True):
                rows, columns = groups.matrix(model.vocabulary_).nonzero()
                of_groups += np.bincount(rows, by_cue[owners[rows], columns], len(owners))
        return of_groups, of_words

    def _shares(self, given: LinkInputs) -> np.ndarray:
        """Views × links: each perceptron's share of the average."""
        needs_arrow = np.array([view[-1] == "needs" for view in self.views_], bool)
        votes = np.where(needs_arrow[:, None] & (given.arrows == 0), _LEFT_OUT, 1.0)
        return votes / votes.sum(axis=0)

    def _present(self, cues: Cues) -> "list[torch.Tensor]":
        import torch

        return [torch.from_numpy(cues.matrix(model.vocabulary_).toarray()) for model in self.vector_models_]

    def _vector_scores(
        self, modules: Sequence[Any], vectors: "torch.Tensor", present: "list[torch.Tensor]", arrows: np.ndarray
    ) -> "torch.Tensor":
        import torch

        parts = zip(modules, self.views_, present, strict=True)
        return torch.stack([module(self._laid_out(vectors, arrows, view), cues) for module, view, cues in parts])

    def _rows(self, given: LinkInputs, view: View) -> np.ndarray:
        blocks = (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(given.arrows), _ROWS_AT_ONCE))
        return np.concatenate([self._laid_out(given.vectors(at), given.arrows[at], view).half() for at in blocks])

    def _laid_out(self, vectors: "torch.Tensor", arrows: np.ndarray, view: View) -> "torch.Tensor":
        """One row for each link: the vectors of the view, and the cosines."""
        import torch

        own_parts, other_parts, use = view
        scaled = (vectors[:, :, _COMPARED] - torch.tensor(self.centre_)) / torch.tensor(self.spread_)
        cosines = torch.nn.functional.cosine_similarity(scaled[:, 0], scaled[:, 1], dim=-1).tile(1, _COSINE_COPIES)
        links, side = np.arange(len(arrows))[:, None], ((arrows > 0) & (use != "ignores")).astype(int)[:, None]
        own, other = vectors[links, side, np.array(own_parts)], vectors[links, 1 - side, np.array(other_parts)]
        return torch.cat([own.flatten(1), other.flatten(1), cosines], dim=1)


@migration("relations.Classifiers", format=2)
def _classifiers(state: dict[str, Any]) -> Classifiers:
    """Without `views_`, the perceptrons read the same parts, and the second follows the arrow."""
    own, other = state.pop("own_parts_", [MEAN, FIRST, HEAD]), state.pop("other_parts_", [MEAN])
    views = [(own, other, "follows" if number else "ignores") for number in range(len(state["vector_models_"]))]
    return Classifiers.from_state({"views_": views} | state)
