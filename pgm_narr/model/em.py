"""Expectation-maximisation: Markov chains and generative emissions, from stories with few labels or none.

A round finds each position's posterior and each arc's expected uses on the whole lattice, rules and known labels
included, and refits the experts to those. The objective is the log sum over all sequences that agree with the known
labels, plus the log prior that the experts' smoothing stands for. No round lowers it.
"""

import copy
import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import Infeasible, InputError
from pgm_narr.core.labels import HOLE, Labels
from pgm_narr.experts import Distributions, MarkovChain
from pgm_narr.experts.base import naming_stories
from pgm_narr.factors import Automaton
from pgm_narr.inference.kernels.forward_backward import expectations
from pgm_narr.lattice import Backbone, Lattice
from pgm_narr.lattice.lattice import check_cells
from pgm_narr.model.em_starts import starts

Learner = MarkovChain | Distributions
_log = logging.getLogger(__name__)


class Settings(NamedTuple):
    rounds: int
    tolerance: float  # the least gain, for each position, that is worth another round
    restarts: int
    seed: int


class _Expected(NamedTuple):
    log_likelihoods: np.ndarray  # for each story
    shares: np.ndarray  # positions × labels, with the stories end to end
    counts: list[np.ndarray]  # for each chain: states × labels


class _Group(NamedTuple):
    """Stories that share their automata, and so go through the kernel together."""

    automata: list[Automaton]
    stories: list[int]
    rows: np.ndarray | slice  # their positions among all stories'
    offsets: np.ndarray
    local: np.ndarray  # what is held fixed, the known labels included: positions × context × labels


class _Corpus:
    def __init__(self, labels: Labels, lattices: Sequence[Lattice], paths: Sequence[np.ndarray]) -> None:
        self.labels, self.n_stories, self.known = labels, len(paths), np.concatenate(paths)
        firsts = np.cumsum([0, *map(len, paths)])
        allowed = (self.known[:, None] == np.arange(len(labels))) | (self.known[:, None] == HOLE)
        members: dict[tuple[Backbone, int], list[int]] = {}
        for number, lattice in enumerate(lattices):
            members.setdefault((lattice.backbone, lattice.local.shape[1]), []).append(number)
        self.groups = []
        for (backbone, _), stories in members.items():
            spans = (np.arange(firsts[story], firsts[story + 1]) for story in stories)
            rows = slice(None) if len(members) == 1 else np.concatenate(list(spans))
            local = np.concatenate([lattices[story].local for story in stories])
            offsets = np.cumsum([0, *(len(paths[story]) for story in stories)])
            local = np.where(allowed[rows][:, None, :], local, -np.inf)
            self.groups.append(_Group(list(backbone.automata), stories, rows, offsets, local))

    def expect(self, chains: Sequence[Automaton], emissions: Sequence[np.ndarray]) -> _Expected:
        totals, shares = np.empty(self.n_stories), np.empty((len(self.known), len(self.labels)))
        counts = [np.zeros(chain.weights.shape) for chain in chains]
        for group in self.groups:
            machine = Backbone(self.labels, [*chains, *group.automata]).machine(group.local.shape[1] > 1)
            check_cells(int(np.diff(group.offsets).max()), len(machine.final))
            local = sum((scores[group.rows][:, None, :] for scores in emissions), group.local)
            found = expectations(machine, local, group.offsets, arcs=True)
            totals[group.stories] = found.log_partition
            shares[group.rows] = found.local[:, 0] if local.shape[1] == 1 else found.local.sum(axis=1)
            for table, states in zip(counts, machine.intersection.members.T, strict=False):
                np.add.at(table, states, found.arcs)
        return _Expected(totals, shares, counts)


def fit_by_em(
    learners: Mapping[str, Learner],
    stories: Sequence[Any],
    paths: Sequence[np.ndarray],
    held: Sequence[Lattice],
    settings: Settings,
) -> tuple[dict[str, Learner], list[float]]:
    """Fitted copies of the learners, and the objective at the start and after each round of the best run.

    `held` has each story's lattice of the parts that stay as they are.
    """
    labels = held[0].labels
    numbers = _possible(_Corpus(labels, held, paths))
    corpus = _Corpus(labels, [held[each] for each in numbers], [paths[each] for each in numbers])
    if not len(corpus.known):
        raise InputError("the stories have no positions to learn from")
    rows = {}
    for name, expert in learners.items():
        expert.labels_ = labels
        if isinstance(expert, Distributions):
            columns = [expert.column(story) for story in stories]
            with naming_stories(columns):
                features = checks.features(expert.stack(columns), name)
            rows[name] = features[np.repeat(np.isin(range(len(paths)), numbers), list(map(len, paths)))]
    run = _Run(corpus, numbers, rows, settings)
    return max(map(run.climb, run.starts(learners)), key=lambda result: result[1][-1])


def _possible(corpus: _Corpus) -> list[int]:
    possible = corpus.expect([], []).log_likelihoods > -np.inf
    if not possible.any():
        raise Infeasible("the hard factors allow no sequence, with its known labels, for any training story")
    if not possible.all():
        forbidden = np.flatnonzero(~possible).tolist()
        _log.warning("the hard factors allow no sequence for stories %s, which EM leaves out", forbidden)
    return np.flatnonzero(possible).tolist()


class _Run(NamedTuple):
    corpus: _Corpus
    numbers: list[int]  # of the corpus's stories, among the user's
    rows: dict[str, np.ndarray]  # each emission's features
    settings: Settings

    def starts(self, learners: Mapping[str, Any]) -> list[dict[str, Any]]:
        """Chains start from their prior, and emissions from the given parameters or else from guessed shares."""
        for name in learners.keys() - self.rows.keys():
            learners[name].fit_counts(np.zeros(learners[name].next_state().shape))
        guessed = [name for name in self.rows if not learners[name].start_from_given()]
        if not guessed:
            return [dict(learners)]
        features, guide = np.hstack([self.rows[name] for name in guessed]), self.corpus.expect([], []).shares
        found = []
        for shares in starts(features, guide, self.corpus.known != HOLE, self.settings.restarts, self.settings.seed):
            found.append({name: copy.copy(expert) for name, expert in learners.items()})
            for name in guessed:
                found[-1][name].fit_shares(self.rows[name], shares)
        return found

    def climb(self, experts: dict[str, Any]) -> tuple[dict[str, Learner], list[float]]:
        expected, objective = self._expect(experts)
        history = [objective]
        for _ in range(self.settings.rounds):
            refitted = self._maximise(experts, expected)
            expected, objective = self._expect(refitted)
            gain = objective - history[-1]
            if gain < 0:  # by rounding, or from a distribution whose fit is not the most likely one
                break
            experts, history = refitted, [*history, objective]
            if gain < self.settings.tolerance * len(expected.shares):
                break
        return experts, history

    def _expect(self, experts: Mapping[str, Any]) -> tuple[_Expected, float]:
        chains, emissions, prior = [], [], 0.0
        for name, expert in experts.items():
            if name not in self.rows:
                chains.append(expert.factor().replace(weight=expert.weight, at_leaves=False))
                prior += expert.weight * expert.log_prior()
            elif expert.weight:
                scores = checks.log_scores(expert.score_rows(self.rows[name]), name, ("positions", "labels"), False)
                emissions.append(scores if expert.weight == 1 else expert.weight * scores)
                prior += expert.weight * expert.log_prior(scores)
        expected = self.corpus.expect(chains, emissions)
        if expected.log_likelihoods.min() == -np.inf:
            story = self.numbers[expected.log_likelihoods.argmin()]
            raise Infeasible(f"story {story}: it has probability 0 at EM's start, which no round could change")
        return expected, float(expected.log_likelihoods.sum() + prior)

    def _maximise(self, experts: Mapping[str, Any], expected: _Expected) -> dict[str, Any]:
        refitted, counts = {name: copy.copy(expert) for name, expert in experts.items()}, iter(expected.counts)
        for name, expert in refitted.items():
            if name in self.rows:
                expert.fit_shares(self.rows[name], expected.shares)
            else:
                expert.fit_counts(next(counts))
        return refitted
