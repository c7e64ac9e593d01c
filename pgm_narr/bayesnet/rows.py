"""Rows of named values, in any of the usual forms, as columns of state numbers."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from pgm_narr.core.errors import InputError, unknown

UNOBSERVED = -1
States = Mapping[str, Sequence[Hashable]]


def as_columns(rows: Any) -> tuple[dict[str, Any], int]:
    """A DataFrame, a mapping of columns, one row's mapping or a list of those, as columns and their length."""
    if hasattr(rows, "columns"):
        return {name: rows[name] for name in rows.columns}, len(rows)
    if isinstance(rows, Mapping):
        lengths = {name: len(column) for name, column in rows.items() if _is_column(column)}
        if len(set(lengths.values())) > 1:
            raise InputError(f"the columns differ in length: {lengths}")
        count = next(iter(lengths.values()), 1)
        return {name: column if name in lengths else [column] * count for name, column in rows.items()}, count
    if not isinstance(rows, Sequence) or not all(isinstance(row, Mapping) for row in rows):
        raise InputError(f"rows must be a DataFrame, a dict of columns or a list of dicts, not {type(rows).__name__}")
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}, len(rows)


def _is_column(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def seen_states(column: Iterable[Hashable]) -> list[Hashable]:
    """A column's distinct values, in an order that does not depend on the rows'."""
    values = (value.item() if isinstance(value, np.generic) else value for value in set(column))
    return sorted((value for value in values if not is_missing(value)), key=lambda v: (isinstance(v, str), v))


def encode(rows: Any, states: States) -> tuple[dict[str, np.ndarray], int]:
    """Each column's state numbers, and the number of rows. A value that is no state is missing.

    An integer array, rows × nodes, holds the numbers already.
    """
    if isinstance(rows, np.ndarray):
        return _checked_numbers(rows, states), len(rows)
    columns, count = as_columns(rows)
    for name in columns:
        if name not in states:
            raise unknown("node", name, states)
    return {name: state_numbers(column, states[name]) for name, column in columns.items()}, count


def check_states(columns: Mapping[str, Any], states: States, advice: str = "") -> None:
    """Refuse the first value that is neither missing nor one of its node's states."""
    for node in filter(states.__contains__, columns):
        if strays := {value for value in set(columns[node]).difference(states[node]) if not is_missing(value)}:
            row, value = next(each for each in enumerate(columns[node]) if each[1] in strays)
            error = unknown(f"state of {node!r}", value, map(_shown, states[node]), f"row {row}")
            raise InputError(f"{error}{advice}")


def _shown(state: Hashable) -> str:
    return state if isinstance(state, str) else f"{state!r} ({type(state).__name__})"


def typed_values(rows: Any) -> dict[str, list[Any]]:
    """The values that were given one by one, as in `{"grass": "wet"}`, and not as columns of data."""
    given = rows.items() if isinstance(rows, Mapping) else ()
    return {node: [value] for node, value in given if not _is_column(value)}


def state_numbers(column: Any, states: Sequence[Hashable]) -> np.ndarray:
    if hasattr(column, "factorize"):  # a pandas column: look up each distinct value once
        codes, values = (column.array.codes, column.cat.categories) if hasattr(column, "cat") else column.factorize()
        return np.append(state_numbers(values.tolist(), states), UNOBSERVED)[codes]
    number_of = {state: number for number, state in enumerate(states)}
    values = column.tolist() if isinstance(column, np.ndarray) else column
    return np.fromiter(map(number_of.get, values, repeat(UNOBSERVED)), np.intp, len(values))


def _checked_numbers(rows: np.ndarray, states: States) -> dict[str, np.ndarray]:
    if rows.ndim != 2 or rows.shape[1] != len(states) or rows.dtype.kind not in "iu":
        raise InputError(
            f"an array of rows must hold integers, rows × {len(states)} nodes; got {rows.dtype} {rows.shape}"
        )
    columns = dict(zip(states, np.ascontiguousarray(rows.T, dtype=np.intp), strict=True))
    for name, column in columns.items():
        if len(column) and (column.min() < UNOBSERVED or column.max() >= len(states[name])):
            columns[name] = np.where((column >= 0) & (column < len(states[name])), column, UNOBSERVED)
    return columns
