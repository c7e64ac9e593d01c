"""Log Z and the CRF loss as torch functions, over the same kernels as every other query."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.factors.walk import walk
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

    What the graph forbids stays forbidden, so `graph.given(labels)` sums over the sequences that agree with them. The
    gradients are marginals and expected arc counts: finite everywhere, and 0 where a state cannot be reached.
    """
    lattice = graph.compile() if isinstance(graph, FactorGraph) else graph
    lattice.refuse("log_partition", lattice.counts + lattice.leaves)
    if pairwise is not None and lattice.pairwise is None and lattice.length > 1:
        raise InputError("pairwise scores need a graph with a Pairwise factor, if only one of zeros")
    tables = {"unary": unary, "weights": weights, "final": final}
    if lattice.pairwise is not None:
        tables["pairwise"] = pairwise
    tensors = {name: _in_place_of(getattr(lattice, name), tensor, name) for name, tensor in tables.items()}
    local = tensors["unary"][:, None, :]
    if "pairwise" in tensors:
        local = local + torch.nn.functional.pad(tensors["pairwise"], (0, 0, 0, 0, 1, 0))
    offsets = np.array([0, lattice.length])
    total = summed_log_ratios(local, tensors["weights"], tensors["final"], lattice.machine, offsets, None)
    if total == -np.inf:
        raise lattice.infeasible()
    return total


def _in_place_of(own: np.ndarray, tensor: torch.Tensor | None, name: str) -> torch.Tensor:
    if tensor is None:
        return torch.tensor(own)
    if tensor.shape != own.shape:
        raise InputError(f"{name}: expected shape {own.shape}, got {tuple(tensor.shape)}")
    return tensor.cpu().double().masked_fill(torch.tensor(own == -np.inf), -np.inf)


def like(values: Any, tensor: torch.Tensor) -> torch.Tensor:
    """In the tensor's dtype and on its device; in this order, as Apple's GPU has no float64."""
    return torch.as_tensor(np.asarray(values)).to(tensor.dtype).to(tensor.device)


class Precomputed(torch.autograd.Function):
    """A number whose gradients with respect to the inputs have been worked out already."""

    @staticmethod
    def forward(ctx: Any, value: float, gradients: Sequence[np.ndarray], *inputs: torch.Tensor) -> torch.Tensor:
        ctx.pairs = [(gradient, each.new_empty(0)) for gradient, each in zip(gradients, inputs, strict=True)]
        return like(value, inputs[0])

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, outer: torch.Tensor) -> Any:
        scale = outer.item()
        return None, None, *(like(scale * gradient, kind) for gradient, kind in ctx.pairs)


Gradients = tuple[np.ndarray, np.ndarray, np.ndarray]  # for the local scores, the arcs and the final scores


def log_ratios(
    machine: Machine, local: np.ndarray, offsets: np.ndarray, known: np.ndarray | None
) -> tuple[np.ndarray, Gradients]:
    """For stories laid end to end in `local`: log Z, less the log sum over the sequences that agree with `known`.

    `known` is a label number for every position; or positions × labels, true where a label is allowed; or None, for
    log Z alone. A forbidden story's ratio is not finite. The gradients are those of the ratios' sum.
    """
    free = expectations(machine, local, offsets, arcs=True)
    gradients = (free.local, free.arcs, free.final)
    if known is None:
        return free.log_partition, gradients
    subtract = _subtract_paths if known.ndim == 1 else _subtract_sums
    with np.errstate(invalid="ignore"):
        return np.maximum(free.log_partition - subtract(machine, local, offsets, known, gradients), 0.0), gradients


def summed_log_ratios(
    local: Any, weights: Any, final: Any, machine: Machine, offsets: np.ndarray, known: np.ndarray | None
) -> torch.Tensor:
    """`log_ratios` as a function of tensors, which give the machine's arcs new scores."""
    rescored = Machine(
        machine.intersection,
        checks.log_scores(weights, "weights", ("states", "labels"), copy=False),
        checks.log_scores(final, "final", ("states",), copy=False),
    )
    scores = checks.log_scores(local, "unary", ("positions", "context", "labels"), copy=False)
    ratios, gradients = log_ratios(rescored, scores, offsets, known)
    return Precomputed.apply(ratios.sum(), gradients, local, weights, final)


def _subtract_sums(
    machine: Machine, local: np.ndarray, offsets: np.ndarray, allowed: np.ndarray, gradients: Gradients
) -> np.ndarray:
    """Take the agreeing sequences' expectations from the gradients, and return each story's log sum over them."""
    found = expectations(machine, np.where(allowed[:, None, :], local, -np.inf), offsets, arcs=True)
    for gradient, expected in zip(gradients, (found.local, found.arcs, found.final), strict=True):
        gradient -= expected
    return found.log_partition


def _subtract_paths(
    machine: Machine, local: np.ndarray, offsets: np.ndarray, paths: np.ndarray, gradients: Gradients
) -> np.ndarray:
    """The same where each story has just one such sequence."""
    taken, last = walk(machine.intersection.next_state, 0, paths.astype(np.int32), offsets)
    arcs = taken // local.shape[2], paths
    cells = np.arange(len(paths)), machine.context[arcs[0]], paths
    gradients[0][cells] -= 1
    np.subtract.at(gradients[1], arcs, 1.0)
    np.subtract.at(gradients[2], last, 1.0)
    stories = np.repeat(np.arange(len(last)), np.diff(offsets))
    return np.bincount(stories, local[cells] + machine.weights[arcs], len(last)) + machine.final[last]
