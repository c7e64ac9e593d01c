"""A factor whose scores are multiplied by a torch tensor: how a user's parameters, of either sign, reach any shape."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.core.estimator import Saveable, parameters_of
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors import Factor, Global, Pairwise, Unary

TABLE_OF = {"Unary": "scores", "Pairwise": "edges", "Automaton": "weights", "Counts": "table", "Table": "scores"}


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
        shape = getattr(factor, TABLE_OF[factor.shape]).shape if factor.shape in TABLE_OF else ()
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
            bound = float(scale * factor.upper_bound) if scale > 0 else None
            return Global(partial(_times, float(scale), factor), bound, name=factor.name, weight=factor.weight)
        shape: Any = Saveable.classes[factor.shape]  # a user's subclass may have any constructor
        state = {name: getattr(factor, name) for name in parameters_of(shape)}
        for name in [TABLE_OF[factor.shape], *(["final"] if "final" in state and not scale.ndim else [])]:
            state[name] = np.multiply(state[name], scale, out=state[name].copy(), where=state[name] > -np.inf)
        return shape.from_state(state)


def _times(scale: float, function: Callable[[list[Label]], float], labels: list[Label]) -> float:
    score = function(labels)
    return score if score == -math.inf else scale * score
