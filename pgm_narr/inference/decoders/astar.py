"""A* search."""

import heapq
from itertools import count
from typing import Any

import numpy as np

from pgm_narr.inference.search.lookahead import Lookahead
from pgm_narr.inference.search.sweeps import Search
from pgm_narr.lattice import Decoding, Lattice


def astar(lattice: Lattice, time_limit: float | None = None, node_limit: int | None = 2_000_000) -> Decoding:
    """Always extend the prefix with the highest bound. At a limit it returns the best found, with a true bound."""
    search, lookahead = Search(lattice, 1, time_limit, node_limit), Lookahead(lattice)
    search.sweep(4, False, lookahead)  # any answer, to prune against and to fall back on
    lookahead.tighten(search.floor - search.leaf_bound, 10, 90, search.spent)
    counters, numbers, expanded = lattice.counters, count(), set()
    local = lookahead.borrowed()  # under it, no table has anything above 0 to add
    no_counts = np.zeros(len(counters), int)
    mergeable = not lattice.leaves
    queue: list[tuple[Any, ...]] = [
        (-search.with_leaves(lookahead.bound), next(numbers), (), 0.0, lattice.start, no_counts)
    ]
    while queue and -queue[0][0] > search.floor and not search.spent():
        _, _, path, score, state, counts = heapq.heappop(queue)
        t = len(path)
        if t == lattice.length:
            whole = np.array([path], int)
            search.offer(lattice.score_paths(whole), whole)
            continue
        if mergeable:  # the first prefix to reach a state and counts is the best one there
            if (t, state, counts.tobytes()) in expanded:
                continue
            expanded.add((t, state, counts.tobytes()))
        scores, states = score + lattice.weights[state] + local[t, lattice.context[state]], lattice.next_state[state]
        new_counts = np.minimum(counts + counters.counted.T, counters.caps)  # labels × counters
        bounds = scores + lookahead.completions[t + 1][states]
        bounds += lookahead.count_bounds[t + 1][np.arange(len(counters)), new_counts].sum(axis=1)
        for label in np.flatnonzero(bounds > search.floor - search.leaf_bound).tolist():
            child = ((*path, label), scores[label], states[label], new_counts[label].copy())
            heapq.heappush(queue, (-search.with_leaves(bounds[label]), -next(numbers), *child))  # ties: the newest
            search.nodes += 1
    return search.results(-queue[0][0] if queue else -np.inf, "astar", "raise time_limit or node_limit")[0]
