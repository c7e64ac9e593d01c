"""Mean field: the nearest distribution under which the positions are independent."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.factors import Global
from pgm_narr.inference.kernels.single_site import average
from pgm_narr.inference.uncomposed import allowed_start, uncomposed
from pgm_narr.lattice import Lattice, Posterior


def mean_field(lattice: Lattice, sweeps: int = 200, tolerance: float = 1e-6) -> Posterior:
    """Coordinate ascent, until no marginal changes by `tolerance`. Its log Z is a lower bound on the true one."""
    lattice.refuse("mean_field", [factor for factor in lattice.leaves if isinstance(factor, Global)])
    sweeps, tolerance = checks.whole(sweeps, "sweeps"), checks.nonnegative(tolerance, "tolerance")
    factors, ends, n_labels = uncomposed(lattice), lattice.ends, len(lattice.labels)
    chances = np.full(lattice.unary.shape, 1 / n_labels)
    if (score := average(factors, ends, chances, chances[ends.position])) == -np.inf:
        chances = np.eye(n_labels)[allowed_start(lattice)]  # under hard factors, only a sure start is allowed
    done, change = 0, np.inf
    while done < sweeps and change > tolerance:
        before = chances.copy()
        score = average(factors, ends, chances, chances[ends.position])
        done, change = done + 1, np.abs(chances - before).max(initial=0)
    entropy = -float(np.vdot(chances, np.log(np.maximum(chances, 1e-300))))
    return lattice.estimate(chances, score + entropy, entropy, sweeps=done, converged=bool(change <= tolerance))
