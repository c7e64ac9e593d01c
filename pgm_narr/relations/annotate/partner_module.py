"""The torch module that scores each clause's candidate partners, and the relation to each."""

from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from pgm_narr.relations.annotate.pairs import TRAIT_VALUES, earlier
from pgm_narr.text.parsing.layers import CUE_SCALE, Standardise, WideDropout

_CLAUSE_WIDTH, _PAIR_WIDTH = 192, 96
_COSINE_SCALE = 5.0
_BEFORE_THE_TEXT = -1e4  # finite, so that the first clause, which has no candidate, gives no NaN


class PairScores(NamedTuple):
    """Log probabilities, by scheme, clause and candidate."""

    partners: torch.Tensor
    relations: torch.Tensor  # with one more axis; given the partner


class PartnerModule(nn.Module):
    """A two-way GRU reads the clauses. One hidden layer then compares each with its candidates."""

    def __init__(self, standardise: Standardise, cues: int, traits: int, schemes: int, relations: int) -> None:
        super().__init__()
        self.standardise, self.outputs = standardise, (schemes, 1 + relations)
        self.drop_vectors, self.drop_cues = WideDropout(0.5), WideDropout(0.4)
        self.clause = nn.Linear(standardise.centre.numel() + cues, _CLAUSE_WIDTH)
        self.drop_clause, self.drop_context = nn.Dropout(0.3), nn.Dropout(0.2)
        self.context = nn.GRU(_CLAUSE_WIDTH, _CLAUSE_WIDTH // 2, bidirectional=True)
        self.roles = nn.Linear(_CLAUSE_WIDTH, 4 * _PAIR_WIDTH)
        self.likeness = nn.Linear(_PAIR_WIDTH + len(standardise.centre), _PAIR_WIDTH)
        self.traits = nn.Parameter(0.1 * torch.randn(traits * TRAIT_VALUES, _PAIR_WIDTH))
        self.output = nn.Linear(_PAIR_WIDTH, schemes * (1 + relations))

    def forward(self, vectors: torch.Tensor, present: torch.Tensor, traits: torch.Tensor) -> PairScores:
        vectors = self.standardise(vectors)
        inputs = [self.drop_vectors(vectors.flatten(1)), self.drop_cues(present * CUE_SCALE)]
        clauses = self.drop_clause(self.clause(torch.cat(inputs, dim=1)).relu())
        clauses = self.drop_context(clauses + self.context(clauses)[0])
        as_clause, as_partner, asking, answering = self.roles(clauses).chunk(4, dim=1)

        candidates = torch.from_numpy(earlier(len(clauses)))
        others = candidates.clamp(min=0)
        directions = functional.normalize(vectors, dim=-1).transpose(0, 1)
        cosines = (directions @ directions.mT).gather(2, others.expand(len(directions), -1, -1)).permute(1, 2, 0)
        alike = torch.cat([asking[:, None] * functional.embedding(others, answering), _COSINE_SCALE * cosines], dim=-1)
        values = traits.long() + TRAIT_VALUES * torch.arange(traits.shape[-1])
        marked = torch.zeros(*others.shape, len(self.traits)).scatter_(2, values, 1.0)
        pairs = (
            as_clause[:, None] + functional.embedding(others, as_partner) + self.likeness(alike) + marked @ self.traits
        )

        scores = self.output(pairs.relu()).unflatten(-1, self.outputs).permute(2, 0, 1, 3)
        partners = scores[..., 0].masked_fill(candidates < 0, _BEFORE_THE_TEXT)
        return PairScores(partners.log_softmax(-1), scores[..., 1:].log_softmax(-1))
