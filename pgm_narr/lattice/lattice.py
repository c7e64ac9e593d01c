"""The lattice: the composed automaton, unrolled over the positions of one story."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import Infeasible, InputError, Unsupported
from pgm_narr.core.labels import Labels
from pgm_narr.factors import Automaton, Counts, Factor, Pairwise, Table, Unary
from pgm_narr.factors.immutable import Immutable, frozen
from pgm_narr.lattice.backbone import Backbone
from pgm_narr.lattice.counters import Counters
from pgm_narr.lattice.ends import Ends, ends_of
from pgm_narr.lattice.machine import Machine
from pgm_narr.lattice.results import Decoding, Posterior


class Lattice(Immutable):
    """What an algorithm sees, from `FactorGraph.compile()`. Labels are column numbers here, and weights are applied.

    A path starts in state `start`. At position t, label l scores `arc_scores(t)[state, l]` and leads to
    `next_state[state, l]`; the last state adds `final[state]`. `counts` and `leaves` score whole paths on top of that.
    `factors` has every factor that is switched on, uncomposed.
    """

    start = 0
    _instead = "with_factors(...) makes a new lattice"

    def __init__(self, labels: Labels, factors: Sequence[Factor], length: int, backbone: Backbone) -> None:
        self.labels = labels
        self.length = length
        self.backbone = backbone
        placed = [each.placed(length) if isinstance(each, Table) else each for each in factors]
        self._factors = tuple([each for each in placed if each.weight > 0])
        self._pairwise = [each for each in self._factors if isinstance(each, Pairwise) and length > 1]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Lattice, (self.labels, self._factors, self.length, self.backbone)

    @property
    def factors(self) -> list[Factor]:
        return list(self._factors)

    @property
    def counts(self) -> list[Factor]:
        return [each for each in self._factors if isinstance(each, Counts)]

    @property
    def leaves(self) -> list[Factor]:
        """Tables, global factors, and automata that are kept out of the intersection."""
        return [each for each in self._factors if each.at_leaves]

    @property
    def tables(self) -> list[Table]:
        """The leaves that read a few positions."""
        return [each for each in self._factors if isinstance(each, Table)]

    @cached_property
    def opaque(self) -> tuple[Factor, ...]:
        """The other leaves, of which a search knows only a bound until a sequence is whole."""
        return tuple(each for each in self.leaves if not isinstance(each, Table))

    def with_factors(self, factors: Sequence[Factor]) -> "Lattice":
        """A lattice of the same size over other factors, which are aligned with these labels already."""
        return Lattice(self.labels, factors, self.length, Backbone.of(self.labels, factors, self.backbone))

    def parts(self) -> list["Lattice"]:
        """A lattice for each automaton and each pairwise factor alone, for algorithms that make no intersection."""
        automata = [each.replace(at_leaves=False) for each in self.factors if isinstance(each, Automaton)]
        alone: list[Factor] = [*automata, *self._pairwise]
        return [Lattice(self.labels, [each], self.length, Backbone(self.labels, [each])) for each in alone]

    def hard_parts(self) -> list[Factor]:
        """Factors that give an allowed sequence 0, and any other -inf."""
        return [factor.hard_part() for factor in self._factors]

    def counting_automata(self) -> list[Automaton]:
        """The counts as automata, one for each row of each factor."""
        return [automaton for each in self.backbone.counts for automaton in each.automata(self.length)]

    @cached_property
    def unary(self) -> np.ndarray:
        """Positions × labels."""
        unary = None
        for factor in self.factors:
            if isinstance(factor, Unary) and self.length:
                scores = factor.scores if factor.weight == 1 else factor.weight * factor.scores
                unary = scores if unary is None else unary + scores
        return frozen(np.zeros((self.length, len(self.labels))) if unary is None else unary)

    @cached_property
    def pairwise(self) -> np.ndarray | None:
        """(Positions - 1) × previous label × label, or None."""
        if not self._pairwise:
            return None
        return frozen(reduce(np.add, (each.weight * each.edges for each in self._pairwise)))

    @cached_property
    def local(self) -> np.ndarray:
        """Unary and pairwise scores together, for the kernels: positions × context × labels."""
        if not self._pairwise:
            return self.unary.reshape(self.length, 1, len(self.labels))
        local = np.repeat(self.unary[:, None, :], len(self.labels), axis=1)
        local[1:] += self.pairwise
        return frozen(local)

    @cached_property
    def machine(self) -> Machine:
        machine = self.backbone.machine(remember_label=bool(self._pairwise))
        check_cells(self.length, len(machine.final))
        return machine

    @property
    def counters(self) -> Counters:
        return self.backbone.counters

    @cached_property
    def ends(self) -> Ends:
        return ends_of(self.tables, self.length)

    @property
    def n_states(self) -> int:
        return len(self.machine.final)

    @property
    def next_state(self) -> np.ndarray:
        """States × labels."""
        return self.machine.intersection.next_state

    @property
    def weights(self) -> np.ndarray:
        """States × labels: the automata's part of an arc's score."""
        return self.machine.weights

    @property
    def final(self) -> np.ndarray:
        return self.machine.final

    @property
    def context(self) -> np.ndarray:
        """For each state, the label last read if there are pairwise factors, and otherwise 0."""
        return self.machine.context.view(np.int32)

    def arc_scores(self, position: int, states: Any = slice(None)) -> np.ndarray:
        """States × labels: all that a step at this position scores, from the given states or from every state."""
        return self.machine.weights[states] + self.local[position][self.machine.context[states]]

    def to_torch(self) -> SimpleNamespace:
        """Copies of `unary`, `pairwise`, `next_state`, `weights`, `final` and `context` as tensors."""
        import torch

        arrays = {name: getattr(self, name) for name in ("unary", "pairwise", "weights", "final")}
        tensors = {name: None if array is None else torch.tensor(array) for name, array in arrays.items()}
        indices = {name: torch.tensor(getattr(self, name)).long() for name in ("next_state", "context")}
        return SimpleNamespace(**tensors, **indices)

    def score(self, path: Any) -> float:
        """The score of one path of label numbers under every factor, taken one by one and added up without rounding."""
        paths = self._checked([path])
        terms = [factor.weight * factor.terms(paths)[0] for factor in self._factors]
        return math.fsum(np.concatenate([[], *terms]).tolist())

    def score_paths(self, paths: Any, factors: Iterable[Factor] | None = None) -> np.ndarray:
        """The scores of many paths (paths × positions) under every factor, or under these of them."""
        paths = self._checked(paths)
        scores = np.zeros(len(paths))
        for factor in self._factors if factors is None else factors:
            scores += factor.weight * factor.terms(paths).sum(axis=1)
        return scores

    def _checked(self, paths: Any) -> np.ndarray:
        array = np.asarray(paths)
        if array.ndim != 2 or array.shape[1] != self.length:
            raise InputError(f"a path must have {self.length} labels; got paths of shape {array.shape}")
        if array.size and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= len(self.labels)):
            raise InputError(f"a path holds label numbers from 0 to {len(self.labels) - 1}; got {array.tolist()!r:.80}")
        return array.astype(np.int32, copy=False)

    def result(self, path: Any, upper_bound: float = math.inf, optimal: bool = False, **stats: Any) -> Decoding:
        """Wrap an algorithm's path of label numbers, scoring it under every factor."""
        score, names = self.score(path), self.labels.names(np.asarray(path, int))
        return Decoding(names, score, score if optimal else max(upper_bound, score), optimal, stats)

    def estimate(
        self,
        marginals: Any,
        log_partition: float = math.nan,
        entropy: float = math.nan,
        *,
        exact: bool = False,
        standard_error: float = math.inf,
        log_partition_error: float = math.inf,
        **stats: Any,
    ) -> Posterior:
        """Wrap an algorithm's marginals (positions × labels). Unless it states its errors, they are unknown."""
        shape, array = (self.length, len(self.labels)), checks.numbers(marginals, "marginals", ("positions", "labels"))
        if array.shape != shape and (array.size or self.length):
            raise InputError(f"marginals: expected {shape[0]} positions × {shape[1]} labels, got shape {array.shape}")
        array = array.reshape(shape)
        proper = (array.min(axis=1) > -1e-6) & (np.abs(array.sum(axis=1) - 1) < 1e-4)
        if not proper.all():
            row = array[proper.argmin()].tolist()
            raise InputError(f"marginals: position {proper.argmin()} is {row!r:.80}, not probabilities that sum to 1")
        errors = (0.0, 0.0, math.inf) if exact else (standard_error, log_partition_error, math.nan)
        return Posterior(self.labels, array, float(log_partition), float(entropy), exact, *errors, stats)

    def refuse(self, algorithm: str, factors: Iterable[Factor]) -> None:
        """Raise `Unsupported` if there are any `factors`: an algorithm never drops one silently."""
        named = [f"{each.shape} factor {each.name!r}{' at the leaves' if each.at_leaves else ''}" for each in factors]
        if named:
            listed = " or the ".join(named[:5]) + (f" or {len(named) - 5:,} more" if len(named) > 5 else "")
            raise Unsupported(f"{algorithm} cannot honour the {listed}; the default, 'auto', takes every factor")

    def infeasible(self) -> Infeasible:
        names = ", ".join(repr(factor.name) for factor in self._factors[:40]) + ", ..." * (len(self._factors) > 40)
        return Infeasible(f"no sequence of {self.length} labels is allowed by the factors {names}")

    def __repr__(self) -> str:
        return f"Lattice({self.length} positions × {len(self.labels)} labels, {len(self.factors)} factors)"


def check_cells(length: int, states: int) -> None:
    if length * states > limits.LATTICE_CELLS:
        what = f"a lattice of {length:,} positions × {states:,} states"
        limits.check("LATTICE_CELLS", length * states, what, "split the story, or use fewer states")
