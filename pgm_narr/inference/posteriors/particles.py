"""Weighted sequences from the posterior under any factors, by sequential Monte Carlo.

It is a beam whose survivors are drawn, not ranked (Fearnhead and Clifford's resampling): likely prefixes are kept for
certain, and the others by chance, with their weight raised to match. So the weights sum to Z without bias.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import SearchFailed
from pgm_narr.core.jit import kernel
from pgm_narr.inference.decoders.auto import auto
from pgm_narr.inference.kernels.forward_backward import expectations, log_futures
from pgm_narr.inference.kernels.growth import unpacked
from pgm_narr.inference.kernels.messages import SUMMED
from pgm_narr.inference.precision import settled_posterior
from pgm_narr.inference.propagation import Messages
from pgm_narr.inference.search import memories
from pgm_narr.inference.search.lookahead import leaf_bound, with_loans
from pgm_narr.inference.search.prefixes import Prefixes
from pgm_narr.lattice import Lattice, Posterior, Samples

_PARTICLES = 16_000
_USUAL_CELLS = 32_000_000  # particles × positions; a longer story gets fewer by default
_RUNS = 8  # independent, so that their spread measures the error
_ROUNDS, _TRUST = 6, 0.5  # of the belief propagation that guides the draws
_UNSEEN = 3  # a region that would get this many particles on average gets none one time in twenty


def particles(lattice: Lattice, particles: int | None = None, seed: int | None = 0) -> Posterior:
    """An estimate with stated errors, by default from 16,000 particles."""
    found = Cloud.drawn(lattice, particles, np.random.default_rng(seed)).posterior()
    return settled_posterior(lattice, found, redo=False)


def log_sequences(lattice: Lattice) -> float:
    """The log of how many sequences the composed lattice allows."""
    hard = lattice.with_factors(lattice.hard_parts())
    if (found := log_futures(hard.machine, hard.local)[0]) == -np.inf:
        raise lattice.infeasible()
    return found


class _Guide(NamedTuple):
    """Rough log sums over the futures of each state, count and open table. They steer the draws, and cause no bias."""

    local: np.ndarray  # with what the tables have lent
    gains: np.ndarray
    layout: memories.Layout
    states: np.ndarray
    counts: np.ndarray


class _Run(NamedTuple):
    paths: np.ndarray
    scores: np.ndarray
    log_weights: np.ndarray  # the scores, less the log chance of having been kept
    log_grain: float  # the weight that one particle kept by chance stands for, before the opaque leaves score it


def _guide(lattice: Lattice) -> _Guide:
    messages, beliefs = Messages(lattice, SUMMED), np.zeros(lattice.unary.shape)
    local, lent = lattice.local, messages.by_tables
    counts = np.zeros((lattice.length + 1, *lattice.counters.table.shape))
    for round_ in range(_ROUNDS if lattice.counts or lattice.tables else 0):
        local, lent = lattice.local + messages.total()[:, None], messages.by_tables
        beliefs = np.log(np.maximum(expectations(lattice.machine, local).marginals, 1e-300))
        by_tables, by_counters = messages.listen(beliefs)
        messages.move(by_tables, _TRUST * np.clip(by_counters, -10, 10), 1 / (1 + round_ / 2))
        counts = messages.count_futures

    def averaged(level: np.ndarray, end: int) -> np.ndarray:
        return np.logaddexp.reduce(level + beliefs[lattice.ends.position[end]], axis=-1)

    borrowed = with_loans(lattice.local, lattice.ends.position, lent)
    gains = memories.gains(lattice, lent, averaged)
    return _Guide(borrowed, gains, memories.layout(lattice), log_futures(lattice.machine, local)[1], counts)


def _run(lattice: Lattice, guide: _Guide, width: int, random: np.random.Generator) -> _Run:
    """About `width` allowed sequences; all of them, if there are no more than that."""
    prefixes = Prefixes(lattice, width + 1, guide.local, guide.gains, guide.layout)
    raised, thinned = np.zeros(1), False  # what each survivor's score has been raised by, for those drawn out
    for t in range(1, lattice.length + 1):
        links, bounds, _ = prefixes.children((guide.states[t], guide.counts[t]), width * len(lattice.labels))
        if len(links) > width:
            kept, chances = _thin(bounds, float(bounds.max()), random.random(width))
            links, rises, thinned = links[kept], -np.log(chances), True
        else:
            rises = np.zeros(len(links))
        prefixes.advance(links)
        prefixes.scores += rises
        raised = raised[unpacked(links)[0]] + rises
    seen = prefixes.finish()
    paths = prefixes.paths(np.arange(len(seen)))
    log_weights = seen + lattice.score_paths(paths, lattice.opaque)
    allowed, by_chance = log_weights > -np.inf, seen[(raised > 0) & (seen > -np.inf)]
    if len(by_chance):
        weights = np.exp(by_chance - by_chance.max())
        log_grain = float(by_chance.max() + np.log(weights @ weights / weights.sum()))
    else:  # all that were drawn have died, so nothing shows how much they stood for
        log_grain = math.inf if thinned else -math.inf
    return _Run(paths[allowed], (log_weights - raised)[allowed], log_weights[allowed], log_grain)


class Cloud:
    """One run that holds every allowed sequence, or several that hold a sample each."""

    def __init__(self, lattice: Lattice, widths: list[int], random: np.random.Generator) -> None:
        size = f"{sum(widths):,} particles of {lattice.length:,} positions"
        limits.check("LATTICE_CELLS", sum(widths) * lattice.length, size)
        guide = _guide(lattice)
        self.lattice, self.runs = lattice, [_run(lattice, guide, width, random) for width in widths]
        self.peak = float(max(run.log_weights.max(initial=-np.inf) for run in self.runs))
        if self.peak == -np.inf:
            if len(widths) == 1:
                raise lattice.infeasible()
            auto(lattice, node_limit=1_000_000)  # raises Infeasible if it can prove it
            raise SearchFailed("no particle reached an allowed sequence, though one exists; use more particles")
        self.weights = [np.exp(run.log_weights - self.peak) for run in self.runs]
        self.totals = np.array([each.sum() for each in self.weights])
        self.log_partition = self.peak + math.log(self.totals.mean())

    @classmethod
    def whole(cls, lattice: Lattice, sequences: int) -> "Cloud":
        return cls(lattice, [sequences + 1], np.random.default_rng(0))

    @classmethod
    def drawn(cls, lattice: Lattice, particles: int | None, random: np.random.Generator) -> "Cloud":
        if particles is None:
            particles = max(min(_PARTICLES, _USUAL_CELLS // max(lattice.length, 1)), _RUNS)
        particles = checks.whole(particles, "particles", least=_RUNS, limit="BEAM_WIDTH")
        log_sequences(lattice)
        return cls(lattice, [particles // _RUNS] * _RUNS, random)

    def sample(self, n: int, random: np.random.Generator) -> Samples:
        paths, weights = np.concatenate([run.paths for run in self.runs]), np.concatenate(self.weights)
        drawn = random.choice(len(paths), n, p=weights / weights.sum())
        return Samples(self.lattice.labels.names(paths[drawn]), self.posterior().effective_sample_size)

    def posterior(self) -> Posterior:
        labels, total = self.lattice.labels, self.totals.sum()
        masses, score = np.zeros((len(self.runs), *self.lattice.unary.shape)), 0.0
        for run, weights, mass in zip(self.runs, self.weights, masses, strict=True):
            score += weights @ (run.scores - self.peak) / total
            for t, column in enumerate(run.paths.T):
                mass[t] = np.bincount(column, weights, len(labels))
        marginals, entropy = np.minimum(masses.sum(axis=0) / total, 1.0), math.log(self.totals.mean()) - float(score)
        errors = (0.0, 0.0, math.inf) if len(self.runs) == 1 else self._errors(masses, marginals)
        return Posterior(labels, marginals, self.log_partition, max(entropy, 0.0), len(self.runs) == 1, *errors)

    def _errors(self, masses: np.ndarray, marginals: np.ndarray) -> tuple[float, float, float]:
        """Of the marginals and of log Z, and the effective sample size: from the runs' spread, and what none saw."""
        totals, n = self.totals, len(self.totals)
        missed = self._log_missed()
        if missed == math.inf or totals.sum() ** 2 < 2 * (totals @ totals):  # one run shows nothing of the spread
            return math.inf, math.inf, 1.0
        others = totals.sum() - totals  # the jackknife leaves each run out in turn
        variances = ((masses.sum(axis=0) - masses) / others[:, None, None]).var(axis=0) * (n - 1)
        log_error = float(np.logaddexp(0.0, missed))
        share = -math.expm1(-log_error)
        spread = (marginals * (1 - marginals)).sum()  # independent draws would have this variance, over their number
        size = min(spread / max(variances.sum(), 1e-300), _UNSEEN / max(share, 1e-300))
        return (
            max(float(np.sqrt(variances.max(initial=0))), share),
            max(float(np.log(others).std() * math.sqrt(n - 1)), log_error),
            float(np.clip(size, 1, 1e12)),
        )

    def _log_missed(self) -> float:
        """As a share of the Z that was found: what sequences too rare to be drawn would add, at the leaves' bound."""
        grains = [run.log_grain for run in self.runs if run.log_grain < math.inf]
        if len(grains) <= len(self.runs) / 2:
            return math.inf
        if max(grains) == -math.inf:  # nothing was left to chance
            return -math.inf
        log_grain = np.logaddexp.reduce(grains) - 2 * math.log(len(grains))
        return float(math.log(_UNSEEN) + log_grain + leaf_bound(self.lattice) - self.log_partition)


@kernel
def _thin(weights: np.ndarray, peak: float, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep each with a chance in proportion to its weight, capped at 1. Returns those kept, and their chances.

    `weights` come as logs, and are overwritten. There is a `uniform` number for each place.
    """
    width, total = len(uniform), 0.0
    for child in range(len(weights)):
        weights[child] = np.exp(max(weights[child] - peak, -300.0))
        total += weights[child]
    scale = width / total
    for _ in range(3):  # hand the places that the certain ones leave unused to the rest
        places, doubtful = width, 1e-200
        for weight in weights:
            places -= weight * scale >= 1
            doubtful += weight * (weight * scale < 1)
        scale = max(scale, places / doubtful)
    kept, chances = np.empty(width + 1, np.int64), np.empty(width + 1)
    size, stratum, reached = 0, 0, 0.0
    for child in range(len(weights)):
        chance = min(weights[child] * scale, 1.0)
        copies = int(chance == 1)
        reached += chance * (chance < 1)
        # One draw in each unit of chance: evenly spaced draws would fall in step with the labels.
        while stratum < width and stratum + uniform[stratum] < reached:
            stratum, copies = stratum + 1, copies + 1
        for _ in range(min(copies, width + 1 - size)):
            kept[size], chances[size] = child, chance
            size += 1
    return kept[:size], chances[:size]
