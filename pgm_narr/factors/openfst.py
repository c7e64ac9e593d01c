"""OpenFst's text format: `source target label [cost]` for an arc and `state [cost]` for an ending.

OpenFst keeps the label 0 for epsilon. So labels that are all integers are shifted to start at 1, if they start lower,
and a 0 among other names is spelt `<0>`. An arc on `<rho>` takes every label that has no arc of its own in that state.
"""

import math
import re
from collections.abc import Sequence

import numpy as np

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.labels import Label
from pgm_narr.factors.algebra import check_size

_OTHERS = "<rho>"
_EPSILON = ("0", "<eps>", "<epsilon>")
_INTEGER = re.compile(r"0|-?[1-9]\d{0,17}")


def write(next_state: np.ndarray, weights: np.ndarray, start: int, final: np.ndarray, labels: Sequence[Label]) -> str:
    symbols, lines = _symbols(labels), []
    written = (weights > -np.inf) | (_OTHERS in symbols)  # or <rho> would take a forbidden label too
    for state in [start, *range(start), *range(start + 1, len(final))]:  # the first line names the start
        for label in np.flatnonzero(written[state]):
            lines.append(f"{state}\t{next_state[state, label]}\t{symbols[label]}\t{_cost(weights[state, label])}\n")
        if final[state] > -np.inf or not lines:
            lines.append(f"{state}\t{_cost(final[state])}\n")
    return "".join(lines)


def _cost(score: float) -> str:
    return "Infinity" if score == -math.inf else str(0.0 - score)


def _symbols(labels: Sequence[Label], shift: bool = True) -> list[str]:
    names = [_OTHERS if label is ... else "_".join(str(label).split()) or "_" for label in labels]
    for name, label in zip(names, labels, strict=True):
        if label is not ... and (name == _OTHERS or names.count(name) > 1):
            raise InputError(f"OpenFst text cannot tell the label {label!r} from another: both are spelt {name}")
    if shift and all(map(_INTEGER.fullmatch, names)):
        offset = max(1 - min(map(int, names)), 0)
        return [str(int(name) + offset) for name in names]
    return [f"<{name}>" if name in _EPSILON else name for name in names]


def _columns(labels: Sequence[Label], used: set[str]) -> dict[str, int]:
    """Each symbol's column. Numbers count the columns from 1, unless some label is itself a number."""
    symbols = _symbols(labels, shift=_OTHERS not in used)
    if all(map(_INTEGER.fullmatch, used)) and not any(map(_INTEGER.fullmatch, symbols)):
        symbols = _symbols(range(len(labels)))
    return {symbol: column for column, symbol in enumerate(symbols)}


def parse(text: str, labels: Sequence[Label]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Next states, weights and final scores, with state 0 the start. A transducer's arcs must copy their input."""
    states: dict[str, int] = {}
    arcs: dict[tuple[int, str], tuple[int, float]] = {}
    endings: dict[int, float] = {}
    lines = [(number, line.split()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    columns = _columns(labels, {fields[2] for _, fields in lines if len(fields) > 2})
    # `0 1 2 2` could be either form, so the whole text decides.
    transducer = all(len(fields) != 3 and fields[2:3] == fields[3:4] for _, fields in lines)
    for number, fields in lines:
        place = f"OpenFst text, line {number}"
        if transducer:
            del fields[3:4]
        if len(fields) > 4:
            raise InputError(f"{place}: expected `source target label [cost]`; a transducer must copy its input")
        source = states.setdefault(fields[0], len(states))
        if len(fields) <= 2:
            endings[source] = _score(fields[1:], place)
            continue
        symbol = fields[2]
        if symbol in _EPSILON:
            raise InputError(f"{place}: the label {symbol} is OpenFst's epsilon; remove such arcs first (fstrmepsilon)")
        if symbol not in columns and symbol != _OTHERS:
            raise unknown("label", symbol, columns, place)
        if (source, symbol) in arcs:
            raise InputError(f"{place}: a second arc for {symbol!r} from state {fields[0]}; determinise it first")
        arcs[source, symbol] = states.setdefault(fields[1], len(states)), _score(fields[3:], place)
    if not states:
        raise InputError("OpenFst text: it has no states")
    check_size(len(states), len(labels), "the OpenFst text")
    shape = (len(states), len(labels))
    next_state, weights, final = np.zeros(shape, int), np.full(shape, -np.inf), np.full(len(states), -np.inf)
    for source, symbol in sorted(arcs, key=lambda arc: arc[1] != _OTHERS):  # a label's own arc overwrites <rho>
        cells = source, slice(None) if symbol == _OTHERS else columns[symbol]
        next_state[cells], weights[cells] = arcs[source, symbol]
    final[list(endings)] = list(endings.values())
    return next_state, weights, final


def _score(fields: list[str], place: str) -> float:
    try:
        cost = float(fields[0]) if fields else 0.0
    except ValueError:
        cost = math.nan
    if not cost > -math.inf:
        raise InputError(f"{place}: {fields[0]!r:.40} is not a cost")
    return 0.0 - cost
