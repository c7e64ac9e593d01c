"""Annealed Gibbs sampling."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.inference.decoders.beam import beam
from pgm_narr.lattice import Decoding, Lattice


def gibbs(lattice: Lattice, sweeps: int = 100, hot: float = 1.5, cold: float = 0.5, seed: int | None = 0) -> Decoding:
    """Redraw one label at a time while the temperature falls, and return the best sequence met.

    It only ever scores whole sequences, so it takes any factor, and a sweep costs the square of the story's length.
    """
    random, n_labels = np.random.default_rng(seed), len(lattice.labels)
    path = lattice.unary.argmax(axis=1)
    if lattice.score(path) == -np.inf:  # single changes cannot be relied on to reach an allowed sequence
        path = lattice.labels.indices(beam(lattice, width=100, lookahead=True).labels)
    best, best_score = path, lattice.score(path)
    for temperature in np.geomspace(hot, cold, checks.whole(sweeps, "sweeps")):
        for position in range(lattice.length):
            choices = np.tile(path, (n_labels, 1))
            choices[:, position] = np.arange(n_labels)
            scores = lattice.score_paths(choices)
            if scores.max() > best_score:
                best, best_score = choices[scores.argmax()], scores.max()
            path = choices[(scores / temperature + random.gumbel(size=n_labels)).argmax()]
    return lattice.result(best, nodes=sweeps * lattice.length * n_labels)
