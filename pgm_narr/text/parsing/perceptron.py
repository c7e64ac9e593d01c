"""A classifier with one hidden layer, over dense vectors and the commonest cues."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pgm_narr.core.devices import seeded
from pgm_narr.core.estimator import Estimator
from pgm_narr.io.migrations import migration
from pgm_narr.text.parsing.cues import Cues

if TYPE_CHECKING:
    from pgm_narr.text.parsing.layers import Perceptron

_WEIGHT_DECAY = 0.1
_BATCH = 128
_FEWEST_STEPS = 200
_ROWS_AT_ONCE = 1024


class VectorModel(Estimator, saved_as="text.VectorModel"):
    def __init__(
        self,
        hidden: int = 128,
        cues: int = 2000,
        epochs: int = 12,
        rate: float = 7e-4,
        dropout: float = 0.7,
        seed: int = 0,
    ) -> None:
        self.hidden = hidden
        self.cues = cues
        self.epochs = epochs
        self.rate = rate
        self.dropout = dropout
        self.seed = seed

    def fit(self, vectors: np.ndarray, cues: Cues, labels: np.ndarray, label_count: int) -> Self:
        import torch

        from pgm_narr.text.parsing.layers import Perceptron, Standardise
        from pgm_narr.text.training import shuffled, train
        from pgm_narr.text.transformer import fastest_type

        self.vocabulary_ = cues.frequent(2, self.cues)
        with seeded(self.seed):
            sizes = len(self.vocabulary_), self.hidden, label_count
            module = Perceptron(Standardise.of(vectors), *sizes, self.dropout)
        dtype, blocks = fastest_type(torch.device("cpu")), torch.from_numpy(vectors).split(_ROWS_AT_ONCE)
        standardised = torch.cat([module.standardise(block).to(dtype) for block in blocks])
        present = torch.from_numpy(cues.matrix(self.vocabulary_).astype(bool).toarray())
        targets = torch.from_numpy(labels.astype(np.int64))
        epochs = max(self.epochs, math.ceil(_FEWEST_STEPS / math.ceil(len(labels) / _BATCH)))
        order = torch.tensor(shuffled(range(len(labels)), epochs, self.seed))

        def loss(rows: torch.Tensor) -> torch.Tensor:
            with torch.autocast("cpu", enabled=dtype == torch.bfloat16):
                scores = module.classify(standardised.index_select(0, rows), present.index_select(0, rows).to(dtype))
            return torch.nn.functional.cross_entropy(scores.float(), targets[rows])

        steps = order.tensor_split(epochs * math.ceil(len(labels) / _BATCH))
        train({module: self.rate}, steps, loss, _WEIGHT_DECAY)
        return self.keep(module)

    def keep(self, module: "Perceptron") -> Self:
        """Take the module's numbers as this model's."""
        from pgm_narr.text.parsing.layers import arrays_of

        self.arrays_ = arrays_of(module)
        vars(self).pop("applied", None)
        return self

    def module(self) -> "Perceptron":
        from pgm_narr.text.parsing.layers import Perceptron, load_module

        sizes = len(self.vocabulary_), self.hidden, len(self.arrays_["output.bias"])
        return load_module(lambda standardise: Perceptron(standardise, *sizes, self.dropout), self.arrays_)

    @cached_property
    def applied(self) -> "Perceptron":
        """A module for answering, which is never trained."""
        return self.module()

    def scores(self, vectors: np.ndarray, cues: Cues) -> np.ndarray:
        """Rows × labels, unnormalised."""
        import torch

        module, matrix, parts = self.applied, cues.matrix(self.vocabulary_), []
        for start in range(0, max(len(vectors), 1), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            with torch.inference_mode():
                parts.append(module(torch.from_numpy(vectors[rows]), torch.from_numpy(matrix[rows].toarray())))
        return torch.cat(parts).double().numpy()


@migration("text.VectorModel", format=1)
def _vector_model(state: dict[str, Any]) -> VectorModel:
    first, first_bias, second, second_bias = state.pop("layers_")
    arrays = {
        "hidden.weight": first.T,
        "hidden.bias": first_bias,
        "output.weight": second.T,
        "output.bias": second_bias,
    }
    arrays |= {"standardise.centre": state.pop("centre_"), "standardise.spread": state.pop("spread_")}
    return VectorModel.from_state(state | {"arrays_": arrays})
