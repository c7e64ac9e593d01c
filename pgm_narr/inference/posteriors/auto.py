"""The default posterior, and samples: exact where that is cheap, and else from particles."""

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.inference import precision
from pgm_narr.inference.kernels.ancestral import Chain
from pgm_narr.inference.posteriors import particles as estimated
from pgm_narr.inference.posteriors.exact import exact_posterior, exact_source, folded
from pgm_narr.lattice import Lattice, Posterior, Samples


def auto(lattice: Lattice, particles: int | None = None, seed: int | None = 0, estimate: bool = False) -> Posterior:
    """With `estimate`, particles are used even where the exact answer is cheap."""
    lattice = lattice if estimate else folded(lattice)
    return (None if estimate else exact_posterior(lattice)) or estimated.particles(lattice, particles, seed)


def sample(
    lattice: Lattice, n: int, seed: int | None = 0, particles: int | None = None, estimate: bool = False
) -> Samples:
    n, random = checks.whole(n, "the number of samples", least=0, limit="SAMPLES"), np.random.default_rng(seed)
    limits.check("LATTICE_CELLS", n * lattice.length, f"{n:,} samples of {lattice.length:,} positions")
    lattice = lattice if estimate else folded(lattice)
    exact = None if estimate else exact_source(lattice) if lattice.counts or lattice.leaves else Chain(lattice)
    source = exact or estimated.Cloud.drawn(lattice, particles, random)
    size = precision.magnitude(lattice, source.log_partition)
    if not estimate and (again := precision.unrounded(lattice, size)):
        return again.rounded().sample(n, random)
    samples = source.sample(n, random)
    return samples if size <= precision.BLURRED else Samples(samples, effective_sample_size=1.0)
