"""Fit a text model of Propp's functions from nothing, and read the ones that ship with the package."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import unknown
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.propp import bundled
from pgm_narr.propp.labelled_books import labelled_tales
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.tagging.emission.lessons import Lesson, schedule, segment_lesson, whole_lesson
from pgm_narr.tagging.emission.recipes import RECIPES, Recipe
from pgm_narr.tagging.emission.scorer import Progress, TokenScorer
from pgm_narr.tagging.story import Story, whole_tales
from pgm_narr.tagging.tagger import Tagger, fingerprints
from pgm_narr.tagging.teaching import HEAD_RATE, calibrated, step_size, told_labels, with_exemplars
from pgm_narr.tagging.text_model import TextModel
from pgm_narr.text import Encoder

PASSES = {"default": 3, "fast": 4, "multilingual": 1}
_HELD_OUT = 6  # one part in this many; of the bundled tales, that is the last writer
_EXAMPLES_TO_A_STORY = 14
_EXEMPLAR_TALES = 120


class Corpus(NamedTuple):
    tales: list[Story]
    dev: list[Story]  # for calibration and the threshold
    modern: Sequence[Story] = ()  # model-written tales, read once beside the books

    @classmethod
    def of(cls, tales: list[Story] | None = None) -> "Corpus":
        """These whole tales, or else the bundled ones; the last of them are held out."""
        tales = bundled.bundled_tales() if tales is None else whole_tales(map(SCHEME.relabel, tales))
        kept = len(tales) - len(tales) // _HELD_OUT
        return cls(tales[:kept], tales[kept:])

    @classmethod
    def of_books(cls, folder: PathLike | None = None) -> "Corpus":
        return cls(labelled_tales("train", folder), labelled_tales("dev", folder), cls.of().tales)


def pretrain(
    recipe: Recipe, corpus: Corpus, passes: int = 3, checkpoint: Path | None = None, progress: Progress = iter
) -> TextModel:
    scorer = TokenScorer.untrained(recipe, len(SCHEME.labels))
    return finished(scorer.trained(steps(corpus, passes), HEAD_RATE, 1.0, checkpoint, progress), corpus)


def steps(corpus: Corpus, passes: int) -> list[list[Lesson]]:
    """The tales whole, pass after pass; and once each, what teaches modern prose and given segments."""
    once = [whole_lesson(story, SCHEME.labels) for story in corpus.modern]
    once += [segment_lesson(story, SCHEME.labels) for story in [*corpus.modern, *_examples(), *corpus.tales[::2]]]
    lessons = [(whole_lesson(story, SCHEME.labels), passes) for story in corpus.tales] + [(each, 1) for each in once]
    return schedule(lessons, step_size(lessons))


def _examples() -> list[Story]:
    """The example sentences, dealt out to stories in Propp's order."""
    segments = [segment for story in bundled.bundled_examples() for segment in story.segments]
    dealt = [segments[index] for index in np.random.default_rng(0).permutation(len(segments))]
    hands = [dealt[first : first + _EXAMPLES_TO_A_STORY] for first in range(0, len(dealt), _EXAMPLES_TO_A_STORY)]
    return [Story("examples", sorted(hand, key=lambda each: SCHEME.labels.index(each.label or ""))) for hand in hands]


def finished(scorer: TokenScorer, corpus: Corpus) -> TextModel:
    """The trained scorer with the other experts' tables, and its calibration."""
    learned = tuple(each for story in [*corpus.tales, *corpus.modern] for each in fingerprints(story))
    model = TextModel(SCHEME, scorer, list(map(told_labels, corpus.tales)), knows_none=True, pretrained_on=learned)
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
