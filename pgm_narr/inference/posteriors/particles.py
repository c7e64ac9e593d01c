"""Weighted sequences from the posterior under any factors, by sequential Monte Carlo.

It is a beam whose survivors are drawn, not ranked (Fearnhead and Clifford's resampling): likely prefixes are kept for
certain, and the others by chance, with their weight raised to match. So the weights sum to Z without bias.
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.count_messages import count_messages, log_odds
from pgm_narr.inference.kernels.forward_backward import expectations, log_futures
from pgm_narr.inference.kernels.frontier import unpacked
from pgm_narr.inference.search.lookahead import charged
from pgm_narr.inference.search.prefixes import Prefixes
from pgm_narr.lattice import Lattice

_ROUNDS = 6
_TRUST = 0.5


class Particles(NamedTuple):
    paths: np.ndarray
    scores: np.ndarray
    log_weights: np.ndarray  # the scores, less the log chance of having been kept


def guide(lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """Rough log sums over the futures of each state and each count. They steer the draws, and cause no bias."""
    counters, local = lattice.counters, lattice.local
    messages = np.zeros((lattice.length, len(counters)))
    futures = np.zeros((lattice.length + 1, *counters.table.shape))
    for round_ in range(_ROUNDS if len(counters) else 0):
        local = charged(lattice.local, -messages, counters.label_starts, counters.of_label)
        with np.errstate(divide="ignore"):
            beliefs = np.log(expectations(lattice.machine, local).local.sum(axis=1))
        incoming = log_odds(beliefs, counters.counted, np.logaddexp) - messages
        outgoing, futures = count_messages(counters.table, incoming, np.logaddexp)
        messages += (_TRUST * np.clip(outgoing, -10, 10) - messages) / (1 + round_ / 2)
    return log_futures(lattice.machine, local)[1], futures


def draw(
    lattice: Lattice, steering: tuple[np.ndarray, np.ndarray], width: int, random: np.random.Generator
) -> Particles:
    """About `width` allowed sequences; all of them, if there are no more than that."""
    prefixes = Prefixes(lattice, lattice.local, width + 1)
    raised = np.zeros(1)  # what each survivor's score has been raised by, for those that were drawn out
    for t in range(1, lattice.length + 1):
        links, bounds, _ = prefixes.children((steering[0][t], steering[1][t]), width * len(lattice.labels))
        if len(links) > width:
            kept, chances = _thin(bounds, float(bounds.max()), random.random(width))
            links, gains = links[kept], -np.log(chances)
        else:
            gains = np.zeros(len(links))
        prefixes.advance(links)
        prefixes.scores += gains
        raised = raised[unpacked(links)[0]] + gains
    log_weights = prefixes.finish()
    paths = prefixes.paths(np.arange(len(log_weights)))
    log_weights += lattice.leaf_scores(paths)
    allowed = log_weights > -np.inf
    return Particles(paths[allowed], (log_weights - raised)[allowed], log_weights[allowed])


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
