"""The tagger: a product of experts over Propp's functions that takes stories."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import pgm_narr as pn
from pgm_narr.errors import InputError, unknown
from pgm_narr.estimator import Estimator, clone
from pgm_narr.evaluation import accuracy
from pgm_narr.files import PathLike
from pgm_narr.model import storage
from pgm_narr.propp.features import Features, positions
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.rules import rules
from pgm_narr.propp.story import Story

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph
    from pgm_narr.inference import Decoding

PREDICTORS = ("knn", "markov", "cardinality", "rules")

Labels = Sequence[Sequence[str | None]]


class Tagger(Estimator, saved_as="propp.Tagger"):
    """Labels each segment of a story with a function.

    `extra` holds your own experts and factors, beside the preset's `experts`. An expert picks its input with `on=`:
    "text", "focus", "position", "notes" or, where the tagger has `features`, "features". An expert's parameters are
    reached by its name, as in `knn__k`.
    """

    def __init__(
        self,
        experts: Sequence[Any] | None = None,
        extra: Sequence[Any] = (),
        features: Features | None = None,
        decoder: Any = "auto",
        decoder_options: Mapping[str, Any] | None = None,
        learn_weights: bool = False,
    ) -> None:
        self.experts = experts
        self.extra = extra
        self.features = features
        self.decoder = decoder
        self.decoder_options = decoder_options
        self.learn_weights = learn_weights

    @classmethod
    def thesis(
        cls,
        predictors: Sequence[str] = PREDICTORS,
        rules_at_leaves: bool = False,
        features: Sequence[str] | None = None,
        select: int | None = None,
        **params: Any,
    ) -> Self:
        """The published system: k-NN, a Markov chain, cardinality and Propp's rules under a beam of 10,000.

        `features` and `select` are those of `Features`. Other parameters are the tagger's: `decoder="exact"`.
        """
        experts = {
            "knn": pn.KNN(k=5, on="features"),
            "markov": pn.MarkovChain(),
            "cardinality": pn.Cardinality(),
            "rules": rules(at_leaves=rules_at_leaves),
        }
        for name in predictors:
            if name not in experts:
                raise unknown("predictor", name, PREDICTORS)
        tagger = cls([experts[name] for name in predictors], features=Features(features, select), decoder="beam")
        return tagger.set_params(**params)

    def _unfitted_model(self) -> "pn.ProductOfExperts":
        return pn.ProductOfExperts(
            list(FUNCTIONS),
            [*(self.experts or ()), *self.extra],
            decoder=self.decoder,
            decoder_options=self.decoder_options,
            learn_weights=self.learn_weights,
        )

    def nested(self) -> dict[str, Any]:
        return super().nested() | self._unfitted_model().nested()

    def fit(self, stories: Iterable[Story], y: Labels | None = None) -> Self:
        """Learn from the segments' labels, or from `y`. A label of None is a hole; a story with no label is skipped."""
        labelled = [story for story in _relabelled(_as_stories(stories), y) if any(story.labels)]
        if not labelled:
            raise InputError("no segment has a label to learn from; a table gives them in a column named 'label'")
        features = None if self.features is None else clone(self.features).fit(labelled)
        model = self._unfitted_model().fit(_inputs(labelled, features), [story.labels for story in labelled])
        self.features_, self.model_ = features, model
        return self

    def inputs(self, stories: Iterable[Story]) -> list[dict[str, Any]]:
        """Each story's named columns, as the experts get them."""
        self.check_fitted()
        return _inputs(_as_stories(stories), self.features_)

    def compile(self, story: Story) -> "FactorGraph":
        """The story's factor graph, for any query or algorithm."""
        (columns,) = self.inputs([story])
        return self.model_.compile(columns)

    def decode(self, stories: Iterable[Story], method: Any = None, **options: Any) -> "list[Decoding]":
        """Each story's labels with their score and bound, by the tagger's decoder or by `method`."""
        inputs = self.inputs(stories)
        if method is None:
            method, options = self.decoder, {**(self.decoder_options or {}), **options}
        return self.model_.decode(inputs, method, **options)

    def predict(self, stories: Iterable[Story]) -> list[list[str]]:
        """A list of codes for each story."""
        return [list(result.labels) for result in self.decode(stories)]

    def predict_marginals(self, stories: Iterable[Story]) -> list[Any]:
        inputs = self.inputs(stories)
        return self.model_.predict_marginals(inputs)

    def score(self, stories: Iterable[Story], y: Labels | None = None) -> float:
        """Accuracy over the labelled segments."""
        gold = _relabelled(_as_stories(stories), y)
        return accuracy([story.labels for story in gold], self.predict(gold)).value

    def save(self, path: PathLike) -> list[str]:
        """Write a model file for `pn.load`, and return the names of the slots left for your own parts."""
        self.check_fitted()
        return storage.save(self, path)


def _as_stories(stories: Iterable[Story]) -> list[Story]:
    found = list(stories) if isinstance(stories, Iterable) and not isinstance(stories, str) else None
    if found is None or not all(isinstance(story, Story) for story in found):
        raise InputError("a tagger takes a list of stories, such as propp.read(path) gives; annotate takes plain text")
    return found


def _relabelled(stories: list[Story], y: Labels | None) -> list[Story]:
    """The stories with `y` as their labels, in any spelling."""
    y = [story.labels for story in stories] if y is None else y
    if [len(labels) for labels in y] != [len(story.segments) for story in stories]:
        raise InputError("y needs one list of labels for each story, with one label for each segment")
    return [story.with_labels(labels) for story, labels in zip(stories, y, strict=True)]


def _inputs(stories: list[Story], features: Features | None) -> list[dict[str, Any]]:
    inputs: list[dict[str, Any]] = [
        {
            "text": [segment.text for segment in story.segments],
            "focus": [segment.focus for segment in story.segments],
            "position": positions(story)[:, None],
            "notes": [segment.notes for segment in story.segments],
        }
        for story in stories
    ]
    if features is not None:
        for columns, matrix in zip(inputs, features.transform(stories), strict=True):
            columns["features"] = matrix
    return inputs
