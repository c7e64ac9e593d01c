"""One pomegranate distribution for each label, fitted and scored together.

Normal and categorical ones are arrays here, for all labels at once. pomegranate takes a pass over the rows for each
label, sums squares in float32 without centring them, and has no floor under a variance.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from pomegranate.distributions import Categorical, Normal
from scipy.sparse import csr_array

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, RowError

_FLOOR = 1e-9  # under any variance, as a share of the variance over all rows
_CATEGORIES = 1_000_000
_BLOCK_CELLS = 100_000  # products of features that are held at once


class Normals(NamedTuple):
    means: np.ndarray  # labels × features
    variances: np.ndarray  # labels × features, or labels × features × features
    kind: str

    @classmethod
    def of(cls, fitted: Sequence[Any]) -> Self:
        means, variances = _stacked(fitted, "means"), _stacked(fitted, "covs")
        if variances.ndim < 3:
            variances = np.broadcast_to(variances.reshape(len(means), -1), means.shape)
        return cls(means, variances, fitted[0].covariance_type)

    @classmethod
    def fit(cls, given: Sequence[Any], rows: np.ndarray, weights: np.ndarray) -> Self:
        kind, size = given[0].covariance_type, rows.shape[1]
        if kind not in ("full", "diag", "sphere"):
            raise InputError(f"covariance_type is 'full', 'diag' or 'sphere', not {kind!r}")
        if not np.abs(rows).max(initial=0) < 1e100:
            raise InputError("a feature is too large to be squared; rescale it")
        columns = np.ascontiguousarray((rows - rows[0]).T)  # a constant feature is now exactly 0
        centre, spread = columns.mean(axis=1), columns.std(axis=1)
        constant = spread == 0  # it gets variance 1 under every label, and so favours none
        spread[constant] = 1.0
        first, second = _pairs(size, kind == "full")
        standard = (columns - centre[:, None]) / spread[:, None]
        sums: Any = sum(moments @ weights[block] for block, moments in _moments(standard, first, second))
        means, products = np.split((sums[1:] / sums[0]).T, [size], axis=1)
        entries = products - means[:, first] * means[:, second]
        if kind == "sphere":
            variances = (np.maximum(entries, _FLOOR) * spread**2).mean(axis=1, keepdims=True).repeat(size, axis=1)
        elif kind == "diag":
            variances = np.maximum(entries + constant, _FLOOR) * spread**2
        else:
            matrices = np.empty((len(means), size, size))
            matrices[:, first, second] = matrices[:, second, first] = entries
            values, vectors = np.linalg.eigh(matrices + np.diag(constant))
            variances = (vectors * np.maximum(values, _FLOOR)[:, None]) @ vectors.mT * np.outer(spread, spread)
        return cls(rows[0] + centre + means * spread, variances, kind)

    def score(self, rows: np.ndarray) -> np.ndarray:
        centre, size, full = self.means.mean(axis=0), rows.shape[1], self.variances.ndim == 3
        means, (first, second) = self.means - centre, _pairs(size, full)
        if full:
            precisions, log_volumes = np.linalg.inv(self.variances), np.linalg.slogdet(self.variances)[1]
            quadratic = np.where(first == second, -0.5, -1.0) * precisions[:, first, second]
            linear = np.einsum("kij,kj->ki", precisions, means)
        else:
            quadratic, linear = -0.5 / self.variances, means / self.variances
            log_volumes = np.log(self.variances).sum(axis=1)
        offsets = -0.5 * ((linear * means).sum(axis=1) + log_volumes + size * np.log(2 * np.pi))
        coefficients, scores = np.column_stack([offsets, linear, quadratic]).T, np.empty((len(rows), len(means)))
        for block, moments in _moments(np.ascontiguousarray((rows - centre).T), first, second):
            np.matmul(moments.T, coefficients, out=scores[block])
        return scores

    def distributions(self) -> list[Any]:
        pairs = zip(self.means, self.variances, strict=True)
        return [Normal(torch.tensor(mean), torch.tensor(variance), self.kind) for mean, variance in pairs]


def _pairs(n_features: int, full: bool) -> tuple[np.ndarray, np.ndarray]:
    """The entries of a covariance matrix that count."""
    first, second = np.triu_indices(n_features) if full else np.diag_indices(n_features)
    return first, second


def _moments(columns: np.ndarray, first: np.ndarray, second: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For blocks of rows: 1, each feature, and each pair's product. A normal's log density is linear in them."""
    step = max(_BLOCK_CELLS // max(len(first), 1), 64)
    for start in range(0, columns.shape[1], step):
        block = columns[:, start : start + step]
        yield slice(start, start + step), np.vstack([np.ones(block.shape[1]), block, block[first] * block[second]])


class Categories(NamedTuple):
    chances: np.ndarray  # labels × features × categories

    @classmethod
    def of(cls, fitted: Sequence[Any]) -> Self:
        return cls(_stacked(fitted, "probs"))

    @classmethod
    def fit(cls, given: Sequence[Any], rows: np.ndarray, weights: np.ndarray) -> Self:
        codes, places = _codes(rows), np.arange(len(rows))
        size = max(codes.max() + 1, *(each.n_keys or 0 for each in given))
        marks = (csr_array((np.ones(len(rows)), (column, places)), (size, len(rows))) for column in codes.T)
        counts = np.stack([each @ weights for each in marks]).transpose(2, 0, 1)
        counts += np.array([float(each.pseudocount) for each in given])[:, None, None]
        return cls(counts / counts.sum(axis=2, keepdims=True))

    def score(self, rows: np.ndarray) -> np.ndarray:
        """A category that no label has ever had is unobserved."""
        chances = np.pad(self.chances.transpose(1, 2, 0), ((0, 0), (0, 1), (0, 0)))  # one more, for all later ones
        with np.errstate(divide="ignore"):
            tables = np.where(chances.any(axis=2, keepdims=True), np.log(chances), 0.0)
        codes = np.minimum(_codes(rows), tables.shape[1] - 1)
        first, *others = (table[column] for table, column in zip(tables, codes.T, strict=True))
        return sum(others, first)

    def distributions(self) -> list[Any]:
        return [Categorical(torch.tensor(table)) for table in self.chances]


def _codes(rows: np.ndarray) -> np.ndarray:
    if len(bad := np.argwhere((rows < 0) | (rows >= _CATEGORIES) | (rows != np.floor(rows)))):
        rule = f"a category is a whole number from 0 to {_CATEGORIES - 1:,}"
        raise RowError("Categorical", f"{rows[tuple(bad[0])]:g}", bad[0].tolist(), rule)
    return rows.astype(np.intp)


def _stacked(fitted: Sequence[Any], name: str) -> np.ndarray:
    arrays = [checks.as_array(getattr(each, name)) for each in fitted]
    if len(shapes := {array.shape for array in arrays}) > 1:
        raise InputError(f"the labels' {name} differ in shape: {sorted(shapes)}")
    return np.array(arrays, float)


class Others(NamedTuple):
    """Any distributions, one by one, through pomegranate."""

    fitted: Sequence[Any]

    @classmethod
    def of(cls, fitted: Sequence[Any]) -> Self:
        return cls(fitted)

    @classmethod
    def fit(cls, given: Sequence[Any], rows: np.ndarray, weights: np.ndarray) -> Self:
        fitted = [_in_float64(copy.deepcopy(each)) for each in given]
        for distribution, column in zip(fitted, weights.T, strict=True):
            with _explained(distribution, rows):
                data = _tensor(rows, distribution)
                distribution.fit(data, sample_weight=torch.tensor(column))
                if not (distribution.log_probability(data[:100]) < np.inf).all():
                    raise ValueError("its fit gives no finite density")
        return cls(fitted)

    def score(self, rows: np.ndarray) -> np.ndarray:
        columns = []
        for distribution in self.fitted:
            with _explained(distribution, rows[:1]):
                columns.append(checks.as_array(distribution.log_probability(_tensor(rows, distribution))))
        return np.column_stack(columns).astype(float)

    def distributions(self) -> list[Any]:
        return list(self.fitted)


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


Family = Normals | Categories | Others


def family_of(distributions: Sequence[Any]) -> type[Family]:
    kinds = {(type(each), getattr(each, "covariance_type", None)) for each in distributions}
    kind = kinds.pop()[0] if len(kinds) == 1 else None
    if kind in (Normal, Categorical) and not any(each.frozen or each.inertia for each in distributions):
        return Normals if kind is Normal else Categories
    return Others
