"""Fit the pretrained taggers' parts on the bundled corpus alone."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pgm_narr.model import ProductOfExperts
from pgm_narr.propp import bundled, phrase_labels
from pgm_narr.propp.adaptation import Reading, order_experts, passages_of, tuned
from pgm_narr.propp.candidates import UNCALIBRATED
from pgm_narr.propp.finder import SpanFinder
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.logistic import fit_logistic
from pgm_narr.propp.priors import Position, Succession, canonical_order
from pgm_narr.propp.rules import rules
from pgm_narr.propp.story import Segment, Story
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.experts import Words
from pgm_narr.text.scorer import Lesson, WordScorer

_PENALTY, _STEPS = 150.0, 40
_FOLDS = 3
_FIRST_WEIGHTS = {
    "words": 1.0,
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
    """Weights, calibration and threshold come from folds that each leave out a third of the tales, in runs.

    A run of bundled tales is the work of writers who wrote no other, so it stands for other people's stories.
    """
    from pgm_narr.model.learning import learn_weights

    encoders = [encoder.pinned() for encoder in encoders]
    tales = bundled.bundled_tales() if tales is None else tales
    _log.info("encoding the bundled corpus, which takes some minutes")
    readings = [Reading.of(story, encoders) for story in tales]
    examples = _example_lessons(encoders)
    _log.info("fitting on the bundled corpus")
    folds = [range(len(tales) * fold // _FOLDS, len(tales) * (fold + 1) // _FOLDS) for fold in range(_FOLDS)]
    inner = [
        _fitted(encoders, [each for at, each in enumerate(readings) if at not in fold], examples) for fold in folds
    ]
    cases = [(parts, readings[at]) for parts, fold in zip(inner, folds, strict=True) for at in fold]
    whole = _fitted(encoders, readings, examples)

    finder = tuned(whole.finder, [(parts.finder, reading) for parts, reading in cases])
    graphs, y = [], []
    for parts, reading in cases:
        for story in (reading.story, without_focus(reading.story)):  # one set of weights must serve both
            columns = {"passages": passages_of([story], encoders)[0], "position": story.positions()}
            graphs.append(parts.model.compile(columns))
            y.append(story.labels)
    weights = learn_weights(graphs, y)

    def final(parts: Parts) -> Parts:
        parts.model.weights_ = weights
        tuning = {name: getattr(finder, name) for name in ("weights", "calibration", "threshold")}
        return parts._replace(finder=replace(parts.finder, **tuning))

    held_out = [(final(parts), [tales[at] for at in fold]) for parts, fold in zip(inner, folds, strict=True)]
    return Pretraining(final(whole), held_out)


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
    scorer = WordScorer.blank([each.passages for each in lessons], len(FUNCTIONS)).taught(lessons, _PENALTY, _STEPS)
    labels = [label for story in stories for label in story.labels]
    counts = np.array([labels.count(function) + 1 for function in FUNCTIONS])
    phrases = sum(len(each.lesson.passages) for each in readings)

    experts = [
        Words(scorer, np.log(counts / counts.sum())),
        Position(),
        Succession(canonical_order(np.arange(len(FUNCTIONS)))),
        rules(weight=0.2),
    ]
    columns = [{"passages": story.labels, "position": story.positions()} for story in stories]
    model = ProductOfExperts(list(FUNCTIONS), experts, "mbr").fit(columns, [story.labels for story in stories])

    finder = SpanFinder(
        scorer,
        base_odds=np.log(counts / (phrases - len(labels))),
        functions_per_tale=len(labels) / len(stories),
        **order_experts(stories, Position(), Succession(canonical_order(phrase_labels.ONSET_RANKS))),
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
        passages = reading.lesson.passages
        sentences, outcomes = phrase_labels.continued_sentences(reading.tale, reading.story)
        rows.append(finder.continuation_features(reading.tale, passages, finder.scorer.log_odds(passages))[sentences])
        continued.append(outcomes)
    features = np.concatenate(rows)
    return fit_logistic(features, np.concatenate(continued).astype(float), np.zeros(features.shape[1]), 0.1)
