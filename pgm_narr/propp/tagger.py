"""The tagger: a product of experts over Propp's functions that takes stories, or plain text."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

import pgm_narr as pn
from pgm_narr.core import checks
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError, Unsupported, unknown
from pgm_narr.core.estimator import Estimator, clone
from pgm_narr.evaluation import accuracy
from pgm_narr.factors import Factor
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.propp import presets
from pgm_narr.propp.adaptation import LEAST_STORIES_TO_TUNE, adapted, passages_of
from pgm_narr.propp.annotation import Annotation
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.phrase_labels import phrase_factor
from pgm_narr.propp.phrases import Tale, split_tales
from pgm_narr.propp.pretraining import Parts, pretrain
from pgm_narr.propp.rules import rules
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.propp.thesis.features import Features
from pgm_narr.tagging.story import Segment, Story
from pgm_narr.text.encoder import Encoder, as_encoder, retaining
from pgm_narr.text.experts import EncoderLike

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph
    from pgm_narr.inference import Decoding

PREDICTORS = ("knn", "markov", "cardinality", "rules")

Labels = Sequence[Sequence[str | None]]


class Tagger(Estimator, Displayed, saved_as="propp.Tagger"):
    """Labels a story's segments with functions, and finds the functions in plain text.

    Without `experts` it reads text. It then starts from the pretrained `preset` or, given other `encoders`, from what
    they learn of the bundled corpus; it learns its experts' weights and decodes by "mbr"; and `without` names experts
    to leave out. With `experts` it has those alone, at their given weights, and decodes by "auto".

    `extra` holds your own experts and factors. An expert picks its input with `on=`: "text", "focus", "position",
    "notes" or, where the tagger has `features`, "features". The parameters of those in `experts` and `extra` are
    reached by name, as in `knn__k`.
    """

    scheme = SCHEME

    def __init__(
        self,
        experts: Sequence[Any] | None = None,
        extra: Sequence[Any] = (),
        features: Features | None = None,
        decoder: Any = None,
        decoder_options: Mapping[str, Any] | None = None,
        learn_weights: bool | None = None,
        preset: str = "default",
        encoders: Sequence[EncoderLike] | None = None,
        without: Sequence[str] = (),
    ) -> None:
        self.experts = experts
        self.extra = extra
        self.features = features
        self.decoder = decoder
        self.decoder_options = decoder_options
        self.learn_weights = learn_weights
        self.preset = preset
        self.encoders = encoders
        self.without = without

    @classmethod
    def fast(cls, **params: Any) -> Self:
        """The text tagger on one small encoder: several times as quick, and less accurate."""
        return cls(preset="fast", **params)

    @classmethod
    def pretrained(cls, preset: str = "default") -> "Tagger":
        """The "default" or "fast" tagger, fitted on the bundled corpus alone. Its encoders come from the hub."""
        return presets.read_pretrained(preset)

    @classmethod
    def pretrain(cls, encoders: Sequence[EncoderLike] | str = "default", tales: Iterable[Story] | None = None) -> Self:
        """A tagger fitted from nothing, on a preset's encoders or your own.

        It learns from the bundled example sentences, and from the bundled tales or else these whole, marked `tales`.
        """
        named = isinstance(encoders, str) and encoders in presets.ENCODERS
        chosen = presets.ENCODERS[str(encoders)] if named else _as_encoders(encoders)
        tagger = cls(preset=str(encoders)) if named else cls(encoders=chosen)
        return tagger.with_parts(pretrain(chosen, None if tales is None else _as_stories(tales)).parts)

    def with_parts(self, parts: Parts) -> Self:
        """A copy that tags with these fitted parts."""
        twin = copy(self)
        twin.features_, (twin.encoders_, twin.model_, twin.finder_) = None, parts
        return twin

    @classmethod
    def thesis(
        cls,
        predictors: Sequence[str] = PREDICTORS,
        rules_at_leaves: bool = False,
        features: Sequence[str] | None = None,
        select: int | None = None,
        dialogue: bool = True,
        **params: Any,
    ) -> Self:
        """The published system: k-NN, a Markov chain, cardinality and Propp's rules under a beam of 10,000.

        `features`, `select` and `dialogue` are those of `Features`. The rest are the tagger's: `decoder="exact"`.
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
        tagger = cls(
            [experts[name] for name in predictors], features=Features(features, select, dialogue), decoder="beam"
        )
        return tagger.set_params(**params)

    def _unfitted_model(self, experts: Sequence[Any], learn_weights: bool = False) -> "pn.ProductOfExperts":
        return pn.ProductOfExperts(
            list(FUNCTIONS),
            [*experts, *self.extra],
            decoder=self._decoder,
            decoder_options=None if self.decoder_options is None else dict(self.decoder_options),
            learn_weights=learn_weights if self.learn_weights is None else self.learn_weights,
        )

    @property
    def _decoder(self) -> Any:
        return self.decoder or ("mbr" if self.experts is None else "auto")

    def nested(self) -> dict[str, Any]:
        return super().nested() | self._unfitted_model(self.experts or ()).nested()

    def fit(self, stories: Iterable[Story], y: Labels | None = None) -> Self:
        """Learn from the segments' labels, or from `y`. A label of None is a hole; a story with no label is skipped.

        Stories that have their whole text, marked, also teach `annotate` where no function is.
        """
        labelled = [story for story in _relabelled(_as_stories(stories), y) if any(story.labels)]
        if not labelled:
            raise InputError("no segment has a label to learn from; a table gives them in a column named 'label'")
        features = None if self.features is None else clone(self.features).fit(labelled)
        encoders, model, finder = [], self._unfitted_model(self.experts or ()), None
        if self.experts is None:
            without = presets.left_out(self.without)
            _check_text(labelled)
            prior = presets.prior_parts(self.preset, None if self.encoders is None else _as_encoders(self.encoders))
            encoders, finder = prior.encoders, presets.span_finder(prior, without)
            model = self._unfitted_model(
                presets.segment_experts(prior, without), len(labelled) >= LEAST_STORIES_TO_TUNE
            )
        with retaining(encoders):
            model.fit(_inputs(labelled, features, encoders), [story.labels for story in labelled])
            finder = finder and adapted(finder, labelled, encoders, tune=self.learn_weights is not False)
        self.features_, self.encoders_, self.model_, self.finder_ = features, encoders, model, finder
        return self

    def with_factors(self, *factors: Any) -> Self:
        """A fitted copy with these as well: factors over the functions, or experts that are fitted or need not be.

        They count in `annotate` too, wherever a function starts.
        """
        self.check_fitted()
        twin, model = copy(self), copy(self.model_)
        model.experts, model.experts_ = [*model.experts, *factors], [*model.experts_, *factors]
        model.weights_ = {name: part.weight for name, part in model.named_experts.items()} | model.weights_
        twin.extra, twin.model_ = [*self.extra, *factors], model
        return twin

    def inputs(self, stories: Iterable[Story]) -> list[dict[str, Any]]:
        """Each story's named columns, as the experts get them."""
        self.check_fitted()
        return _inputs(_as_stories(stories), self.features_, self.encoders_)

    def annotate(
        self, text: str, threshold: float | None = None, progress: Callable[[list[Any]], Iterable[Any]] = iter
    ) -> Annotation:
        """Find the functions in plain text, which may be a book of tales.

        `threshold` is the least probability that is reported; by default, the one that gives the best F1.
        `progress`, such as `tqdm`, wraps the list of tales.
        """
        self.check_fitted()
        if self.finder_ is None:
            raise Unsupported(
                "this tagger labels given segments only; to tag plain text, use the default or fast preset"
            )
        if not isinstance(text, str):
            raise InputError(f"annotate takes the text itself, not a {type(text).__name__}")
        if threshold is not None and checks.nonnegative(threshold, "threshold") > 1:
            raise InputError(f"threshold is a probability, so at most 1, not {threshold}")
        annotation = Annotation(text=text)
        for number, sentences in enumerate(progress(split_tales(text)), 1):
            tale = Tale(text, sentences)
            spans, graph = self.finder_.find(tale, tale.passages(self.encoders_), self._extra(tale), threshold, number)
            annotation += spans
            annotation.tales.append(graph)
        return annotation

    def _extra(self, tale: Tale) -> list[Factor]:
        """The user's factors for a tale, whose phrases stand in for segments."""
        own = list(self.model_.named_experts.items())[len(self.model_.experts_) - len(self.extra) :]
        if not own:
            return []
        texts = [tale.text[start:end] for start, end in tale.phrases]
        phrases = Story("", [Segment(text, position=at) for text, at in zip(texts, tale.positions, strict=True)])
        encoders = self.encoders_ if any(getattr(part, "on", None) == "passages" for _, part in own) else []
        (columns,) = _inputs([phrases], self.features_, encoders)
        return [phrase_factor(part, columns, name, self.model_.weights_[name]) for name, part in own]

    def compile(self, story: Story) -> "FactorGraph":
        """The story's factor graph, for any query or algorithm."""
        (columns,) = self.inputs([story])
        return self.model_.compile(columns)

    def decode(self, stories: Iterable[Story], method: Any = None, **options: Any) -> "list[Decoding]":
        """Each story's labels with their score and bound, by the tagger's decoder or by `method`."""
        inputs = self.inputs(stories)
        if method is None:
            method, options = self._decoder, {**(self.decoder_options or {}), **options}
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
    return [SCHEME.relabel(story, labels) for story, labels in zip(stories, y, strict=True)]


def _as_encoders(encoders: Any) -> list[Encoder]:
    listed = list(encoders) if isinstance(encoders, list | tuple) else [encoders]
    if not listed:
        raise InputError("encoders needs at least one hub name, folder or Encoder")
    return [as_encoder(encoder) for encoder in listed]


def _check_text(stories: list[Story]) -> None:
    for story in stories:
        if story.segments and not any(segment.text or segment.focus for segment in story.segments):
            raise InputError(
                f"{story.place()}: it has no text, which this tagger reads; numeric features need the thesis preset"
            )


def _inputs(stories: list[Story], features: Features | None, encoders: Sequence[Encoder]) -> list[dict[str, Any]]:
    inputs: list[dict[str, Any]] = [
        {
            "text": [segment.text for segment in story.segments],
            "focus": [segment.focus for segment in story.segments],
            "position": np.array(story.positions(), dtype=float)[:, None],
            "notes": [segment.notes for segment in story.segments],
        }
        for story in stories
    ]
    if features is not None:
        for columns, matrix in zip(inputs, features.transform(stories), strict=True):
            columns["features"] = matrix
    if encoders:
        _check_text(stories)
        for columns, passages in zip(inputs, passages_of(stories, encoders), strict=True):
            columns["passages"] = passages
    return inputs
