"""Score a tagger on whole tales, where it must find the functions as well as name them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pgm_narr import evaluation
from pgm_narr.core.estimator import clone
from pgm_narr.evaluation import Estimate
from pgm_narr.propp.annotation import Span
from pgm_narr.propp.candidates import matches
from pgm_narr.propp.story import Story, whole_tales
from pgm_narr.propp.validation import scored_indices, story_folds


@dataclass(repr=False)
class SpanEvaluation:
    """The scored tales and the spans found in them.

    A span is right if it has a gold function's label and its anchor lies in a sentence that tells that function. Each
    gold function is matched once.
    """

    stories: list[Story]
    spans: list[list[Span]]

    @property
    def right(self) -> list[list[bool]]:
        pairs = zip(self.stories, self.spans, strict=True)
        return [matches(story, ((span.label, span.anchor) for span in spans)) for story, spans in pairs]

    def _counts(self) -> np.ndarray:
        """Right, found and gold, for each tale."""
        gold = [sum(map(bool, story.labels)) for story in self.stories]
        return np.array([list(map(sum, self.right)), list(map(len, self.spans)), gold])

    @property
    def f1(self) -> Estimate:
        return evaluation.f1(*self._counts())

    def summary(self) -> dict[str, Any]:
        right, found, gold = self._counts().sum(axis=1).tolist()
        rates = {"precision": right / max(found, 1), "recall": right / gold}
        return {"stories": len(self.stories), "functions": gold, "found": found} | self.f1.columns("f1") | rates

    def __repr__(self) -> str:
        return f"SpanEvaluation({len(self.stories)} tales, F1 {self.f1})"


def evaluate_spans(
    tagger: Any, stories: Iterable[Story], folds: int | None = None, jobs: int = 1, scheduler: str | None = None
) -> SpanEvaluation:
    """Cross-validate: each tale's plain text is annotated by a copy of the tagger that was fitted without it."""
    return evaluate_many_spans({"": tagger}, stories, folds, jobs, scheduler)[""]


def evaluate_many_spans(
    taggers: Mapping[str, Any],
    stories: Iterable[Story],
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[str, SpanEvaluation]:
    """Cross-validate several taggers on the same folds."""
    stories = whole_tales(stories)
    run = partial(_annotate_by_each, list(taggers.values()))
    found = evaluation.cross_apply(run, stories, story_folds(stories, folds), jobs, scheduler)
    scored = [stories[index] for index in found]
    return {name: SpanEvaluation(scored, [each[at] for each in found.values()]) for at, name in enumerate(taggers)}


def _annotate_by_each(taggers: list[Any], train: list[Story], test: list[Story]) -> list[Any]:
    return list(zip(*(evaluate_fitted_spans(clone(tagger).fit(train), test).spans for tagger in taggers), strict=True))


def evaluate_fitted_spans(tagger: Any, stories: Iterable[Story]) -> SpanEvaluation:
    """Score a fitted tagger as it is, on tales that it was not trained on."""
    stories = whole_tales(stories)
    scored = [stories[index] for index in scored_indices(stories)]
    return SpanEvaluation(scored, [list(tagger.annotate(story.text)) for story in scored])


def calibration(probabilities: Sequence[float], right: Sequence[bool], bins: int = 5) -> list[dict[str, Any]]:
    """For each band of probability that occurs: how sure the tagger was, and how often it was right."""
    chances, outcomes = np.array(probabilities), np.array(right)
    bands = np.minimum(chances * bins, bins - 1).astype(int)
    return [
        {
            "band": f"{band / bins:.1f} to {(band + 1) / bins:.1f}",
            "count": int((bands == band).sum()),
            "mean_probability": float(chances[bands == band].mean()),
            "share_right": float(outcomes[bands == band].mean()),
        }
        for band in np.unique(bands)
    ]
