"""What `ProductOfExperts.fit` does: each expert from the known labels or by EM, then the weights and torch modules."""

import logging
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import InputError, Unsupported, located
from pgm_narr.core.estimator import clone
from pgm_narr.core.folds import make_folds
from pgm_narr.core.labels import HOLE, Labels
from pgm_narr.experts import Distributions, Expert, MarkovChain, Neural
from pgm_narr.experts.base import Targets
from pgm_narr.factors import Automaton
from pgm_narr.lattice import Lattice
from pgm_narr.model.em import Learner, Settings, fit_by_em
from pgm_narr.model.plan import Part, Plan, each_story

_log = logging.getLogger(__name__)


class TrainingSet(NamedTuple):
    labels: Labels
    stories: list[Any]
    targets: Targets
    paths: list[np.ndarray]  # the targets as numbers

    def take(self, numbers: list[int]) -> "TrainingSet":
        columns: list[Any] = [[column[each] for each in numbers] for column in self[1:]]
        return TrainingSet(self.labels, *columns)


def fit_experts(given: Mapping[str, Part], data: TrainingSet, em: Settings) -> tuple[Plan, list[float]]:
    """A plan of fitted copies, and EM's history if it ran."""
    parts = {name: clone(part) for name, part in given.items()}
    holes = np.concatenate(data.paths) == HOLE
    labelled = not holes.all()
    learners = _em_learners(parts, labelled) if holes.any() and em.rounds else {}
    for name, part in parts.items():
        if name not in learners:
            _fit_on_known_labels(part, data)
    history: list[float] = []
    if learners and (held := _held_lattices(parts, learners, data, labelled)):
        learners, history = fit_by_em(learners, data.stories, data.paths, held, em)
    else:
        for part in learners.values():
            _fit_on_known_labels(part, data)
    return Plan(data.labels, parts | learners, {}), history


def _fit_on_known_labels(part: Part, data: TrainingSet) -> None:
    if isinstance(part, Expert):
        part.fit(each_story(part.column, data.stories), data.targets, data.labels)


def _is_trained(part: Part) -> bool:
    return isinstance(part, Neural) and bool(part.epochs)


def _needs_labels(part: Part) -> bool:
    return _is_trained(part) if isinstance(part, Neural) else isinstance(part, Expert) and part.learns


def _em_learners(parts: Mapping[str, Part], labelled: bool) -> dict[str, Learner]:
    """The chains and generative emissions. Beside emissions that learn from labels alone, a chain does so too."""
    learners = {
        name: part
        for name, part in parts.items()
        if isinstance(part, Distributions) or (isinstance(part, MarkovChain) and part.weight)
    }
    generative = any(isinstance(part, Distributions) for part in learners.values())
    others = any(_needs_labels(part) and not isinstance(part, MarkovChain) for part in parts.values())
    return {} if labelled and others and not generative else learners


def _held_lattices(
    parts: Mapping[str, Part], learners: Mapping[str, Learner], data: TrainingSet, labelled: bool
) -> list[Lattice]:
    """Each story's lattice of what EM holds fixed. If it cannot honour a factor, the known labels must do alone."""
    held = {
        name: part.replace(at_leaves=False) if isinstance(part, Automaton) else part
        for name, part in parts.items()
        if name not in learners and not (labelled and _needs_labels(part))
    }
    plan = Plan(data.labels, held, {})
    lattices = each_story(lambda story: plan.graph(story).compile(), data.stories)
    if (late := next((each for lattice in lattices for each in lattice.counts + lattice.leaves), None)) is None:
        return lattices
    refusal = f"EM cannot honour the {late.shape} factor {late.name!r}; add it after fitting, by with_factors"
    if not labelled:
        raise Unsupported(refusal)
    _log.warning("%s. Only the known labels are learned from", refusal)
    return []


def fit_weights(
    given: Mapping[str, Part], fitted: Plan, data: TrainingSet, em: Settings, folds: int, learn: bool
) -> dict[str, float]:
    """Train the plan's torch modules in place. Return its weights, which with `learn` are learned too."""
    weights = {name: weight for name, weight in fitted.weights.items() if weight}
    modules: dict[str, Any] = {name: fitted.parts[name] for name in weights if _is_trained(fitted.parts[name])}
    if not (learn or modules):
        return fitted.weights
    from pgm_narr.model.learning import Lesson, train

    lessons = []
    for plan, numbers in _unseen_by(given, fitted, data, em, folds, learn):
        shared = {name: plan.unweighted(name, None) for name in plan.shared if name in weights.keys() - modules}
        for number in numbers:
            story, path = data.stories[number], data.paths[number][:, None]
            if (path != HOLE).any():
                with located(f"story {number}"):
                    own = {name: plan.unweighted(name, story) for name in weights if name not in shared | modules}
                allowed = (path == np.arange(len(data.labels))) | (path == HOLE)
                lessons.append(Lesson(number, data.labels, shared | own, allowed, story))
    lessons.sort(key=lambda lesson: lesson.number)
    return fitted.weights | train(lessons, weights, learn, modules, em.seed)


def _unseen_by(
    given: Mapping[str, Part], fitted: Plan, data: TrainingSet, em: Settings, folds: int, learn: bool
) -> list[tuple[Plan, list[int]]]:
    """Plans, each with the stories that it was not fitted on: on its own stories an expert looks better than it is."""
    count = len(data.stories)
    learns = any(_needs_labels(part) and not isinstance(part, Neural) for part in given.values())
    if learns and learn and count < 2:
        raise InputError("learning weights needs at least two stories, so that each is scored by the others' experts")
    if not learns or count < 2:
        return [(fitted, list(range(count)))]
    return [(fit_experts(given, data.take(train), em)[0], test) for train, test in make_folds(count, folds)]
