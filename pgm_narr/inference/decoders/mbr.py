"""Minimum Bayes risk."""

import numpy as np

from pgm_narr.factors import Unary
from pgm_narr.inference.decoders.auto import auto
from pgm_narr.inference.posteriors.auto import auto as posterior
from pgm_narr.lattice import Decoding, Lattice


def mbr(lattice: Lattice, particles: int | None = None, seed: int | None = 0) -> Decoding:
    """The allowed sequence with the fewest expected errors. It need not have the highest score."""
    found = posterior(lattice, particles, seed)
    path = found.marginals.argmax(axis=1)
    if lattice.score(path) == -np.inf:
        allowed = lattice.with_factors([Unary(found.marginals), *lattice.hard_parts()])
        path = lattice.labels.indices(auto(allowed).labels)
    errors = lattice.length - float(found.marginals[np.arange(lattice.length), path].sum())
    return lattice.result(path, expected_errors=errors, exact=found.exact, nodes=lattice.length * lattice.n_states)
