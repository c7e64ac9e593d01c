"""Weighted sequences from the posterior under any factors, by sequential Monte Carlo.

It is a beam whose survivors are drawn, not ranked (Fearnhead and Clifford's resampling): likely prefixes are kept for
certain, and the others by chance, with their weight raised to match. So the weights sum to Z without bias.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm_narr.inference.count_messages import count_messages, log_odds
from pgm_narr.inference.forward_backward import expectations, log_futures
from pgm_narr.inference.frontier import unpacked
from pgm_narr.inference.lookahead import charged
from pgm_narr.inference.prefixes import Prefixes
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
    log_chances = np.zeros(1)
    for t in range(1, lattice.length + 1):
        links, bounds, _ = prefixes.children((steering[0][t], steering[1][t]), width * len(lattice.labels))
        log_chances = log_chances[unpacked(links)[0]]
        if len(links) > width:
            kept, chances = _thin(bounds - log_chances, width, random)
            links, log_chances = links[kept], log_chances[kept] + np.log(chances)
        prefixes.advance(links)
    scores = prefixes.finish()
    paths = prefixes.paths(np.arange(len(scores)))
    scores += lattice.leaf_scores(paths)
    allowed = scores > -np.inf
    return Particles(paths[allowed], scores[allowed], (scores - log_chances)[allowed])


def _thin(log_weights: np.ndarray, width: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Keep each with a chance in proportion to its weight, capped at 1. Returns those kept, and their chances."""
    weights = np.exp(np.maximum(log_weights - log_weights.max(), -300))
    scale = width / weights.sum()
    for _ in range(3):  # hand the places that the certain ones leave unused to the rest
        doubtful = weights < 1 / scale
        scale = max(scale, (width - len(weights) + np.count_nonzero(doubtful)) / max(weights @ doubtful, 1e-200))
    chances = np.minimum(weights * scale, 1.0)
    reached = np.cumsum(chances * (chances < 1))
    strata = math.ceil(reached[-1])
    places = np.arange(strata) + random.random(strata)  # evenly spaced draws would fall in step with the labels
    drawn = np.searchsorted(reached, places[places < reached[-1]], side="right")
    kept = np.sort(np.concatenate([np.flatnonzero(chances == 1), drawn]))
    return kept, chances[kept]
