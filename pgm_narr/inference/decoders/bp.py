"""Loopy max-product belief propagation on the uncomposed factor graph."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import SearchFailed
from pgm_narr.factors import Global
from pgm_narr.inference.kernels.best_paths import best_path
from pgm_narr.inference.kernels.max_marginals import max_marginals
from pgm_narr.inference.kernels.messages import BEST
from pgm_narr.inference.propagation import Messages, checked_damping
from pgm_narr.lattice import Decoding, Lattice


def bp(lattice: Lattice, rounds: int = 30, damping: float = 0.5) -> Decoding:
    """Factors exchange max-marginals, so no intersection is made. Right with one automaton; a heuristic with more."""
    lattice.refuse("bp", [factor for factor in lattice.leaves if isinstance(factor, Global)])
    damping, parts, messages = checked_damping(damping), lattice.parts(), Messages(lattice, BEST)
    by_parts, paths = np.zeros((len(parts), *lattice.unary.shape)), []
    for _ in range(checks.whole(rounds, "rounds")):
        own = lattice.unary + messages.total()
        for number, part in enumerate(parts):
            others = own + np.delete(by_parts, number, axis=0).sum(axis=0)
            completions, path = best_path(part.machine, part.local + others[:, None, :])
            if completions[0, part.start] == -np.inf:
                raise lattice.infeasible()
            told = max_marginals(part.machine.arcs, part.local, others, completions)
            told -= told.max(axis=1, keepdims=True)
            by_parts[number] = damping * by_parts[number] + (1 - damping) * told if damping else told
            paths.append(path)
        beliefs = own + by_parts.sum(axis=0)
        paths.append(beliefs.argmax(axis=1))
        messages.move(*messages.listen(beliefs), 1 - damping)
    scores = lattice.score_paths(paths)
    if scores.max() == -np.inf:
        raise SearchFailed("bp found no allowed sequence, though one may exist; use 'exact' or 'ilp'")
    return lattice.result(paths[scores.argmax()], nodes=rounds * lattice.length * sum(part.n_states for part in parts))
