"""A torch module as an expert."""

import copy
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, ModelFileError, located
from pgm_narr.core.labels import Label
from pgm_narr.experts.expert import Expert, Targets
from pgm_narr.experts.scaled import Scaled
from pgm_narr.factors import Factor, Unary


class Neural(Expert, saved_as="Neural"):
    """A torch module that scores one story. It gets numbers as a tensor, and any other input as it is. It returns

    - unary scores (positions × labels) or pairwise ones ((positions - 1) × labels × labels); or
    - a pair `(factor, tensor)`: any factor, times one number or, cell by cell, times a table; or
    - a list of these.

    `ProductOfExperts.fit` trains a copy, `module_`, end to end through the other factors; `epochs=0` leaves it alone.
    Its parameters are saved as arrays, so its slot in a model file takes a fresh module of the same shape. With
    `reads_input=False` it is called with no input.
    """

    def __init__(
        self,
        module: Any,
        epochs: int = 30,
        learning_rate: float = 0.02,
        *,
        on: str | None = None,
        reads_input: bool = True,
        name: str = "neural",
        weight: float = 1.0,
    ) -> None:
        self.module, self.epochs, self.learning_rate = module, epochs, learning_rate
        self.on, self.reads_input, self.name, self.weight = on, reads_input, name, weight

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        self._encode(y, labels)
        self.module_ = copy.deepcopy(self.module).eval()
        return self

    @property
    def device(self) -> Any:
        return next((each.device for each in chain(self.module_.parameters(), self.module_.buffers())), "cpu")

    def forward(self, x: Any) -> list[Scaled]:
        """The module's factors for one story, with gradients."""
        import torch

        if self.reads_input and not len(x):
            return [Scaled(Unary(np.zeros((0, len(self.labels_)))), torch.ones((), dtype=torch.float64))]
        output = self.module_(self._input(x)) if self.reads_input else self.module_()
        with located(self.title):
            return [self._scaled(each) for each in (output if isinstance(output, list) else [output])]

    def _input(self, x: Any) -> Any:
        import torch

        if not torch.is_tensor(x):
            try:
                x = torch.tensor(np.asarray(x))
            except (TypeError, ValueError):  # not numbers
                return x
        floats = (each.dtype for each in self.module_.parameters() if each.is_floating_point())
        return (x.to(next(floats, x.dtype)) if x.is_floating_point() else x).to(self.device)

    def _scaled(self, output: Any) -> Scaled:
        import torch

        match output:
            case torch.Tensor():
                return Scaled.of_scores(output, self.labels_)
            case (Factor() as factor, torch.Tensor() as scale):
                return Scaled.of(factor, scale, self.labels_)
        raise InputError(f"the module returned {output!r:.80}, not a tensor, a (factor, tensor) pair or a list of them")

    def factor(self, x: Any = None) -> Factor | list[Factor]:
        import torch

        self.check_fitted()
        with torch.no_grad():
            factors = [each.fixed().replace(name=self.title) for each in self.forward(x)]
        return factors[0] if len(factors) == 1 else factors

    def to_state(self) -> dict[str, Any]:
        state = super().to_state()
        if "module_" in state:
            state["module_"] = {key: checks.as_array(value) for key, value in self.module_.state_dict().items()}
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        import torch

        expert = super().from_state(state)
        if "module_" in state:
            try:
                expert.module_ = copy.deepcopy(expert.module).eval()
                expert.module_.load_state_dict({key: torch.tensor(value) for key, value in state["module_"].items()})
            except (RuntimeError, AttributeError) as error:
                reason = " ".join(str(error).split())
                raise ModelFileError(
                    f"the part {expert.title!r} is not shaped like the saved module: {reason}"
                ) from error
        return expert
