"""All `Table` factors, laid out for the kernels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pgm_narr.factors import Table
from pgm_narr.factors.immutable import frozen


class Ends(NamedTuple):
    """An end is where a table meets one of its positions. A table's ends, and its axes, are in the story's order."""

    scores: np.ndarray  # every table's weighted scores, flat
    score_starts: np.ndarray  # tables + 1: where each table's scores start
    end_starts: np.ndarray  # tables + 1: each table's first end
    table: np.ndarray  # for each end
    position: np.ndarray  # for each end
    by_position: np.ndarray  # the ends, sorted by position
    position_starts: np.ndarray  # positions + 1: where each position starts in `by_position`


def in_story_order(table: Table) -> tuple[list[int], np.ndarray]:
    """A table's positions, sorted, and its weighted scores with their axes to match."""
    axes = sorted(range(len(table.positions)), key=table.positions.__getitem__)
    return sorted(table.positions), table.weight * table.scores.transpose(axes)


def ends_of(tables: Sequence[Table], length: int) -> Ends:
    return _laid_out(tables, length) if tables else _without_tables(length)


@lru_cache(maxsize=64)
def _without_tables(length: int) -> Ends:
    return _laid_out((), length)


def _laid_out(tables: Sequence[Table], length: int) -> Ends:
    ordered = [in_story_order(table) for table in tables]
    arities = np.array([len(positions) for positions, _ in ordered], int)
    position = np.array([each for positions, _ in ordered for each in positions], int)
    arrays = (
        np.concatenate([[], *(scores.ravel() for _, scores in ordered)]),
        np.cumsum([0, *(scores.size for _, scores in ordered)]),
        np.append(0, np.cumsum(arities)),
        np.repeat(np.arange(len(tables)), arities),
        position,
        np.argsort(position, kind="stable"),
        np.append(0, np.cumsum(np.bincount(position, minlength=length))),
    )
    return Ends(*map(frozen, arrays))


def each_table(ends: Ends, n_labels: int) -> list[tuple[range, np.ndarray]]:
    """Each table's ends, and its scores with an axis for each of them."""
    first_ends, first_scores = ends.end_starts.tolist(), ends.score_starts.tolist()
    return [
        (range(first, last), ends.scores[start:stop].reshape((n_labels,) * (last - first)))
        for first, last, start, stop in zip(first_ends, first_ends[1:], first_scores, first_scores[1:], strict=False)
    ]
