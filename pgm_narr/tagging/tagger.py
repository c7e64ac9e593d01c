"""The tagger: one product of experts, which labels a story's segments and finds the labels in plain text."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.display import Displayed, Progress
from pgm_narr.core.errors import Infeasible, InputError, Unsupported, located, unknown
from pgm_narr.core.estimator import Estimator, Predictions, clone
from pgm_narr.core.folds import make_folds
from pgm_narr.evaluation import accuracy
from pgm_narr.experts import Expert
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.model import ProductOfExperts
from pgm_narr.tagging.emission.recipes import Recipe, recipe_of
from pgm_narr.tagging.emission.scorer import TokenScorer
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.spans.annotation import Annotation
from pgm_narr.tagging.spans.calibration import Calibration
from pgm_narr.tagging.spans.choice import Request
from pgm_narr.tagging.spans.given import corrected_spans, corrections_of, given_by_tale
from pgm_narr.tagging.spans.lifting import with_none
from pgm_narr.tagging.story import NONE, Story, as_stories
from pgm_narr.tagging.teaching import calibrated, taught, told_labels
from pgm_narr.tagging.text_model import WEIGHTS, TextModel, fingerprints
from pgm_narr.text.books import Tale, find_tales
from pgm_narr.text.encoder import Encoder, EncoderLike, as_encoder
from pgm_narr.text.language import NotEnglish

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph
    from pgm_narr.inference import Decoding

_INNER_FOLDS = 3
_MOST_TO_CALIBRATE, _LEAST_SPANS = 45, 100  # tales, and spans in them

log = logging.getLogger(__name__)

StoryLabels = Sequence[Sequence[str | None]]


class Tagger(Estimator, Displayed, saved_as="tagging.Tagger"):
    """Labels a story's segments, and finds the labels in plain text. Without a `scheme`, they come from the stories.

    Without `experts` it reads text, with the encoder of its `preset` or else the one in `encoders`. `using` switches on
    "knn", "rules" or "cardinality", and `without` leaves out "words", "correction" or "markov". `tune` says whether
    `fit` trains the encoder's adapters; by default it does unless they are pretrained for the scheme.

    With `experts` it has those alone. `extra` holds your own experts and factors beside either. An expert picks its
    input with `on=`: "text", "focus", "position", "notes" or, where the tagger has `features`, "features". Their
    parameters are reached by name, as in `knn__k`.
    """

    fixed_scheme: ClassVar[Scheme | None] = None
    scheme_: Scheme
    features_: Any
    text_model_: Any  # a `TextModel`, or what stands for one; None if the tagger has its own `experts`
    model_: ProductOfExperts

    def __init__(
        self,
        experts: Sequence[Any] | None = None,
        extra: Sequence[Any] = (),
        features: Any = None,
        decoder: Any = None,
        decoder_options: Mapping[str, Any] | None = None,
        learn_weights: bool | None = None,
        preset: str = "default",
        encoders: Sequence[EncoderLike] | None = None,
        without: Sequence[str] = (),
        using: Sequence[str] = (),
        tune: bool | None = None,
        scheme: Scheme | Sequence[str] | None = None,
    ) -> None:
        self.experts, self.extra, self.features = experts, extra, features
        self.decoder, self.decoder_options, self.learn_weights = decoder, decoder_options, learn_weights
        self.preset, self.encoders, self.without, self.using, self.tune = preset, encoders, without, using, tune
        self.scheme = self.fixed_scheme if scheme is None else scheme

    @classmethod
    def fast(cls, **params: Any) -> Self:
        """The text tagger on a small encoder: several times as quick, and less accurate."""
        return cls(preset="fast", **params)

    def nested(self) -> dict[str, Any]:
        return super().nested() | ProductOfExperts([NONE], [*(self.experts or ()), *self.extra]).nested()

    def set_params(self, **params: Any) -> Self:
        """`using` and `without` take effect at once in a fitted text tagger, as its decoder does."""
        super().set_params(**params)
        if {"using", "without"} & params.keys() and isinstance(getattr(self, "text_model_", None), TextModel):
            bare, old = copy(self), self.model_
            bare.extra, own = (), old.experts_[len(old.experts_) - len(self.extra) :]
            self.model_ = bare.with_text_model(self.text_model_).model_.with_factors(*own)
            self.model_.weights_ = {name: old.weights_.get(name, each) for name, each in self.model_.weights_.items()}
        return self

    def fit(self, stories: Iterable[Story], y: StoryLabels | None = None, progress: Progress = iter) -> Self:
        """Learn from the segments' labels, or from `y`. A label of None is a hole; a story with no label is skipped.

        Stories that have their whole text, marked, also teach `annotate` where no label is. `progress`, such as
        `tqdm`, wraps the steps of training.
        """
        if isinstance(self.experts, Scheme):
            raise InputError("a scheme is given by name: Tagger(scheme=...)")
        stories = _with_labels(as_stories(stories), y)
        scheme = Scheme.of(stories if self.scheme is None else self.scheme)
        labelled = [story for story in map(scheme.relabel, stories) if any(story.labels) or story.cleared]
        if not any(any(told_labels(story)) for story in labelled):
            raise InputError("no segment has a label to learn from; a table gives them in a column named 'label'")
        fitted = copy(self)
        fitted.scheme_, fitted.text_model_ = scheme, None
        fitted.features_ = None if self.features is None else clone(self.features).fit(labelled)
        if self.experts is None:
            fitted._fit_text(labelled, progress)
        else:
            labels = [*scheme.labels, NONE] if any(NONE in story.labels for story in labelled) else scheme.labels
            model = ProductOfExperts(list(labels), [*self.experts, *self.extra], learn_weights=bool(self.learn_weights))
            fitted.model_ = model.fit(fitted._own_columns(labelled), [story.labels for story in labelled])
        vars(self).update(vars(fitted))
        return self

    def _fit_text(self, stories: list[Story], progress: Progress) -> None:
        _check_text(stories)
        names, prior = self._expert_names(), self._prior()
        is_new = not prior.scorer.head
        tune = is_new if self.tune is None else self.tune
        self.text_model_ = taught(prior, stories, tune, "knn" in names, progress)
        whole = [each for each in stories if each.is_whole and each.segments][:_MOST_TO_CALIBRATE]
        if is_new and len(whole) >= _INNER_FOLDS and sum(len(each.segments) for each in whole) >= _LEAST_SPANS:
            self.text_model_ = replace(self.text_model_, calibration=_own_calibration(prior, whole))
        has_own = any(isinstance(part, Expert) for part in self.extra)
        weigh = has_own and not is_new and len(stories) >= _INNER_FOLDS
        weigh = weigh if self.learn_weights is None else self.learn_weights
        told = [Story(each.id, [s for s in each.segments if s.label != NONE], each.source) for each in stories]
        readers = [prior] * len(told)  # weights are learned from scores that a story had no part in
        for train, test in make_folds(len(told), _INNER_FOLDS) if weigh and is_new else ():
            inner = taught(prior, [stories[each] for each in train], tune, "knn" in names)
            readers = [inner if number in test else reader for number, reader in enumerate(readers)]
        pairs = zip(self._own_columns(told), readers, told, strict=True)
        inputs = [own | reader.columns(story, names if weigh else ()) for own, reader, story in pairs]
        parts = [*self.text_model_.experts(names), *self.extra]
        model = ProductOfExperts(list(self.scheme_.labels), parts, learn_weights=weigh)
        self.model_ = model.fit(inputs, [story.labels for story in told])
        if weigh and (scale := model.weights_.get("words")):  # its odds also say how many labels a text has
            model.weights_ = {name: weight / scale for name, weight in model.weights_.items()}
            model.weights_ |= {"correction": 1.0} if "correction" in model.weights_ else {}

    def _prior(self) -> TextModel:
        """What the tagger knows before the user's stories."""
        return TextModel(self.scheme_, TokenScorer.untrained(self.recipe(), len(self.scheme_.labels)))

    def recipe(self) -> Recipe:
        """The encoder, and how it is trained."""
        if self.encoders is None:
            return recipe_of(self.preset, own_scheme=self.fixed_scheme is None)
        if len(listed := self._encoders()) != 1:
            raise InputError(f"encoders takes one hub name, folder or Encoder, not {len(listed)}")
        return Recipe(listed[0])

    def _encoders(self) -> list[Encoder]:
        listed: Any = self.encoders if isinstance(self.encoders, list | tuple) else [self.encoders]
        return [as_encoder(each, "auto") for each in listed]

    def _expert_names(self) -> set[str]:
        using, without = ({names} if isinstance(names, str) else set(names) for names in (self.using, self.without))
        for name in (using | without).difference(WEIGHTS):
            raise unknown("expert", name, WEIGHTS, "using" if name in using else "without")
        if "rules" in using and not self.scheme_.rules:
            raise InputError("using: this scheme has no rules")
        without |= {"correction"} if "words" in without else set()
        return ({"words", "correction", "markov"} | using | ({"rules"} if self.scheme_.patterns else set())) - without

    def with_text_model(self, text_model: TextModel) -> Self:
        """A copy that tags with this as it is, without a fit."""
        twin = copy(self)
        twin.scheme_, twin.features_, twin.text_model_ = text_model.scheme, None, text_model
        model = ProductOfExperts(list(twin.scheme_.labels), text_model.experts(twin._expert_names()))
        twin.model_ = model.fit([text_model.columns(Story("", []), ())], [[]]).with_factors(*self.extra)
        return twin

    def with_factors(self, *factors: Any) -> Self:
        """A fitted copy with these as well: factors over the labels, or experts that are fitted or need not be.

        They count in `annotate` too, wherever a phrase has a label.
        """
        self.check_fitted()
        twin = copy(self)
        twin.extra, twin.model_ = [*self.extra, *factors], self.model_.with_factors(*factors)
        return twin

    def inputs(self, stories: Iterable[Story]) -> list[dict[str, Any]]:
        """Each story's named columns, as the experts get them."""
        self.check_fitted()
        stories = as_stories(stories)
        own = self._own_columns(stories)
        if self.text_model_ is None:
            return own
        _check_text(stories)
        wanted = self.model_.named_experts
        return [columns | self.text_model_.columns(story, wanted) for columns, story in zip(own, stories, strict=True)]

    def _own_columns(self, stories: list[Story]) -> list[dict[str, Any]]:
        inputs: list[dict[str, Any]] = [
            {
                "text": [segment.text for segment in story.segments],
                "focus": [segment.focus for segment in story.segments],
                "position": np.array(story.positions(), dtype=float)[:, None],
                "notes": [segment.notes for segment in story.segments],
            }
            for story in stories
        ]
        if self.features_ is not None:
            for columns, matrix in zip(inputs, self.features_.transform(stories), strict=True):
                columns["features"] = matrix
        return inputs

    def annotate(
        self,
        text: str,
        threshold: float | None = None,
        progress: Progress = iter,
        *,
        given: Any = None,
        titles: str | None = None,
        one_tale: bool = False,
        foreign: "Callable[[NotEnglish], Tagger] | None" = None,
    ) -> Annotation:
        """Find the labels in plain text, which may be a book of tales.

        `threshold` is the least probability that is reported; by default, the one that gives the best F1. What is
        `given` stays, and the rest is decoded around it: corrected stories, their file, spans, or (start, end, label).
        `titles` and `one_tale` are those of `pn.text.find_tales`. `progress`, such as `tqdm`, wraps the list of tales.
        `foreign` is asked for another tagger when this one refuses a tale's language.
        """
        self._check_reads_text()
        if not isinstance(text, str):
            raise InputError(f"annotate takes the text itself, not a {type(text).__name__}")
        if threshold is not None and checks.nonnegative(threshold, "threshold") > 1:
            raise InputError(f"threshold is a probability, so at most 1, not {threshold}")
        tales = find_tales(text, titles, one_tale)
        corrections = corrections_of(given, text, self.scheme_)
        fixed = given_by_tale(corrections, text, tales)
        annotation = Annotation(text=text, scheme=self.scheme_, left_out=tales.left_out, corrections=corrections)
        for index, tale in enumerate(progress(tales)):
            request = Request(text, tale, index + 1, fixed[index], threshold, self.decoder, self.decoder_options or {})
            try:
                spans, tagged = self._tag(request)
            except NotEnglish as refusal:
                if foreign is None:
                    raise
                spans, tagged = foreign(refusal)._tag(request)
            annotation += spans
            annotation.tales.append(tagged)
        if corrections.marks:
            annotation[:] = list(corrected_spans(annotation))
        return annotation

    def _tag(self, request: Request) -> Any:
        try:
            return self.text_model_.tag(request, self.model_, self._phrase_columns)
        except Infeasible as error:
            cause = ": the given labels may break a rule" if request.given else ""
            raise error.within(f"tale {request.tale.title or request.number!r}{cause}") from error

    def _phrase_columns(self, phrases: Story) -> dict[str, Any]:
        return self._own_columns([phrases])[0]

    def _check_reads_text(self) -> None:
        self.check_fitted()
        if self.text_model_ is None:
            raise Unsupported(
                "this tagger labels given segments only; to tag plain text, use the default or fast preset"
            )

    def compile(self, story: Story | str) -> "FactorGraph":
        """The factor graph of a story's segments, or of plain text as one tale, for any query or algorithm."""
        if isinstance(story, str):
            self._check_reads_text()
            request = Request(story, Tale("", 0, len(story)))
            return self.text_model_.prepare(request, self.model_, self._phrase_columns).graph
        return next(self._graphs([story]))

    def _graphs(self, stories: Iterable[Story]) -> "Iterator[FactorGraph]":
        inputs = self.inputs(stories)
        if self.text_model_ is not None and self.text_model_.segments_may_be_none:
            return (with_none(self.model_, columns) for columns in inputs)
        return self.model_.graphs(inputs)

    def decode(self, stories: Iterable[Story], method: Any = None, **options: Any) -> "list[Decoding]":
        """Each story's labels with their score and bound, by the tagger's decoder or by `method`."""
        stories = as_stories(stories)
        if method is None:
            method = self.decoder or ("mbr" if self.experts is None else "auto")
            options = {**(self.decoder_options or {}), **options}
        results, graphs = [], self._graphs(stories)
        for story in stories:
            with located(story.place()):
                results.append(next(graphs).decode(method, **options))
        return results

    def predict(self, stories: Iterable[Story]) -> list[list[str]]:
        """A list of labels for each story."""
        return Predictions(list(result.labels) for result in self.decode(stories))

    def predict_marginals(self, stories: Iterable[Story]) -> list[np.ndarray]:
        """Segments × labels for each story. NONE is the last, if the tagger learned from segments that have it."""
        return [graph.posterior().marginals for graph in self._graphs(stories)]

    def score(self, stories: Iterable[Story], y: StoryLabels | None = None) -> float:
        """Accuracy over the labelled segments."""
        self.check_fitted()
        gold = _with_labels(as_stories(stories), y)
        gold = gold if self.scheme is None else list(map(self.scheme_.relabel, gold))
        return accuracy([story.labels for story in gold], self.predict(gold)).value

    def refuse_learned(self, stories: Iterable[Story]) -> None:
        """A score on a story that the tagger was pretrained on would say nothing."""
        learned, stories = set(self._pretrained_on()), list(stories)
        fitted_on = set(getattr(getattr(self, "text_model_", None), "fitted_on", ()))
        if seen := sum(not fitted_on.isdisjoint(fingerprints(story)) for story in stories if fitted_on):
            log.warning("this tagger was fitted on %d of the %d stories, so the score flatters it", seen, len(stories))
        for story in stories:
            if learned and learned.intersection(fingerprints(story)):
                raise InputError(
                    f"{story.place()}: this tagger was pretrained on it, so a score would say nothing; "
                    "score other stories, or a tagger with its own experts"
                )

    def _pretrained_on(self) -> Sequence[int]:
        return getattr(getattr(self, "text_model_", None), "pretrained_on", ())

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | ({} if self.encoders is None else {"encoders": self._encoders()})

    def save(self, path: PathLike) -> list[str]:
        """Write a model file for `pn.load`, and return the names of the slots left for your own parts."""
        self.check_fitted()
        return storage.save(self, path)


def _own_calibration(prior: TextModel, tales: list[Story]) -> Calibration:
    """That of a stand-in which never saw a third of the tales. Without adapters it is quick, and serves as well."""
    train, test = ([tales[each] for each in part] for part in make_folds(len(tales), _INNER_FOLDS)[0])
    stand_in = Tagger().with_text_model(taught(prior, train, tune=False, neighbours=False))
    return calibrated(stand_in, test, least=0.005)  # what has learned a few tales by heart is unsure of any other


def _with_labels(stories: list[Story], y: StoryLabels | None) -> list[Story]:
    if y is None:
        return stories
    if [len(labels) for labels in y] != [len(story.segments) for story in stories]:
        raise InputError("y needs one list of labels for each story, with one label for each segment")
    return [story.with_labels(labels) for story, labels in zip(stories, y, strict=True)]


def _check_text(stories: list[Story]) -> None:
    for story in stories:
        if story.segments and not any(segment.text or segment.focus for segment in story.segments):
            raise InputError(
                f"{story.place()}: it has no text, which this tagger reads; numeric features need the thesis preset"
            )
