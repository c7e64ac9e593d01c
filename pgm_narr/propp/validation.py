"""Score a tagger on given segments, leaving whole stories out, beside the baselines."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pgm_narr import evaluation
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError
from pgm_narr.core.estimator import clone
from pgm_narr.evaluation import Estimate, Fold
from pgm_narr.propp.functions import FUNCTIONS, NAMES
from pgm_narr.propp.story import Story
from pgm_narr.propp.tagger import Tagger

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from pgm_narr.graph import FactorGraph


@dataclass(repr=False)
class Evaluation(Displayed):
    """The scored stories and what was predicted for them."""

    stories: list[Story]
    predicted: list[list[str]]

    @property
    def gold(self) -> list[list[str | None]]:
        return [story.labels for story in self.stories]

    @property
    def accuracy(self) -> Estimate:
        return evaluation.accuracy(self.gold, self.predicted)

    @property
    def macro_f1(self) -> Estimate:
        return evaluation.macro_f1(self.gold, self.predicted)

    def summary(self) -> dict[str, Any]:
        segments = sum(label is not None for labels in self.gold for label in labels)
        return (
            {"stories": len(self.stories), "segments": segments}
            | self.accuracy.columns("accuracy")
            | {"macro_f1": self.macro_f1.value}
        )

    def per_function(self) -> list[dict[str, Any]]:
        records = evaluation.per_label(self.gold, self.predicted, FUNCTIONS)
        return [{"label": record["label"], "name": NAMES[record["label"]]} | record for record in records]

    def confusion(self) -> "tuple[list[str], np.ndarray]":
        """The functions that occur, and the counts as gold × predicted."""
        return evaluation.confusion(self.gold, self.predicted, FUNCTIONS)

    def to_frame(self) -> "pd.DataFrame":
        """One row to a segment."""
        import pandas as pd

        rows = [
            (story.id, number, segment.label, label, segment.text)
            for story, labels in zip(self.stories, self.predicted, strict=True)
            for number, (segment, label) in enumerate(zip(story.segments, labels, strict=True), 1)
        ]
        return pd.DataFrame(rows, columns=["story", "segment", "gold", "predicted", "text"])

    def __repr__(self) -> str:
        return f"Evaluation({len(self.stories)} stories, accuracy {self.accuracy}, macro-F1 {self.macro_f1.value:.3f})"


def scored_indices(stories: Sequence[Story]) -> list[int]:
    """The stories that have a label and are not for training only."""
    scored = [index for index, story in enumerate(stories) if any(story.labels) and not story.train_only]
    if not scored:
        raise InputError("no segment has a label to score against; a table gives them in a column named 'label'")
    return scored


def story_folds(stories: Sequence[Story], folds: int | None = None) -> list[Fold]:
    """Leave one story out at a time, or make this many folds of whole stories."""
    return evaluation.make_folds(len(stories), folds, set(range(len(stories))).difference(scored_indices(stories)))


def evaluate(
    tagger: Any, stories: Iterable[Story], folds: int | None = None, jobs: int = 1, scheduler: str | None = None
) -> Evaluation:
    """Cross-validate: each story is tagged by a copy of the tagger that was fitted without it."""
    return evaluate_many({"": tagger}, stories, folds, jobs, scheduler)[""]


def evaluate_many(
    taggers: Mapping[str, Any],
    stories: Iterable[Story],
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> dict[str, Evaluation]:
    """Cross-validate several taggers on the same folds."""
    stories = list(stories)
    run = partial(_predict_by_each, list(taggers.values()))
    predicted = evaluation.cross_apply(run, stories, story_folds(stories, folds), jobs, scheduler)
    scored = [stories[index] for index in predicted]
    return {
        name: Evaluation(scored, [each[column] for each in predicted.values()]) for column, name in enumerate(taggers)
    }


def _predict_by_each(taggers: list[Any], train: list[Story], test: list[Story]) -> list[Any]:
    return list(zip(*(clone(tagger).fit(train).predict(test) for tagger in taggers), strict=True))


def held_out_graphs(
    tagger: Tagger, stories: Sequence[Story], folds: int | None = None, jobs: int = 1, scheduler: str | None = None
) -> "tuple[list[Story], list[FactorGraph]]":
    """The scored stories, and each one's graph under a copy of the tagger that was fitted without it."""
    graphs = evaluation.cross_apply(partial(_compile, tagger), stories, story_folds(stories, folds), jobs, scheduler)
    return [stories[index] for index in graphs], list(graphs.values())


def _compile(tagger: Tagger, train: list[Story], test: list[Story]) -> "list[FactorGraph]":
    return list(map(clone(tagger).fit(train).compile, test))


def evaluate_fitted(tagger: Any, stories: Iterable[Story]) -> Evaluation:
    """Score a fitted tagger as it is, on stories that it was not trained on."""
    stories = list(stories)
    scored = [stories[index] for index in scored_indices(stories)]
    return Evaluation(scored, tagger.predict(scored))


class MostFrequent:
    """The baseline that always answers the commonest function of its training stories."""

    def fit(self, stories: Iterable[Story]) -> "MostFrequent":
        counts = Counter(label for story in stories for label in story.labels)
        self.label_ = max(FUNCTIONS, key=counts.__getitem__)
        return self

    def predict(self, stories: Iterable[Story]) -> list[list[str]]:
        return [[self.label_] * len(story.segments) for story in stories]


def baselines() -> dict[str, Any]:
    return {"position only": Tagger.thesis(["knn"], features=["position"]), "most frequent function": MostFrequent()}
