"""A torch module as an emission model."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr.core.errors import ModelFileError
from pgm_narr.core.labels import Label
from pgm_narr.experts.base import Expert, Targets
from pgm_narr.factors import Unary


class Neural(Expert, saved_as="Neural"):
    """A torch module from one story's tensor (positions × ...) to its scores (positions × labels).

    `ProductOfExperts.fit` trains a copy, `module_`, end to end through the other factors; `epochs=0` leaves it alone.
    Its parameters are saved as arrays, so its slot in a model file takes a fresh module of the same shape.
    """

    def __init__(
        self,
        module: Any,
        epochs: int = 30,
        learning_rate: float = 0.02,
        *,
        on: str | None = None,
        name: str = "neural",
        weight: float = 1.0,
    ) -> None:
        self.module, self.epochs, self.learning_rate = module, epochs, learning_rate
        self.on, self.name, self.weight = on, name, weight

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        self._encode(y, labels)
        self.module_ = copy.deepcopy(self.module).eval()
        return self

    def forward(self, x: Any) -> Any:
        """The module's scores for one story, as a float64 tensor on the CPU."""
        import torch

        inputs = x if torch.is_tensor(x) else torch.tensor(np.asarray(x))
        for parameter in self.module_.parameters():
            inputs = inputs.to(parameter.device, parameter.dtype if inputs.is_floating_point() else inputs.dtype)
            break
        return self.module_(inputs).double().cpu()

    def factor(self, x: Any) -> Unary:
        import torch

        self.check_fitted()
        with torch.no_grad():
            return Unary(self.forward(x) if len(x) else [], labels=self.labels_, name=self.title)

    def to_state(self) -> dict[str, Any]:
        state = super().to_state()
        if "module_" in state:
            state["module_"] = {key: value.cpu().numpy() for key, value in self.module_.state_dict().items()}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        import torch

        expert = super().from_state(state)
        if "module_" in state:
            expert.module_ = copy.deepcopy(expert.module).eval()
            try:
                expert.module_.load_state_dict({key: torch.tensor(value) for key, value in state["module_"].items()})
            except RuntimeError as error:
                reason = " ".join(str(error).split())
                raise ModelFileError(
                    f"the part {expert.title!r} is not shaped like the saved module: {reason}"
                ) from error
        return expert
