"""Teach a `TextModel` the user's stories."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pgm_narr.core.display import Progress
from pgm_narr.core.folds import make_folds
from pgm_narr.tagging.emission.lessons import Lesson, schedule, segment_lesson, whole_lesson
from pgm_narr.tagging.emission.probe import Probe
from pgm_narr.tagging.emission.scorer import TokenScorer
from pgm_narr.tagging.scoring import matches
from pgm_narr.tagging.spans.calibration import Calibration, Outcomes, features
from pgm_narr.tagging.story import NONE, Story
from pgm_narr.tagging.text_model import TextModel, fingerprints, sentence_keys

HEAD_RATE = 1.5e-3
_LARGEST_STEP = 9000  # characters
_BUDGET = 900_000  # characters that the adapters see in a fit, unless one pass is more
_MOST_PASSES, _LEAST_STEPS, _WANTED_STEPS = 6, 60, 400
_LEAST_CANDIDATE = 0.08  # a probability; spans below it are never reported, so they take no part in calibration
_FOLDS, _LEAST_GAIN, _UNTESTED_SHARE = 3, 0.05, 0.2
_GENTLE_PASSES, _GENTLE_SHARE = 2, 0.2  # for a model that knows the scheme already


def taught(
    model: TextModel, stories: Sequence[Story], tune: bool, neighbours: bool, progress: Progress = iter
) -> TextModel:
    """The model after these stories. The adapters learn only with `tune`, and the k-NN only with `neighbours`."""
    labels = model.scheme.labels
    for story in stories:
        model.check_language(story.text or " ".join(each.text for each in story.segments), story.place())
    may_be_none = any(NONE in story.labels for story in stories)
    whole = {number: whole_lesson(story, labels) for number, story in enumerate(stories) if story.is_whole}
    segments = [segment_lesson(story, labels, given=not may_be_none) for story in stories]
    if tune or not model.scorer.head:
        scorer = _trained(model.scorer, [*whole.values(), *segments], tune, progress)
    else:
        by_story = [[each, whole[number]] if number in whole else [each] for number, each in enumerate(segments)]
        scorer = _nudged(model.scorer, by_story, progress)
    probe = model.probe
    if not model.scorer.head and not may_be_none:
        probe = Probe.fitted(scorer.encoder.recipe, segments, len(labels))
    model = replace(
        model,
        scorer=scorer,
        probe=probe,
        sequences=[*model.sequences, *map(told_labels, stories)],
        corrections=model.corrections | dict(pair for each in whole.values() for pair in _corrections(each)),
        knows_none=model.knows_none or may_be_none or bool(whole),
        segments_may_be_none=may_be_none,
        fitted_on=(*model.fitted_on, *(each for story in stories for each in fingerprints(story))),
    )
    return with_exemplars(model, segments) if neighbours else model


def told_labels(story: Story) -> list[str | None]:
    return [label for label in story.labels if label != NONE]


def _nudged(scorer: TokenScorer, by_story: Sequence[Sequence[Lesson]], progress: Progress) -> TokenScorer:
    """A pretrained head, moved only as far as held-out stories gain: a few tales can undo what hundreds taught."""

    def lessons(stories: Iterable[int]) -> list[Lesson]:
        return [lesson for story in stories for lesson in by_story[story]]

    share = _UNTESTED_SHARE
    if len(by_story) >= _FOLDS:
        train, test = make_folds(len(by_story), _FOLDS)[0]
        trial = _trained(scorer, lessons(train), False, iter)
        losses = {each: scorer.towards(trial, each).loss(lessons(test)) for each in (0.0, 0.25, 0.5, 1.0)}
        share = min(losses, key=lambda each: losses[each] * (1 + _LEAST_GAIN * bool(each)))
    return scorer.towards(_trained(scorer, lessons(range(len(by_story))), False, progress), share) if share else scorer


def _trained(scorer: TokenScorer, lessons: Sequence[Lesson], tune: bool, progress: Progress) -> TokenScorer:
    lessons = [lesson for lesson in lessons if lesson.sentences]
    size, is_new = sum(lesson.size for lesson in lessons), not scorer.head
    passes = min(max(_BUDGET / max(size, 1), 1), _MOST_PASSES) if is_new else _GENTLE_PASSES
    passes = max(passes, min(-(-_LEAST_STEPS // len(lessons)), _BUDGET // 5 // max(size, 1)))
    repeated = [(lesson, passes) for lesson in lessons]
    steps = schedule(repeated, step_size(repeated))
    share = 1.0 if is_new else _GENTLE_SHARE
    return scorer.trained(steps, share * HEAD_RATE, share if tune else 0.0, progress=progress)


def step_size(lessons: Sequence[tuple[Lesson, float]]) -> float:
    """In characters: small enough that a small corpus gets its updates."""
    return min(sum(lesson.size * times for lesson, times in lessons) / _WANTED_STEPS, _LARGEST_STEP)


def _corrections(lesson: Lesson) -> list[tuple[int, list[int]]]:
    told: list[list[int]] = [[] for _ in lesson.sentences]
    for target in lesson.targets:
        if target.label is not None and not target.repeats:
            told[target.sentence].append(target.label)
    pairs = enumerate(zip(sentence_keys(lesson.sentences), told, strict=True))
    return [(key, own) for number, (key, own) in pairs if own or number not in lesson.holes]


def with_exemplars(model: TextModel, lessons: Sequence[Lesson]) -> TextModel:
    """With these lessons' targets among the k-NN's points."""
    lessons = [lesson for lesson in lessons if lesson.targets]
    points = [model.scorer.read(lesson, features=True, keep=True).vectors(lesson.targets) for lesson in lessons]
    labels = [model.scheme.labels[target.label or 0] for lesson in lessons for target in lesson.targets]
    known = [] if model.exemplars is None else [model.exemplars]
    exemplars = np.concatenate([*known, *points]).astype(np.float16)
    return replace(model, exemplars=exemplars, exemplar_labels=[*model.exemplar_labels, *labels])


def calibrated(tagger: Any, tales: Sequence[Story], least: float = _LEAST_CANDIDATE) -> Calibration:
    """The calibration that suits these whole tales, which the tagger, as yet uncalibrated, has not learned from."""
    outcomes = []
    for story in tales:
        (tale,) = tagger.annotate(story.text, one_tale=True).tales
        sentences, labels = np.nonzero(tale.probabilities > least)
        order = np.argsort(-tale.probabilities[sentences, labels], kind="stable")
        sentences, labels = sentences[order], labels[order]
        found = [
            (tagger.scheme_.labels[each], tale.sentences[at][0]) for at, each in zip(sentences, labels, strict=True)
        ]
        rows = features(tale.probabilities)[sentences, labels]
        outcomes.append(Outcomes(rows, matches(story, found), len(story.segments)))
    return Calibration.fitted(outcomes) if outcomes else Calibration()
