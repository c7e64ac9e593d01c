"""A factor whose scores are multiplied by a torch tensor: how a user's parameters, of either sign, reach any shape."""

import math
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import Labels
from pgm_narr.factors import Factor, Global, Pairwise, Unary


class Scaled(NamedTuple):
    """A single number scales all the factor's scores, and any other tensor its table, cell by cell. -inf stays."""

    factor: Factor  # aligned with the model's labels
    scale: Any  # a float64 tensor on the CPU

    @classmethod
    def of(cls, factor: Factor, scale: Any, labels: Labels) -> "Scaled":
        factor, scale = factor.aligned(labels), scale.cpu().double()
        if not scale.isfinite().all():
            raise InputError(f"the tensor for {factor.name!r} holds NaN or an infinity; try a lower learning_rate")
        if scale.numel() == 1:
            return cls(factor, scale.reshape(()))
        shape = () if isinstance(factor, Global) else factor.score_tables[0].shape
        sizes = zip(reversed(scale.shape), reversed(shape), strict=False)
        if scale.ndim > len(shape) or any(size not in (1, wanted) for size, wanted in sizes):
            raise InputError(f"the tensor for {factor.name!r} has shape {tuple(scale.shape)}; expected {shape} or ()")
        return cls(factor, scale)

    @classmethod
    def of_scores(cls, scores: Any, labels: Labels) -> "Scaled":
        """A tensor of unary or pairwise scores, as a factor of ones that it scales."""
        if scores.ndim not in (2, 3):
            raise InputError(
                f"expected positions × labels, or (positions - 1) × labels × labels; got shape {tuple(scores.shape)}"
            )
        barred = scores == -math.inf
        ones = np.where(barred.cpu().numpy(), -np.inf, 1.0)
        return cls.of(Unary(ones) if scores.ndim == 2 else Pairwise(ones), scores.masked_fill(barred, 0.0), labels)

    def fixed(self) -> Factor:
        """An ordinary factor with the present scores."""
        factor, scale = self.factor, checks.as_array(self.scale)
        if isinstance(factor, Global):
            return factor.scaled(float(scale))

        def times(table: np.ndarray) -> np.ndarray:
            return np.multiply(table, scale, out=table.copy(), where=table > -np.inf)

        return factor.rescored(times, factor.table_names[:1] if scale.ndim else None)
