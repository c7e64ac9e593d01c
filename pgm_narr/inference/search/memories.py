"""How a prefix carries tables: it remembers the labels that each open one has read, and scores it end by end.

A table's level k has an axis for each of its first k ends, and values the rest in some way. Level 0 is 0 and the last
level is the table itself, so the gains from level to level add up to its score, however the rest was valued.
"""

from collections.abc import Callable

import numpy as np

from pgm_narr.lattice import Lattice
from pgm_narr.lattice.counters import WORD_BITS
from pgm_narr.lattice.ends import each_table

Layout = tuple[np.ndarray, int]
Valuation = Callable[[np.ndarray, int], np.ndarray]  # a level without its last axis, which belongs to this end


def ignored(level: np.ndarray, end: int) -> np.ndarray:
    return np.zeros(level.shape[:-1])


def at_best(level: np.ndarray, end: int) -> np.ndarray:
    return level.max(axis=-1)


def layout(lattice: Lattice) -> Layout:
    """The `reads` of `growth.Space`, and the number of words in a key. A closed table's place is used again."""
    ends, n_labels, first_word = lattice.ends, len(lattice.labels), lattice.counters.key_words
    if not len(ends.table):
        return np.empty((0, 5), np.int64), first_word
    depth = np.arange(len(ends.table)) - ends.end_starts[ends.table]
    is_last = np.append(depth[1:] == 0, True)
    bits = max(int(n_labels ** depth.max() - 1).bit_length(), 1)
    places, free, taken = np.empty(len(ends.end_starts) - 1, int), list[int](), 0
    for position in np.unique(ends.position).tolist():
        here = ends.by_position[ends.position_starts[position] : ends.position_starts[position + 1]]
        for end in here[depth[here] == 0]:
            places[ends.table[end]], taken = (free.pop(), taken) if free else (taken, taken + 1)
        free += places[ends.table[here[is_last[here]]]].tolist()
    word, place = np.divmod(places[ends.table], WORD_BITS // bits)
    first_row = np.cumsum(n_labels**depth) - n_labels**depth
    reads = np.column_stack(np.broadcast_arrays(first_word + word, place * bits, (1 << bits) - 1, first_row, is_last))
    return reads[ends.by_position].astype(np.int64), first_word + int(word.max()) + 1


def gains(lattice: Lattice, lent: np.ndarray | None, valuation: Valuation) -> np.ndarray:
    """The `gains` of `growth.Space`, for the tables less what they `lent` to the local scores (ends × labels)."""
    n_labels = len(lattice.labels)
    rows = [np.empty((0, n_labels))]
    if not len(lattice.ends.table):
        return rows[0]
    debts = None if lent is None else np.where(lent > -np.inf, -lent, -np.inf)
    for own_ends, level in each_table(lattice.ends, n_labels):
        for end in own_ends if debts is not None else ():
            level = level + debts[end].reshape((-1,) + (1,) * (own_ends[-1] - end))  # type: ignore[index]
        own = []
        for end in reversed(own_ends[1:]):
            lower = valuation(level, end)
            own.append((level - np.maximum(lower, -1e300)[..., None]).reshape(-1, n_labels))
            level = lower
        rows += [level[None], *reversed(own)]
    return np.concatenate(rows)
