"""The best path through the composed lattice."""

import numpy as np

from pgm_narr.inference.kernels.best_paths import best_path
from pgm_narr.inference.precision import settled
from pgm_narr.lattice import Decoding, Lattice


def viterbi(lattice: Lattice) -> Decoding:
    """Exact, in time linear in the story's length, for unary, pairwise and automaton factors."""
    lattice.refuse("viterbi", lattice.counts + lattice.leaves)
    completions, path = best_path(lattice.machine, lattice.local)
    score = float(completions[0, lattice.start])
    if score == -np.inf:
        raise lattice.infeasible()
    stats = {"nodes": lattice.length * lattice.n_states}
    return settled(lattice, [Decoding(lattice.labels.names(path), score, score, True, stats)])[0]
