"""Cross-validation over whole stories or documents."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pgm_narr.core.folds import Fold
from pgm_narr.core.parallel import imap


def cross_apply(
    run: Callable[[list[Any], list[Any]], Sequence[Any]],
    items: Sequence[Any],
    folds: Sequence[Fold],
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[int, Any]:
    """Call `run(train, test)` on each fold. It gives one result for each test item; they return by index, in order."""
    results = imap(partial(_run_fold, run, items), folds, jobs, scheduler)
    found: dict[int, Any] = {}
    for fold, result in zip(folds, results, strict=True):
        found.update(zip(fold.test, result, strict=True))
    return {index: found[index] for index in sorted(found)}


def _run_fold(run: Callable[[list[Any], list[Any]], Sequence[Any]], items: Sequence[Any], fold: Fold) -> Sequence[Any]:
    return run([items[index] for index in fold.train], [items[index] for index in fold.test])
