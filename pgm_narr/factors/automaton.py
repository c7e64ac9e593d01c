"""Deterministic weighted automata."""

import hashlib
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors import algebra, openfst
from pgm_narr.factors.factor import Factor, take_columns
from pgm_narr.factors.immutable import frozen

if TYPE_CHECKING:
    import networkx


class Automaton(Factor, Displayed, saved_as="Automaton"):
    """The score of a path: `next_state` and `weights` are states × labels, and `final` scores the state it ends in.

    An arc of weight -inf is forbidden, and its next state may be -1. With `at_leaves` the automaton stays out of the
    lattice and scores whole sequences only.
    """

    shape, table_names = "Automaton", ("weights", "final")

    def __init__(
        self,
        next_state: Any,
        weights: Any,
        start: int = 0,
        final: Any = None,
        *,
        labels: Iterable[Label] | None = None,
        state_names: Iterable[str] | None = None,
        at_leaves: bool = False,
        name: str | None = None,
        weight: float = 1.0,
    ) -> None:
        super().__init__(labels, name, weight)
        self.weights = self._checked(weights, "weights", ("states", "labels"))
        states = len(self.weights)
        algebra.check_size(states, self.weights.shape[1], repr(self.name))
        targets = checks.numbers(next_state, f"{self.name}: next_state", ("states", "labels"))
        if targets.shape != self.weights.shape or not targets.size:
            raise InputError(f"{self.name}: next_state has shape {targets.shape} and weights {self.weights.shape}")
        lowest = np.where(self.weights > -np.inf, 0, -1)
        bad = ~((targets >= lowest) & (targets < states) & (targets == np.floor(targets)))
        if bad.any():
            where = np.argwhere(bad)[0].tolist()
            raise InputError(
                f"{self.name}: next_state{where} is {targets[bad][0]:g}, not a state from 0 to {states - 1}"
            )
        self.next_state = np.maximum(targets, 0).astype(np.int32)
        self.start = checks.whole(start, f"{self.name}: start", least=0)
        if self.start >= states:
            raise InputError(f"{self.name}: start is {start}, not a state from 0 to {states - 1}")
        final = np.zeros(states) if final is None else final
        self.final = self._checked(final, "final", ("states",))
        self.state_names = None if state_names is None else tuple(map(str, state_names))
        for what, each in ("final", self.final), ("state_names", self.state_names):
            if each is not None and len(each) != states:
                raise InputError(f"{self.name}: {what} has {len(each)} entries for {states} states")
        vars(self)["at_leaves"] = bool(at_leaves)
        self._check_width(self.labels)

    @classmethod
    def from_step(
        cls,
        labels: Iterable[Label],
        start: Hashable,
        step: Callable[[Any, Label], tuple[Hashable, float] | None],
        final: Callable[[Any], float] | None = None,
        **options: Any,
    ) -> Self:
        """Explore `step(state, label) -> (next state, log score)` from `start`; None forbids the label there.

        A state is any hashable value. `final(state)` is the log score of ending in it.
        """
        labels, name = Labels(labels), options.get("name") or "automaton"
        states, numbers = [start], {start: 0}
        targets, weights = [], []
        most = min(limits.AUTOMATON_STATES, limits.AUTOMATON_ARCS // len(labels))
        for state in states:  # the list grows as states are found
            for label in labels:
                arc = step(state, label)
                if arc is not None and not (isinstance(arc, tuple) and len(arc) == 2 and isinstance(arc[0], Hashable)):
                    raise InputError(
                        f"{name}: step({state!r}, {label!r}) gave {arc!r}, not (hashable next state, log score) or None"
                    )
                target, score = (state, -np.inf) if arc is None or arc[1] == -np.inf else arc
                if numbers.setdefault(target, len(states)) == len(states):
                    states.append(target)
                targets.append(numbers[target])
                weights.append(score)
            if len(states) > most:
                algebra.check_size(len(states), len(labels), repr(name), "make it remember less")
        shape = (len(states), len(labels))
        ends = None if final is None else [final(state) for state in states]
        return cls(
            np.reshape(targets, shape),
            np.reshape(weights, shape),
            final=ends,
            labels=labels,
            state_names=(f"{state!r:.60}" for state in states),
            **options,
        )

    @classmethod
    def from_openfst(cls, text: str, labels: Iterable[Label], **options: Any) -> Self:
        """Read a deterministic acceptor in OpenFst's text format, whose weights are costs (negated log scores)."""
        labels = Labels(labels)
        next_state, weights, final = openfst.parse(text, labels)
        return cls(next_state, weights, final=final, labels=labels, **options)

    def to_openfst(self) -> str:
        """The automaton as OpenFst acceptor text. Without label names, the labels are numbered from 1."""
        labels = self.labels or range(1, self.n_labels + 1)
        return openfst.write(self.next_state, self.weights, self.start, self.final, labels)

    def to_networkx(self) -> "networkx.MultiDiGraph":
        """States as nodes (`name`, `start`, `final`) and allowed arcs as edges (`label`, `weight`)."""
        import networkx

        graph = networkx.MultiDiGraph(name=self.name)
        for state, name in enumerate(self.state_names or map(str, range(self.n_states))):
            graph.add_node(state, name=name, start=state == self.start, final=float(self.final[state]))
        labels = self.labels or range(self.n_labels)
        for state, label in np.argwhere(self.weights > -np.inf).tolist():
            target, weight = int(self.next_state[state, label]), float(self.weights[state, label])
            graph.add_edge(state, target, label=labels[label], weight=weight)
        return graph

    def minimize(self) -> Self:
        """The same scores from fewer states: useless ones go, and those with the same arcs and futures merge."""
        next_state, weights, final = algebra.minimize(self.next_state, self.weights, self.start, self.final)
        tables = {"next_state": frozen(next_state), "weights": frozen(weights), "final": frozen(final)}
        return self._changed(start=0, state_names=None, **tables)

    def replace(self, *, at_leaves: bool | None = None, **changes: Any) -> Self:
        """A copy with another name or weight, or scored elsewhere."""
        twin = super().replace(**changes)
        return twin if at_leaves is None else twin._changed(at_leaves=bool(at_leaves))

    @property
    def n_states(self) -> int:
        return len(self.weights)

    def as_chain(self) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """Scores for the first label, for each pair of neighbours and for the last, if it remembers only one label."""
        allowed = self.weights > -np.inf
        after = np.where(allowed, self.next_state, 0).max(axis=0)
        if (allowed & (self.next_state != after)).any():
            return None
        return self.weights[self.start], self.weights[after], self.final[after]

    def topology(self) -> bytes:
        """A digest of all that an intersection depends on: which arcs and endings exist, but not their scores."""
        arcs = np.where(self.weights > -np.inf, self.next_state, -1)
        parts = (np.array([self.start, *arcs.shape]), arcs, self.final > -np.inf)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()

    def cells(self, paths: np.ndarray) -> list[np.ndarray]:
        from pgm_narr.factors.walk import walk  # numba loads only once something is scored

        offsets = np.arange(len(paths) + 1) * paths.shape[1]
        arcs, last = walk(self.next_state, self.start, paths.astype(np.int32).ravel(), offsets)
        return [arcs.reshape(paths.shape), last[:, None]]

    def _places(self, n_terms: int, length: int) -> np.ndarray:
        return np.arange(n_terms)

    def _take(self, columns: np.ndarray) -> dict[str, Any]:
        stay = np.arange(self.n_states)[:, None]
        return {
            "next_state": take_columns(self.next_state, columns, stay),
            "weights": take_columns(self.weights, columns),
        }

    def __repr__(self) -> str:
        return self._repr(f"{self.n_states} states × {self.n_labels} labels{', at leaves' if self.at_leaves else ''}")
