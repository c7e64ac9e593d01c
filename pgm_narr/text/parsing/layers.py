"""The torch modules that read words' vectors."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import torch
from torch import nn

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

    def arrays(self, prefix: str) -> dict[str, np.ndarray]:
        """In full precision, which a centre far from 0 needs."""
        return {name: tensor.numpy() for name, tensor in self.state_dict(prefix=prefix).items()}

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
            self.masks = (torch.rand(_MASKS, rows.shape[1]) >= self.share) / (1 - self.share)
        return rows * self.masks.index_select(0, torch.randint(_MASKS, rows.shape[:1]))


class Perceptron(nn.Module):
    def __init__(self, standardise: Standardise, cues: int, hidden: int, labels: int, dropout: float) -> None:
        super().__init__()
        self.standardise = standardise
        self.drop_vectors, self.drop_cues = WideDropout(dropout), WideDropout(min(dropout, 0.5))
        self.hidden = nn.Linear(len(standardise.centre) + cues, hidden)
        self.drop_hidden, self.output = nn.Dropout(0.5), nn.Linear(hidden, labels)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], dropout: float) -> Self:
        standardise = Standardise(arrays["standardise.centre"], arrays["standardise.spread"])
        (hidden, inputs), labels = arrays["hidden.weight"].shape, len(arrays["output.bias"])
        with torch.device("meta"):  # nothing is drawn at random
            module = cls(standardise, inputs - len(standardise.centre), hidden, labels, dropout)
        return load_arrays(module, arrays)

    def forward(self, vectors: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        inputs = [self.drop_vectors(self.standardise(vectors)), self.drop_cues(present * CUE_SCALE)]
        return self.output(self.drop_hidden(self.hidden(torch.cat(inputs, dim=1)).relu()))


def load_arrays(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> nn.Module:
    tensors = {name: torch.tensor(np.ascontiguousarray(array)).float() for name, array in arrays.items()}
    module.load_state_dict(tensors, assign=True)
    return module.eval()
