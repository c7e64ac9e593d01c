"""Branch and bound.

Each region of the search space gets a bound (`lookahead`), and sweeps that drop whatever cannot beat the best sequence
known. A sweep that drops nothing else closes the region. One that stays open is split in two.
"""

import heapq
import math
from itertools import count
from typing import NamedTuple

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.inference.folding import fold_leaf_automata, unfold_counts
from pgm_narr.inference.search.assignment import check_room
from pgm_narr.inference.search.lookahead import Lookahead, Region
from pgm_narr.inference.search.sweeps import Search
from pgm_narr.lattice import Decoding, Lattice


class _Stage(NamedTuple):
    passes: int  # of coordinate descent on the bound
    steps: int  # of subgradient descent, after those
    width: int  # of the sweep that follows
    least_gap: float = 0.0  # under this, the sweep alone is quicker


_WHOLE = (_Stage(0, 0, 16), _Stage(2, 0, 128, least_gap=8.0), _Stage(4, 0, 512), _Stage(20, 20, 2048))
_PART, _STUBBORN = _Stage(4, 0, 6000), _Stage(10, 40, 2048)
_SCOUT, _SCOUT_EVERY = 64, 16  # a narrow sweep, now and then, finds better sequences to prune against
_SOFTNESS, _NEAR_TIE = 0.2, 0.1  # differences in score that leave a label, and a count, in doubt
_GROW, _SHRINK = 1.02, 0.9  # of `reach`, when a sweep closes its region and when it does not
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
    tree = _Tree(search)
    lost = tree.grow()
    advice = "raise time_limit or node_limit"
    return search.results(lost, "exact search", advice, regions=tree.regions, complete=lost <= search.floor)


class _Tree:
    def __init__(self, search: Search) -> None:
        self.search, self.lattice, self.regions = search, search.lattice, 1
        self.reach = math.inf  # the widest gap that a sweep is expected to close

    def grow(self) -> float:
        """Explore the regions, highest bound first. Returns a bound on all that a limit left unexplored."""
        search, numbers, lookahead = self.search, count(), Lookahead(self.lattice)
        bound = self._explore_whole(lookahead)
        if bound > search.floor and self.lattice.length * _THESIS_WIDTH <= _MOST_LINKS:
            search.sweep(_THESIS_WIDTH, False, None)  # so that stopping early is never worse than the plain beam
        waiting: list[tuple[float, int, Region]] = []
        while not search.spent():
            for part in _split(lookahead) if bound > search.floor else ():
                heapq.heappush(waiting, (-bound, next(numbers), part))
            if not waiting or -waiting[0][0] <= search.floor:
                return -math.inf
            negated, _, region = heapq.heappop(waiting)
            lookahead, self.regions = Lookahead(self.lattice, region), self.regions + 1
            bound = min(-negated, self._explore_part(lookahead))
        return max(bound, -waiting[0][0]) if waiting else bound

    def _explore_whole(self, lookahead: Lookahead) -> float:
        search, bound = self.search, math.inf
        for stage in (*_WHOLE, _Stage(0, 0, _WIDE_FOR_LEAVES)) if self.lattice.opaque else _WHOLE:
            bound = min(bound, self._tighten(lookahead, stage))
            if bound > search.floor:
                bound = min(bound, self._sweep(lookahead, stage.width))
            if bound <= search.floor or search.spent():
                break
        return bound

    def _explore_part(self, lookahead: Lookahead) -> float:
        search, bound = self.search, self._tighten(lookahead, _PART)
        if bound > search.floor and not _doubts(lookahead).any():  # no count is left to split on
            bound = self._tighten(lookahead, _STUBBORN)
        if bound > search.floor and (self.regions % _SCOUT_EVERY == 0 or not search.best):
            bound = min(bound, self._sweep(lookahead, _SCOUT))
        if bound <= search.floor:
            return bound
        if self.lattice.opaque or search.k > 1 or not _doubts(lookahead).any():
            return min(bound, self._sweep(lookahead, _WIDE_FOR_LEAVES if self.lattice.opaque else _PART.width))
        if (gap := lookahead.bound - search.floor) <= self.reach:
            bound = min(bound, self._sweep(lookahead, _PART.width, whole=True))
            self.reach = self.reach * _GROW if bound <= search.floor else min(gap, self.reach) * _SHRINK
        return bound

    def _tighten(self, lookahead: Lookahead, stage: _Stage) -> float:
        search = self.search
        if (target := search.floor - search.leaf_bound) + stage.least_gap < lookahead.bound:
            search.nodes += self.lattice.length * lookahead.tighten(target, stage.passes, stage.steps, search.spent)
        return search.with_leaves(lookahead.bound)

    def _sweep(self, lookahead: Lookahead, width: int, whole: bool = False) -> float:
        search, lattice = self.search, self.lattice
        width = max(min(width, _MOST_LINKS // (lattice.length + 1)), search.k * (4 if search.sweeps else 1))
        merge = search.k == 1 and not lattice.opaque and width > 16  # few would merge in a narrow one
        lost = search.sweep(width, merge, lookahead, whole)
        if lost > search.floor and lattice.length > width:  # on a long story, a narrow sweep is short-sighted
            search.offer(lattice.score_paths(lookahead.path[None]), lookahead.path[None])
        return lost


def _chances(lookahead: Lookahead) -> np.ndarray:
    """Positions × labels: roughly how the relaxed solution is spread."""
    odds = np.exp(-np.minimum(lookahead.shortfalls, 100) / _SOFTNESS)
    return odds / odds.sum(axis=1, keepdims=True)


def _doubts(lookahead: Lookahead) -> np.ndarray:
    """For each counter: how much hangs on whether it reaches the flat end of its table, and how open that is."""
    counters = lookahead.counters
    flat = np.arange(lookahead.table.shape[1]) >= counters.caps[:, None]
    reaching, short = (np.where(each, lookahead.count_scores, -np.inf).max(axis=1) for each in (flat, ~flat))
    margin = np.abs(np.maximum(reaching, -1e300) - np.maximum(short, -2e300))
    excess = np.maximum(counters.counted @ _chances(lookahead).sum(axis=0) - counters.caps + 1.5, 0.01)
    doubts = np.exp(-np.minimum(margin, 100) / _NEAR_TIE) * excess
    return np.where(doubts > 1e-3, doubts, 0.0)


def _split(lookahead: Lookahead) -> list[Region]:
    """Two halves of a region: by whether a counter reaches its flat end, or else by one position's labels."""
    local, table, start = lookahead.local, lookahead.table, (lookahead.live, lookahead.multipliers, lookahead.lent)
    if (doubts := _doubts(lookahead)).any():
        counter, below, above = doubts.argmax(), table.copy(), table.copy()
        cap = lookahead.counters.caps[counter]
        below[counter, cap:] = above[counter, :cap] = -np.inf
        return [Region(local, half, *start) for half in (below, above)]
    if not lookahead.shortfalls.any():  # with no counts or tables, nothing has asked for them yet
        lookahead.balance()
    allowed = local.max(axis=1) > -np.inf
    spread = (1 - _chances(lookahead).max(axis=1)) * (1 + np.diff(lookahead.ends.position_starts))
    position = np.where(allowed.sum(axis=1) > 1, spread, -1).argmax()
    ranked = np.lexsort((lookahead.shortfalls[position], ~allowed[position]))
    halves = [local.copy(), local.copy()]
    halves[0][position, :, ranked[1::2]] = halves[1][position, :, ranked[::2]] = -np.inf
    return [Region(half, table, *start) for half in halves]
