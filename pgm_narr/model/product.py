"""A product of experts: one factor graph for each story."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr import inference
from pgm_narr.core import checks
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError, NotFitted
from pgm_narr.core.estimator import Estimator, Predictions, clone, with_parameter
from pgm_narr.core.labels import HOLE, Label, Labels
from pgm_narr.experts import Expert
from pgm_narr.experts.expert import Targets, check_lengths
from pgm_narr.factors import Factor
from pgm_narr.graph import FactorGraph, Given, unique_names
from pgm_narr.inference.batch import labels_batch, marginals_batch, viterbi_batch
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.lattice import Decoding, Posterior, Samples
from pgm_narr.model import em, fitting
from pgm_narr.model.plan import Answer, Part, Plan, each_story, story_length

Stories = Iterable[Any]
EachGiven = Sequence[Given | None] | None  # what is fixed in each story


class ProductOfExperts(Estimator, Displayed, saved_as="ProductOfExperts"):
    """Multiplies experts and fixed factors. X has one array, or one mapping of named columns, for each story.

    With `learn_weights`, `fit` learns `weights_` by conditional likelihood on scores from `folds` inner folds.
    `decoder` and `decoder_options` are what `predict` uses.

    Where labels are missing, `fit` runs EM from `restarts` starts, each for up to `em_rounds` rounds or until one gains
    less than `em_tolerance` a position. `em_history_` has the best run's objective, at its start and after each round.
    With `em_check`, EM is left out if it gets fewer hidden labels right than learning from the known labels alone does.
    """

    def __init__(
        self,
        labels: Iterable[Label],
        experts: Sequence[Part],
        decoder: inference.Method = "auto",
        decoder_options: dict[str, Any] | None = None,
        learn_weights: bool = False,
        folds: int = 5,
        *,
        em_rounds: int = 100,
        em_tolerance: float = 1e-5,
        em_check: bool = True,
        restarts: int = 4,
        seed: int = 0,
    ) -> None:
        self.labels, self.experts = labels, experts
        self.decoder, self.decoder_options = decoder, decoder_options
        self.learn_weights, self.folds = learn_weights, folds
        self.em_rounds, self.em_tolerance, self.em_check = em_rounds, em_tolerance, em_check
        self.restarts, self.seed = restarts, seed

    def nested(self) -> dict[str, Any]:
        return _by_name(self.experts)

    def _set_nested(self, name: str, parameter: str, value: Any) -> None:
        """What needs no refit takes effect at once: any weight, and any parameter of a part that learns nothing."""
        super()._set_nested(name, parameter, value)
        fitted = self.named_experts if hasattr(self, "experts_") else {}
        if name in fitted and (parameter == "weight" or not getattr(fitted[name], "learns", False)):
            fitted[name] = with_parameter(copy.copy(fitted[name]), parameter, value)
            self.experts_: list[Part] = list(fitted.values())
            weights = [
                value if (each, parameter) == (name, "weight") else self.weights_.get(each, part.weight)
                for each, part in fitted.items()
            ]
            self.weights_: dict[str, float] = dict(zip(self.named_experts, weights, strict=True))

    @property
    def named_experts(self) -> dict[str, Part]:
        """The fitted experts by name; before `fit`, the ones given."""
        return _by_name(getattr(self, "experts_", self.experts))

    def fit(self, X: Stories, y: Iterable[Sequence[Label | None] | None] | None = None) -> Self:
        """Fit a copy of each expert. None stands for an unknown label, a story without labels, or all of `y`."""
        data, parts = _training_set(Labels(self.labels), _listed(X), y), _by_name(self.experts)
        settings = em.Settings(
            checks.whole(self.em_rounds, "em_rounds", least=0),
            checks.nonnegative(self.em_tolerance, "em_tolerance"),
            checks.whole(self.restarts, "restarts"),
            checks.whole(self.seed, "seed", least=0),
            bool(self.em_check),
        )
        plan, history = fitting.fit_experts(parts, data, settings)
        settings = settings._replace(rounds=settings.rounds if history else 0, check=False)  # inner folds do likewise
        weights = fitting.fit_weights(parts, plan, data, settings, self.folds, self.learn_weights)
        self.experts_, self.weights_, self.em_history_ = list(plan.parts.values()), weights, history
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "experts_") or not any(isinstance(part, Expert) and part.learns for part in self.experts)

    def _plan(self) -> Plan:
        parts = self.named_experts
        if not hasattr(self, "experts_") and (unfitted := _unfitted(parts)):
            raise NotFitted(f"the model is not fitted: {unfitted!r} has to learn first, so call fit")
        self._last_plan: Plan = Plan(self.labels, parts, getattr(self, "weights_", {}), vars(self).get("_last_plan"))
        return self._last_plan

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last_plan"}

    def with_factors(self, *factors: Part) -> Self:
        """A copy with these as well, without a refit: fixed factors, or experts that are fitted or need not be."""
        if unfitted := _unfitted(_by_name(factors)):
            raise NotFitted(f"{unfitted!r} has to learn first: fit it, or make it one of the model's experts")
        model = copy.copy(self)
        model.experts = [*self.experts, *factors]
        if hasattr(self, "experts_"):
            model.experts_ = [*self.experts_, *factors]
            model.weights_ = {name: part.weight for name, part in model.named_experts.items()} | self.weights_
        return model

    def compile(self, x: Any) -> FactorGraph:
        """One story's factor graph."""
        return self._plan().graph(x)

    def graphs(self, X: Stories) -> Iterator[FactorGraph]:
        """Each story's factor graph in turn. It is faster than `compile`, as all rows are scored together."""
        return self._plan().graphs(_listed(X))

    def _ask(self, query: Callable[[FactorGraph], Answer], X: Stories, given: EachGiven) -> list[Answer]:
        stories = _listed(X)
        if given is not None and len(given) != len(stories):
            raise InputError(f"given must have one entry for each of the {len(stories)} stories, not {len(given)}")
        pairs = zip(self.graphs(stories), [None] * len(stories) if given is None else given, strict=True)
        return each_story(lambda pair: query(pair[0].given(pair[1])), pairs)

    def decode(
        self, X: Stories, method: inference.Method | None = None, *, given: EachGiven = None, **options: Any
    ) -> list[Decoding]:
        """A result for each story, by `method` or by the model's own decoder. `given` fixes labels, story by story."""
        if method is None:
            method, options = self.decoder, (self.decoder_options or {}) | options
        batchable = method in ("auto", "viterbi") and given is None and not options
        if batchable and (plan := self._plan()).can_batch:
            return viterbi_batch(plan.backbone, *plan.batch(_listed(X)))
        return self._ask(lambda graph: graph.decode(method, **options), X, given)

    def predict(self, X: Stories, *, given: EachGiven = None) -> list[list[Label]]:
        batchable = self.decoder in ("auto", "viterbi") and given is None and not self.decoder_options
        if batchable and (plan := self._plan()).can_batch:
            return Predictions(labels_batch(plan.backbone, *plan.batch(_listed(X))))
        return Predictions(result.labels for result in self.decode(X, given=given))

    def predict_marginals(self, X: Stories, *, given: EachGiven = None) -> list[np.ndarray]:
        """Positions × labels for each story. `posterior` also says whether they are exact."""
        if given is None and (plan := self._plan()).can_batch:
            return Predictions(marginals_batch(plan.backbone, *plan.batch(_listed(X))))
        return Predictions(each.marginals for each in self.posterior(X, given=given))

    def posterior(
        self, X: Stories, method: inference.Method = "auto", *, given: EachGiven = None, **options: Any
    ) -> list[Posterior]:
        return self._ask(lambda graph: graph.posterior(method, **options), X, given)

    def top_k(self, X: Stories, k: int, *, given: EachGiven = None, **options: Any) -> list[list[Decoding]]:
        return self._ask(lambda graph: graph.top_k(k, **options), X, given)

    def sample(
        self, X: Stories, n: int = 1, seed: int | None = 0, *, given: EachGiven = None, **options: Any
    ) -> list[Samples]:
        return self._ask(lambda graph: graph.sample(n, seed, **options), X, given)

    def score(self, X: Stories, y: Targets) -> float:
        """Accuracy over the labelled positions."""
        predicted, labels = self.predict(X), Labels(self.labels)
        gold = np.concatenate(_training_set(labels, predicted, y).paths)
        if not (gold != HOLE).any():
            raise InputError("no position has a label to score against")
        return float((gold == np.concatenate([labels.indices(each) for each in predicted]))[gold != HOLE].mean())

    def save(self, path: PathLike) -> list[str]:
        """Write one model file, atomically. Returns the names of the slots left for your own parts, if any."""
        self._plan()
        return storage.save(self, path)

    def to_state(self) -> dict[str, Any]:
        labels = Labels(self.labels)
        state = super().to_state() | {"labels": labels if isinstance(self.labels, tuple) else list(labels)}
        if "experts_" in state:
            del state["experts"]  # the fitted ones hold the same parameters
        return state

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        model = super().from_state(state if "experts" in state else state | {"experts": clone(state["experts_"])})
        if hasattr(model, "experts_"):
            model._plan()  # parts that do not fit together are found on loading
        return model


def _by_name(parts: Sequence[Part]) -> dict[str, Part]:
    for number, part in enumerate(parts):
        if not isinstance(part, Expert | Factor):
            raise InputError(f"expert {number} is a {type(part).__name__}, not an Expert or a factor")
    names = unique_names(part.title if isinstance(part, Expert) else part.name for part in parts)
    return dict(zip(names, parts, strict=True))


def _unfitted(parts: Mapping[str, Part]) -> str | None:
    """The name of the first expert that has yet to learn."""
    learners = {name: part for name, part in parts.items() if isinstance(part, Expert) and part.learns}
    return next((name for name, part in learners.items() if not part.__sklearn_is_fitted__()), None)


def _training_set(labels: Labels, stories: list[Any], y: Iterable[Any] | None) -> fitting.TrainingSet:
    lengths = each_story(story_length, stories)
    targets: list[Any] = [None] * len(stories) if y is None else list(y)
    for number, known in enumerate(targets):
        if isinstance(known, str):
            raise InputError(f"story {number}: expected a list of labels, not the text {known!r:.60}")
        if known is None:
            targets[number] = [None] * (lengths[number] if number < len(lengths) else 0)
    paths = [labels.indices(known, f"story {number}", holes=True) for number, known in enumerate(targets)]
    check_lengths(lengths, targets)
    if not stories:
        raise InputError("there are no stories to learn from or to score")
    return fitting.TrainingSet(labels, stories, targets, paths)


def _listed(X: Stories) -> list[Any]:
    if isinstance(X, Mapping | str) or hasattr(X, "columns") or not isinstance(X, Iterable):
        raise InputError(f"expected a list of stories, not one {type(X).__name__}; put a single story in a list")
    return list(X)
