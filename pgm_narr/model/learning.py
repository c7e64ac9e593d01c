"""Learning the parts' weights, and training torch modules, by conditional likelihood.

First the exact loss on the lattice is minimised: by L-BFGS, or by Adam if there are modules. If there are counts or
leaf factors, all weights are then fitted again on sequences drawn from that lattice.
"""

import logging
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from pgm_narr.core import checks
from pgm_narr.core.devices import seeded
from pgm_narr.core.errors import Infeasible, InputError, located
from pgm_narr.core.labels import Labels
from pgm_narr.experts import Neural
from pgm_narr.experts.expert import Targets, check_lengths
from pgm_narr.factors import Factor, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.model.likelihood import Loss, ScoredStory, Term, exact_loss, sampled_loss

PRIOR = 0.5  # the precision of a normal prior on each log weight, around the weight that was given
DRAWS = 1000
_DRAWS_FOR_A_STEP = 200
_BATCH = 8  # stories to a gradient step, when modules are trained
_log = logging.getLogger(__name__)


class TrainingStory(NamedTuple):
    """One labelled story."""

    number: int
    labels: Labels
    factors: Mapping[str, Sequence[Factor]]  # by part, before the part's weight; modules that are trained have none
    allowed: np.ndarray  # positions × labels: true for a known label, and all along a hole
    x: Any = None


def learn_weights(graphs: Sequence[FactorGraph], y: Targets) -> dict[str, float]:
    """The weights, by factor name, that make `y` most likely. Each graph's experts should not have seen its story.

    Weights stay above 0, and a weight of 0 stays 0.
    """
    check_lengths([graph.length for graph in graphs], y)
    stories, unweighted = [], dict[Factor, Factor]()  # a factor that graphs share stays shared, and is composed once
    for number, (graph, known) in enumerate(zip(graphs, y, strict=True)):
        if any(label is not None for label in known):
            with located(f"story {number}"):
                evidence = graph.given(list(known)).factors[-1]
            assert isinstance(evidence, Unary)
            active = graph.compile().factors
            factors = {each.name: [unweighted.setdefault(each, each.replace(weight=1.0))] for each in active}
            stories.append(TrainingStory(number, graph.labels, factors, evidence.scores == 0))
    given = {factor.name: factor.weight for graph in graphs for factor in graph.compile().factors}
    return train(stories, given, learn=True, modules={})


def train(
    stories: Sequence[TrainingStory],
    weights: Mapping[str, float],
    learn: bool,
    modules: Mapping[str, Neural],
    seed: int = 0,
) -> dict[str, float]:
    """Train `modules` in place. Return the `weights`, which are above 0: with `learn`, the new ones."""
    training = _Training(stories, weights, learn, modules, seed)
    if modules:
        with seeded(seed, next(iter(modules.values())).device):
            training.descend()
    if learn:
        with torch.no_grad():
            examples = training.examples(training.stories) if modules else training.first_examples
        if not modules:
            training.minimise([exact_loss(examples)])
        if any(term.is_late for example in examples for term in example.terms):
            training.minimise([training.sampled(example, DRAWS) for example in examples])
    return dict(zip(weights, training.weights().tolist(), strict=True)) if learn else dict(weights)


class _Training:
    def __init__(
        self,
        stories: Sequence[TrainingStory],
        weights: Mapping[str, float],
        learn: bool,
        modules: Mapping[str, Neural],
        seed: int,
    ) -> None:
        self.parts, self.modules = {name: number for number, name in enumerate(weights)}, modules
        self.random = np.random.default_rng(seed)
        with torch.no_grad():
            self.stories, self.first_examples = _possible(stories, self.examples(stories))
        self.centre = torch.tensor(list(weights.values()), dtype=torch.float64).log()
        if learn:  # the weight that an expert gave its own factor must make no difference to what is learned
            self.centre -= torch.from_numpy(_mean_log_weights(self.first_examples, len(weights)))
        self.shift = torch.zeros_like(self.centre, requires_grad=learn)

    def weights(self) -> Any:
        return (self.centre + self.shift.clamp(-20, 20)).exp()

    def prior(self) -> Any:
        return PRIOR / 2 * self.shift.square().sum()

    def examples(self, stories: Sequence[TrainingStory]) -> list[ScoredStory]:
        examples = []
        for story in stories:
            terms = [Term(self.parts[name], each) for name, factors in story.factors.items() for each in factors]
            with located(f"story {story.number}"):
                for name, expert in self.modules.items():
                    terms += [Term(self.parts[name], *each) for each in expert.forward(expert.column(story.x))]
                examples.append(ScoredStory(story.labels, terms, story.allowed))
        return examples

    def sampled(self, example: ScoredStory, draws: int) -> Loss:
        return sampled_loss(example, self.weights().detach().numpy(), draws, self.random)

    def minimise(self, losses: list[Loss]) -> None:
        from scipy.optimize import minimize

        def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
            self.shift.data = torch.tensor(point)
            weights = self.weights()
            value = sum((loss(weights) for loss in losses), self.prior())
            return value.item(), torch.autograd.grad(value, self.shift)[0].numpy()

        options = {"maxiter": 60, "ftol": 1e-7}
        found = minimize(evaluate, self.shift.detach().numpy(), jac=True, method="L-BFGS-B", options=options)
        self.shift.data = torch.tensor(found.x)

    def descend(self) -> None:
        experts = self.modules.values()
        epochs = [checks.whole(expert.epochs, f"{expert.title}: epochs") for expert in experts]
        groups = [{"params": list(expert.module_.parameters()), "lr": expert.learning_rate} for expert in experts]
        optimiser = torch.optim.Adam([*groups, {"params": [self.shift], "lr": 0.02}])
        for epoch in range(max(epochs)):
            for group, expert, last in zip(optimiser.param_groups, experts, epochs, strict=False):
                expert.module_.train(epoch < last)
                if epoch == last:
                    group["lr"] = 0.0
            for batch in torch.randperm(len(self.stories)).split(_BATCH):
                optimiser.zero_grad()
                if (loss := self._batch_loss([self.stories[number] for number in batch.tolist()])).requires_grad:
                    loss.backward()
                    optimiser.step()
        for expert in experts:
            expert.module_.eval()

    def _batch_loss(self, stories: list[TrainingStory]) -> Any:
        """Exact, but for a story in which a module scales a late term: only sampling reaches those parameters."""
        exact, losses = [], []
        for example in self.examples(stories):
            if any(term.is_late and term.scale is not None for term in example.terms):
                losses.append(self.sampled(example, _DRAWS_FOR_A_STEP))
            else:
                exact.append(example)
        weights, prior = self.weights(), self.prior() * len(stories) / len(self.stories)
        return sum((loss(weights) for loss in [exact_loss(exact), *losses]), prior)


def _possible(
    stories: Sequence[TrainingStory], examples: list[ScoredStory]
) -> tuple[list[TrainingStory], list[ScoredStory]]:
    """A story whose labels the factors forbid has no likelihood under any weights, so it can teach them nothing."""
    if not stories:
        raise InputError("no position has a label to learn from")
    kept = [number for number, example in enumerate(examples) if example.is_possible()]
    if not kept:
        raise Infeasible("the hard factors forbid the labels of every training story")
    if forbidden := sorted({each.number for each in stories} - {stories[number].number for number in kept}):
        _log.warning("the hard factors forbid the labels of stories %s, so the weights leave them out", forbidden)
    return [stories[number] for number in kept], [examples[number] for number in kept]


def _mean_log_weights(examples: list[ScoredStory], n_parts: int) -> np.ndarray:
    terms = [term for example in examples for term in example.terms]
    parts = np.array([term.part for term in terms], int)
    totals = np.bincount(parts, np.log([term.factor.weight for term in terms]), n_parts)
    return totals / np.maximum(np.bincount(parts, minlength=n_parts), 1)
