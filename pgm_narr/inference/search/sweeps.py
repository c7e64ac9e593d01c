"""What the searches share: a sweep over the positions, the best sequences so far, and the budget."""

import math
from typing import Any

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import SearchFailed
from pgm_narr.core.jit import clock
from pgm_narr.inference.precision import settled
from pgm_narr.inference.search import memories
from pgm_narr.inference.search.lookahead import Lookahead, leaf_bound
from pgm_narr.inference.search.prefixes import NO_COUNTS, Prefixes
from pgm_narr.lattice import Decoding, Lattice


class Search:
    """Keeps the `k` best whole sequences met. The first sweep always finishes, so that there is an answer to return."""

    def __init__(
        self, lattice: Lattice, k: int = 1, time_limit: float | None = None, node_limit: int | None = None
    ) -> None:
        self.lattice, self.k = lattice, k
        self.deadline = clock() + checks.seconds(time_limit)
        self.node_limit = math.inf if node_limit is None else checks.whole(node_limit, "node_limit", least=0)
        self.leaf_bound = leaf_bound(lattice)
        self.layout = memories.layout(lattice)
        self.nodes = self.sweeps = 0
        self.best: list[tuple[float, tuple[int, ...]]] = []
        self.floor = -math.inf  # only a score above this is of interest

    def spent(self) -> bool:
        return self.nodes >= self.node_limit or clock() >= self.deadline

    def with_leaves(self, bound: float) -> float:
        """A bound on all else, raised by what the opaque leaves can add."""
        return bound + self.leaf_bound if bound > -math.inf else bound

    def _just_above(self, score: float) -> float:
        """Up to here is a tie: sums taken in different orders differ by rounding."""
        return score + 1e-10 + 2e-16 * abs(score) * (self.lattice.length + 50)

    def offer(self, scores: np.ndarray, paths: np.ndarray) -> None:
        """Take note of whole sequences and their full scores."""
        known = {path: score for score, path in self.best}
        for score, path in zip(scores.tolist(), paths.tolist(), strict=True):
            if score > self.floor:
                known.setdefault(tuple(path), score)
        self.best = sorted(((score, path) for path, score in known.items()), key=lambda each: -each[0])[: self.k]
        if len(self.best) == self.k:
            self.floor = self._just_above(self.best[-1][0])

    def sweep(self, width: int, merge: bool, lookahead: Lookahead | None, whole: bool = False) -> float:
        """Grow the `width` best prefixes to the end, and return a bound on the sequences of interest that it lost.

        One that must be `whole` gives up as soon as it would lose any.
        """
        lattice = self.lattice
        if lookahead is None:
            scores = lattice.local, memories.gains(lattice, None, memories.ignored)
        else:
            scores = lookahead.borrowed(), memories.gains(lattice, lookahead.lent, memories.at_best)
        self.prefixes = prefixes = Prefixes(lattice, width, *scores, self.layout)
        floor = -math.inf if lookahead is None else self.floor - self.leaf_bound
        final, nothing, lost = lattice.final.copy(), np.zeros(lattice.n_states), -math.inf
        self.sweeps += 1
        for t in range(1, lattice.length + 1):
            if self.sweeps > 1 and self.spent():
                return math.inf
            if lookahead is None:
                future = final if t == lattice.length else nothing, NO_COUNTS
            else:
                future = lookahead.completions[t], lookahead.count_bounds[t]
            links, _, cut = prefixes.children(future, width, floor, merge)
            if cut > floor and whole:
                return math.inf
            if cut > floor:
                lost = math.inf if lookahead is None else max(lost, self.with_leaves(cut))
            if not len(links):
                return lost
            prefixes.advance(links)
            self.nodes += len(links)
        totals = prefixes.finish()
        if merge and lattice.opaque:  # a leaf might have preferred a prefix that was merged away
            lost = max(lost, self.with_leaves(float(totals.max())))
        return max(lost, self._score_leaves(totals))

    def _score_leaves(self, scores: np.ndarray) -> float:
        """Offer whole sequences, best first, until the rest cannot matter; return a bound on any left unscored."""
        opaque = self.lattice.opaque
        order = np.argsort(-scores, kind="stable") if opaque or self.k > 1 else np.array([scores.argmax()])
        done, batch = 0, 1 if opaque else self.k
        while done < len(order) and (bound := self.with_leaves(float(scores[order[done]]))) > self.floor:
            if self.spent() and (self.best or self.sweeps > 1):
                return bound
            started, rows = clock(), order[done : done + batch]
            paths = self.prefixes.paths(rows)
            self.offer(scores[rows] + (self.lattice.score_paths(paths, opaque) if opaque else 0.0), paths)
            done += batch
            if clock() - started < 0.02:  # a slow function must not overrun the time limit
                batch *= 2
        return -math.inf

    def results(self, lost: float, algorithm: str, advice: str, **stats: Any) -> list[Decoding]:
        """The sequences found, best first, given a bound on all that were not examined."""
        if not self.best:
            if lost == -math.inf:
                raise self.lattice.infeasible()
            raise SearchFailed(f"{algorithm} found no allowed sequence, though one may exist; {advice}")
        top = self.best[0][0]
        bound = top if lost <= self._just_above(top) else float(lost)
        found, stats["nodes"] = [], self.nodes
        for score, path in self.best:
            labels = self.lattice.labels.names(np.array(path, int))
            found.append(Decoding(labels, score, bound, bound <= self._just_above(score), stats.copy()))
        return settled(self.lattice, found, self.k)
