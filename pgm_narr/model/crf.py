"""A conditional random field as a torch layer, with any of our automata as constraints."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from pgm_narr.core import checks
from pgm_narr.core.errors import Infeasible, InputError, RowError, Unsupported
from pgm_narr.core.labels import HOLE, Label, Labels
from pgm_narr.factors import Automaton, Factor, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.inference.kernels.best_paths import best_paths
from pgm_narr.inference.kernels.forward_backward import expectations
from pgm_narr.lattice import Backbone, Decoding
from pgm_narr.lattice.machine import Machine
from pgm_narr.model.autograd import Precomputed, like, log_ratios
from pgm_narr.model.plan import each_story


class _Batch(NamedTuple):
    mask: np.ndarray  # batch × positions
    local: np.ndarray  # the unmasked positions end to end × 1 × labels
    offsets: np.ndarray  # where each story starts among them

    def split(self, rows: Any) -> list[Any]:
        return [rows[start:end] for start, end in pairwise(self.offsets.tolist())]

    def padded(self, rows: np.ndarray, filler: int = 0) -> np.ndarray:
        table = np.full(self.mask.shape + rows.shape[1:], filler, rows.dtype)
        table[self.mask] = rows
        return table


class CRF(torch.nn.Module):
    """Learns `start`, `transitions` (previous label × label) and `end` scores. `factors` are fixed automata.

    `scores` is batch × positions × labels. `mask` is batch × positions, and false where there is no position: padding
    at either end, or word pieces in between. The sums run in float64 on the CPU, whatever the input's device and dtype.
    """

    def __init__(self, labels: Iterable[Label], factors: Iterable[Factor] = ()) -> None:
        super().__init__()
        labels = Labels(labels)
        self._factors = tuple(map(_composed, [factors] if isinstance(factors, Factor) else factors))
        chain = _chain(labels, np.zeros((len(labels) + 1, len(labels))), None)
        self._backbone = Backbone(labels, [chain, *self._factors])
        self._backbone.machine(remember_label=False)  # an intersection past the limit is refused now
        self.start = torch.nn.Parameter(torch.zeros(len(labels)))
        self.transitions = torch.nn.Parameter(torch.zeros(len(labels), len(labels)))
        self.end = torch.nn.Parameter(torch.zeros(len(labels)))

    @property
    def labels(self) -> Labels:
        return self._backbone.labels

    @property
    def factors(self) -> tuple[Automaton, ...]:
        return self._factors

    def loss(self, scores: torch.Tensor, y: Any, mask: Any = None) -> torch.Tensor:
        """The mean over the batch of -log P(y). `y` holds label numbers; -1 is unknown, and is summed over."""
        batch = self._batch(scores, mask)
        paths = self._paths(y, batch.mask)
        holes = paths == HOLE
        known = (paths[:, None] == np.arange(len(self.labels))) | holes[:, None] if holes.any() else paths
        machine = self._machine()
        losses, (local, arcs, final) = log_ratios(machine, batch.local, batch.offsets, known)
        if not np.isfinite(losses).all():
            story = int(np.argmin(np.isfinite(losses)))
            raise Infeasible(f"story {story}: {self._why_forbidden(batch.split(paths)[story])}")
        by_chain_state = np.zeros((len(self.labels) + 1, len(self.labels) + 1))  # the last column is for ending
        np.add.at(by_chain_state, machine.intersection.members[:, 0], np.column_stack([arcs, final]))
        gradients = batch.padded(local[:, 0]), by_chain_state[0, :-1], by_chain_state[1:, :-1], by_chain_state[1:, -1]
        stories, inputs = max(len(losses), 1), (scores, self.start, self.transitions, self.end)
        return Precomputed.apply(losses.sum() / stories, [each / stories for each in gradients], *inputs)

    forward = loss

    def decode(self, scores: torch.Tensor, mask: Any = None, *, names: bool = True) -> Any:
        """Each story's best labels, as lists of names; with `names=False`, as a tensor of numbers, -1 where masked."""
        batch = self._batch(scores, mask)
        totals, paths = best_paths(self._machine(), batch.local, batch.offsets)
        self._check_feasible(totals)
        if names:
            return batch.split(self.labels.names(paths))
        return torch.from_numpy(batch.padded(paths.astype(np.int64), HOLE)).to(scores.device)

    def marginals(self, scores: torch.Tensor, mask: Any = None) -> torch.Tensor:
        """P(label) at each position, shaped like `scores`, and 0 where masked. It carries no gradient."""
        batch = self._batch(scores, mask)
        found = expectations(self._machine(), batch.local, batch.offsets)
        self._check_feasible(found.log_partition)
        return like(batch.padded(found.local[:, 0]), scores)

    def top_k(self, scores: torch.Tensor, k: int, mask: Any = None) -> list[list[Decoding]]:
        """Each story's `k` best sequences, with their `labels` and `score`; fewer if fewer are allowed."""
        return each_story(lambda graph: graph.top_k(k), self.graphs(scores, mask))

    def graphs(self, scores: torch.Tensor, mask: Any = None) -> list[FactorGraph]:
        """Each story's factor graph, for any other query, algorithm or picture."""
        batch, shared = self._batch(scores, mask), [self.factor(), *self.factors]
        tables = batch.split(batch.local[:, 0])
        return [FactorGraph(self.labels, [Unary(table, name="scores"), *shared]) for table in tables]

    def factor(self) -> Automaton:
        """The learned scores as a fixed automaton, for a `FactorGraph` or a `ProductOfExperts`."""
        return _chain(self.labels, *self._chain_tables())

    def encode(self, y: Sequence[Sequence[Label | None]]) -> tuple[torch.Tensor, torch.Tensor]:
        """Lists of label names, with None where unknown, as the padded `y` and `mask` that `loss` takes."""
        paths = [self.labels.indices(story, f"story {number}", holes=True) for number, story in enumerate(y)]
        lengths = np.array([len(path) for path in paths], int)
        mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
        numbers = np.full(mask.shape, HOLE, np.int64)
        numbers[mask] = np.concatenate([*paths, np.zeros(0, int)])
        return torch.tensor(numbers, device=self.start.device), torch.tensor(mask, device=self.start.device)

    def extra_repr(self) -> str:
        return ", ".join([f"{len(self.labels)} labels", *(factor.name for factor in self.factors)])

    def _batch(self, scores: torch.Tensor, mask: Any) -> _Batch:
        if not (torch.is_tensor(scores) and scores.is_floating_point()):
            raise InputError(f"scores must be a tensor of floats, not {getattr(scores, 'dtype', type(scores))}")
        if scores.ndim != 3 or scores.shape[2] != len(self.labels):
            raise InputError(f"scores: expected batch × positions × {len(self.labels)}, got {tuple(scores.shape)}")
        given = np.ones(scores.shape[:2], bool) if mask is None else _per_position(mask, "mask", scores.shape[:2])
        if (given != (kept := given.astype(bool))).any():
            raise InputError("mask must hold only true and false, or 1 and 0")
        try:
            local = checks.log_scores(checks.as_array(scores)[kept], "scores", ("positions", "labels"), copy=False)
        except RowError as error:
            story, position = np.argwhere(kept)[error.index[0]].tolist()
            raise error.within(f"story {story}", position) from None
        return _Batch(kept, local.reshape(len(local), 1, len(self.labels)), np.append(0, kept.sum(axis=1).cumsum()))

    def _paths(self, y: Any, kept: np.ndarray) -> np.ndarray:
        numbers = _per_position(y, "y", kept.shape)
        bad = kept & ~((numbers >= HOLE) & (numbers < len(self.labels)) & (numbers == np.floor(numbers)))
        if bad.any():
            story, position = np.argwhere(bad)[0]
            raise InputError(
                f"story {story}, position {position}: y is {numbers[story, position]:g}, not a label number from 0 to "
                f"{len(self.labels) - 1}; -1 is an unknown label, and the mask leaves a position out"
            )
        return numbers[kept].astype(np.int64)

    def _chain_tables(self) -> tuple[np.ndarray, np.ndarray]:
        """Arcs and final scores of the chain, whose state 0 is the start."""
        table = np.vstack([checks.as_array(each) for each in (self.start, self.transitions, self.end)])
        table = checks.log_scores(table, "the start, transition and end scores", ("rows", "labels"), copy=False)
        return table[:-1], np.append(0.0, table[-1])

    def _machine(self) -> Machine:
        """The fixed factors, with the chain's present scores."""
        fixed, (arcs, ends) = self._backbone.machine(remember_label=False), self._chain_tables()
        states = fixed.intersection.members[:, 0]
        return Machine(fixed.intersection, fixed.weights + arcs[states], fixed.final + ends[states])

    def _check_feasible(self, totals: np.ndarray) -> None:
        if totals.min(initial=0) == -np.inf:
            raise Infeasible(f"story {totals.argmin()}: no sequence is allowed by {self._culprits()}")

    def _culprits(self) -> str:
        return " and ".join(["the scores", *(repr(factor.name) for factor in self.factors)])

    def _why_forbidden(self, path: np.ndarray) -> str:
        for factor in () if HOLE in path else self._backbone.automata:
            if len(breaches := np.flatnonzero(factor.contributions(path) == -np.inf)):
                at = breaches[0]
                what = f"{self.labels[path[at]]!r} at unmasked position {at}" if at < len(path) else "it to end there"
                return f"its labels are impossible: {factor.name!r} forbids {what}"
        return f"no sequence with its known labels is allowed by {self._culprits()}"


def _chain(labels: Labels, arcs: np.ndarray, ends: np.ndarray | None) -> Automaton:
    next_state = np.broadcast_to(np.arange(1, len(labels) + 1), arcs.shape)
    return Automaton(next_state, arcs, final=ends, labels=labels, name="transitions")


def _composed(factor: Factor) -> Automaton:
    if not isinstance(factor, Factor):
        raise InputError(f"a CRF's factors are automata, not {type(factor).__name__}")
    if not isinstance(factor, Automaton):
        raise Unsupported(
            f"a CRF cannot honour the {factor.shape} factor {factor.name!r}, only automata; add it to the layer's "
            "graphs(...) when decoding, or train through it with pn.Neural in a ProductOfExperts"
        )
    return factor.replace(at_leaves=False)


def _per_position(values: Any, what: str, shape: Sequence[int]) -> np.ndarray:
    array = checks.numbers(values, what, ("batch", "positions"))
    if array.shape != tuple(shape):
        raise InputError(f"{what} has shape {array.shape}, but the scores' batch × positions is {tuple(shape)}")
    return array
