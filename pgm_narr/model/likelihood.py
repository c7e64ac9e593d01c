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
from pgm_narr.experts.scaled import Scaled
from pgm_narr.factors import Automaton, Counts, Factor, Pairwise, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.inference.kernels.ancestral import Chain
from pgm_narr.inference.kernels.forward_backward import log_futures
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

    def tables(self) -> list[Any]:
        """Its tables as tensors, with 0 for -inf: a gradient must never meet an infinity."""
        weight, scale = self.factor.weight, self.scale
        first, *others = (
            torch.from_numpy(weight * np.where(each > -np.inf, each, 0.0)) for each in self.factor.score_tables
        )
        if scale is None:
            return [first, *others]
        return [first * scale, *(each if scale.ndim else each * scale for each in others)]

    def fixed(self, weights: np.ndarray) -> Factor:
        factor = self.factor if self.scale is None else Scaled(self.factor, self.scale).fixed()
        return factor.replace(weight=factor.weight * weights[self.part])


class ScoredStory:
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


def exact_loss(scored: Sequence[ScoredStory]) -> Loss:
    """The loss without the late terms. Stories that share their automata go through the kernel together."""
    groups: dict[Any, list[ScoredStory]] = {}
    for story in scored:
        sources = tuple((term.part, id(term.scale)) for term in story.automata())
        groups.setdefault((story.lattice.machine, sources), []).append(story)
    losses = [_group_loss(machine, group) for (machine, _), group in groups.items()]
    return lambda weights: sum(loss(weights) for loss in losses)


def _group_loss(machine: Machine, group: list[ScoredStory]) -> Loss:
    members = list(zip(group[0].automata(), torch.tensor(machine.intersection.members.T).long(), strict=True))
    arcs = [(term.part, term.tables()[0][states]) for term, states in members]
    ends = [(term.part, term.tables()[1][states]) for term, states in members]
    local = np.concatenate([story.lattice.local for story in group])
    cells = _weighted_sum(local, _local(group))
    steps, last = _weighted_sum(machine.weights, arcs), _weighted_sum(machine.final, ends)
    offsets = np.cumsum([0, *(story.lattice.length for story in group)])
    paths = [story.path for story in group if story.path is not None]
    known = np.concatenate(paths if len(paths) == len(group) else [story.allowed for story in group])
    return lambda weights: summed_log_ratios(cells(weights), steps(weights), last(weights), machine, offsets, known)


def _local(group: list[ScoredStory]) -> list[tuple[int, Any]]:
    """Each part's unary scores, and its pairwise ones, with the stories end to end: positions × context × labels."""
    found: dict[tuple[int, int], dict[int, Any]] = {}
    for number, story in enumerate(group):
        for term in story.terms:
            if isinstance(term.factor, Unary):
                table = term.tables()[0][:, None, :]
            elif isinstance(term.factor, Pairwise) and story.lattice.length > 1:
                table = torch.nn.functional.pad(term.tables()[0], (0, 0, 0, 0, 1, 0))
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


def sampled_loss(story: ScoredStory, proposal: np.ndarray, draws: int, random: np.random.Generator) -> Loss:
    """The loss with every term, from sequences that the lattice draws under the weights `proposal`.

    The agreeing draws count in Z as well, which keeps the loss above 0 however few free draws resemble them.
    """
    early = [term.fixed(proposal) for term in story.terms if not term.is_late]
    free = story.lattice.with_factors(early)
    if story.path is None:
        agreeing = Chain(free.with_factors([*early, Unary(story.evidence)])).paths(draws // 10, random)
    else:
        agreeing = story.path[None]
    paths = np.concatenate([agreeing, Chain(free).paths(draws, random)])
    offsets = np.zeros(len(paths))  # less each draw's score under the proposal
    columns = [torch.zeros(len(paths), dtype=torch.float64)] * len(proposal)
    for term in story.terms:
        scores, possible = _path_scores(term, paths)
        columns[term.part] = columns[term.part] + scores
        offsets -= 0.0 if term.is_late else proposal[term.part] * scores.detach().numpy()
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


def _path_scores(term: Term, paths: np.ndarray) -> tuple[Any, np.ndarray]:
    """What a term gives each path, with 0 for -inf; and which paths it allows."""
    plain = term.factor.weight * term.factor.terms(paths).sum(axis=1)
    possible = plain > -np.inf
    if term.scale is None or not term.scale.ndim:
        return torch.from_numpy(np.where(possible, plain, 0.0)) * (1.0 if term.scale is None else term.scale), possible
    pairs = zip(term.tables(), term.factor.cells(paths), strict=True)
    return sum(table.take(torch.from_numpy(cells)).sum(dim=1) for table, cells in pairs), possible
