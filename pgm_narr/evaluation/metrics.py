"""Scores with intervals. Labels come as one list for each story or document; a gold None is not scored.

Items of one story are not independent, so intervals and tests resample whole stories.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pgm_narr.core.errors import InputError

Grouped = Sequence[Sequence[Any]]
RESAMPLES = 2_000
_DRAWN_AT_ONCE = 2_000_000  # resamples × groups


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{self.value:.3f} [{self.low:.3f}, {self.high:.3f}]"

    def columns(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}


def bootstrap(statistic: Callable[[np.ndarray], np.ndarray], counts: ArrayLike, seed: int = 0) -> Estimate:
    """A percentile interval. `counts` is groups × anything; `statistic` maps resamples × their sums to a value each.

    One group tells nothing of the spread, so its interval is NaN.
    """
    table = np.asarray(counts, dtype=float)
    groups = len(table)
    value = float(statistic(table.sum(axis=0)[None])[0])
    if groups < 2:
        return Estimate(value, np.nan, np.nan)
    values = []
    for drawn in _draws(RESAMPLES, groups, groups, seed):
        cells = drawn + np.arange(0, drawn.size, groups)[:, None]  # counting them spares a copy of each group's counts
        times = np.bincount(cells.ravel(), minlength=drawn.size).reshape(drawn.shape)
        values.append(statistic(np.tensordot(times, table, axes=1)))
    return Estimate(value, *np.quantile(np.concatenate(values), [0.025, 0.975]).tolist())


def _draws(resamples: int, groups: int, choices: int, seed: int = 0) -> Iterator[np.ndarray]:
    """Blocks of resamples × groups. Importing SciPy's `bootstrap` would add a third to the time of `evaluate`."""
    random, step = np.random.default_rng(seed), max(1, _DRAWN_AT_ONCE // groups)
    for start in range(0, resamples, step):
        yield random.integers(choices, size=(min(step, resamples - start), groups))


def _divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0)


def ratio(parts: ArrayLike, wholes: ArrayLike) -> Estimate:
    """The sum of `parts` over the sum of `wholes`, each given for every group."""
    return bootstrap(lambda sums: _divide(sums[:, 0], sums[:, 1]), np.column_stack([parts, wholes]))


def f1(right: ArrayLike, predicted: ArrayLike, gold: ArrayLike) -> Estimate:
    """Micro-averaged F1, from each group's numbers of right, predicted and gold items."""
    return ratio(2 * np.asarray(right), np.asarray(predicted) + np.asarray(gold))


def _scored_pairs(gold: Grouped, predicted: Grouped) -> list[list[tuple[Any, Any]]]:
    if [len(group) for group in gold] != [len(group) for group in predicted]:
        raise InputError("gold and predicted labels differ in number")
    groups = [
        [pair for pair in zip(truths, guesses, strict=True) if pair[0] is not None]
        for truths, guesses in zip(gold, predicted, strict=True)
    ]
    if not any(groups):
        raise InputError("there are no gold labels to score against")
    return [group for group in groups if group]


def _hits(gold: Grouped, predicted: Grouped) -> tuple[np.ndarray, np.ndarray]:
    groups = _scored_pairs(gold, predicted)
    right = [sum(truth == guess for truth, guess in group) for group in groups]
    return np.array(right), np.array([len(group) for group in groups])


def accuracy(gold: Grouped, predicted: Grouped) -> Estimate:
    """The share of all items that are right."""
    return ratio(*_hits(gold, predicted))


def _numbered(gold: Grouped, predicted: Grouped, order: Sequence[Hashable] = ()) -> tuple[list[Any], np.ndarray]:
    """The labels that occur; and each scored item's group, gold label and predicted label, as three rows of numbers."""
    groups = _scored_pairs(gold, predicted)
    seen = dict.fromkeys(label for group in groups for pair in group for label in pair)
    labels = list(dict.fromkeys([*(label for label in order if label in seen), *seen]))
    index = {label: number for number, label in enumerate(labels)}
    items = [(row, index[truth], index[guess]) for row, group in enumerate(groups) for truth, guess in group]
    return labels, np.array(items).T


def _label_counts(gold: Grouped, predicted: Grouped, order: Sequence[Hashable] = ()) -> tuple[list[Any], np.ndarray]:
    """The labels that occur, and groups × (right, predicted, gold) × labels.

    F1 is taken from these: scikit-learn would cost seconds for one interval, and its import slows every command.
    """
    labels, (rows, truths, guesses) = _numbered(gold, predicted, order)
    counts = np.zeros((rows.max() + 1, 3, len(labels)))
    np.add.at(counts, (rows, 0, truths), truths == guesses)
    np.add.at(counts, (rows, 1, guesses), 1)
    np.add.at(counts, (rows, 2, truths), 1)
    return labels, counts


def macro_f1(gold: Grouped, predicted: Grouped) -> Estimate:
    """The mean F1 of the labels that are gold or predicted somewhere, as scikit-learn averages it."""

    def statistic(sums: np.ndarray) -> np.ndarray:
        occurrences = sums[:, 1] + sums[:, 2]
        return _divide(2 * sums[:, 0], occurrences).sum(axis=1) / (occurrences > 0).sum(axis=1)

    return bootstrap(statistic, _label_counts(gold, predicted)[1])


def per_label(gold: Grouped, predicted: Grouped, order: Sequence[Hashable] = ()) -> list[dict[str, Any]]:
    """One record for each label that occurs: its counts, precision, recall and F1."""
    labels, counts = _label_counts(gold, predicted, order)
    right, guessed, true = counts.sum(axis=0)
    columns = {
        "gold": true.astype(int),
        "predicted": guessed.astype(int),
        "precision": _divide(right, guessed),
        "recall": _divide(right, true),
        "f1": _divide(2 * right, guessed + true),
    }
    return [
        {"label": label} | {name: values[index].item() for name, values in columns.items()}
        for index, label in enumerate(labels)
    ]


def confusion(gold: Grouped, predicted: Grouped, order: Sequence[Hashable] = ()) -> tuple[list[Any], np.ndarray]:
    """The labels that occur, and the counts as gold × predicted."""
    labels, (_, truths, guesses) = _numbered(gold, predicted, order)
    matrix = np.zeros((len(labels), len(labels)), dtype=int)
    np.add.at(matrix, (truths, guesses), 1)
    return labels, matrix


class Difference(NamedTuple):
    gain: Estimate
    p_value: float


def paired_test(gold: Grouped, predicted: Grouped, baseline: Grouped, resamples: int = 10_000) -> Difference:
    """The gain in accuracy over a baseline, and a two-sided permutation test that swaps the two systems by group."""
    (ours, sizes), (theirs, _) = _hits(gold, predicted), _hits(gold, baseline)
    gains = ours - theirs
    swapped = ((2 * kept - 1) @ gains for kept in _draws(resamples, len(gains), 2))
    as_large = sum(int((np.abs(totals) >= abs(gains.sum())).sum()) for totals in swapped)
    return Difference(ratio(gains, sizes), (as_large + 1) / (resamples + 1))
