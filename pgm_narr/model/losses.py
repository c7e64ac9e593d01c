"""A story's conditional likelihood, as a torch function of the parts' weights and the modules' outputs.

The loss is log Z, less the log sum over the sequences that agree with the known labels; so holes are summed over. On
the lattice both are exact. Counts and leaf factors have no cheap Z, so with them both are estimated by importance
sampling, from sequences that the lattice draws.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from pgm_narr.core.labels import Labels
from pgm_narr.experts.scaled import TABLE_OF, Scaled
from pgm_narr.factors import Automaton, Counts, Factor, Pairwise, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.inference.kernels.ancestral import sample_paths
from pgm_narr.inference.kernels.forward_backward import log_futures
from pgm_narr.lattice import Lattice
from pgm_narr.lattice.machine import Machine
from pgm_narr.model.autograd import summed_log_ratios

Loss = Callable[[Any], Any]  # of a tensor with each part's weight


class Term(NamedTuple):
    """One factor of a story. The weight of its part multiplies the factor's own."""

    part: int
    factor: Factor
    scale: Any = None  # from a torch module, as in `Scaled`

    @property
    def is_late(self) -> bool:
        return self.factor.at_leaves or isinstance(self.factor, Counts)

    def table(self, name: str | None = None) -> Any:
        """The main table, or the one named, with 0 for -inf: a gradient must never meet an infinity."""
        scores = getattr(self.factor, name or TABLE_OF[self.factor.shape])
        finite = torch.from_numpy(self.factor.weight * np.where(scores > -np.inf, scores, 0.0))
        return finite if self.scale is None or (name and self.scale.ndim) else finite * self.scale

    def fixed(self, weights: np.ndarray) -> Factor:
        factor = self.factor if self.scale is None else Scaled(self.factor, self.scale).fixed()
        return factor.replace(weight=factor.weight * weights[self.part])


class Example:
    """A story's terms, and the labels that each position is known to allow (positions × labels)."""

    def __init__(self, labels: Labels, terms: Sequence[Term], allowed: np.ndarray) -> None:
        terms = [term for term in terms if term.factor.weight]
        self.lattice = FactorGraph(labels, [term.factor for term in terms], len(allowed)).compile()
        self.terms = [term._replace(factor=aligned) for term, aligned in zip(terms, self.lattice.factors, strict=True)]
        self.allowed = allowed
        self.path = allowed.argmax(axis=1) if (allowed.sum(axis=1) == 1).all() else None

    @property
    def evidence(self) -> np.ndarray:
        return np.where(self.allowed, 0.0, -np.inf)

    def is_possible(self) -> bool:
        lattice = self.lattice
        if self.path is not None:
            return lattice.score(self.path) > -np.inf
        return log_futures(lattice.machine, lattice.local + self.evidence[:, None, :])[0] > -np.inf

    def automata(self) -> list[Term]:
        return [term for term in self.terms if isinstance(term.factor, Automaton) and not term.is_late]


def exact_loss(examples: Sequence[Example]) -> Loss:
    """The loss without the late terms. Stories that share their automata go through the kernel together."""
    groups: dict[Any, list[Example]] = {}
    for example in examples:
        sources = tuple((term.part, id(term.scale)) for term in example.automata())
        groups.setdefault((example.lattice.machine, sources), []).append(example)
    losses = [_group_loss(machine, group) for (machine, _), group in groups.items()]
    return lambda weights: sum(loss(weights) for loss in losses)


def _group_loss(machine: Machine, group: list[Example]) -> Loss:
    members = list(zip(group[0].automata(), torch.tensor(machine.intersection.members.T).long(), strict=True))
    arcs = [(term.part, term.table()[states]) for term, states in members]
    ends = [(term.part, term.table("final")[states]) for term, states in members]
    local = np.concatenate([example.lattice.local for example in group])
    cells = _weighted_sum(local, _local(group))
    steps, last = _weighted_sum(machine.weights, arcs), _weighted_sum(machine.final, ends)
    offsets = np.cumsum([0, *(example.lattice.length for example in group)])
    paths = [example.path for example in group if example.path is not None]
    known = np.concatenate(paths if len(paths) == len(group) else [example.allowed for example in group])
    return lambda weights: summed_log_ratios(cells(weights), steps(weights), last(weights), machine, offsets, known)


def _local(group: list[Example]) -> list[tuple[int, Any]]:
    """Each part's unary scores, and its pairwise ones, with the stories end to end: positions × context × labels."""
    found: dict[tuple[int, int], dict[int, Any]] = {}
    for number, example in enumerate(group):
        for term in example.terms:
            if isinstance(term.factor, Unary):
                table = term.table()[:, None, :]
            elif isinstance(term.factor, Pairwise) and example.lattice.length > 1:
                table = torch.nn.functional.pad(term.table(), (0, 0, 0, 0, 1, 0))
            else:
                continue
            tables = found.setdefault((term.part, table.shape[1]), {})
            tables[number] = tables[number] + table if number in tables else table

    def joined(tables: dict[int, Any], contexts: int) -> Any:
        shapes = [(each.lattice.length, contexts, len(each.lattice.labels)) for each in group]
        return torch.cat(
            [tables[at] if at in tables else torch.zeros(shape, dtype=torch.float64) for at, shape in enumerate(shapes)]
        )

    return [(part, joined(tables, contexts)) for (part, contexts), tables in found.items()]


def _weighted_sum(unweighted: np.ndarray, tables: list[tuple[int, Any]]) -> Callable[[Any], Any]:
    """As a function of the weights: the parts' finite tables, and -inf wherever `unweighted` has it."""
    barred = torch.from_numpy(np.where(unweighted > -np.inf, 0.0, -np.inf))
    return lambda weights: sum((weights[part] * table for part, table in tables), barred)


def sampled_loss(example: Example, proposal: np.ndarray, draws: int, random: np.random.Generator) -> Loss:
    """The loss with every term, from sequences that the lattice draws under the weights `proposal`.

    The agreeing draws count in Z as well, which keeps the loss above 0 however few free draws resemble them.
    """
    early = [term.fixed(proposal) for term in example.terms if not term.is_late]
    free = example.lattice.with_factors(early)
    if example.path is None:
        agreeing = sample_paths(free.with_factors([*early, Unary(example.evidence)]), draws // 10, random)
    else:
        agreeing = example.path[None]
    paths = np.concatenate([agreeing, sample_paths(free, draws, random)])
    offsets = -free.score_paths(paths)
    columns = [torch.zeros(len(paths), dtype=torch.float64)] * len(proposal)
    for term in example.terms:
        scores, possible = _path_scores(example.lattice, term, paths)
        columns[term.part] = columns[term.part] + scores
        offsets[~possible] = -np.inf
    if offsets[: len(agreeing)].max() == -np.inf:
        return lambda weights: 0.0
    return _importance_loss(torch.stack(columns, dim=1), torch.from_numpy(offsets), len(agreeing))


def _importance_loss(columns: Any, offsets: Any, agreeing: int) -> Loss:
    def loss(weights: Any) -> Any:
        ratios = columns @ weights + offsets
        known = torch.logsumexp(ratios[:agreeing], 0) - np.log(agreeing)
        return torch.logsumexp(torch.cat([known[None], ratios[agreeing:]]), 0) - known

    return loss


def _path_scores(lattice: Lattice, term: Term, paths: np.ndarray) -> tuple[Any, np.ndarray]:
    """What a term gives each path, with 0 for -inf; and which paths it allows."""
    plain = lattice.with_factors([term.factor]).score_paths(paths)
    possible = plain > -np.inf
    if term.scale is None or not term.scale.ndim:
        return torch.from_numpy(np.where(possible, plain, 0.0)) * (1.0 if term.scale is None else term.scale), possible
    cells, last = _cells(term.factor, paths)
    scores = term.table()[tuple(torch.tensor(each).long() for each in cells)].sum(dim=1)
    return scores if last is None else scores + term.table("final")[last], possible


def _cells(factor: Any, paths: np.ndarray) -> tuple[Sequence[np.ndarray], np.ndarray | None]:
    """The cells of its table that each path meets, as an index for each axis; and an automaton's last state."""
    positions = np.arange(paths.shape[1])
    match factor.shape:
        case "Unary":
            return (positions, paths), None
        case "Pairwise":
            return (positions[:-1], paths[:, :-1], paths[:, 1:]), None
        case "Counts":
            counts = factor.counted.T[paths].sum(axis=1)
            return (np.arange(len(factor.table)), np.minimum(counts, factor.table.shape[1] - 1)), None
        case "Table":
            return [paths[:, [position]] for position in factor.positions], None
    states = np.full((len(paths), len(positions) + 1), factor.start)
    for position in positions:
        states[:, position + 1] = factor.next_state[states[:, position], paths[:, position]]
    return (states[:, :-1], paths), states[:, -1]
