"""Belief propagation between the positions, on one side, and the tables and counters on the other."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.inference.kernels.messages import BEST, count_messages, table_messages
from pgm_narr.lattice import Lattice

# Messages and beliefs stay finite, so that a message can be taken out of a belief again.
_STRONGEST_ODDS, _WEAKEST_MESSAGE, _WEAKEST_BELIEF = 50.0, -300.0, -690.0


class Messages:
    """What the positions are told: `by_tables` is ends × labels, and `by_counters` positions × counters, as log odds.

    `mode` is BEST for max-product, and SUMMED for sum-product.
    """

    def __init__(self, lattice: Lattice, mode: int) -> None:
        self.ends, self.counters, self.mode = lattice.ends, lattice.counters, mode
        self.by_tables = np.zeros((len(self.ends.table), len(lattice.labels)))
        self.by_counters = np.zeros((lattice.length, len(self.counters)))

    def total(self) -> np.ndarray:
        """Positions × labels."""
        total = self.by_counters @ self.counters.counted
        np.add.at(total, self.ends.position, self.by_tables)
        return total

    def listen(self, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From log beliefs that hold `total()`, the next `by_tables` and `by_counters`. What was heard is kept."""
        beliefs = _relative(beliefs, _WEAKEST_BELIEF)
        self.to_tables = beliefs[self.ends.position] - self.by_tables
        inside, outside = (self._pooled(beliefs, each) for each in (self.counters.counted, ~self.counters.counted))
        self.to_counters = inside - outside - self.by_counters
        odds, self.count_futures, self.count_pasts = count_messages(self.counters.table, self.to_counters, self.mode)
        told = table_messages(self.ends, self.to_tables, self.mode) if len(self.to_tables) else self.by_tables
        return _relative(told, _WEAKEST_MESSAGE), np.clip(odds, -_STRONGEST_ODDS, _STRONGEST_ODDS)

    def _pooled(self, beliefs: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """Positions × counters: the log belief in each set of labels."""
        if self.mode != BEST:
            return np.log(np.maximum(np.exp(beliefs) @ sets.T, 1e-300))
        pooled = [beliefs[:, each].max(axis=1, initial=_WEAKEST_BELIEF) for each in sets]
        return np.array(pooled).reshape(len(sets), len(beliefs)).T.copy()

    def move(self, by_tables: np.ndarray, by_counters: np.ndarray, pace: float) -> float:
        """Go this share of the way to new messages. Returns how far off the farthest was."""
        changes = by_tables - self.by_tables, by_counters - self.by_counters
        self.by_tables, self.by_counters = self.by_tables + pace * changes[0], self.by_counters + pace * changes[1]
        return max(float(np.abs(each).max(initial=0)) for each in changes)


def _relative(scores: np.ndarray, floor: float) -> np.ndarray:
    return np.maximum(scores - scores.max(axis=1, keepdims=True, initial=-1e300), floor)


def checked_damping(damping: float) -> float:
    if not checks.nonnegative(damping, "damping") < 1:
        raise InputError(f"damping is the share of an old message that is kept, and must be below 1, not {damping!r}")
    return float(damping)
