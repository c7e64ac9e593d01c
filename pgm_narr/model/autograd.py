"""Log Z as a torch function, over the same kernels as every other query."""

from typing import Any

import numpy as np
import torch

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.graph import FactorGraph
from pgm_narr.inference.kernels.forward_backward import expectations
from pgm_narr.lattice import Lattice
from pgm_narr.lattice.machine import Machine


def log_partition(
    graph: FactorGraph | Lattice,
    unary: torch.Tensor | None = None,
    pairwise: torch.Tensor | None = None,
    weights: torch.Tensor | None = None,
    final: torch.Tensor | None = None,
) -> torch.Tensor:
    """Differentiable log Z, with the given tensors in place of the lattice's own (see `Lattice.to_torch`).

    The gradients are marginals and expected arc counts: finite everywhere, and 0 where a state cannot be reached.
    """
    lattice = graph.compile() if isinstance(graph, FactorGraph) else graph
    lattice.refuse("log_partition", lattice.counts + lattice.leaves)
    if pairwise is not None and lattice.pairwise is None and lattice.length > 1:
        raise InputError("pairwise scores need a graph with a Pairwise factor, if only one of zeros")
    tables = {"unary": unary, "weights": weights, "final": final}
    if lattice.pairwise is not None:
        tables["pairwise"] = pairwise
    tensors = {}
    for name, tensor in tables.items():
        own = getattr(lattice, name)
        tensors[name] = torch.tensor(own) if tensor is None else tensor.double().cpu()
        if tensors[name].shape != own.shape:
            raise InputError(f"{name}: expected shape {own.shape}, got {tuple(tensors[name].shape)}")
    local = tensors["unary"][:, None, :]
    if "pairwise" in tensors:
        local = local + torch.nn.functional.pad(tensors["pairwise"], (0, 0, 0, 0, 1, 0))
    total = LogPartition.apply(
        local, tensors["weights"], tensors["final"], lattice.machine, np.array([0, lattice.length])
    )
    if total == -np.inf:
        raise lattice.infeasible()
    return total


class LogPartition(torch.autograd.Function):
    """The sum of log Z over stories laid end to end in `local`, on the arcs of `machine` with new scores."""

    @staticmethod
    def forward(ctx: Any, local: Any, weights: Any, final: Any, machine: Machine, offsets: np.ndarray) -> Any:
        weighed = Machine(
            machine.intersection,
            checks.log_scores(weights, "weights", ("states", "labels"), copy=False),
            checks.log_scores(final, "final", ("states",), copy=False),
        )
        scores = checks.log_scores(local, "unary", ("positions", "context", "labels"), copy=False)
        ctx.found = expectations(weighed, scores, offsets, arcs=True)
        return torch.tensor(ctx.found.log_partition.sum())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Any) -> Any:
        found = ctx.found
        return *(gradient * torch.from_numpy(each) for each in (found.local, found.arcs, found.final)), None, None
