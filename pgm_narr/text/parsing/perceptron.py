"""A classifier with one hidden layer, over dense vectors and the commonest cues. torch fits it; NumPy applies it."""

import math
from typing import Self

import numpy as np

from pgm_narr.core.estimator import Estimator
from pgm_narr.text.parsing.cues import Cues

_BATCH = 64
_FEWEST_STEPS = 200
_CUE_SCALE = 3.0  # a cue that is present, against a standardised dimension
_ROWS_AT_ONCE = 2048


class VectorModel(Estimator, saved_as="text.VectorModel"):
    def __init__(
        self,
        hidden: int = 128,
        cues: int = 1000,
        epochs: int = 12,
        rate: float = 1e-3,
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
        from torch.nn.functional import cross_entropy

        random = np.random.default_rng(self.seed)
        sample = vectors[:: max(1, len(vectors) // _ROWS_AT_ONCE)].astype(np.float32)
        self.vocabulary_ = cues.frequent(2, self.cues)
        self.centre_, self.spread_ = sample.mean(axis=0), sample.std(axis=0) + np.float32(1e-3)
        inputs = torch.empty((len(labels), vectors.shape[1] + len(self.vocabulary_)), dtype=torch.float16)
        matrix, targets = cues.matrix(self.vocabulary_), torch.from_numpy(labels.astype(np.int64))
        for start in range(0, len(labels), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            inputs[rows] = torch.from_numpy(self._inputs(vectors[rows], matrix[rows].toarray()))

        shapes = (inputs.shape[1], self.hidden), (self.hidden,), (self.hidden, label_count), (label_count,)
        drawn = (random.uniform(-1, 1, shape) / math.sqrt(shape[0]) * (len(shape) - 1) for shape in shapes)
        layers = [torch.tensor(values, dtype=torch.float32, requires_grad=True) for values in drawn]
        # Drawing a new dropout mask would cost more than the step, so each step takes a stretch of one large mask.
        masks = [
            torch.from_numpy((random.random((16 * _BATCH, width), np.float32) >= share) / np.float32(1 - share))
            for width, share in ((inputs.shape[1], self.dropout), (self.hidden, 0.5))
        ]
        epochs = max(self.epochs, math.ceil(_FEWEST_STEPS / math.ceil(len(labels) / _BATCH)))
        batches = [part for _ in range(epochs) for part in torch.tensor(random.permutation(len(labels))).split(_BATCH)]
        optimiser = torch.optim.AdamW(layers, weight_decay=0.1, fused=True)
        with torch.enable_grad():
            for step, batch in enumerate(batches):
                done = (step + 1) / (len(batches) + 1)
                optimiser.param_groups[0]["lr"] = self.rate * min(done / 0.1, (1 - done) / 0.9)
                start = int(random.integers(15 * _BATCH))
                kept = [mask[start : start + len(batch)] for mask in masks]
                hidden = ((inputs[batch] * kept[0]) @ layers[0] + layers[1]).relu() * kept[1]
                optimiser.zero_grad()
                cross_entropy(hidden @ layers[2] + layers[3], targets[batch]).backward()
                optimiser.step()
        self.layers_ = [layer.detach().numpy().astype(np.float16) for layer in layers]
        return self

    def scores(self, vectors: np.ndarray, cues: Cues) -> np.ndarray:
        """Rows × labels, unnormalised."""
        first, first_bias, second, second_bias = (layer.astype(np.float32) for layer in self.layers_)
        matrix, scores = cues.matrix(self.vocabulary_), np.empty((len(vectors), len(second_bias)))
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            hidden = np.maximum(self._inputs(vectors[rows], matrix[rows].toarray()) @ first + first_bias, 0)
            scores[rows] = hidden @ second + second_bias
        return scores

    def _inputs(self, vectors: np.ndarray, present: np.ndarray) -> np.ndarray:
        return np.hstack([np.clip((vectors - self.centre_) / self.spread_, -8, 8), present * _CUE_SCALE])
