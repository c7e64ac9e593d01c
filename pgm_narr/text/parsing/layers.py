"""The torch modules that read words' vectors."""

from collections.abc import Callable, Mapping
from typing import Self, TypeVar

import numpy as np
import torch
from torch import nn

from pgm_narr.core.devices import seeded
from pgm_narr.text.training import to_arrays

Module = TypeVar("Module", bound=nn.Module)
CUE_SCALE = 3.0  # a cue that is present, against a standardised dimension
_SAMPLE = 2048
_MASKS = 509


class Standardise(nn.Module):
    """Gives each dimension a mean of 0 and a spread of 1: an encoder's few huge ones would drown the rest."""

    def __init__(self, centre: np.ndarray, spread: np.ndarray) -> None:
        super().__init__()
        self.register_buffer("centre", torch.tensor(centre, dtype=torch.float32))
        self.register_buffer("spread", torch.tensor(spread, dtype=torch.float32))

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        sample = vectors[:: max(1, len(vectors) // _SAMPLE)].astype(np.float32)
        return cls(sample.mean(axis=0), sample.std(axis=0) + np.float32(1e-3))

    def forward(self, vectors: torch.Tensor) -> torch.Tensor:
        return (vectors.float() - self.centre).div_(self.spread).clamp(-8, 8)


class WideDropout(nn.Module):
    """Dropout that draws whole rows from a stock of masks. On wide inputs a new mask would cost more than the step."""

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share
        self.masks: torch.Tensor | None = None

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        if not self.training:
            return rows
        if self.masks is None:
            self.masks = ((torch.rand(_MASKS, rows.shape[1]) >= self.share) / (1 - self.share)).to(rows.dtype)
        return rows * self.masks.index_select(0, torch.randint(_MASKS, rows.shape[:1]))


class Perceptron(nn.Module):
    def __init__(self, standardise: Standardise, cues: int, hidden: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.standardise = standardise
        self.drop_vectors, self.drop_cues = WideDropout(dropout), WideDropout(min(dropout, 0.5))
        self.hidden = nn.Linear(len(standardise.centre) + cues, hidden)
        self.drop_hidden, self.output = nn.Dropout(0.5), nn.Linear(hidden, labels)

    def forward(self, vectors: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.classify(self.standardise(vectors), present)

    def classify(self, standardised: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        inputs = [self.drop_vectors(standardised), self.drop_cues(present * CUE_SCALE)]
        return self.output(self.drop_hidden(self.hidden(torch.cat(inputs, dim=1)).relu()))


def arrays_of(module: nn.Module) -> dict[str, np.ndarray]:
    """For a model file. The standardiser's stay in full precision, which a centre far from 0 needs."""
    return to_arrays(module) | {name: tensor.numpy() for name, tensor in module.named_buffers()}


def load_module(build: Callable[[Standardise], Module], arrays: Mapping[str, np.ndarray]) -> Module:
    standardise = Standardise(arrays["standardise.centre"], arrays["standardise.spread"])
    with seeded(0, "cpu"):  # so that the user's random numbers are left alone
        module = build(standardise)
    module.load_state_dict({name: torch.tensor(np.ascontiguousarray(array)) for name, array in arrays.items()})
    return module.eval()
