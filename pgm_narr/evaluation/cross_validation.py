"""Cross-validation over whole stories or documents."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pgm_narr.core.estimator import clone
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
    found = {
        index: each
        for fold, result in zip(folds, results, strict=True)
        for index, each in zip(fold.test, result, strict=True)
    }
    return {index: found[index] for index in sorted(found)}


def cross_predict(
    estimator: Any, items: Sequence[Any], folds: Sequence[Fold], jobs: int = 1, scheduler: str | None = None
) -> dict[int, Any]:
    """Each tested item's prediction by a copy of the estimator that was fitted on its fold's other items."""
    return cross_apply(partial(_fit_predict, estimator), items, folds, jobs, scheduler)


def _run_fold(run: Callable[[list[Any], list[Any]], Sequence[Any]], items: Sequence[Any], fold: Fold) -> Sequence[Any]:
    return run([items[index] for index in fold.train], [items[index] for index in fold.test])


def _fit_predict(estimator: Any, train: list[Any], test: list[Any]) -> Any:
    return clone(estimator).fit(train).predict(test)
