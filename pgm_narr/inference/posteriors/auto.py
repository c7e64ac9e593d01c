"""Marginals, log Z, entropy and samples: exact where that is cheap, and else estimated from particles."""

import math

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import SearchFailed
from pgm_narr.inference.allowed import hard_parts
from pgm_narr.inference.decoders.exact import exact
from pgm_narr.inference.folding import fold_counts, fold_leaf_automata
from pgm_narr.inference.kernels.ancestral import sample_paths
from pgm_narr.inference.kernels.forward_backward import expectations, log_futures
from pgm_narr.inference.posteriors.particles import Particles, draw, guide
from pgm_narr.lattice import Lattice, Posterior, Samples

PARTICLES = 16_000
_RUNS = 8  # independent, so that their spread measures the error
_CHEAP_SEQUENCES = 200_000


def posterior(lattice: Lattice, particles: int = PARTICLES, seed: int | None = 0, estimate: bool = False) -> Posterior:
    """With `estimate`, particles are used even where the exact answer is cheap."""
    lattice = lattice if estimate else _folded(lattice)
    if estimate or lattice.counts or lattice.leaves:
        return _summarise(lattice, _runs(lattice, particles, np.random.default_rng(seed), estimate))
    found = expectations(lattice.machine, lattice.local, arcs=True)
    if found.log_partition[0] == -np.inf:
        raise lattice.infeasible()
    entropy = found.local_entropy[0] - _expected(found.arcs, lattice.weights) - _expected(found.final, lattice.final)
    return Posterior(lattice.labels, by_label(found.local), float(found.log_partition[0]), max(float(entropy), 0.0))


def by_label(local_marginals: np.ndarray) -> np.ndarray:
    """Positions × labels, summed over the contexts."""
    return local_marginals[:, 0] if local_marginals.shape[1] == 1 else np.minimum(local_marginals.sum(axis=1), 1.0)


def sample(
    lattice: Lattice, n: int, seed: int | None = 0, particles: int = PARTICLES, estimate: bool = False
) -> Samples:
    n, random = checks.whole(n, "the number of samples", least=0, limit="SAMPLES"), np.random.default_rng(seed)
    limits.check("LATTICE_CELLS", n * lattice.length, f"{n:,} samples of {lattice.length:,} positions")
    lattice = lattice if estimate else _folded(lattice)
    if not (estimate or lattice.counts or lattice.leaves):
        return Samples(lattice.labels.names(sample_paths(lattice, n, random)))
    runs = _runs(lattice, particles, random, estimate)
    paths, _, log_weights = map(np.concatenate, zip(*runs, strict=True))
    weights = np.exp(log_weights - log_weights.max())
    drawn = random.choice(len(paths), n, p=weights / weights.sum())
    return Samples(lattice.labels.names(paths[drawn]), _summarise(lattice, runs).effective_sample_size)


def _expected(uses: np.ndarray, scores: np.ndarray) -> float:
    return float(uses[uses > 0] @ scores[uses > 0])


def _folded(lattice: Lattice) -> Lattice:
    lattice = fold_leaf_automata(lattice)
    return fold_counts(lattice) if lattice.counts and not lattice.leaves else lattice


def _runs(lattice: Lattice, particles: int, random: np.random.Generator, estimate: bool) -> list[Particles]:
    """One run that holds every allowed sequence, if they are few; else several that hold a sample each."""
    particles = checks.whole(particles, "particles", least=_RUNS, limit="BEAM_WIDTH")
    hard = lattice.with_factors(hard_parts(lattice))
    log_sequences = log_futures(hard.machine, hard.local)[0]
    if log_sequences == -np.inf:
        raise lattice.infeasible()
    few = not estimate and log_sequences <= math.log(_CHEAP_SEQUENCES)
    widths = [round(math.exp(log_sequences)) + 1] if few else [particles // _RUNS] * _RUNS
    limits.check(
        "LATTICE_CELLS", sum(widths) * lattice.length, f"{sum(widths):,} particles of {lattice.length:,} positions"
    )
    steering = guide(lattice)
    runs = [draw(lattice, steering, width, random) for width in widths]
    if not any(len(run.paths) for run in runs):
        if few:
            raise lattice.infeasible()
        exact(lattice, node_limit=1_000_000)  # raises Infeasible if it can prove it
        raise SearchFailed("no particle reached an allowed sequence, though one exists; use more particles")
    return runs


def _summarise(lattice: Lattice, runs: list[Particles]) -> Posterior:
    peak = max(run.log_weights.max(initial=-np.inf) for run in runs)
    masses, totals, expected = np.zeros((len(runs), lattice.length, len(lattice.labels))), np.zeros(len(runs)), 0.0
    for number, run in enumerate(runs):
        weights = np.exp(run.log_weights - peak)
        totals[number] = weights.sum()
        expected += weights @ (run.scores - peak)
        for t, column in enumerate(run.paths.T):
            masses[number, t] = np.bincount(column, weights, len(lattice.labels))
    marginals, log_mean = np.minimum(masses.sum(axis=0) / totals.sum(), 1.0), math.log(totals.mean())
    entropy = max(float(log_mean - expected / totals.sum()), 0.0)
    found = Posterior(lattice.labels, marginals, float(peak + log_mean), entropy, exact=len(runs) == 1)
    if not found.exact:
        # The jackknife over runs: unlike their plain spread, it notices when one run holds nearly all the weight.
        others = np.maximum(totals.sum() - totals, 1e-12 * totals.sum())
        without = (masses.sum(axis=0) - masses) / others[:, None, None]
        variances = without.var(axis=0) * (len(runs) - 1)
        found.standard_error = float(np.sqrt(variances.max(initial=0)))
        found.log_partition_error = float(np.log(others).std() * math.sqrt(len(runs) - 1))
        spread = (marginals * (1 - marginals)).sum()  # independent draws would have this variance, over their number
        found.effective_sample_size = float(np.clip(spread / max(variances.sum(), 1e-300), 1, 1e12))
    return found
