"""A product of experts: one factor graph for each story."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr import inference
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError, NotFitted, located
from pgm_narr.core.estimator import Estimator, Predictions, clone
from pgm_narr.core.folds import make_folds
from pgm_narr.core.labels import Label, Labels
from pgm_narr.experts import Expert, Neural
from pgm_narr.experts.base import Targets, check_lengths
from pgm_narr.factors import Factor
from pgm_narr.graph import FactorGraph, Given, unique_names
from pgm_narr.inference.batch import marginals_batch, viterbi_batch
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.lattice import Decoding, Posterior, Samples
from pgm_narr.model.plan import Answer, Plan, story_length

Stories = Iterable[Any]


class ProductOfExperts(Estimator, Displayed, saved_as="ProductOfExperts"):
    """Multiplies experts and fixed factors. X has one array, or one mapping of named columns, for each story.

    With `learn_weights`, `fit` learns `weights_` by conditional likelihood on scores from `folds` inner folds.
    `decoder` and `decoder_options` are what `predict` uses.
    """

    def __init__(
        self,
        labels: Iterable[Label],
        experts: Sequence[Expert | Factor],
        decoder: inference.Method = "auto",
        decoder_options: dict[str, Any] | None = None,
        learn_weights: bool = False,
        folds: int = 5,
    ) -> None:
        self.labels, self.experts = labels, experts
        self.decoder, self.decoder_options = decoder, decoder_options
        self.learn_weights, self.folds = learn_weights, folds

    def nested(self) -> dict[str, Any]:
        return _by_name(self.experts)

    @property
    def named_experts(self) -> dict[str, Expert | Factor]:
        """The fitted experts by name; before `fit`, the ones given."""
        return _by_name(getattr(self, "experts_", self.experts))

    def fit(self, X: Stories, y: Iterable[Sequence[Label | None]]) -> Self:
        """Fit a copy of each expert. None in `y` is an unknown label."""
        labels, stories, targets = Labels(self.labels), _listed(X), list(y)
        for number, story in enumerate(targets):
            if isinstance(story, str):
                raise InputError(f"story {number}: expected a list of labels, not the text {story!r:.60}")
            labels.indices(story, f"story {number}", holes=True)
        check_lengths([story_length(story) for story in stories], targets)
        if not stories:
            raise InputError("there are no stories to learn from")
        fitted = self._with_fitted_experts(labels, stories, targets)
        if self.learn_weights or any(isinstance(part, Neural) and part.epochs for part in fitted.experts_):
            from pgm_narr.model.learning import train

            graphs = self._out_of_fold(labels, stories, targets) if self._needs_folds(fitted, stories) else None
            modules = {name: part for name, part in fitted.named_experts.items() if isinstance(part, Neural)}
            graphs = graphs or [fitted.compile(story) for story in stories]
            fitted.weights_ |= train(graphs, targets, self.learn_weights, modules, stories)
        self.experts_: list[Expert | Factor] = fitted.experts_
        self.weights_: dict[str, float] = fitted.weights_
        return self

    def _with_fitted_experts(self, labels: Labels, stories: list[Any], targets: Targets) -> "ProductOfExperts":
        model = ProductOfExperts(labels, self.experts)
        model.experts_ = [clone(part) for part in _by_name(self.experts).values()]
        model.weights_ = {name: part.weight for name, part in model.named_experts.items()}
        for part in model.experts_:
            if isinstance(part, Expert):
                part.fit(list(_each(part.column, stories)), targets, labels)
        model._plan()  # a bad weight or label is better found now than at the first prediction
        return model

    def _needs_folds(self, fitted: "ProductOfExperts", stories: list[Any]) -> bool:
        """An expert scored on its own training stories would look better than it is."""
        needed = any(
            isinstance(part, Expert) and part.learns and not isinstance(part, Neural) for part in fitted.experts_
        )
        if needed and self.learn_weights and len(stories) < 2:
            raise InputError(
                "learning weights needs at least two stories, so that each is scored by the others' experts"
            )
        return needed and len(stories) > 1

    def _out_of_fold(self, labels: Labels, stories: list[Any], targets: Targets) -> list[FactorGraph]:
        graphs: dict[int, FactorGraph] = {}
        for train, test in make_folds(len(stories), self.folds):
            model = self._with_fitted_experts(
                labels, [stories[each] for each in train], [targets[each] for each in train]
            )
            graphs |= {number: model.compile(stories[number]) for number in test}
        return [graphs[number] for number in range(len(stories))]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "experts_") or not any(isinstance(part, Expert) and part.learns for part in self.experts)

    def _plan(self) -> Plan:
        """Kept with the model, and made again only when its parts or weights change."""
        parts = self.named_experts
        weights = getattr(self, "weights_", None) or {name: part.weight for name, part in parts.items()}
        plan: Plan | None = vars(self).get("_kept_plan")
        if plan is None or plan.parts != parts or plan.weights != weights or plan.source is not self.labels:
            for name, part in parts.items():
                if (
                    isinstance(part, Expert)
                    and part.learns
                    and not (hasattr(self, "experts_") or part.__sklearn_is_fitted__())
                ):
                    raise NotFitted(f"the model is not fitted: {name!r} has to learn first, so call fit")
            plan = self._kept_plan = Plan(self.labels, parts, weights)
        return plan

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_kept_plan"}

    def with_factors(self, *factors: Expert | Factor) -> Self:
        """A copy with these as well, without a refit: fixed factors, or experts that are fitted or need not be."""
        for name, part in _by_name(factors).items():
            if isinstance(part, Expert) and part.learns and not part.__sklearn_is_fitted__():
                raise NotFitted(f"{name!r} has to learn first: fit it, or make it one of the experts")
        model = copy.copy(self)
        model.experts = [*self.experts, *factors]
        if hasattr(self, "experts_"):
            model.experts_ = [*self.experts_, *factors]
            model.weights_ = {name: part.weight for name, part in model.named_experts.items()} | self.weights_
        return model

    def compile(self, x: Any) -> FactorGraph:
        """One story's factor graph."""
        return self._plan().graph(x)

    def _ask(
        self, query: Callable[[FactorGraph], Answer], X: Stories, given: Sequence[Given | None] | None
    ) -> list[Answer]:
        plan, stories = self._plan(), _listed(X)
        if given is not None and len(given) != len(stories):
            raise InputError(f"given must have one entry for each of the {len(stories)} stories, not {len(given)}")
        pairs = zip(stories, [None] * len(stories) if given is None else given, strict=True)
        return list(_each(lambda pair: query(plan.graph(pair[0]).given(pair[1])), pairs))

    def decode(
        self,
        X: Stories,
        method: inference.Method | None = None,
        *,
        given: Sequence[Given | None] | None = None,
        **options: Any,
    ) -> list[Decoding]:
        """A result for each story, by `method` or by the model's own decoder. `given` fixes labels, story by story."""
        if method is None:
            method, options = self.decoder, (self.decoder_options or {}) | options
        stories = _listed(X)
        batchable = method in ("auto", "viterbi") and given is None and not options
        if batchable and (results := self._plan().batch(viterbi_batch, stories)) is not None:
            return results
        return self._ask(lambda graph: graph.decode(method, **options), stories, given)

    def predict(self, X: Stories, *, given: Sequence[Given | None] | None = None) -> list[list[Label]]:
        return Predictions(result.labels for result in self.decode(X, given=given))

    def predict_marginals(self, X: Stories, *, given: Sequence[Given | None] | None = None) -> list[np.ndarray]:
        """Positions × labels for each story. `posterior` also says whether they are exact."""
        stories = _listed(X)
        if given is None and (marginals := self._plan().batch(marginals_batch, stories)) is not None:
            return marginals
        return [each.marginals for each in self.posterior(stories, given=given)]

    def posterior(self, X: Stories, *, given: Sequence[Given | None] | None = None, **options: Any) -> list[Posterior]:
        return self._ask(lambda graph: graph.posterior(**options), X, given)

    def top_k(
        self, X: Stories, k: int, *, given: Sequence[Given | None] | None = None, **options: Any
    ) -> list[list[Decoding]]:
        return self._ask(lambda graph: graph.top_k(k, **options), X, given)

    def sample(
        self,
        X: Stories,
        n: int = 1,
        seed: int | None = 0,
        *,
        given: Sequence[Given | None] | None = None,
        **options: Any,
    ) -> list[Samples]:
        return self._ask(lambda graph: graph.sample(n, seed, **options), X, given)

    def score(self, X: Stories, y: Targets) -> float:
        """Accuracy over the labelled positions."""
        predicted, labels = self.predict(X), Labels(self.labels)
        check_lengths([len(each) for each in predicted], y)
        gold = np.concatenate([labels.indices(story, f"story {number}", holes=True) for number, story in enumerate(y)])
        if not (gold >= 0).any():
            raise InputError("no position has a label to score against")
        return float((gold == np.concatenate([labels.indices(each) for each in predicted]))[gold >= 0].mean())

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
        model = super().from_state({"experts": clone(state.get("experts_"))} | state)
        if hasattr(model, "experts_"):
            model._plan()  # parts that do not fit together are found on loading
        return model


def _by_name(parts: Sequence[Expert | Factor]) -> dict[str, Expert | Factor]:
    for number, part in enumerate(parts):
        if not isinstance(part, Expert | Factor):
            raise InputError(f"expert {number} is a {type(part).__name__}, not an Expert or a factor")
    names = unique_names(part.title if isinstance(part, Expert) else part.name for part in parts)
    return dict(zip(names, parts, strict=True))


def _listed(X: Stories) -> list[Any]:
    if isinstance(X, Mapping | str) or hasattr(X, "columns") or not isinstance(X, Iterable):
        raise InputError(f"expected a list of stories, not one {type(X).__name__}; put a single story in a list")
    return list(X)


def _each(work: Callable[[Any], Answer], stories: Iterable[Any]) -> Iterator[Answer]:
    """Do the work story by story, and say in any error which one it was."""
    for number, story in enumerate(stories):
        with located(f"story {number}"):
            answer = work(story)
        yield answer
