"""Fit a text model of Propp's functions from nothing, and read the ones that ship with the package."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core.display import Progress
from pgm_narr.core.errors import unknown
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.propp import bundled
from pgm_narr.propp.labelled_books import labelled_tales
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.tagging.emission.lessons import Lesson, schedule, segment_lesson, whole_lesson
from pgm_narr.tagging.emission.probe import Probe
from pgm_narr.tagging.emission.recipes import RECIPES, Recipe
from pgm_narr.tagging.emission.scorer import TokenScorer
from pgm_narr.tagging.story import Story, whole_tales
from pgm_narr.tagging.tagger import Tagger
from pgm_narr.tagging.teaching import HEAD_RATE, calibrated, step_size, told_labels, with_exemplars
from pgm_narr.tagging.text_model import TextModel, fingerprints
from pgm_narr.text import Encoder

_HELD_OUT = 6  # one part in this many; of the bundled tales, that is the last writer
_EXAMPLES_TO_A_STORY = 14
_EXEMPLAR_TALES = 120
_SECOND_RATE = 0.5  # of the first stage's
_MODERN_PASSES, _LEAST_KEPT = 4, 0.5

Lessons = list[tuple[Lesson, float]]  # each with how often it is read


class Stages(NamedTuple):
    first: float  # passes over the tales
    second: float = 0
    kept: float = 1  # the share of the second stage's change


STAGES = {"default": Stages(3), "fast": Stages(4, 0.6, 0.6), "multilingual": Stages(1, 1.2)}


class Corpus(NamedTuple):
    tales: list[Story]
    dev: list[Story]  # for calibration and the threshold
    modern: Sequence[Story] = ()  # model-written tales, read beside the books
    translated: Sequence[Story] = ()

    @classmethod
    def of(cls, tales: list[Story] | None = None) -> "Corpus":
        """These whole tales, or else the bundled ones; the last of them are held out."""
        tales = bundled.bundled_tales() if tales is None else whole_tales(map(SCHEME.relabel, tales))
        kept = len(tales) - len(tales) // _HELD_OUT
        return cls(tales[:kept], tales[kept:])

    @classmethod
    def of_books(cls, recipe: Recipe, folder: PathLike | None = None) -> "Corpus":
        translated = () if recipe.english_only else bundled.translated_tales()
        return cls(labelled_tales("train", folder), labelled_tales("dev", folder), cls.of().tales, translated)


def pretrain(
    recipe: Recipe,
    corpus: Corpus,
    stages: Stages = STAGES["default"],
    checkpoints: Path | None = None,
    progress: Progress = iter,
) -> TextModel:
    """`checkpoints` is a folder, from which a run that was stopped goes on."""

    def trained(scorer: TokenScorer, lessons: Lessons, rate: float, name: str) -> TokenScorer:
        steps = schedule(lessons, step_size(lessons))
        return scorer.trained(steps, rate * HEAD_RATE, rate, checkpoints and checkpoints / name, progress)

    scorer = trained(TokenScorer.untrained(recipe, len(SCHEME.labels)), first_stage(corpus, stages.first), 1, "first")
    if stages.second and corpus.modern:
        second = trained(scorer, second_stage(corpus, stages.second), _SECOND_RATE, "second")
        scorer = scorer.towards(second, stages.kept)
    return finished(scorer, corpus)


def first_stage(corpus: Corpus, passes: float) -> Lessons:
    """The tales whole, pass after pass; and once each, what teaches modern prose and given segments."""
    examples = _examples(np.random.default_rng(0))
    segments = _segments([*corpus.modern, *examples, *corpus.tales[::2]])
    return _whole(corpus.tales, passes) + _whole(corpus.modern, 1) + segments


def second_stage(corpus: Corpus, passes: float) -> Lessons:
    """Given segments, modern prose and other languages, which the books outweigh in the first."""
    random = np.random.default_rng(1)
    stories = [*corpus.tales, *list(corpus.modern) * _MODERN_PASSES, *corpus.translated]
    thinned = [_thinned(story, random) for story in stories]
    examples = [story for _ in range(_MODERN_PASSES) for story in _examples(random)]
    whole = _whole(corpus.tales, passes) + _whole(corpus.modern, 1.5) + _whole(corpus.translated, 3)
    return whole + _segments([*thinned, *examples])


def _whole(stories: Sequence[Story], passes: float) -> Lessons:
    return [(whole_lesson(story, SCHEME.labels), passes) for story in stories]


def _segments(stories: Sequence[Story]) -> Lessons:
    return [(segment_lesson(story, SCHEME.labels), 1) for story in stories]


def _thinned(story: Story, random: np.random.Generator) -> Story:
    """Without some of its segments: others mark fewer functions, and a tale met again is not known by heart."""
    share = random.uniform(_LEAST_KEPT, 1)
    return Story(story.id, [segment for segment in story.segments if random.random() < share])


def _examples(random: np.random.Generator) -> list[Story]:
    """The example sentences, dealt out to stories in Propp's order."""
    segments = [segment for story in bundled.bundled_examples() for segment in story.segments]
    dealt = [segments[index] for index in random.permutation(len(segments))]
    hands = [dealt[first : first + _EXAMPLES_TO_A_STORY] for first in range(0, len(dealt), _EXAMPLES_TO_A_STORY)]
    return [Story("examples", sorted(hand, key=lambda each: SCHEME.labels.index(each.label or ""))) for hand in hands]


def finished(scorer: TokenScorer, corpus: Corpus) -> TextModel:
    """The trained scorer with the other experts' tables, and its calibration."""
    stories = [*corpus.tales, *corpus.modern, *corpus.translated]
    segments = [lesson for lesson, _ in _segments([*stories, *_examples(np.random.default_rng(0))])]
    model = TextModel(
        SCHEME,
        scorer,
        list(map(told_labels, corpus.tales)),
        knows_none=True,
        pretrained_on=tuple(each for story in stories for each in fingerprints(story)),
        probe=Probe.fitted(scorer.encoder.recipe, segments, len(SCHEME.labels)),
    )
    sample = corpus.tales[:: -(-len(corpus.tales) // _EXEMPLAR_TALES)]
    model = with_exemplars(model, [segment_lesson(story, SCHEME.labels) for story in sample])
    return replace(model, calibration=calibrated(Tagger().with_text_model(model), corpus.dev))


def pretrained_file(preset: str) -> Path:
    if preset not in RECIPES:
        raise unknown("pretrained tagger", preset, RECIPES)
    return Path(__file__).with_name("pretrained") / f"{preset}.pgm"


@cache
def read_pretrained(preset: str) -> TextModel:
    return storage.read(pretrained_file(preset)).text_model_


def pretrained_on_bundled(recipe: Recipe) -> TextModel:
    """Kept for the process, so that the folds of a cross-validation pretrain once."""
    return _pretrained_on_bundled(*recipe.encoder.get_params().values())


@cache
def _pretrained_on_bundled(*encoder_params: Any) -> TextModel:
    return pretrain(Recipe(Encoder(*encoder_params)), Corpus.of())
