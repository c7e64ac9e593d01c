"""A factor graph for other libraries: its structure for networkx, and a Markov network of plain tables for solvers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, MissingDependency
from pgm_narr.core.labels import Labels
from pgm_narr.factors import Automaton, Factor, Global, Pairwise, Table, Unary
from pgm_narr.io.files import PathLike, replacing_text
from pgm_narr.lattice.lattice import Lattice

if TYPE_CHECKING:
    import networkx

_SMALL_GLOBAL = 1_000_000  # sequences
_LARGEST_LOG = 700.0


def to_networkx(labels: Labels, factors: Sequence[Factor], length: int) -> "networkx.Graph":
    import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(range(length), bipartite=0, labels=tuple(labels))
    for factor in factors:
        for node, positions in _scopes(factor, length):
            graph.add_node(node, bipartite=1, factor=factor.name, shape=factor.shape, weight=factor.weight)
            graph.add_edges_from((node, position) for position in positions)
    return graph


def _scopes(factor: Factor, length: int) -> list[tuple[Any, Sequence[int]]]:
    if isinstance(factor, Unary):
        return [((factor.name, t), [t]) for t in range(length)]
    if isinstance(factor, Pairwise):
        return [((factor.name, t), [t - 1, t]) for t in range(1, length)]
    if isinstance(factor, Automaton) and factor.as_chain():
        return [((factor.name, t), range(max(t - 1, 0), t + 1)) for t in range(length)]
    return [(factor.name, factor.placed(length).positions if isinstance(factor, Table) else range(length))]


class _Network:
    """`sizes` of the variables, the positions first, and one table of log scores for each sorted scope."""

    def __init__(self, lattice: Lattice) -> None:
        self.length, self.n_labels, self.cells = lattice.length, len(lattice.labels), 0
        self.sizes, self.tables = [self.n_labels] * self.length, dict[tuple[int, ...], np.ndarray]()
        functions = [each for each in lattice.opaque if isinstance(each, Global)]
        if max(self.n_labels, 2) ** min(self.length, 64) > _SMALL_GLOBAL:
            lattice.refuse("a network of tables", functions)
        for t, row in enumerate(lattice.unary):
            self._add([t], row)
        for t, edges in enumerate(() if lattice.pairwise is None else lattice.pairwise):
            self._add([t, t + 1], edges)
        for factor in (
            *lattice.factors,
            *lattice.counting_automata(),
            *(each.tabulated(self.length) for each in functions),
        ):
            if isinstance(factor, Table):
                self._add(factor.positions, factor.weight * factor.scores)
            elif isinstance(factor, Automaton):
                for scope, scores in self._automaton(factor):
                    self._add(scope, factor.weight * scores)

    def _add(self, scope: Sequence[int], scores: np.ndarray) -> None:
        self.cells += scores.size
        limits.check("TABLE_FACTOR_CELLS", self.cells, "the number of scores in the network")
        key = tuple(sorted(scope))
        self.tables[key] = self.tables.get(key, 0.0) + scores.transpose(np.argsort(scope))

    def _variable(self, size: int) -> int:
        self.sizes.append(size)
        return len(self.sizes) - 1

    def _automaton(self, automaton: Automaton) -> Iterator[tuple[list[int], np.ndarray]]:
        """A chain needs only its neighbours. Any other has a variable for the states that each position can reach."""
        if self.length and (chain := automaton.as_chain()):
            yield [0], chain[0]
            yield from (([t - 1, t], chain[1]) for t in range(1, self.length))
            yield [self.length - 1], chain[2]
            return
        states, before = np.array([automaton.start]), self._variable(1)
        for t in range(self.length):
            reached, targets = np.unique(automaton.next_state[states], return_inverse=True)
            limits.check("TABLE_FACTOR_CELLS", targets.size * len(reached), f"{automaton.name}: a table of its steps")
            step = np.full((len(states), self.n_labels, len(reached)), -np.inf)
            np.put_along_axis(step, targets.reshape(*step.shape[:2], 1), automaton.weights[states, :, None], axis=2)
            states, after = reached, self._variable(len(reached))
            yield [before, t, after], step
            before = after
        yield [before], automaton.final[states]

    def finite_logs(self) -> dict[tuple[int, ...], np.ndarray]:
        """Solvers cannot read -inf, so it becomes a score that leaves a sequence no chance that a float could hold."""
        floor = -2 * (_LARGEST_LOG + sum(map(_largest, self.tables.values())))
        return {scope: np.maximum(scores, floor) for scope, scores in self.tables.items()}

    def exponentiated(self, advice: str) -> dict[tuple[int, ...], np.ndarray]:
        for scope, scores in self.tables.items():
            if (largest := _largest(scores)) > _LARGEST_LOG:
                place = [each for each in scope if each < self.length]
                raise InputError(f"a log score of size {largest:g}, at positions {place}, has no float64 exp; {advice}")
        return {scope: np.exp(scores) for scope, scores in self.tables.items()}


def _largest(scores: np.ndarray) -> float:
    return float(np.abs(scores).max(initial=0, where=scores > -np.inf))


def write_uai(lattice: Lattice, path: PathLike) -> None:
    network = _Network(lattice)
    in_logs = Path(path).suffix.upper() == ".LG"
    tables = network.finite_logs() if in_logs else network.exponentiated("write logs, to a path that ends in .LG")
    head: list[list[Any]] = [["MARKOV"], [len(network.sizes)], network.sizes, [len(tables)]]
    head += [[len(scope), *scope] for scope in tables]
    with replacing_text(path) as stream:
        stream.writelines(" ".join(map(str, line)) + "\n" for line in head)
        for table in tables.values():
            stream.write(f"\n{table.size}\n{' '.join(map(str, table.ravel().tolist()))}\n")


def to_pgmpy(lattice: Lattice) -> Any:
    try:
        from pgmpy.factors.discrete import DiscreteFactor
        from pgmpy.models import DiscreteMarkovNetwork
    except ImportError as error:
        raise MissingDependency("to_pgmpy needs pgmpy 1.1 or later: pip install --upgrade pgmpy") from error
    network, model = _Network(lattice), DiscreteMarkovNetwork()
    states = {f"y{t}": list(lattice.labels) for t in range(lattice.length)}
    states |= {f"state{number}": list(range(size)) for number, size in enumerate(network.sizes[lattice.length :])}
    names = list(states)
    model.add_nodes_from(names)
    for scope, values in network.exponentiated("pgmpy holds no logs, so use -inf for what is impossible").items():
        own = [names[each] for each in scope]
        model.add_edges_from([(left, right) for number, left in enumerate(own) for right in own[:number]])
        model.add_factors(DiscreteFactor(own, values.shape, values, {name: states[name] for name in own}))
    return model
