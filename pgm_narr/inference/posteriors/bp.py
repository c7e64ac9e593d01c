"""Loopy sum-product belief propagation."""

import math

import numpy as np

from pgm_narr.core import checks
from pgm_narr.inference.folding import fold_leaf_automata
from pgm_narr.inference.kernels.messages import SUMMED
from pgm_narr.inference.posteriors.exact import forward_backward
from pgm_narr.inference.precision import settled_posterior
from pgm_narr.inference.propagation import Messages, checked_damping
from pgm_narr.inference.trellis import expected
from pgm_narr.lattice import Lattice, Posterior
from pgm_narr.lattice.ends import each_table


def bp(lattice: Lattice, rounds: int = 100, damping: float = 0.3, tolerance: float = 1e-6) -> Posterior:
    """The composed lattice exchanges messages with the tables and counters, until none changes by `tolerance`.

    Log Z and the entropy are Bethe's. It is exact where the graph has no loop, and else of unknown error.
    """
    lattice = fold_leaf_automata(lattice)
    lattice.refuse("bp", lattice.opaque)
    rounds, damping = checks.whole(rounds, "rounds"), checked_damping(damping)
    tolerance = checks.nonnegative(tolerance, "tolerance")
    if not lattice.counts and not lattice.tables:
        return settled_posterior(lattice, forward_backward(lattice, lattice.local))
    messages = Messages(lattice, SUMMED)
    for done in range(1, rounds + 1):
        told = messages.total()
        chain = forward_backward(lattice, lattice.local + told[:, None])
        answers = messages.listen(np.log(np.maximum(chain.marginals, 1e-300)))
        converged = messages.move(*answers, 0.0) <= tolerance
        if converged or done == rounds:
            break
        messages.move(*answers, 1 - damping)
    log_partition, score = _bethe(lattice, messages)
    log_partition += chain.log_partition
    score += chain.log_partition - chain.entropy - expected(chain.marginals, told)
    return lattice.estimate(chain.marginals, log_partition, log_partition - score, rounds=done, converged=converged)


def _bethe(lattice: Lattice, messages: Messages) -> tuple[float, float]:
    """What the tables and counters add to log Z, and their expected score."""
    log_sum = -np.logaddexp.reduce(messages.to_tables + messages.by_tables, axis=1).sum()
    log_sum -= np.logaddexp(0.0, messages.to_counters + messages.by_counters).sum()
    score, factors = 0.0, list(zip(lattice.counters.table, messages.count_pasts, strict=True))
    for ends, scores in each_table(lattice.ends, len(lattice.labels)):
        factors.append((scores, sum(np.ix_(*messages.to_tables[ends]))))
    for scores, heard in factors:
        beliefs = scores + heard
        if (peak := beliefs.max()) == -np.inf:
            raise lattice.infeasible()
        weights = np.exp(beliefs - peak)
        log_sum += peak + math.log(weights.sum())
        score += expected(weights / weights.sum(), scores)
    return float(log_sum), score
