"""What Gibbs sampling and mean field share: the factors side by side, and a sequence to start from."""

import numpy as np

from pgm_narr.factors import Automaton, Global
from pgm_narr.factors.immutable import frozen
from pgm_narr.inference.decoders.auto import auto
from pgm_narr.inference.kernels.single_site import Uncomposed, Walk, redraw, score_suffixes
from pgm_narr.lattice import Lattice
from pgm_narr.lattice.lattice import check_cells


def uncomposed(lattice: Lattice) -> Uncomposed:
    n_labels = len(lattice.labels)
    automata = [each for each in lattice.factors if isinstance(each, Automaton)] + lattice.counting_automata()
    starts = np.cumsum([0, *(each.n_states for each in automata)])
    check_cells(lattice.length, starts[-1])
    next_state = [each.next_state + start for each, start in zip(automata, starts, strict=False)]
    return Uncomposed(
        lattice.unary,
        frozen(np.empty((0, n_labels, n_labels))) if lattice.pairwise is None else lattice.pairwise,
        np.concatenate([np.empty((0, n_labels), int), *next_state]).astype(np.uint32),
        np.concatenate([np.empty((0, n_labels)), *(each.weight * each.weights for each in automata)]),
        np.concatenate([[], *(each.weight * each.final for each in automata)]),
        starts[:-1] + np.array([each.start for each in automata], int),
    )


def allowed_start(lattice: Lattice) -> np.ndarray:
    """Each position's own best label, if that is allowed. Single changes cannot be relied on to get there."""
    path = lattice.unary.argmax(axis=1)
    if lattice.score(path) > -np.inf:
        return path
    return lattice.labels.indices(auto(lattice, node_limit=1_000 * lattice.length).labels)


class Sampler:
    """A sequence whose labels are redrawn one at a time, each given all the others."""

    def __init__(self, lattice: Lattice, random: np.random.Generator) -> None:
        self.lattice, self.random, self.factors = lattice, random, uncomposed(lattice)
        self.functions = [each for each in lattice.opaque if isinstance(each, Global)]
        self.path, self.chances = np.zeros(lattice.length, int), np.empty(lattice.unary.shape)
        self._suffixes = np.empty((lattice.length + 1, len(self.factors.final)))

    def sweep(self, temperature: float = 1.0) -> None:
        """Change `path` in place. `chances` is then what each label was drawn with."""
        lattice, n_labels = self.lattice, len(self.lattice.labels)
        walk = Walk(self.path, self.factors.starts.copy(), self._suffixes, self.chances)
        uniform = self.random.random(lattice.length)
        score_suffixes(self.factors, walk)
        if not self.functions:
            redraw(self.factors, lattice.ends, walk, 0, uniform, np.zeros(n_labels), temperature)
            return
        for t in range(lattice.length):  # a global factor has to see every variant whole
            variants = np.tile(self.path, (n_labels, 1))
            variants[:, t] = np.arange(n_labels)
            scores = lattice.score_paths(variants, self.functions)
            redraw(self.factors, lattice.ends, walk, t, uniform[t : t + 1], scores - scores.max(), temperature)
