"""Scoring every sequence."""

import numpy as np

from pgm_narr.core import limits
from pgm_narr.inference.precision import settled
from pgm_narr.lattice import Decoding, Lattice

_BATCH = 50_000


def enumerate_all(lattice: Lattice) -> Decoding:
    """The optimum by brute force, for checking other algorithms on small graphs."""
    n_labels, length = len(lattice.labels), lattice.length
    total = n_labels ** min(length, 64)
    limits.check("ENUMERATION", total, f"enumerating {n_labels}^{length} sequences", "use 'exact'")
    places = n_labels ** np.arange(length)[::-1]
    best, best_score = None, -np.inf
    for first in range(0, total, _BATCH):
        paths = np.arange(first, min(first + _BATCH, total))[:, None] // places % n_labels
        scores = lattice.score_paths(paths)
        if scores.max() > best_score:
            best, best_score = paths[scores.argmax()], scores.max()
    if best is None:
        raise lattice.infeasible()
    return settled(lattice, [lattice.result(best, optimal=True, nodes=total)])[0]
