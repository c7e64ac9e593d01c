"""Unary scores under limits on counts, as an assignment of positions to the places that each label offers."""

import numpy as np

from pgm_narr.core import limits
from pgm_narr.factors import Counts, Unary
from pgm_narr.lattice import Lattice


def best_assignment(lattice: Lattice) -> np.ndarray | None:
    """The best path, if there are only unary scores and counts, and no occurrence gains more than the one before."""
    if not all(isinstance(each, Unary | Counts) for each in lattice.factors):
        return None
    table = lattice.counters.table[:, : lattice.length + 1]
    if (table[:, 0] == -np.inf).any():
        return None
    if table.shape[1] <= lattice.length:
        table = np.column_stack([table, table[:, -1]])  # the flat end must fit the pattern too
    gains = table[:, 1:] - np.maximum(table[:, :-1], -1e300)
    if (gains[:, 1:] > gains[:, :-1] + 1e-12).any():
        return None
    endless = (gains[:, -1:] == 0).any(axis=1)
    return _assign(lattice, lattice.unary, np.where(endless[:, None] & (gains <= 0), -np.inf, gains), endless)


def check_room(lattice: Lattice) -> None:
    """Raise `Infeasible` if hard limits on counts leave some position without a label, or want more than there are."""
    counters = lattice.counters
    if not counters.is_hard:
        return
    allowed = counters.table > -np.inf
    if not allowed.any(axis=1).all() or (counters.depth <= 1 and allowed.argmax(axis=1).sum() > lattice.length):
        raise lattice.infeasible()
    within = np.logical_or.accumulate(allowed[:, :0:-1], axis=1)[:, ::-1]  # whether a count, or a higher, is allowed
    endless = allowed[:, -1]
    if not endless.all():
        scores = np.where(lattice.unary > -np.inf, 0.0, -np.inf)
        _assign(lattice, scores, np.where(within & ~endless[:, None], 0.0, -np.inf), endless)


def _assign(lattice: Lattice, scores: np.ndarray, gains: np.ndarray, endless: np.ndarray) -> np.ndarray | None:
    """`gains` is counters × occurrences. An `endless` counter also has any number of places that gain nothing."""
    from scipy.optimize import linear_sum_assignment

    counted, length = lattice.counters.counted, lattice.length
    owners, occurrences = np.nonzero(gains > -np.inf)
    free = ~counted[~endless].any(axis=0)
    if not free.any() and len(owners) < length:
        raise lattice.infeasible()
    if lattice.counters.depth > 1 or length * (len(owners) + length * free.any()) > limits.TRELLIS_CELLS:
        return None
    sets, rows = [np.flatnonzero(each) for each in (*counted, free)], np.arange(length)
    labels, best = np.zeros((length, len(sets)), int), np.full((length, len(sets)), -np.inf)
    for number, members in enumerate(sets):  # within a set, a position takes its own best label
        if len(members):
            labels[:, number] = members[scores[:, members].argmax(axis=1)]
            best[:, number] = scores[rows, labels[:, number]]
    places = np.append(owners, np.full(length * free.any(), len(counted)))
    values = best[:, places] + np.append(gains[owners, occurrences], np.zeros(len(places) - len(owners)))
    try:
        return labels[rows, places[linear_sum_assignment(values, maximize=True)[1]]]
    except ValueError:  # scipy's word that every assignment has a -inf
        raise lattice.infeasible() from None
