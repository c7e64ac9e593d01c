"""Where each function falls in a tale, and which follows which. Both start from a prior, so a few tales add to many."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr.core.labels import HOLE, Label
from pgm_narr.experts import Expert, RowExpert
from pgm_narr.experts.base import Targets, smoothed_logs
from pgm_narr.factors import Automaton

_GRID = np.linspace(0, 1, 41)


class Position(RowExpert, saved_as="propp.Position"):
    """The log density of a position (0 to 1) given each label: a kernel estimate, 0 where it is uniform.

    `prior` is another one's `shares_`, and counts as `strength` segments of each label; without it, the uniform does.
    """

    def __init__(
        self,
        prior: np.ndarray | None = None,
        strength: float = 10.0,
        bandwidth: float = 0.08,
        *,
        on: str | None = "position",
        name: str = "position",
        weight: float = 1.0,
    ) -> None:
        self.prior, self.strength, self.bandwidth = prior, strength, bandwidth
        self.on, self.name, self.weight = on, name, weight

    def fit_rows(self, rows: Any, targets: np.ndarray) -> None:
        kernels = np.exp(-0.5 * ((_places(rows)[:, None] - _GRID) / self.bandwidth) ** 2)
        counts = np.zeros((len(self.labels_), len(_GRID)))
        np.add.at(counts, targets, kernels / kernels.sum(axis=1, keepdims=True))
        counts += self.strength * (1 / len(_GRID) if self.prior is None else self.prior)
        self.shares_ = counts / counts.sum(axis=1, keepdims=True)

    def score_rows(self, rows: Any) -> np.ndarray:
        return np.log(len(_GRID) * self.shares_.T[np.rint(_places(rows) * (len(_GRID) - 1)).astype(int)])


def _places(rows: Any) -> np.ndarray:
    return np.asarray(rows, dtype=float).ravel().clip(0, 1)


class Succession(Expert, saved_as="propp.Succession"):
    """A first-order Markov chain whose rows are drawn towards those of `prior`, which count as `strength` steps each.

    `prior` is (the start, then each label) × labels, such as another one's `shares_`.
    """

    reads_input = False

    def __init__(self, prior: np.ndarray, strength: float = 20.0, *, name: str = "markov", weight: float = 1.0) -> None:
        self.prior, self.strength, self.name, self.weight = prior, strength, name, weight

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        counts = self.strength * self.prior
        for path in self._encode(y, labels):
            known = (path != HOLE) & (np.append(0, path[:-1]) != HOLE)
            np.add.at(counts, (np.append(0, path[:-1] + 1)[known], path[known]), 1)
        self.shares_ = np.exp(smoothed_logs(counts, 0))
        return self

    def factor(self, x: Any = None) -> Automaton:
        self.check_fitted()
        next_state = np.broadcast_to(np.arange(1, len(self.shares_)), self.shares_.shape)
        return Automaton(next_state, np.log(self.shares_), labels=self.labels_, name=self.title)


def canonical_order(ranks: np.ndarray) -> np.ndarray:
    """A prior for `Succession`, from each label's rank in Propp's order: the nearer ahead, the likelier."""
    ahead = ranks - np.append(-1, ranks)[:, None]
    odds = np.where(ahead > 0, 1 / (1 + np.abs(ahead)), 0.03)
    return odds / odds.sum(axis=1, keepdims=True)
