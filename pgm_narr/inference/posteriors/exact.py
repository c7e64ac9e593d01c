"""The exact posterior: by forward-backward, by a trellis where there are tables, or from a list of every sequence."""

import math

import numpy as np

from pgm_narr.inference import trellis
from pgm_narr.inference.folding import CHEAP_SEQUENCES, fold_counts, fold_leaf_automata, unfold_counts
from pgm_narr.inference.kernels.forward_backward import expectations
from pgm_narr.inference.kernels.in_logs import less_peaks
from pgm_narr.inference.posteriors.particles import Cloud, log_sequences
from pgm_narr.inference.precision import settled_posterior
from pgm_narr.inference.trellis import Trellis, expected
from pgm_narr.lattice import Lattice, Posterior


def exact(lattice: Lattice) -> Posterior:
    """Refuses the factors that would make it too costly, by name."""
    found = exact_posterior(folded(lattice))
    if found is None or not found.exact:
        lattice.refuse("an exact posterior of this size", lattice.counts + lattice.leaves or lattice.factors)
    assert found is not None
    return found


def folded(lattice: Lattice) -> Lattice:
    """With counts and leaf automata composed in, if that leaves nothing but tables outside."""
    lattice = fold_leaf_automata(unfold_counts(lattice))
    composed = lattice if lattice.opaque else fold_counts(lattice)
    return composed if not lattice.tables or trellis.count_arcs(composed) < math.inf else lattice


def exact_posterior(lattice: Lattice) -> Posterior | None:
    if not lattice.counts and not lattice.leaves:
        return settled_posterior(lattice, forward_backward(lattice, lattice.local))
    source = exact_source(lattice)
    return None if source is None else settled_posterior(lattice, source.posterior())


def exact_source(lattice: Lattice) -> Trellis | Cloud | None:
    """Something that holds the whole distribution, if that is cheap."""
    if not lattice.counts and not lattice.opaque and trellis.count_arcs(lattice) < math.inf:
        return Trellis.of(lattice)
    allowed = log_sequences(lattice)
    return Cloud.whole(lattice, round(math.exp(allowed))) if allowed <= math.log(CHEAP_SEQUENCES) else None


def forward_backward(lattice: Lattice, local: np.ndarray) -> Posterior:
    """Under these local scores and the composed automaton alone."""
    lowered, peaks = less_peaks(local)  # or the entropy would be a small difference of large sums
    found = expectations(lattice.machine, lowered, arcs=True)
    if (log_sum := float(found.log_partition[0])) == -np.inf:
        raise lattice.infeasible()
    score = sum(map(expected, found[1:], (lowered, lattice.weights, lattice.final)))
    return Posterior(lattice.labels, found.marginals, log_sum + float(peaks.sum()), max(log_sum - score, 0.0))
