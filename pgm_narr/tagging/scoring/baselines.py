"""What can be had without reading the text."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

import pgm_narr as pn
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.story import NONE, Story


class MostFrequent:
    """Always answers the commonest label of its training stories."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme

    def fit(self, stories: Iterable[Story]) -> Self:
        counts = Counter(label for story in stories for label in story.labels)
        self.label_ = max([*self.scheme.labels, NONE], key=counts.__getitem__)
        return self

    def predict(self, stories: Iterable[Story]) -> list[list[str]]:
        return [[self.label_] * len(story.segments) for story in stories]


class PositionOnly:
    """Answers with the labels of the five training segments that stand nearest in their stories."""

    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme

    def fit(self, stories: Iterable[Story]) -> Self:
        stories = [story for story in stories if any(story.labels)]
        model = pn.ProductOfExperts([*self.scheme.labels, NONE], [pn.KNN(k=5)])
        self.model_ = model.fit(_positions(stories), [story.labels for story in stories])
        return self

    def predict(self, stories: Iterable[Story]) -> list[list[str]]:
        return self.model_.predict(_positions(stories))


def _positions(stories: Iterable[Story]) -> list[np.ndarray]:
    return [np.array(story.positions(), dtype=float)[:, None] for story in stories]


def baselines_of(scheme: Scheme) -> dict[str, Any]:
    return {"position only": PositionOnly(scheme), f"most frequent {scheme.kind}": MostFrequent(scheme)}
