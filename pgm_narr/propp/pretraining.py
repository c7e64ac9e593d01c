"""Fit the pretrained taggers' parts on the bundled corpus alone."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.model import ProductOfExperts
from pgm_narr.propp import bundled, phrase_labels
from pgm_narr.propp.adaptation import Reading, order_experts, passages_of, tuned
from pgm_narr.propp.candidates import UNCALIBRATED
from pgm_narr.propp.finder import SpanFinder
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.logistic import fit_logistic
from pgm_narr.propp.phrase_labels import ONSET_RANKS
from pgm_narr.propp.priors import Position, Succession, canonical_order
from pgm_narr.propp.roughening import disordered, padded, thinned
from pgm_narr.propp.rules import rules
from pgm_narr.tagging.story import Segment, Story, whole_tales
from pgm_narr.text.encoder import Encoder, retaining
from pgm_narr.text.exemplars import Exemplars, Neighbours
from pgm_narr.text.experts import Words
from pgm_narr.text.passages import Lesson
from pgm_narr.text.scorer import WordScorer

_FOLDS = 3
_ROUGH_COPIES = 4
_STRENGTH = 15.0 * (1 + _ROUGH_COPIES)  # of the priors on position and order, against all those copies
_FIRST_WEIGHTS = {
    "words": 1.0,
    "knn": 0.3,
    "position": 0.5,
    "markov": 0.7,
    "rate": 0.7,
    "crowding": 0.3,
    "continuation": 1.0,
    "moves": 0.5,
}
_log = logging.getLogger(__name__)


class Parts(NamedTuple):
    encoders: list[Encoder]
    model: ProductOfExperts  # for given segments
    finder: SpanFinder  # for plain text


class Pretraining(NamedTuple):
    parts: Parts
    held_out: list[tuple[Parts, list[Story]]]  # for each fold: parts that never saw these tales, with the final weights


def pretrain(encoders: Sequence[Encoder], tales: Sequence[Story] | None = None) -> Pretraining:
    """Weights, calibration and threshold come from folds that each leave out a third of the tales, in one run.

    Such a run of bundled tales is the work of writers who wrote no other, so it stands for other people's stories.
    """
    encoders = [encoder.pinned() for encoder in encoders]
    tales = bundled.bundled_tales() if tales is None else whole_tales(tales)
    if len(tales) < _FOLDS:
        raise InputError(f"pretraining needs at least {_FOLDS} tales, not {len(tales)}")
    with retaining(encoders):
        _log.info("encoding the training corpus, which can take some minutes")
        readings = [Reading.of(story, encoders) for story in tales]
        examples = _example_lessons(encoders)
        _log.info("fitting on the training corpus")
        whole, held_out = _fitted(encoders, readings, examples), []
        for first, last in pairwise(np.linspace(0, len(tales), _FOLDS + 1).astype(int)):
            held_out.append((_fitted(encoders, readings[:first] + readings[last:], examples), list(tales[first:last])))
        del readings, examples
        weights, finder = _segment_weights(held_out), tuned(whole.finder, _rough_tales(held_out))

    def final(parts: Parts) -> Parts:
        parts.model.weights_ = weights
        tuning = {name: getattr(finder, name) for name in ("weights", "calibration", "threshold")}
        return parts._replace(finder=replace(parts.finder, **tuning))

    return Pretraining(final(whole), [(final(parts), stories) for parts, stories in held_out])


def _segment_weights(held_out: list[tuple[Parts, list[Story]]]) -> dict[str, float]:
    from pgm_narr.model.learning import learn_weights

    random = np.random.default_rng(0)
    graphs, y = [], []
    for parts, stories in held_out:
        rough = [disordered(thinned(story, random), random) for story in stories]
        rough += map(without_focus, list(rough))  # one set of weights must serve both kinds of input
        for story, passages in zip(rough, passages_of(rough, parts.encoders), strict=True):
            graphs.append(parts.model.compile({"passages": passages, "position": story.positions()}))
            y.append(story.labels)
    return learn_weights(graphs, y)


def _rough_tales(held_out: list[tuple[Parts, list[Story]]]) -> Iterator[tuple[SpanFinder, Reading]]:
    random = np.random.default_rng(0)
    for parts, stories in held_out:
        for story in stories:
            yield parts.finder, Reading.of(padded(thinned(story, random), stories, random), parts.encoders)


def without_focus(story: Story) -> Story:
    """The story as a bare list of texts and labels."""
    return Story(story.id, [Segment(each.text, each.label) for each in story.segments], story.source)


def _example_lessons(encoders: Sequence[Encoder]) -> list[Lesson]:
    """An example says which function it shows, but nothing of how often a phrase shows none."""
    described = [Segment(text, code) for code, texts in bundled.descriptions().items() for text in texts]
    stories = [*bundled.bundled_examples(), Story("descriptions", described)]
    return [replace(Reading.of(story, encoders).lesson, complete=False) for story in stories]


def _fitted(encoders: list[Encoder], readings: list[Reading], examples: list[Lesson]) -> Parts:
    stories, lessons = [each.story for each in readings], [each.lesson for each in readings] + examples
    scorer = WordScorer.trained(lessons, len(FUNCTIONS))
    labels = [label for story in stories for label in story.labels]
    counts = np.array([labels.count(function) + 1 for function in FUNCTIONS])
    phrases = sum(len(each.lesson.passages) for each in readings)

    random = np.random.default_rng(0)
    orders = [*stories, *(disordered(thinned(story, random), random) for story in stories * _ROUGH_COPIES)]
    places, sequences = [story.positions() for story in orders], [story.labels for story in orders]
    passages = [each.segments for each in readings]
    experts: list[Any] = [
        Words(scorer, np.log(counts / counts.sum()), weight=0.8),
        Neighbours(Exemplars.blank(scorer, passages), weight=0.5).fit(passages, sequences[: len(stories)], FUNCTIONS),
        Position(strength=_STRENGTH).fit(places, sequences, FUNCTIONS),
        Succession(canonical_order(np.arange(len(FUNCTIONS))), _STRENGTH).fit(places, sequences, FUNCTIONS),
        rules(weight=0.2),
    ]
    model = ProductOfExperts(list(FUNCTIONS), experts, "mbr")
    model.experts_, model.weights_ = experts, {name: part.weight for name, part in model.named_experts.items()}

    finder = SpanFinder(
        scorer,
        base_odds=np.log(counts / (phrases - len(labels))),
        functions_per_tale=len(labels) / len(stories),
        **order_experts(orders, Position(strength=_STRENGTH), Succession(canonical_order(ONSET_RANKS), _STRENGTH)),
        exemplars=experts[1].exemplars_,
        continuation=np.zeros(0),
        weights=_FIRST_WEIGHTS,
        calibration=UNCALIBRATED,
        threshold=0.5,
    )
    finder.continuation = _continuation(finder, readings)
    return Parts(encoders, model, finder)


def _continuation(finder: SpanFinder, readings: list[Reading]) -> np.ndarray:
    rows, continued = [], []
    for reading in readings:
        assert reading.tale, "the bundled tales are whole"
        sentences, outcomes = phrase_labels.continued_sentences(reading.tale, reading.story)
        rows.append(finder.read(reading.tale, reading.lesson.passages).continuation[sentences])
        continued.append(outcomes)
    features = np.concatenate(rows)
    return fit_logistic(features, np.concatenate(continued).astype(float), np.zeros(features.shape[1]), 0.1)
