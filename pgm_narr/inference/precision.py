"""Right answers where float64 is not enough.

Beside a score of -1e30, one of -1 rounds away. That is harmless while the answer avoids the huge scores, as it does
when they only mask labels. Otherwise the question is asked again in Python's integers; and where that would take too
long, no proof and no error is claimed.
"""

import heapq
import math
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from pgm_narr.factors import Counts, Factor, Global, Pairwise, Table, Unary
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference import trellis
from pgm_narr.inference.folding import fold_counts, fold_globals, fold_leaf_automata
from pgm_narr.inference.kernels.in_logs import Steps
from pgm_narr.lattice import Decoding, Lattice, Posterior
from pgm_narr.lattice.intersection import Intersection
from pgm_narr.lattice.machine import Machine

SHARP = 1e8  # sums up to this size round by about 1e-8
BLURRED = 1e11  # and past this, by more than 1e-5
_QUICK_ARCS, _BEARABLE_ARCS = 300_000, 30_000_000
_UNIT = 2.0**50  # the integer that stands for a score of 1


def magnitude(lattice: Lattice, score: float) -> float:
    """A bound on the sizes of the terms that add up to this score."""
    factors = lattice.factors
    gain = sum([each.weight * _most_gained(each, lattice.length) for each in factors if each.highest])
    if any(isinstance(each, Global) and each.upper_bound == math.inf for each in factors):
        gain -= sum(each.weight * each.lowest for each in factors)  # it might make up for any loss
    return abs(score) + 2 * gain


def _most_gained(factor: Factor, length: int) -> float:
    if isinstance(factor, Table | Global):
        return factor.highest
    roughly = factor.highest * (len(factor.table) if isinstance(factor, Counts) else length + 1)
    if isinstance(factor, Unary) and factor.weight * roughly > SHARP / 100:
        return float(factor.scores.max(axis=1, initial=0.0).sum())
    return roughly


def unrounded(lattice: Lattice, size: float) -> "Unrounded | None":
    """The lattice in integers, if sums of this size need that and it can be had."""
    if size <= SHARP:
        return None
    lattice = fold_counts(fold_globals(fold_leaf_automata(lattice)))
    most_arcs = _BEARABLE_ARCS if size > BLURRED else _QUICK_ARCS
    return None if lattice.counts or lattice.opaque or trellis.count_arcs(lattice) > most_arcs else Unrounded(lattice)


def settled(lattice: Lattice, found: list[Decoding], k: int = 1) -> list[Decoding]:
    """An algorithm's `k` best results, with nothing claimed that rounding could have made false."""
    size = magnitude(lattice, max(abs(found[0].score), abs(found[-1].score)))
    if size <= SHARP:
        return found
    if found[0].optimal and (again := unrounded(lattice, size)):
        return again.best(k, found[0].stats)
    return [_doubted(lattice, each) for each in found]


def _doubted(lattice: Lattice, result: Decoding) -> Decoding:
    size, score = magnitude(lattice, result.score), lattice.score(lattice.labels.indices(result.labels))
    if size <= BLURRED:
        return replace(result, score=score, upper_bound=score if result.optimal else max(result.upper_bound, score))
    bound = result.upper_bound + 1e-15 * size * (lattice.length + 50)
    return Decoding(result.labels, score, bound, False, result.stats | {"complete": False})


def settled_posterior(lattice: Lattice, found: Posterior, redo: bool = True) -> Posterior:
    size = magnitude(lattice, found.log_partition)
    if redo and (again := unrounded(lattice, size)):
        return again.rounded().posterior()
    return found if size <= BLURRED else lattice.estimate(found.marginals, found.log_partition, found.entropy)


def _integers(scores: np.ndarray) -> np.ndarray:
    whole = np.full(scores.shape, -math.inf, object)
    whole[scores > -np.inf] = [int(each) for each in (scores[scores > -np.inf] * _UNIT).tolist()]
    return whole


class Unrounded:
    """The best completion of every step and state of a trellis, as an integer or -inf."""

    def __init__(self, lattice: Lattice) -> None:
        self.lattice, machine = lattice, lattice.machine
        self.position, self.extra, self.next_step = trellis.remembering(lattice, _integers)
        self.local = np.zeros(lattice.local.shape, object)
        for factor in lattice.factors if lattice.length else ():
            if isinstance(factor, Unary):
                self.local += _integers(factor.weight * factor.scores)[:, None]
            elif isinstance(factor, Pairwise) and lattice.length > 1:
                self.local[1:] += _integers(factor.weight * factor.edges)
        self.weights = _integers(np.where(machine.weights > -np.inf, 0.0, -np.inf))
        self.futures = np.zeros((len(self.position) + 1, lattice.n_states), object)
        for automaton, states in zip(lattice.backbone.automata, machine.intersection.members.T, strict=True):
            self.weights += _integers(automaton.weight * automaton.weights)[states]
            self.futures[-1] += _integers(automaton.weight * automaton.final)[states]
        starts = np.searchsorted(self.position, np.arange(lattice.length + 1))
        self.layers = [np.arange(starts[t], starts[t + 1]) for t in range(lattice.length)]
        for steps in reversed(self.layers):
            self.futures[steps] = self._arcs(steps, slice(None)).max(axis=2)
        if self.futures[0, 0] == -math.inf:
            raise lattice.infeasible()

    def _arcs(self, steps: np.ndarray, states: Any) -> np.ndarray:
        """Steps of one position × states × labels: the best score from each arc on."""
        lattice = self.lattice
        here = self.weights[states] + self.local[self.position[steps[0]]][lattice.context[states]]
        return here + self.extra[steps, None] + self.futures[self.next_step[steps, None], lattice.next_state[states]]

    def rounded(self) -> trellis.Trellis:
        """Each arc scores what it loses against the best from its state. That is small on every path that matters."""
        own = self.lattice.machine.intersection
        losses = np.empty((len(self.position), *own.arcs.shape))
        for steps in self.layers:
            best = np.where(self.futures[steps] == -math.inf, 0, self.futures[steps])
            losses[steps] = (self._arcs(steps, slice(None)) - best[..., None]).astype(float) / _UNIT
        states = np.arange(len(own.arcs), dtype=np.uint32)
        machine = Machine(Intersection(own.arcs, own.members, frozen(states)), np.zeros(own.arcs.shape), 0.0 * states)
        layer = np.arange(len(losses), dtype=np.uint32)
        path_steps = Steps(losses, layer, np.zeros(self.extra.shape), self.next_step)
        return trellis.Trellis(self.lattice, machine, path_steps, self.position, self.futures[0, 0] / _UNIT)

    def best(self, k: int, stats: dict[str, Any]) -> list[Decoding]:
        """Best-first search, which never strays because it knows each prefix's best completion."""
        lattice, numbers, found = self.lattice, count(), list[Decoding]()
        queue: list[tuple[Any, ...]] = [(0, 0, 0, lattice.start, None)]  # loss, age, step, state, linked labels
        while queue and len(found) < k:
            loss, _, step, state, link = heapq.heappop(queue)
            if step == len(self.position):
                path = np.empty(lattice.length, int)
                for t in reversed(range(lattice.length)):
                    link, path[t] = link
                found.append(lattice.result(path, found[0].score if found else math.inf, loss == 0, **stats))
                found[-1].stats["complete"] = True
                continue
            for label, score in reversed(list(enumerate(self._arcs(np.array([step]), [state])[0, 0]))):
                if score > -math.inf:
                    child = self.next_step[step, label], lattice.next_state[state, label], (link, label)
                    heapq.heappush(queue, (loss + self.futures[step, state] - score, -next(numbers), *child))
        return found
