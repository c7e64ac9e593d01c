"""Low-rank adapters: a small trained change to each linear layer of a frozen encoder."""

import copy
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import torch
from torch import nn

RANK = 16
_LAYER_NUMBER = re.compile(r"\.(\d+)\.")


class LowRank(nn.Module):
    """Adds `up @ down` to a linear layer's weights. It starts at nothing."""

    def __init__(self, outputs: int, inputs: int, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, inputs) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, rank))

    def add_to_output(self, _: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> torch.Tensor:
        narrow = inputs[0].flatten(0, -2) @ self.down.to(output.dtype).T
        return torch.addmm(output.flatten(0, -2), narrow, self.up.to(output.dtype).T).view_as(output)


class Adapters(nn.ModuleDict):
    """A model's adapters, each under the path of its linear layer. The model itself is shared, and never changed."""

    @classmethod
    def of(cls, model: nn.Module, frozen_layers: int = 0, rank: int = RANK) -> Self:
        """Fresh adapters for all but the lowest layers, which then need no backward pass."""
        adapters = cls()
        for path, module in model.named_modules():
            number = _LAYER_NUMBER.search(f".{path}")
            if isinstance(module, nn.Linear) and number and int(number[1]) >= frozen_layers:
                adapters[path.replace(".", "/")] = LowRank(len(module.weight), module.weight.shape[1], rank)
        return adapters

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> Self:
        """The adapters whose `training.to_arrays` these are."""
        adapters = cls()
        for path in dict.fromkeys(name.partition(".")[0] for name in arrays):
            rank, inputs = arrays[f"{path}.down"].shape
            adapters[path] = LowRank(len(arrays[f"{path}.up"]), inputs, rank)
        adapters.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return adapters

    @contextmanager
    def attached(self, model: nn.Module) -> Iterator[None]:
        """Within the block, the model runs with the adapters, and gradients reach them."""
        with ExitStack() as hooks:
            for layer, adapter in self._pairs(model):
                hooks.enter_context(layer.register_forward_hook(adapter.add_to_output))
            yield

    @torch.no_grad()
    def merged(self, model: nn.Module) -> nn.Module:
        """A copy of the model that runs as adapted at no extra cost. It shares every unchanged weight."""
        weights = {id(each): each for each in (*model.parameters(), *model.buffers())}
        for layer, adapter in self._pairs(model):
            changed = torch.addmm(layer.weight.float(), adapter.up, adapter.down).to(layer.weight.dtype)
            weights[id(layer.weight)] = nn.Parameter(changed, requires_grad=False)
        return copy.deepcopy(model, weights)

    def _pairs(self, model: nn.Module) -> Iterator[tuple[nn.Linear, LowRank]]:
        return ((model.get_submodule(path.replace("/", ".")), adapter) for path, adapter in self.items())
