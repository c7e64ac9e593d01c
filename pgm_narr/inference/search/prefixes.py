"""A set of label prefixes that grows one position at a time: the body of the beam, of exact search and of sampling."""

from typing import Any

import numpy as np

from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.kernels import growth
from pgm_narr.inference.kernels.growth import Future
from pgm_narr.inference.search.memories import Layout
from pgm_narr.lattice import Lattice

NO_COUNTS = np.zeros((0, 1))
_SAMPLE_STRIDE = 37  # a prime, so that it does not keep step with the labels


class Prefixes:
    """A child is named by its link (see `growth.unpacked`). Its bound is its score plus the value of its future."""

    def __init__(self, lattice: Lattice, most: int, local: np.ndarray, gains: np.ndarray, layout: Layout) -> None:
        """At `most` this many survive each position. `gains` and `layout` are the tables' (see `memories`)."""
        self._machine, self._counters, (reads, words) = lattice.machine, lattice.counters, layout
        arcs, counters = self._machine.arcs, self._counters
        space = growth.Space(
            frozen(local),
            *(arcs.next_state, arcs.weights, arcs.context, self._machine.group),
            *(counters.fields, counters.label_starts, counters.of_label),
            *(reads, lattice.ends.position_starts, gains),
            np.zeros((len(arcs.group_starts), arcs.weights.shape[1])),
        )
        self._space: Any = tuple(space)  # numba takes a plain tuple faster
        self._n_labels = local.shape[2]
        self.scores, self._keys = np.zeros(1), np.zeros((1, words), np.int64)
        # Fresh memory costs page faults, so the positions share a few blocks.
        self._history = self._unused = np.empty(lattice.length * most, np.int64)
        self._rows = [(self.scores[:0].copy(), self._keys[:0].copy())] * 2
        self._buffers = (np.empty(0),) * 3
        self.links: list[np.ndarray] = []  # the survivors at each position so far

    def children(
        self, future: Future, width: int, floor: float = -np.inf, merge: bool = False, stride: int = 1
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The links and bounds of the best children above `floor`, and the bound at or under which others were cut.

        With `merge`, only the best child with each key is kept. The next call reuses the arrays.
        """
        scores, t, n_labels = self.scores, len(self.links), self._n_labels
        room = min(max(3 * width // 2, 2048), len(scores) * n_labels) + n_labels + 1
        if room > len(self._buffers[0]):
            self._buffers = np.empty(room), np.empty(room, np.int64), np.empty(room)
        bounds, links = self._buffers[0][:room], self._buffers[1][:room]
        guess = floor
        if stride == 1 and not merge and len(scores) > 1000 and room < len(scores) * n_labels:
            share = int(1.2 * width / _SAMPLE_STRIDE) + 20  # a sample finds a cut that spares most of the work
            guess = self.children(future, share, floor, False, _SAMPLE_STRIDE)[2]
        while True:
            parent, size, cut = 0, 0, guess
            while parent < len(scores):
                parent, size = growth.children(
                    self._space, t, (scores, self._keys), future, cut, stride, (bounds, links), (parent, size)
                )
                if merge and size > 1:
                    size = growth.merge_equal(self._extended(links[:size])[1], bounds, links)
                if size > width:
                    ranked = self._buffers[2][:size]
                    ranked[:] = bounds[:size]
                    ranked.partition(size - width)
                    cut = float(ranked[size - width])
                    growth.keep_best(bounds[:size], links, width, cut)
                    size = width
            if size == width or guess == floor:
                return links[:size], bounds[:size], cut
            guess = floor

    def _extended(self, links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turn, size = len(self.links) % 2, len(links)  # two buffers take turns, for parents and children
        if size > len(self._rows[turn][0]):
            self._rows[turn] = np.empty(size), np.empty((size, self._keys.shape[1]), np.int64)
        grown = self._rows[turn][0][:size], self._rows[turn][1][:size]
        growth.extend(self._space, len(self.links), (self.scores, self._keys), links, grown)
        return grown

    def advance(self, links: np.ndarray) -> None:
        self.scores, self._keys = self._extended(links)
        kept, self._unused = self._unused[: len(links)], self._unused[len(links) :]
        kept[:] = links
        self.links.append(kept)

    def finish(self) -> np.ndarray:
        """The scores of the whole sequences, under every factor but the opaque leaves."""
        growth.finish(self.scores, self._keys, self._machine.final, self._counters.table, self._counters.fields)
        return self.scores

    def paths(self, rows: np.ndarray) -> np.ndarray:
        """The label numbers of these prefixes."""
        return growth.trace(self._history, np.cumsum([0, *map(len, self.links)]), rows)
