"""Expectation-maximisation: Markov chains and generative emissions, from stories with few labels or none.

A round finds each position's posterior and each arc's expected uses on the whole lattice, rules and known labels
included, and refits the experts to those. The objective is the log sum over all sequences that agree with the known
labels, plus the log prior that the experts' smoothing stands for. No round lowers it.
"""

import copy
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import Infeasible, InputError
from pgm_narr.core.labels import HOLE, Labels
from pgm_narr.experts import Distributions, MarkovChain
from pgm_narr.experts.expert import naming_stories
from pgm_narr.factors import Automaton
from pgm_narr.inference.kernels.forward_backward import expectations
from pgm_narr.lattice import Backbone, Lattice
from pgm_narr.model.em_starts import clusters, drawn_groups, matched
from pgm_narr.model.plan import each_story

if TYPE_CHECKING:
    from pgm_narr.experts.families import Family

Learner = MarkovChain | Distributions
_log = logging.getLogger(__name__)


class Settings(NamedTuple):
    rounds: int
    tolerance: float  # the least gain, for each position, that is worth another round
    restarts: int
    seed: int
    check: bool  # whether EM must first do no worse on known labels that are hidden from it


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
        self.labels, self.paths, self.known = labels, paths, np.concatenate(paths)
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
        totals, shares = np.empty(len(self.paths)), np.empty((len(self.known), len(self.labels)))
        counts = [np.zeros(chain.weights.shape) for chain in chains]
        for group in self.groups:
            machine = Backbone(self.labels, [*chains, *group.automata]).machine(group.local.shape[1] > 1)
            local = sum((scores[group.rows][:, None, :] for scores in emissions), group.local)
            found = expectations(machine, local, group.offsets, arcs=True)
            totals[group.stories], shares[group.rows] = found.log_partition, found.marginals
            for table, states in zip(counts, machine.intersection.members.T, strict=False):
                np.add.at(table, states, found.arcs)
        return _Expected(totals, shares, counts)


def fit_by_em(
    learners: Mapping[str, Learner],
    stories: Sequence[Any],
    paths: Sequence[np.ndarray],
    held: Sequence[Lattice],
    settings: Settings,
    quiet: bool = False,
) -> tuple[dict[str, Learner], list[float]]:
    """The learners, fitted, and the objective at the start and after each round of the best run.

    `held` has each story's lattice of the parts that stay as they are.
    """
    labels = held[0].labels
    corpus = _Corpus(labels, held, paths)
    if not len(corpus.known):
        raise InputError("the stories have no positions to learn from")
    unfitted = corpus.expect([], [])
    numbers = _possible(unfitted.log_likelihoods, quiet)
    kept = np.repeat(unfitted.log_likelihoods > -np.inf, list(map(len, paths)))
    if len(numbers) < len(paths):
        corpus = _Corpus(labels, [held[each] for each in numbers], [paths[each] for each in numbers])
    chains, emissions = {}, {}
    for name, expert in learners.items():
        expert.labels_ = labels
        if isinstance(expert, MarkovChain):
            expert.fit_counts(np.zeros(expert.next_state().shape))
            chains[name] = expert
        else:
            columns = each_story(expert.column, stories)
            with naming_stories(columns):
                emissions[name] = _Emission(expert, checks.features(expert.stack(columns), name)[kept])
    search = _Search(corpus, numbers, emissions, settings)
    runs = map(search.climb, search.starts(chains, unfitted.shares[kept]))
    best, history = max(runs, key=lambda run: run[1][-1])
    for name, family in best.families.items():
        emissions[name].expert.adopt(family)
    return {**learners, **best.chains}, history


def _possible(log_likelihoods: np.ndarray, quiet: bool) -> list[int]:
    possible = log_likelihoods > -np.inf
    if not possible.any():
        raise Infeasible("the hard factors allow no sequence, with its known labels, for any training story")
    if not (quiet or possible.all()):
        forbidden = np.flatnonzero(~possible).tolist()
        _log.warning("the hard factors allow no sequence for stories %s, which EM leaves out", forbidden)
    return np.flatnonzero(possible).tolist()


class _Emission(NamedTuple):
    expert: Distributions
    features: np.ndarray


class _Guess(NamedTuple):
    """The parameters, by expert."""

    chains: dict[str, MarkovChain]
    families: dict[str, "Family"]


class _Search(NamedTuple):
    corpus: _Corpus
    numbers: list[int]  # of the corpus's stories, among the user's
    emissions: dict[str, _Emission]
    settings: Settings

    def starts(self, chains: dict[str, MarkovChain], allowed: np.ndarray) -> Iterator[_Guess]:
        """Emissions start from the parameters that they were given, or else from groups of similar rows.

        `allowed` is the posterior under the known labels and fixed factors alone. If these say anything, the first
        start follows them, and the groups only break ties.
        """
        given: dict[str, Any] = {name: expert.start(features) for name, (expert, features) in self.emissions.items()}
        guessed = {name: self.emissions[name] for name, family in given.items() if family is None}
        if not guessed:
            yield _Guess(chains, given)
            return
        taught, guide = self._taught(chains, given) if (self.corpus.known != HOLE).any() else (chains, allowed)
        measured = [features for expert, features in guessed.values() if not expert.is_categorical]
        joined = np.hstack(measured or [each.features for each in guessed.values()])
        group, random = clusters if measured else drawn_groups, np.random.default_rng(self.settings.seed)
        for number in range(self.settings.restarts):
            members = matched(group(joined, guide.shape[1], random), guide)
            guided = number == 0 and np.ptp(guide, axis=1).max() > 1e-9
            shares = guide * (1 + members / 10) if guided else members * (allowed > 0)
            shares /= shares.sum(axis=1, keepdims=True)
            families = {name: expert.estimate(features, shares) for name, (expert, features) in guessed.items()}
            yield _Guess(taught if guided else chains, given | families)

    def _taught(self, chains: dict[str, MarkovChain], given: dict[str, Any]) -> tuple[dict[str, Any], np.ndarray]:
        """The chains as the known labels alone would have them, and the posterior with emissions fitted likewise.

        Both are smoothed whatever the experts say, since EM never revives a probability of 0.
        """
        taught, families, known = {name: copy.copy(chain) for name, chain in chains.items()}, {}, self.corpus.known
        for chain in taught.values():
            chain.fit_counts(chain.count_steps(self.corpus.paths) + chain.probabilities)
        for name, (expert, features) in self.emissions.items():
            rows = known != HOLE if expert.is_categorical else slice(None)  # a new category then favours no label
            shares = known[rows, None] == np.arange(len(self.corpus.labels))
            families[name] = given[name] or expert.estimate(features[rows], shares + 1 / len(shares))
        return taught, self._expect(_Guess(taught, families))[0].shares

    def climb(self, guess: _Guess) -> tuple[_Guess, list[float]]:
        expected, objective = self._expect(guess)
        history = [objective]
        for _ in range(self.settings.rounds):
            better = self._maximise(guess, expected)
            expected, objective = self._expect(better)
            gain = objective - history[-1]
            if gain < 0:  # by rounding, or from a distribution whose fit is not the most likely one
                break
            guess, history = better, [*history, objective]
            if gain < self.settings.tolerance * len(expected.shares):
                break
        return guess, history

    def _expect(self, guess: _Guess) -> tuple[_Expected, float]:
        chains = [chain.factor().replace(weight=chain.weight, at_leaves=False) for chain in guess.chains.values()]
        tables, prior = [], sum(chain.weight * chain.log_prior() for chain in guess.chains.values())
        for name, (expert, features) in self.emissions.items():
            if expert.weight:
                scores = checks.log_scores(guess.families[name].score(features), name, ("rows", "labels"), copy=False)
                tables.append(scores if expert.weight == 1 else expert.weight * scores)
                prior += expert.weight * expert.log_prior(scores)
        expected = self.corpus.expect(chains, tables)
        if expected.log_likelihoods.min() == -np.inf:
            story = self.numbers[expected.log_likelihoods.argmin()]
            raise Infeasible(f"story {story}: it has probability 0 at EM's start, which no round could change")
        return expected, float(expected.log_likelihoods.sum() + prior)

    def _maximise(self, guess: _Guess, expected: _Expected) -> _Guess:
        chains = {name: copy.copy(chain) for name, chain in guess.chains.items()}
        for chain, counts in zip(chains.values(), expected.counts, strict=True):
            chain.fit_counts(counts)
        emissions = self.emissions.items()
        return _Guess(chains, {name: each.expert.estimate(each.features, expected.shares) for name, each in emissions})
