"""Branch and bound.

Each region of the search space gets a bound (`lookahead`) and ever wider sweeps that drop whatever cannot beat the best
sequence known. A sweep that drops nothing else closes the region. One that stays open is split in two.
"""

import heapq
import math
from itertools import count

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.inference.folding import fold_leaf_automata, unfold_counts
from pgm_narr.inference.search.assignment import check_room
from pgm_narr.inference.search.lookahead import Lookahead, Region
from pgm_narr.inference.search.sweeps import Search
from pgm_narr.lattice import Decoding, Lattice

# (steps that tighten the bound, width of the sweep that follows)
_WHOLE = ((0, 16), (0, 128), (8, 1024), (80, 4096))
_PART = ((30, 64), (30, 1024))
_WIDE_FOR_LEAVES = 70_000  # bounds say little about leaves, so most of the work is plain enumeration
_THESIS_WIDTH = 10_000
_MOST_LINKS = 20_000_000


def exact(lattice: Lattice, time_limit: float | None = None, node_limit: int | None = None) -> Decoding:
    """The proved optimum under any factors. At a limit: the best found, a true upper bound, and `optimal=False`."""
    return top_k(lattice, 1, time_limit, node_limit)[0]


def top_k(lattice: Lattice, k: int, time_limit: float | None = None, node_limit: int | None = None) -> list[Decoding]:
    """The `k` best sequences. `stats["complete"]` is false only if a limit stopped the proof of the list."""
    k = checks.whole(k, "k", limit="TOP_K")
    limits.check("LATTICE_CELLS", 4 * k * lattice.length, f"the best {k:,} over {lattice.length:,} positions")
    lattice = fold_leaf_automata(unfold_counts(lattice))  # inside the lattice they tighten every bound
    check_room(lattice)
    search = Search(lattice, k, time_limit, node_limit)
    numbers = count()
    regions: list[tuple[float, int, Region | None]] = [(-math.inf, next(numbers), None)]  # highest bound first
    while regions and -regions[0][0] > search.floor and not (search.sweeps and search.spent):
        negated, _, region = heapq.heappop(regions)
        lookahead = Lookahead(lattice, region)
        bound = _explore(search, lookahead, -negated, _PART if region else _WHOLE)
        if bound <= search.floor:
            continue
        if region is None and lattice.length * _THESIS_WIDTH <= _MOST_LINKS:
            search.sweep(_THESIS_WIDTH, False, None)  # so that stopping early is never worse than the plain beam
        for part in [region] if search.spent else _split(lookahead):
            heapq.heappush(regions, (-bound, next(numbers), part))
    lost = -regions[0][0] if regions else -math.inf
    advice = "raise time_limit or node_limit"
    return search.results(lost, "exact search", advice, regions=next(numbers), complete=lost <= search.floor)


def _explore(search: Search, lookahead: Lookahead, bound: float, schedule: tuple[tuple[int, int], ...]) -> float:
    """Work on one region, and return a bound on what is still unexamined in it."""
    lattice = search.lattice
    merge = search.k == 1 and not lattice.opaque
    for steps, width in (*schedule, (0, _WIDE_FOR_LEAVES)) if lattice.opaque else schedule:
        for _ in range(steps):
            if search.spent or not lookahead.step(search.floor - search.leaf_bound):
                break
        bound = min(bound, search.with_leaves(lookahead.bound))
        if bound <= search.floor:
            break
        width = max(min(width, _MOST_LINKS // (lattice.length + 1)), search.k * (4 if search.sweeps else 1))
        bound = min(bound, search.sweep(width, merge and width > 16, lookahead))  # few merge in a narrow one
        if bound > search.floor and lattice.length > width:  # on a long story, a narrow sweep is short-sighted
            search.offer(lattice.score_paths(lookahead.path[None]), lookahead.path[None])
        if bound <= search.floor or search.spent:
            break
    return bound


def _split(lookahead: Lookahead) -> list[Region]:
    """Two halves of a region, chosen where the recent relaxed solutions disagree most."""
    counters, local, table = lookahead.counters, lookahead.local, lookahead.table
    paths = np.array([path for path, _ in lookahead.history])
    counts = np.array([slope.sum(axis=0) + counters.counted[:, path].sum(axis=1) for path, slope in lookahead.history])
    full = (counts >= counters.caps).mean(axis=0)
    doubt = full * (1 - full) * counts.std(axis=0)
    if doubt.max(initial=0) > 0:  # a counter reaches the flat end of its table, or it does not
        counter = doubt.argmax()
        below, above = table.copy(), table.copy()
        below[counter, counters.caps[counter] :] = above[counter, : counters.caps[counter]] = -np.inf
        return [Region(local, half, lookahead.multipliers, lookahead.lent) for half in (below, above)]

    best_local = local.max(axis=1)
    uses = np.array([np.bincount(column, minlength=local.shape[2]) for column in paths.T])
    position = np.where((best_local > -np.inf).sum(axis=1) > 1, uses.max(axis=1), np.inf).argmin()
    ranked = np.lexsort((-best_local[position], -uses[position], best_local[position] == -np.inf))
    halves = [local.copy(), local.copy()]
    halves[0][position, :, ranked[1::2]] = halves[1][position, :, ranked[::2]] = -np.inf
    return [Region(half, table, lookahead.multipliers, lookahead.lent) for half in halves]
