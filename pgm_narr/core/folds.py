"""The one way in which stories or documents are split into folds, for evaluation and inside `fit`."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError


class Fold(NamedTuple):
    train: list[int]
    test: list[int]


def make_folds(
    count: int, folds: int | None = None, train_only: Collection[int] = (), *, runs: bool = False
) -> list[Fold]:
    """Of the `count` items that may be scored, the i-th goes to fold i mod `folds`. None leaves one out at a time.

    With `runs`, each fold tests one stretch of neighbouring items instead. There are never more folds than items.
    """
    scored = sorted(set(range(count)).difference(train_only))
    if folds is not None and checks.whole(folds, "folds", least=0) < 2:
        raise InputError(f"cross-validation needs at least 2 folds, not {folds}")
    if count < 2 or not scored:
        raise InputError(
            f"cross-validation needs at least 2 labelled stories or documents, and there are {len(scored)}"
        )
    step = min(folds or len(scored), len(scored))
    tests = [run.tolist() for run in np.array_split(scored, step)] if runs else [scored[i::step] for i in range(step)]
    return [Fold(sorted(set(range(count)).difference(test)), test) for test in tests]
