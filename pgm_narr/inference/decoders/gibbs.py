"""Annealed Gibbs sampling."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError
from pgm_narr.inference.uncomposed import Sampler, allowed_start
from pgm_narr.lattice import Decoding, Lattice

_FREEZING = [1e-9] * 3


def gibbs(lattice: Lattice, sweeps: int = 100, hot: float = 1.5, cold: float = 0.5, seed: int | None = 0) -> Decoding:
    """Redraw one label at a time while the temperature falls; then let the best sequence met climb, and return it."""
    if not min(checks.nonnegative(hot, "hot"), checks.nonnegative(cold, "cold")) > 1e-50:
        raise InputError(f"the temperatures must be above 0, not hot={hot} and cold={cold}")
    sampler, best = Sampler(lattice, np.random.default_rng(seed)), allowed_start(lattice)
    best_score = lattice.score_paths([best])[0]
    for temperatures in np.geomspace(hot, cold, checks.whole(sweeps, "sweeps")).tolist(), _FREEZING:
        sampler.path[:] = best
        for temperature in temperatures:
            sampler.sweep(temperature)
            if (score := lattice.score_paths([sampler.path])[0]) > best_score:
                best, best_score = sampler.path.copy(), score
    return lattice.result(best, nodes=(sweeps + len(_FREEZING)) * lattice.unary.size)
