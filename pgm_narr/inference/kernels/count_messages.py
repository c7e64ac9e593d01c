"""Belief propagation between the positions and the counters. A message is log odds that a position counts."""

import numpy as np

_STRONGEST = 50.0  # finite, so that a message can be taken out of a belief again


def log_odds(beliefs: np.ndarray, counted: np.ndarray, add: np.ufunc) -> np.ndarray:
    """Positions × counters, from log beliefs in each label. `add` is `np.maximum` or `np.logaddexp`."""
    inside, outside = (add.reduce(np.where(mask, beliefs[:, None, :], -np.inf), axis=2) for mask in (counted, ~counted))
    return _difference(inside, outside)


def count_messages(table: np.ndarray, incoming: np.ndarray, add: np.ufunc) -> tuple[np.ndarray, np.ndarray]:
    """Each counter's message to each position, and the value of its futures (positions + 1 × counters × counts)."""
    length, above = len(incoming), np.minimum(np.arange(table.shape[1]) + 1, table.shape[1] - 1)
    futures, pasts = np.empty((length + 1, *table.shape)), np.full((length + 1, *table.shape), -np.inf)
    futures[length], pasts[0, :, 0] = table, 0.0
    for t in reversed(range(length)):
        futures[t] = add(futures[t + 1], futures[t + 1][:, above] + incoming[t, :, None])
    for t in range(length):
        counting = pasts[t] + incoming[t, :, None]
        pasts[t + 1] = pasts[t]
        pasts[t + 1, :, 1:] = add(pasts[t, :, 1:], counting[:, :-1])
        pasts[t + 1, :, -1] = add(pasts[t + 1, :, -1], counting[:, -1])
    with_it, without = (
        add.reduce(pasts[:-1] + futures[1:, :, above], axis=2),
        add.reduce(pasts[:-1] + futures[1:], axis=2),
    )
    return _difference(with_it, without), futures


def _difference(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.clip(np.maximum(left, -1e300) - np.maximum(right, -1e300), -_STRONGEST, _STRONGEST)
