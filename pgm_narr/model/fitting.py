"""What `ProductOfExperts.fit` does: each expert from the known labels or by EM, then the weights and torch modules."""

import logging
import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import Infeasible, InputError, Unsupported, located
from pgm_narr.core.estimator import clone
from pgm_narr.core.folds import make_folds
from pgm_narr.core.labels import HOLE, Labels
from pgm_narr.experts import Distributions, Expert, MarkovChain, Neural
from pgm_narr.experts.expert import Targets
from pgm_narr.factors import Automaton
from pgm_narr.lattice import Lattice
from pgm_narr.model.em import Learner, Settings, fit_by_em
from pgm_narr.model.plan import Part, Plan, each_story

_TRIALS, _DECISIVE = 3, 3.0  # folds of the known labels; the standard errors that end the trials early
_STEPS = ("fit", "fit_rows", "score_rows", "factor")  # what EM does in its own way
_log = logging.getLogger(__name__)


class TrainingSet(NamedTuple):
    labels: Labels
    stories: list[Any]
    targets: Targets
    paths: list[np.ndarray]  # the targets as numbers

    def take(self, numbers: list[int]) -> "TrainingSet":
        columns: list[Any] = [[column[each] for each in numbers] for column in self[1:]]
        return TrainingSet(self.labels, *columns)

    def without(self, hidden: np.ndarray) -> "TrainingSet":
        """With holes at these positions, counted over the stories end to end."""
        known = np.concatenate(self.paths)
        known[hidden] = HOLE
        paths = np.split(known, np.cumsum(list(map(len, self.paths)))[:-1])
        names = [*self.labels, None]
        return self._replace(targets=[[names[each] for each in path.tolist()] for path in paths], paths=paths)


def fit_experts(given: Mapping[str, Part], data: TrainingSet, em: Settings) -> tuple[Plan, list[float]]:
    """A plan of fitted copies, and EM's history if it ran."""
    parts = {name: clone(part) for name, part in given.items()}
    holes = np.concatenate(data.paths) == HOLE
    labelled = not holes.all()
    learners = _em_learners(parts, labelled) if holes.any() and em.rounds else {}
    for name, part in parts.items():
        if name not in learners:
            _fit_on_known_labels(part, data)
    fixed, held = _held_fixed(parts, learners, data, labelled) if learners else ({}, [])
    if held and not (labelled and em.check and _em_loses(learners, fixed, held, data, em)):
        learners, history = fit_by_em(learners, data.stories, data.paths, held, em)
        return Plan(data.labels, parts | learners, {}), history
    for part in learners.values():
        _fit_on_known_labels(part, data)
    return Plan(data.labels, parts, {}), []


def _em_loses(
    learners: dict[str, Learner], fixed: dict[str, Part], held: list[Lattice], data: TrainingSet, em: Settings
) -> bool:
    """Whether EM gets fewer hidden labels right than the known labels alone do, by more than a standard error.

    Where the emissions describe the data poorly, it drifts from the labels to whatever classes explain the data best.
    """
    known = np.flatnonzero(np.concatenate(data.paths) != HOLE)
    lead = differing = 0
    for fold in make_folds(len(known), _TRIALS, runs=True) if len(known) > 1 else ():
        trial = data.without(known[fold.test])
        by_em, alone = ({name: clone(part) for name, part in learners.items()} for _ in range(2))
        for part in alone.values():
            _fit_on_known_labels(part, trial)
        by_em = fit_by_em(by_em, trial.stories, trial.paths, held, em, quiet=True)[0]
        gains = _hits(fixed | by_em, trial, data) - _hits(fixed | alone, trial, data)
        lead, differing = lead + int(gains.sum()), differing + int(np.count_nonzero(gains))
        if abs(lead) > _DECISIVE * math.sqrt(differing):
            break
    if loses := lead < -math.sqrt(differing):
        _log.warning("EM got %d more hidden labels wrong than the known labels alone did, so it is left out", -lead)
    return loses


def _hits(parts: Mapping[str, Part], trial: TrainingSet, data: TrainingSet) -> np.ndarray:
    """1 for each label that the trial hides and these parts find again, and 0 for the others that it hides."""
    plan, hits = Plan(data.labels, parts, {}), []
    for story, shown, path, truth in zip(trial.stories, trial.targets, trial.paths, data.paths, strict=True):
        if (hidden := path != truth).any():
            with suppress(Infeasible):  # then none is found
                path = data.labels.indices(plan.graph(story).decode(given=shown).labels)
            hits += (path == truth)[hidden].tolist()
    return np.array(hits, int)


def _fit_on_known_labels(part: Part, data: TrainingSet) -> None:
    if isinstance(part, Expert):
        part.fit(each_story(part.column, data.stories), data.targets, data.labels)


def _is_trained(part: Part) -> bool:
    return isinstance(part, Neural) and bool(part.epochs)


def _needs_labels(part: Part) -> bool:
    return _is_trained(part) if isinstance(part, Neural) else isinstance(part, Expert) and part.learns


def _em_learners(parts: Mapping[str, Part], labelled: bool) -> dict[str, Learner]:
    """The chains and generative emissions. Beside emissions that learn from labels alone, a chain does so too."""
    learners: dict[str, Learner] = {}
    for name, part in parts.items():
        if isinstance(part, Distributions) or (isinstance(part, MarkovChain) and part.weight):
            base = Distributions if isinstance(part, Distributions) else MarkovChain
            own = [step for step in _STEPS if getattr(type(part), step, None) is not getattr(base, step, None)]
            if not own:
                learners[name] = part
            elif not labelled:
                raise Unsupported(f"{name} has its own {own[0]}, which EM would pass over; it needs some labels")
    generative = any(isinstance(part, Distributions) for part in learners.values())
    others = any(_needs_labels(part) and not isinstance(part, MarkovChain) for part in parts.values())
    return {} if labelled and others and not generative else learners


def _held_fixed(
    parts: Mapping[str, Part], learners: Mapping[str, Learner], data: TrainingSet, labelled: bool
) -> tuple[dict[str, Part], list[Lattice]]:
    """What EM holds fixed, and each story's lattice of that; no lattices if the known labels must do alone."""
    held = {
        name: part.replace(at_leaves=False) if isinstance(part, Automaton) else part
        for name, part in parts.items()
        if name not in learners and not (labelled and _needs_labels(part))
    }
    plan = Plan(data.labels, held, {})
    lattices = each_story(lambda story: plan.graph(story).compile(), data.stories)
    if (late := next((each for lattice in lattices for each in lattice.counts + lattice.leaves), None)) is None:
        return held, lattices
    refusal = f"EM cannot honour the {late.shape} factor {late.name!r}; add it after fitting, by with_factors"
    if not labelled:
        raise Unsupported(refusal)
    _log.warning("%s. Only the known labels are learned from", refusal)
    return held, []


def fit_weights(
    given: Mapping[str, Part], fitted: Plan, data: TrainingSet, em: Settings, folds: int, learn: bool
) -> dict[str, float]:
    """Train the plan's torch modules in place. Return its weights, which with `learn` are learned too."""
    weights = {name: weight for name, weight in fitted.weights.items() if weight}
    modules: dict[str, Any] = {name: fitted.parts[name] for name in weights if _is_trained(fitted.parts[name])}
    if not (learn or modules):
        return fitted.weights
    from pgm_narr.model.learning import TrainingStory, train

    labelled = []
    for plan, numbers in _unseen_by(given, fitted, data, em, folds, learn):
        shared = {name: plan.unweighted(name, None) for name in plan.shared if name in weights.keys() - modules}
        for number in numbers:
            story, path = data.stories[number], data.paths[number][:, None]
            if (path != HOLE).any():
                with located(f"story {number}"):
                    own = {name: plan.unweighted(name, story) for name in weights if name not in shared | modules}
                allowed = (path == np.arange(len(data.labels))) | (path == HOLE)
                labelled.append(TrainingStory(number, data.labels, shared | own, allowed, story))
    labelled.sort(key=lambda each: each.number)
    return fitted.weights | train(labelled, weights, learn, modules, em.seed)


def _unseen_by(
    given: Mapping[str, Part], fitted: Plan, data: TrainingSet, em: Settings, folds: int, learn: bool
) -> list[tuple[Plan, list[int]]]:
    """Plans, each with the stories that it was not fitted on: on its own stories an expert looks better than it is."""
    count = len(data.stories)
    unlabelled = [number for number, path in enumerate(data.paths) if (path == HOLE).all()]
    learns = any(_needs_labels(part) and not isinstance(part, Neural) for part in given.values())
    if learns and learn and count - len(unlabelled) < 2:
        raise InputError("learning weights needs at least two stories with labels, each scored by the others' experts")
    if not learns or count - len(unlabelled) < 2:
        return [(fitted, list(range(count)))]
    return [(fit_experts(given, data.take(train), em)[0], test) for train, test in make_folds(count, folds, unlabelled)]
