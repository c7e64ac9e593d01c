"""Fitting and scoring one pomegranate distribution for each label.

Normal and categorical ones are done here for all labels at once. pomegranate takes a pass over the rows for each
label, sums squares in float32 without centring them, and has no floor under a variance.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from pomegranate.distributions import Categorical, Normal
from scipy.sparse import csr_array

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, RowError

_FLOOR = 1e-9  # under any variance, as a share of the variance over all rows
_BLOCK_CELLS = 250_000  # products of features that are held at once


class Family(NamedTuple):
    fit: Callable[[Sequence[Any], np.ndarray, np.ndarray], list[Any]]  # given, rows, weights (rows × labels)
    score: Callable[[Sequence[Any], np.ndarray], np.ndarray]  # fitted, rows -> rows × labels


def family_of(distributions: Sequence[Any]) -> Family:
    kinds = {(type(each), getattr(each, "covariance_type", None)) for each in distributions}
    kind = kinds.pop()[0] if len(kinds) == 1 else None
    if kind in (Normal, Categorical) and not any(each.frozen or each.inertia for each in distributions):
        return Family(_fit_normals, _score_normals) if kind is Normal else Family(_fit_categories, _score_categories)
    return Family(_fit_each, _score_each)


def _pairs(n_features: int, full: bool) -> tuple[np.ndarray, np.ndarray]:
    """The entries of a covariance matrix that count."""
    first, second = np.triu_indices(n_features) if full else np.diag_indices(n_features)
    return first, second


def _moments(rows: np.ndarray, first: np.ndarray, second: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of rows as columns: 1, each feature, and each pair's product. A normal's log density is linear in them."""
    step = max(_BLOCK_CELLS // max(len(first), 1), 64)
    for start in range(0, len(rows), step):
        block = np.ascontiguousarray(rows[start : start + step].T)
        yield slice(start, start + step), np.vstack([np.ones(block.shape[1]), block, block[first] * block[second]])


def _fit_normals(given: Sequence[Any], rows: np.ndarray, weights: np.ndarray) -> list[Any]:
    kind, size = given[0].covariance_type, rows.shape[1]
    if kind not in ("full", "diag", "sphere"):
        raise InputError(f"covariance_type is 'full', 'diag' or 'sphere', not {kind!r}")
    if not np.abs(rows).max(initial=0) < 1e100:
        raise InputError("a feature is too large to be squared; rescale it")
    shifted = rows - rows[0]  # so that a constant feature is exactly 0
    centre, spread = shifted.mean(axis=0), shifted.std(axis=0)
    constant = spread == 0
    spread[constant] = 1.0
    first, second = _pairs(size, kind == "full")
    sums = sum(moments @ weights[block] for block, moments in _moments((shifted - centre) / spread, first, second))
    means, products = np.split((sums[1:] / sums[0]).T, [size], axis=1)
    entries = products - means[:, first] * means[:, second]
    if kind == "sphere":
        variances = (np.maximum(entries, _FLOOR) * spread**2).mean(axis=1, keepdims=True).repeat(size, axis=1)
    elif kind == "diag":  # a constant feature gets variance 1 under every label, and so favours none
        variances = np.maximum(entries + constant, _FLOOR) * spread**2
    else:
        matrices = np.empty((len(means), size, size))
        matrices[:, first, second] = matrices[:, second, first] = entries
        values, vectors = np.linalg.eigh(matrices + np.diag(constant))
        variances = (vectors * np.maximum(values, _FLOOR)[:, None]) @ vectors.mT * np.outer(spread, spread)
    parameters = zip(torch.tensor(rows[0] + centre + means * spread), torch.tensor(variances), strict=True)
    return [Normal(mean.clone(), variance.clone(), kind) for mean, variance in parameters]


def _score_normals(fitted: Sequence[Any], rows: np.ndarray) -> np.ndarray:
    means, size = np.array([checks.as_array(each.means) for each in fitted], float), rows.shape[1]
    variances = np.array([checks.as_array(each.covs) for each in fitted], float)
    centre, full = means.mean(axis=0), variances.ndim == 3
    means -= centre
    first, second = _pairs(size, full)
    if full:
        precisions = np.linalg.inv(variances)
        quadratic = np.where(first == second, -0.5, -1.0) * precisions[:, first, second]
        linear, log_determinants = np.einsum("kij,kj->ki", precisions, means), np.linalg.slogdet(variances)[1]
    else:
        variances = np.broadcast_to(variances.reshape(len(means), -1), means.shape)
        quadratic, linear, log_determinants = -0.5 / variances, means / variances, np.log(variances).sum(axis=1)
    offsets = -0.5 * ((linear * means).sum(axis=1) + log_determinants + size * np.log(2 * np.pi))
    coefficients, scores = np.column_stack([offsets, linear, quadratic]).T, np.empty((len(rows), len(means)))
    for block, moments in _moments(rows - centre, first, second):
        np.matmul(moments.T, coefficients, out=scores[block])
    return scores


def _codes(rows: np.ndarray) -> np.ndarray:
    if len(bad := np.argwhere((rows < 0) | (rows > 2**24) | (rows != np.floor(rows)))):
        found, rule = f"{rows[tuple(bad[0])]:g}", "a category is a whole number from 0 to 16,777,216"
        raise RowError("Categorical", found, bad[0].tolist(), rule)
    return rows.astype(np.intp)


def _fit_categories(given: Sequence[Any], rows: np.ndarray, weights: np.ndarray) -> list[Any]:
    codes, places = _codes(rows), np.arange(len(rows))
    size = max(codes.max() + 1, *(each.n_keys or 0 for each in given))
    marks = (csr_array((np.ones(len(rows)), (column, places)), (size, len(rows))) for column in codes.T)
    counts = np.stack([each @ weights for each in marks]).transpose(2, 0, 1)  # labels × features × categories
    counts += np.array([float(each.pseudocount) for each in given])[:, None, None]
    return [Categorical(torch.tensor(table)) for table in counts / counts.sum(axis=2, keepdims=True)]


def _score_categories(fitted: Sequence[Any], rows: np.ndarray) -> np.ndarray:
    """A category that no label has ever had is unobserved."""
    chances = np.stack([checks.as_array(each.probs) for each in fitted], axis=2).astype(float)
    chances = np.pad(chances, ((0, 0), (0, 1), (0, 0)))  # features × categories × labels, and one for all later ones
    with np.errstate(divide="ignore"):
        tables = np.where(chances.any(axis=2, keepdims=True), np.log(chances), 0.0)
    codes = np.minimum(_codes(rows), tables.shape[1] - 1)
    return np.sum([table[column] for table, column in zip(tables, codes.T, strict=True)], axis=0)


@contextmanager
def _explained(distribution: Any, rows: np.ndarray) -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError, IndexError, AttributeError) as error:  # pomegranate raises each on unfit data
        constant = np.flatnonzero(np.ptp(rows, axis=0) == 0).tolist() if len(rows) > 1 else []
        hint = f"; the features {constant} are constant, so try without them" if constant else ""
        raise InputError(f"{type(distribution).__name__} cannot describe these rows ({error}){hint}") from error


def _in_float64(distribution: Any) -> Any:
    for part in getattr(distribution, "distributions", ()):  # some hold their parts in a plain list
        _in_float64(part)
    return distribution.double()


def _tensor(rows: np.ndarray, distribution: Any) -> Any:
    """Categorical distributions index with their input."""
    parts = [distribution, *getattr(distribution, "distributions", ())]
    if any("Categorical" in type(part).__name__ for part in parts):
        return torch.tensor(_codes(rows))
    return torch.tensor(rows, dtype=next(distribution.parameters()).dtype)


def _fit_each(given: Sequence[Any], rows: np.ndarray, weights: np.ndarray) -> list[Any]:
    fitted = [_in_float64(copy.deepcopy(each)) for each in given]
    for distribution, column in zip(fitted, weights.T, strict=True):
        with _explained(distribution, rows):
            data = _tensor(rows, distribution)
            distribution.fit(data, sample_weight=torch.tensor(column))
            if not (distribution.log_probability(data[:100]) < np.inf).all():
                raise ValueError("its fit gives no finite density")
    return fitted


def _score_each(fitted: Sequence[Any], rows: np.ndarray) -> np.ndarray:
    columns = []
    for distribution in fitted:
        with _explained(distribution, rows[:1]):
            columns.append(checks.as_array(distribution.log_probability(_tensor(rows, distribution))))
    return np.column_stack(columns).astype(float)
