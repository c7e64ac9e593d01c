"""OpenFst's text format: `source target label [cost]` for an arc and `state [cost]` for an ending."""

import math
from collections.abc import Iterable

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors.algebra import check_size


def write(next_state: np.ndarray, weights: np.ndarray, start: int, final: np.ndarray, labels: Iterable[Label]) -> str:
    symbols = _symbols(labels)
    lines = []
    for state in [start, *range(start), *range(start + 1, len(final))]:  # the first line names the start
        for label in np.flatnonzero(weights[state] > -np.inf):
            lines.append(f"{state}\t{next_state[state, label]}\t{symbols[label]}\t{0.0 - weights[state, label]}\n")
        if final[state] > -np.inf:
            lines.append(f"{state}\t{0.0 - final[state]}\n")
        elif not lines:
            lines.append(f"{state}\tInfinity\n")
    return "".join(lines)


def _symbols(labels: Iterable[Label]) -> Labels:
    return Labels("<rho>" if label is ... else "_".join(str(label).split()) or "_" for label in labels)


def parse(text: str, labels: Labels) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Next states, weights and final scores, with state 0 the start. A transducer's arcs must copy their input."""
    symbols = _symbols(labels)
    states: dict[str, int] = {}
    arcs: dict[tuple[int, int], tuple[int, float]] = {}
    endings: dict[int, float] = {}
    lines = [(number, line.split()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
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
        label = symbols.find(fields[2], place)
        if (source, label) in arcs:
            raise InputError(f"{place}: a second arc for {fields[2]!r} from state {fields[0]}; determinise it first")
        arcs[source, label] = states.setdefault(fields[1], len(states)), _score(fields[3:], place)
    if not states:
        raise InputError("OpenFst text: it has no states")
    check_size(len(states), len(labels), "the OpenFst text")
    shape = (len(states), len(labels))
    next_state, weights, final = np.zeros(shape, int), np.full(shape, -np.inf), np.full(len(states), -np.inf)
    for arc, (target, score) in arcs.items():
        next_state[arc], weights[arc] = target, score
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
