"""The one training loop of the text networks: AdamW, a rate that rises and then falls to nothing, and checkpoints."""

import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import nn

from pgm_narr.core.devices import seeded
from pgm_narr.core.display import Progress
from pgm_narr.core.errors import InputError
from pgm_narr.io.files import replacing

WARM_UP = 0.05  # the share of the steps in which the rate rises
CHECKPOINT_SECONDS = 120

Step = TypeVar("Step")


def shuffled(items: Sequence[Step], passes: int, seed: int = 0) -> list[Step]:
    """The items several times over, in a new order each time."""
    random = np.random.default_rng(seed)
    return [items[index] for _ in range(passes) for index in random.permutation(len(items))]


def train(
    rates: Mapping[nn.Module, float],
    steps: Sequence[Step],
    loss: Callable[[Step], torch.Tensor],
    weight_decay: float = 0.01,
    checkpoint: Path | None = None,
    progress: Progress = iter,
) -> None:
    """Train each module at its peak rate, with one update for each of the `steps`, and leave it in evaluation mode.

    A run that finds its `checkpoint` goes on from there, to the same result. `progress` wraps the steps.
    """
    modules = nn.ModuleList(rates).train()
    groups = [{"params": list(module.parameters()), "lr": rate} for module, rate in rates.items()]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
    done = _resume(checkpoint, modules, optimiser, len(steps)) if checkpoint and checkpoint.exists() else 0
    saved = time.monotonic()
    for number in progress(range(done, len(steps))):
        share = (number + 0.5) / len(steps)
        for group, rate in zip(optimiser.param_groups, rates.values(), strict=True):
            group["lr"] = rate * min(share / WARM_UP, (1 - share) / (1 - WARM_UP))
        optimiser.zero_grad()
        with seeded(number), torch.enable_grad():
            loss(steps[number]).backward()
        nn.utils.clip_grad_norm_(modules.parameters(), 1.0)
        optimiser.step()
        if checkpoint and (time.monotonic() > saved + CHECKPOINT_SECONDS or number == len(steps) - 1):
            state = {"modules": modules.state_dict(), "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as scratch, scratch.open("wb") as file:
                torch.save(state | {"done": number + 1, "steps": len(steps)}, file)
            saved = time.monotonic()
    optimiser.zero_grad()
    modules.eval()


def _resume(checkpoint: Path, modules: nn.Module, optimiser: torch.optim.Optimizer, steps: int) -> int:
    try:
        state = torch.load(checkpoint, map_location="cpu", weights_only=True)
        if state["steps"] != steps:
            raise ValueError(f"it has {state['steps']} steps, not {steps}")
        modules.load_state_dict(state["modules"])
        optimiser.load_state_dict(state["optimiser"])
    except Exception as error:  # torch raises many kinds for a damaged or foreign file
        reason = str(error).partition("\n")[0]
        raise InputError(f"{checkpoint}: not a checkpoint of this run ({reason}); delete it to start again") from error
    return int(state["done"])


def to_arrays(module: nn.Module) -> dict[str, np.ndarray]:
    """The module's numbers for a model file, in half precision."""
    return {name: tensor.detach().half().cpu().numpy() for name, tensor in module.state_dict().items()}
