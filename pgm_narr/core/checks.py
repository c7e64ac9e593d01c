"""Checks on the numbers that users pass in."""

import math
from typing import Any

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, RowError

_REAL = (float, int, np.floating, np.integer)
LARGEST_SCORE = 1e100  # far from where a weighted sum of scores could overflow
SCORE_RULE = f"a log score is -inf, for impossible, or a number from {-LARGEST_SCORE:g} to {LARGEST_SCORE:g}"


def as_array(tensor: Any) -> np.ndarray:
    """A torch tensor's values, from any device. NumPy has no bfloat16 or float8, so those widen to float32."""
    tensor = tensor.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def numbers(values: Any, what: str, axes: tuple[str, ...], copy: bool = False) -> np.ndarray:
    """`values` as a float64 array with one dimension for each name in `axes`."""
    try:
        array = np.asarray(as_array(values) if hasattr(values, "detach") else values)
        if array.dtype.kind == "c":
            raise TypeError("complex values")
        array = array.astype(np.float64, order="C", copy=copy)
    except (TypeError, ValueError) as error:
        if isinstance(values, list | tuple):
            _refuse_odd_row(values, what)
        raise InputError(f"{what}: expected numbers, {' × '.join(axes)} ({error})") from error
    if array.shape == (0,):
        return array.reshape((0,) * len(axes))
    if array.ndim != len(axes):
        raise InputError(f"{what}: expected {' × '.join(axes)}, got shape {array.shape}")
    return array


def log_scores(values: Any, what: str, axes: tuple[str, ...], copy: bool = True) -> np.ndarray:
    """A table of log scores: -inf is allowed; NaN and +inf are not."""
    array = numbers(values, what, axes, copy)
    # On a short story, finding where the extremes lie is several times as fast as `max` and `min`.
    if array.size and not -LARGEST_SCORE <= array.item(array.argmin()) <= array.item(array.argmax()) <= LARGEST_SCORE:
        bad = ~(np.abs(array) <= LARGEST_SCORE) & (array != -np.inf)
        if bad.any():
            _refuse(array, bad, what, SCORE_RULE)
    return array


def features(values: Any, what: str) -> np.ndarray:
    """Finite numbers, one row to a position. A flat list is one feature."""
    flat = getattr(values, "ndim", 2) == 1 or (isinstance(values, list) and values and np.isscalar(values[0]))
    array = numbers(np.reshape(values, (-1, 1)) if flat else values, what, ("positions", "features"))
    if not np.isfinite(array).all():
        _refuse(array, ~np.isfinite(array), what, "a feature must be a finite number")
    return array


def _refuse(array: np.ndarray, bad: np.ndarray, what: str, rule: str) -> None:
    index = np.argwhere(bad)[0].tolist()
    value = array[tuple(index)]
    raise RowError(what, "NaN" if np.isnan(value) else f"{value:+g}", index, rule)


def _refuse_odd_row(rows: Any, what: str) -> None:
    """Name the first row that is not numbers, or is shaped unlike the first."""
    for number, row in enumerate(rows):
        try:
            shape = np.array(row, float).shape
        except (TypeError, ValueError):
            raise RowError(what, f"{row!r:.60}", [number], "expected numbers") from None
        if shape != np.shape(rows[0]):
            raise RowError(what, f"shape {shape}", [number], f"expected numbers of shape {np.shape(rows[0])}")


def whole(value: Any, what: str, least: int = 1, limit: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or int(value) < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}")
    if limit and value > getattr(limits, limit):
        limits.check(limit, int(value), f"{what} = {int(value):,}")
    return int(value)


def nonnegative(value: Any, what: str, finite: bool = True) -> float:
    if not isinstance(value, _REAL) or not float(value) >= 0 or (finite and math.isinf(value)):
        raise InputError(f"{what} must be a {'finite ' if finite else ''}number that is not negative, not {value!r}")
    return float(value)


def seconds(time_limit: float | None) -> float:
    return math.inf if time_limit is None else nonnegative(time_limit, "time_limit", finite=False)
