"""Where torch runs, and seeding that leaves the user's random numbers alone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pgm_narr.core.errors import InputError

if TYPE_CHECKING:
    import torch

VARIABLE = "PGM_NARR_DEVICE"


def default_device() -> "torch.device":
    """The device that $PGM_NARR_DEVICE names; otherwise CUDA's GPU, Apple's GPU or the CPU, in that order.

    Apple's GPU has no float64, so move a tensor to the CPU before widening it: `tensor.cpu().double()`.
    """
    import torch

    if not (name := os.environ.get(VARIABLE, "").strip()):
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
        return torch.device(name)
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each of these for a missing backend
        reason = str(error).splitlines()[0][:200]
        raise InputError(
            f"${VARIABLE} is {name!r}, which torch cannot use here ({reason}); "
            "unset it, or name a device such as 'cpu', 'cuda:0' or 'mps'"
        ) from error
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: "torch.device | str | None" = None) -> Iterator[None]:
    """Seed torch on the CPU and on `device` (the default one if None), and put their generators back afterwards.

    `torch.manual_seed` would reseed every GPU, in use or not.
    """
    import torch

    place = default_device() if device is None else torch.device(device)
    backend = None if place.type == "cpu" else getattr(torch, place.type)
    on_cpu, on_device = torch.get_rng_state(), backend and backend.get_rng_state(place)
    try:
        torch.default_generator.manual_seed(seed)
        if backend:
            backend.set_rng_state(torch.Generator(place).manual_seed(seed).get_state(), place)
        yield
    finally:
        torch.set_rng_state(on_cpu)
        if backend:
            backend.set_rng_state(on_device, place)
