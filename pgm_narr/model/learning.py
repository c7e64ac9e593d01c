"""Learning factors' weights, and torch emissions, by conditional likelihood.

A story's loss is log Z, less the log sum over the sequences that agree with its known labels; so holes are summed
over. First that loss is minimised exactly on the lattice. Counts and leaf factors have no cheap Z, so a second stage
brings them in: it draws sequences from the fitted lattice, and refits all weights with both sums estimated from those
draws by importance sampling.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from pgm_narr.core import checks
from pgm_narr.core.errors import Infeasible, InputError
from pgm_narr.experts import Neural
from pgm_narr.experts.base import Targets, check_lengths
from pgm_narr.factors import Factor, Pairwise, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.inference.kernels.ancestral import sample_paths
from pgm_narr.inference.kernels.forward_backward import log_futures
from pgm_narr.lattice import Lattice
from pgm_narr.model.autograd import LogPartition

PRIOR = 0.5  # the precision of a normal prior on each log weight, around the weight that was given
DRAWS = 1000
_BATCH = 8  # stories to a gradient step, when modules are trained
_log = logging.getLogger(__name__)


def learn_weights(graphs: Sequence[FactorGraph], y: Targets) -> dict[str, float]:
    """The weights, by factor name, that make `y` most likely. Each graph's experts should not have seen its story.

    Weights stay above 0, and a weight of 0 stays 0.
    """
    return train(graphs, y, True, {}, [])


def train(
    graphs: Sequence[FactorGraph], y: Targets, learn: bool, modules: Mapping[str, Neural], inputs: Sequence[Any]
) -> dict[str, float]:
    """Train `modules` in place, on the stories' `inputs`; with `learn`, also return new weights."""
    check_lengths([graph.length for graph in graphs], y)
    given = {factor.name: factor.weight for graph in graphs for factor in graph.compile().factors}
    modules = {name: expert for name, expert in modules.items() if name in given and expert.epochs}
    stories = _usable(graphs, y, modules, inputs)
    start = torch.tensor(list(given.values()), dtype=torch.float64).log()
    logs = start.clone().requires_grad_(learn)

    def weights() -> dict[str, Any]:
        return dict(zip(given, logs.clamp(-20, 20).exp(), strict=True))

    def prior() -> Any:
        return PRIOR / 2 * (logs - start).square().sum()

    if modules:
        _descend(stories, modules, logs, lambda batch: _loss(batch, weights()) + prior() * len(batch) / len(stories))
    elif learn:
        _minimise(logs, lambda: _loss(stories, weights()) + prior())
    if learn and any(story.late for story in stories):
        random, fitted = np.random.default_rng(0), {name: weight.item() for name, weight in weights().items()}
        draws = [story.draw(fitted, random) for story in stories]
        _minimise(logs, lambda: sum(_sampled_loss(*each, logs.clamp(-20, 20).exp()) for each in draws) + prior())
    return {name: weight.item() for name, weight in weights().items()} if learn else {}


class _Table:
    """A factor's scores, split so that a weight's gradient never meets a -inf."""

    def __init__(self, name: str, scores: np.ndarray) -> None:
        self.name = name
        self.finite = torch.tensor(np.where(scores > -np.inf, scores, 0.0))
        self.barred = torch.tensor(np.where(scores > -np.inf, 0.0, -np.inf))


def _weighed(tables: Sequence[_Table], weights: Mapping[str, Any], shape: tuple[int, ...]) -> Any:
    return sum(
        (weights[each.name] * each.finite + each.barred for each in tables), torch.zeros(shape, dtype=torch.float64)
    )


class _Story:
    def __init__(self, graph: FactorGraph, labels: Sequence[Any], modules: Mapping[str, Neural], x: Any) -> None:
        self.modules, self.x, self.lattice = modules, x, graph.compile()
        self.late = self.lattice.counts + self.lattice.leaves
        self.evidence = graph.given(list(labels)).factors[-1]
        assert isinstance(self.evidence, Unary)
        self.known = self.evidence.scores[:, None, :]
        self.path = self.known[:, 0].argmax(axis=1) if ((self.known == 0).sum(axis=2) == 1).all() else None
        self.local = []
        for factor in self.lattice.factors:
            if isinstance(factor, Unary) and factor.name not in modules:
                self.local.append(_Table(factor.name, factor.scores[:, None, :]))
            elif isinstance(factor, Pairwise) and graph.length > 1:
                self.local.append(_Table(factor.name, np.pad(factor.edges, ((1, 0), (0, 0), (0, 0)))))

    def is_allowed(self) -> bool:
        lattice = self.lattice
        if self.path is not None:  # no holes
            return lattice.score(self.path) > -np.inf
        return log_futures(lattice.machine, lattice.local + self.known)[0] > -np.inf

    def scores(self, weights: Mapping[str, Any]) -> Any:
        local = _weighed(self.local, weights, self.lattice.local.shape)
        for name, expert in self.modules.items():
            local = local + weights[name] * expert.forward(expert.column(self.x))[:, None, :]
        return local

    def draw(self, weights: Mapping[str, float], random: np.random.Generator) -> tuple[Any, Any, int]:
        """Sequences that agree with the known labels, then free ones: each factor's scores, and what offsets them."""
        factors = {factor.name: factor for factor in self.lattice.factors}
        factors |= {name: expert.factor(expert.column(self.x)) for name, expert in self.modules.items()}
        late = {factor.name for factor in self.late}
        early = [
            factor.replace(name=name, weight=weights[name]) for name, factor in factors.items() if name not in late
        ]
        free = self.lattice.with_factors(early)
        if self.path is None:
            agreeing = sample_paths(free.with_factors([*early, self.evidence]), DRAWS // 10, random)
        else:
            agreeing = self.path[None]
        paths = np.concatenate([agreeing, sample_paths(free, DRAWS, random)])
        columns = np.column_stack([_alone(self.lattice, factors.get(name), paths) for name in weights])
        offsets = np.where(columns.min(axis=1) > -np.inf, -free.score_paths(paths), -np.inf)
        return torch.tensor(np.where(columns > -np.inf, columns, 0.0)), torch.tensor(offsets), len(agreeing)


def _alone(lattice: Lattice, factor: Factor | None, paths: np.ndarray) -> np.ndarray:
    return lattice.with_factors([factor.replace(weight=1.0)] if factor else []).score_paths(paths)


def _usable(
    graphs: Sequence[FactorGraph], y: Targets, modules: Mapping[str, Neural], inputs: Sequence[Any]
) -> list[_Story]:
    """A story whose labels the factors forbid has no likelihood under any weights, so it can teach them nothing."""
    numbers = [number for number, labels in enumerate(y) if any(label is not None for label in labels)]
    if not numbers:
        raise InputError("no position has a label to learn from")
    stories = {each: _Story(graphs[each], y[each], modules, inputs[each] if modules else None) for each in numbers}
    forbidden = [number for number, story in stories.items() if not story.is_allowed()]
    if len(forbidden) == len(stories):
        raise Infeasible("the hard factors forbid the labels of every training story")
    if forbidden:
        _log.warning(
            "the hard factors forbid the labels of stories %s, which do not count towards the weights", forbidden
        )
    return [story for number, story in stories.items() if number not in forbidden]


def _loss(stories: Sequence[_Story], weights: Mapping[str, Any]) -> Any:
    """The exact loss on the lattice. Stories that share their automata go through the kernel together."""
    groups: dict[Any, list[_Story]] = {}
    for story in stories:
        groups.setdefault(story.lattice.machine, []).append(story)
    total = 0.0
    for machine, group in groups.items():
        members = list(zip(group[0].lattice.backbone.automata, machine.intersection.members.T, strict=True))
        names = [
            factor.name for factor in group[0].lattice.factors if factor.shape == "Automaton" and not factor.at_leaves
        ]
        arcs = [_Table(name, each.weights[states]) for name, (each, states) in zip(names, members, strict=True)]
        ends = [_Table(name, each.final[states]) for name, (each, states) in zip(names, members, strict=True)]
        shared = (_weighed(arcs, weights, machine.weights.shape), _weighed(ends, weights, machine.final.shape), machine)
        local = torch.cat([story.scores(weights) for story in group])
        known = torch.from_numpy(np.concatenate([story.known for story in group]))
        offsets = np.cumsum([0, *(story.lattice.length for story in group)])
        total = (
            total + LogPartition.apply(local, *shared, offsets) - LogPartition.apply(local + known, *shared, offsets)
        )
    return total


def _sampled_loss(columns: Any, offsets: Any, agreeing: int, weights: Any) -> Any:
    """The agreeing draws count in Z as well, which keeps the loss above 0 however few free draws resemble them."""
    if offsets[:agreeing].max() == -np.inf:
        return 0.0
    ratios = columns @ weights + offsets
    known = torch.logsumexp(ratios[:agreeing], 0) - np.log(agreeing)
    return torch.logsumexp(torch.cat([known[None], ratios[agreeing:]]), 0) - known


def _minimise(logs: Any, loss: Callable[[], Any]) -> None:
    from scipy.optimize import minimize

    def evaluate(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs.data = torch.tensor(point)
        value = loss()
        return value.item(), torch.autograd.grad(value, logs)[0].numpy()

    found = minimize(
        evaluate, logs.detach().numpy(), jac=True, method="L-BFGS-B", options={"maxiter": 60, "ftol": 1e-7}
    )
    logs.data = torch.tensor(found.x)


def _descend(
    stories: list[_Story], modules: Mapping[str, Neural], logs: Any, loss: Callable[[list[_Story]], Any]
) -> None:
    epochs = {name: checks.whole(expert.epochs, f"{name}: epochs") for name, expert in modules.items()}
    groups = [{"params": list(expert.module_.parameters()), "lr": expert.learning_rate} for expert in modules.values()]
    optimiser = torch.optim.Adam([*groups, {"params": [logs], "lr": 0.02}])
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for epoch in range(max(epochs.values())):
            for group, (name, expert) in zip(optimiser.param_groups, modules.items(), strict=False):
                group["lr"] *= epoch < epochs[name]
                expert.module_.train(epoch < epochs[name])
            for batch in torch.randperm(len(stories)).split(_BATCH):
                optimiser.zero_grad()
                if (value := loss([stories[number] for number in batch.tolist()])).requires_grad:
                    value.backward()
                    optimiser.step()
    for expert in modules.values():
        expert.module_.eval()
