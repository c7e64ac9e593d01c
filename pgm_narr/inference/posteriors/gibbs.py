"""Gibbs sampling."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.inference.kernels.ancestral import Chain
from pgm_narr.inference.uncomposed import Sampler, allowed_start
from pgm_narr.lattice import Lattice, Posterior


def gibbs(lattice: Lattice, sweeps: int = 200, chains: int = 16, seed: int | None = 0) -> Posterior:
    """The mean of the chances that labels were drawn with, after the first fifth of each chain's sweeps.

    Each chain starts from an exact draw of the composed lattice. Chains can agree and all be stuck, so the error is
    unknown; `stats["spread"]` is the largest standard error among them. There is no estimate of log Z.
    """
    sweeps, chains = checks.whole(sweeps, "sweeps"), checks.whole(chains, "chains", limit="TOP_K")
    random = np.random.default_rng(seed)
    starts, sampler = Chain(lattice).paths(chains, random), Sampler(lattice, random)
    if (forbidden := lattice.score_paths(starts) == -np.inf).any():
        starts[forbidden] = allowed_start(lattice)
    total, squares, burn_in = np.zeros(lattice.unary.shape), np.zeros(lattice.unary.shape), sweeps // 5
    for start in starts:
        sampler.path[:], mean = start, np.zeros(total.shape)
        for sweep in range(sweeps):
            sampler.sweep()
            if sweep >= burn_in:
                mean += sampler.chances
        mean /= sweeps - burn_in
        total, squares = total + mean, squares + mean**2
    variance = (squares / chains - (total / chains) ** 2).max(initial=0)
    return lattice.estimate(total / chains, spread=float(np.sqrt(variance / (chains - 1))) if chains > 1 else np.inf)
