"""What a table or a counter tells one position, given what it has heard from its other positions."""

from typing import Any

import numpy as np

from pgm_narr.core.jit import inlined, kernel
from pgm_narr.lattice.ends import Ends

# How the other positions' labels are summed out. EXPECTED hears probabilities; the others hear log scores.
BEST, SUMMED, EXPECTED = range(3)


@inlined
def _either(left: float, right: float, mode: int) -> float:
    high, low = max(left, right), min(left, right)
    return high if mode == BEST or low == -np.inf else high + np.log1p(np.exp(low - high))


@kernel
def _sum_out(cells: np.ndarray, heard: np.ndarray, leading: bool, mode: int) -> np.ndarray:
    """A flat table without its first axis, or without its last."""
    n_labels, size = len(heard), len(cells) // len(heard)
    out = np.empty(size)
    label_stride, cell_stride = (size, 1) if leading else (1, n_labels)
    for cell in range(size):
        line, total, peak = cells[cell * cell_stride :], 0.0, -np.inf
        if mode == EXPECTED:
            for label in range(n_labels):
                total += heard[label] * line[np.uint64(label * label_stride)] if heard[label] > 0 else 0.0
            out[cell] = total
            continue
        for label in range(n_labels):
            value = heard[label] + line[np.uint64(label * label_stride)]
            peak = value if value > peak else peak
        if mode == SUMMED and peak > -np.inf:
            for label in range(n_labels):
                total += np.exp(heard[label] + line[np.uint64(label * label_stride)] - peak)
            peak += np.log(total)
        out[cell] = peak
    return out


@kernel
def table_message(ends: Ends, end: int, heard: np.ndarray, mode: Any) -> np.ndarray:
    """A score for each label at this end of its table. `heard` is ends × labels."""
    table = ends.table[end]
    cells = ends.scores[ends.score_starts[table] : ends.score_starts[table + 1]].copy()
    for other in range(ends.end_starts[table], end):
        cells = _sum_out(cells, heard[other], other < end, mode)
    for other in range(ends.end_starts[table + 1] - 1, end, -1):
        cells = _sum_out(cells, heard[other], other < end, mode)
    return cells


@kernel
def table_messages(ends: Ends, heard: np.ndarray, mode: int) -> np.ndarray:
    """Ends × labels."""
    messages = np.empty(heard.shape)
    for end in range(len(heard)):
        for label, score in enumerate(table_message(ends, end, heard, mode)):
            messages[end, label] = score
    return messages


@kernel
def count_messages(table: np.ndarray, heard: np.ndarray, mode: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`heard` is positions × counters: the log odds that a position counts.

    Returns the log odds that each counter answers with, the value of its futures (positions + 1 × counters × counts),
    and the log weight of each count that it may reach (counters × counts).
    """
    length, (n_counters, width) = len(heard), table.shape
    messages, futures, pasts = np.empty(heard.shape), np.empty((length + 1, n_counters, width)), np.empty(table.shape)
    for counter in range(n_counters):
        for count in range(width):
            futures[length, counter, count], pasts[counter, count] = table[counter, count], -np.inf if count else 0.0
    for t in range(length - 1, -1, -1):
        for counter in range(n_counters):
            for count in range(width):
                counting = futures[t + 1, counter, min(count + 1, width - 1)] + heard[t, counter]
                futures[t, counter, count] = _either(futures[t + 1, counter, count], counting, mode)
    for t in range(length):
        for counter in range(n_counters):
            with_it = without = -np.inf
            for count in range(width - 1, -1, -1):
                past, above = pasts[counter, count], min(count + 1, width - 1)
                with_it = _either(with_it, past + futures[t + 1, counter, above], mode)
                without = _either(without, past + futures[t + 1, counter, count], mode)
                pasts[counter, above] = _either(pasts[counter, above], past + heard[t, counter], mode)
            messages[t, counter] = max(with_it, -1e300) - max(without, -1e300)
    return messages, futures, pasts
