"""Teach a pretrained span finder the user's stories, and tune it on those that inner folds leave out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pgm_narr.graph import FactorGraph
from pgm_narr.propp import phrase_labels
from pgm_narr.propp.candidates import Candidates
from pgm_narr.propp.context import taught_context
from pgm_narr.propp.finder import SpanFinder
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.logistic import fit_logistic, sigmoid
from pgm_narr.propp.phrase_labels import ONSETS, RANK
from pgm_narr.propp.phrases import Tale
from pgm_narr.propp.priors import Position, Succession
from pgm_narr.tagging.story import Story
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.passages import NO_LABEL, Lesson, Passages, segment_passages

LEAST_STORIES_TO_TUNE = 3
PENALTY, STEPS = 100.0, 20  # for the word scorer, around its pretrained weights
OWN_VOTES = 5  # among the nearest neighbours: for a segment of the user's, against a bundled one
_FOLDS = 3
_CALIBRATION_PRECISION = 10.0


@dataclass
class Reading:
    """A training story as the finder learns from it. `tale` is there if the story has its whole text, marked."""

    story: Story
    segments: Passages
    lesson: Lesson
    tale: Tale | None = None

    @classmethod
    def of(cls, story: Story, encoders: Sequence[Encoder]) -> "Reading":
        (segments,) = passages_of([story], encoders)
        if story.is_whole and (tale := Tale.whole(story.text or "")):
            lesson = Lesson(tale.passages(encoders), phrase_labels.word_labels(tale, story), complete=True)
            return cls(story, segments, lesson, tale)
        return cls(story, segments, Lesson.of_positions(segments, _ranks(story)))


def _ranks(story: Story) -> np.ndarray:
    return np.array([RANK.get(label or "", NO_LABEL) for label in story.labels], int)


def passages_of(stories: Sequence[Story], encoders: Sequence[Encoder]) -> list[Passages]:
    return segment_passages(encoders, [[(each.text, each.focus) for each in story.segments] for story in stories])


def order_experts(stories: Sequence[Story], position: Position, markov: Succession) -> dict:
    """These two of a finder's parts, fitted."""
    places = [story.positions() for story in stories]
    return {
        "position": position.fit(places, [story.labels for story in stories], FUNCTIONS),
        "markov": markov.fit(places, [phrase_labels.onsets(story) for story in stories], ONSETS),
    }


def adapted(prior: SpanFinder, stories: Sequence[Story], encoders: Sequence[Encoder], tune: bool) -> SpanFinder:
    """The finder after these stories. Only whole tales can show how far to trust each factor."""
    readings = [Reading.of(story, encoders) for story in stories]
    finder = _taught(prior, readings)
    whole = [reading for reading in readings if reading.tale]
    if not tune or len(whole) < LEAST_STORIES_TO_TUNE:
        return finder
    held_out = []
    for fold in range(_FOLDS):
        left_out = {id(reading) for reading in whole[fold::_FOLDS]}
        inner = _taught(prior, [reading for reading in readings if id(reading) not in left_out])
        held_out += [(inner, reading) for reading in whole[fold::_FOLDS]]
    return tuned(finder, held_out)


def _taught(prior: SpanFinder, readings: Sequence[Reading]) -> SpanFinder:
    stories = [reading.story for reading in readings]
    finder = replace(
        prior, **order_experts(stories, Position(prior.position.shares_), Succession(prior.markov.shares_))
    )
    if "correction" in prior.weights:
        finder.corrected = prior.scorer.taught([reading.lesson for reading in readings], PENALTY, STEPS)
    if "context" in prior.weights and any(each.tale for each in readings):
        finder.context = taught_context(prior.scorer, [(each.tale, each.lesson) for each in readings if each.tale])
    labels = np.concatenate([_ranks(story) for story in stories])
    finder.exemplars = prior.exemplars.joined([each.segments for each in readings], labels, OWN_VOTES)
    return finder


def tuned(finder: SpanFinder, held_out: Iterable[tuple[SpanFinder, Reading]]) -> SpanFinder:
    """The finder with the weights, calibration and threshold that suit tales scored by finders that never saw them."""
    from pgm_narr.model.learning import learn_weights

    cases = [
        (inner, each.tale, inner.read(each.tale, each.lesson.passages), each.story)
        for inner, each in held_out
        if each.tale
    ]

    def graphs(weights: dict[str, float]) -> list[FactorGraph]:
        reweighted = {inner: replace(inner, weights=weights) for inner in dict.fromkeys(case[0] for case in cases)}
        return [reweighted[inner].graph(tale, evidence) for inner, tale, evidence, _ in cases]

    gold = [
        phrase_labels.gold_phrases(tale, story, evidence.odds * ("words" in finder.weights))
        for _, tale, evidence, story in cases
    ]
    learned = learn_weights(graphs(finder.weights), gold)
    weights = {name: learned.get(name, weight) for name, weight in finder.weights.items()}
    outcomes = [
        Candidates.of(tale, graph).outcomes(tale, story)
        for (_, tale, _, story), graph in zip(cases, graphs(weights), strict=True)
    ]
    features, right = map(np.concatenate, zip(*outcomes, strict=True))
    calibration = fit_logistic(features, right, finder.calibration, _CALIBRATION_PRECISION)
    hits = np.cumsum(right[np.argsort(-sigmoid(features @ calibration))])
    f1 = 2 * hits / (np.arange(1, len(hits) + 1) + sum(len(story.segments) for *_, story in cases))
    # A candidate raises the expected F1 just when its probability is over half of the best F1.
    threshold = float(f1.max(initial=0.1)) / 2
    return replace(finder, weights=weights, calibration=calibration, threshold=threshold)
