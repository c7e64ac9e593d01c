"""The network above the encoder. It scores each token for each label, knowing the whole story.

A token's score is the log odds that it shows the label, so a phrase's or a sentence's odds are the sum of its tokens'.
"""

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

TOKEN_WIDTH = 256
STORY_WIDTH = 128


class Scored(NamedTuple):
    tokens: torch.Tensor  # tokens × labels
    nearby: torch.Tensor  # the same from the encoder's window alone, which training also holds to the labels
    moves: torch.Tensor  # for each sentence, the log odds that a label in it opens a new move
    features: torch.Tensor  # tokens × TOKEN_WIDTH


class Head(nn.Module):
    """Tokens are scored from their vectors; a two-way GRU over the sentences then adds what the plot suggests."""

    def __init__(self, dimensions: int, labels: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(dimensions))
        self.register_buffer("scale", torch.ones(dimensions))
        self.dropout = nn.Dropout(0.15)
        self.features = nn.Linear(dimensions, TOKEN_WIDTH)
        self.nearby = nn.Linear(TOKEN_WIDTH, labels)
        self.summary = nn.Linear(2 * TOKEN_WIDTH + 3 * labels + 4, 2 * STORY_WIDTH)
        self.story = nn.GRU(2 * STORY_WIDTH, STORY_WIDTH, bidirectional=True)
        self.plot = nn.Linear(2 * STORY_WIDTH, labels)
        self.moves = nn.Linear(4 * STORY_WIDTH, 1)
        nn.init.zeros_(self.plot.weight)

    @torch.no_grad()
    def prepare(self, vectors: torch.Tensor, rate: float) -> None:
        """Start from the share of tokens that show a label, and standardise: a few dimensions dwarf the rest."""
        self.nearby.bias.fill_(math.log(rate))
        self.centre.copy_(vectors.float().mean(0))
        self.scale.copy_(vectors.float().std(0, correction=0) + 1e-2)

    def forward(self, vectors: torch.Tensor, sentence_of: torch.Tensor, given: bool) -> Scored:
        """`given` says that the sentences are segments, cut out of their story because each has a label."""
        count = int(sentence_of[-1]) + 1
        standard = (vectors - self.centre.to(vectors.dtype)) / self.scale.to(vectors.dtype)
        weight, bias = self.features.weight.to(vectors.dtype), self.features.bias.to(vectors.dtype)
        features = functional.gelu(functional.linear(standard, weight, bias).float())
        dropped = self.dropout(features)
        nearby = self.nearby(dropped)
        chances = log_sums(nearby, sentence_of, count).sigmoid()
        before = (chances.cumsum(0) - chances).detach()
        after = (chances.sum(0).detach() - before - chances.detach()).clamp(min=0)
        pooled = [pool(features, sentence_of, count, "mean"), pool(features, sentence_of, count, "amax") / 3]
        inputs = [self.dropout(torch.cat(pooled, 1)), 3 * chances.sqrt(), before.log1p(), after.log1p()]
        summary = functional.gelu(self.summary(torch.cat([*inputs, _places(count, given).to(vectors.device)], 1)))
        story = self.dropout(self.story(self.dropout(summary))[0])
        moves = self.moves(torch.cat([story, summary], 1))[:, 0]
        return Scored(nearby + self.plot(story)[sentence_of], nearby, moves, features)


def log_sums(scores: torch.Tensor, groups: torch.Tensor, count: int) -> torch.Tensor:
    """For each group of rows, the log of the sum of their exponentials. No group is empty."""
    peaks = pool(scores.detach(), groups, count, "amax")
    return torch.zeros_like(peaks).index_add(0, groups, (scores - peaks[groups]).exp()).log() + peaks


def pool(rows: torch.Tensor, groups: torch.Tensor, count: int, how: str) -> torch.Tensor:
    empty = rows.new_zeros(count, rows.shape[1])
    return empty.scatter_reduce(0, groups[:, None].expand_as(rows), rows, how, include_self=False)


def _places(count: int, given: bool) -> torch.Tensor:
    """Each sentence's share of the story, and its nearness to the start and to the end."""
    index = torch.arange(count, dtype=torch.float32)
    share = 2 * (index + 0.5) / count - 1
    return torch.stack(
        [2 * share, 2 / (1 + index / 3), 2 / (1 + index.flip(0) / 3), torch.full((count,), 2.0 * given)], 1
    )
