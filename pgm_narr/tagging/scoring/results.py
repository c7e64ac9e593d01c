"""What a tagger scored, on given segments or on whole tales."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr import evaluation
from pgm_narr.core.display import Displayed
from pgm_narr.evaluation import Estimate
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.scoring.matching import matches
from pgm_narr.tagging.story import Story

if TYPE_CHECKING:
    import pandas as pd


@dataclass(repr=False)
class Evaluation(Displayed):
    """The scored stories and what was predicted for them."""

    stories: list[Story]
    predicted: list[list[str]]
    scheme: Scheme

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
        records = evaluation.per_label(self.gold, self.predicted, self.scheme.labels)
        return [
            {"label": record["label"], "name": self.scheme.names.get(record["label"], "")} | record
            for record in records
        ]

    def confusion(self) -> tuple[list[str], np.ndarray]:
        """The functions that occur, and the counts as gold × predicted."""
        return evaluation.confusion(self.gold, self.predicted, self.scheme.labels)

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


@dataclass(repr=False)
class SpanEvaluation:
    """The scored tales and the spans found in them.

    A span is right if it has a gold function's label and its anchor lies in a sentence that tells that function. Each
    gold function is matched once.
    """

    stories: list[Story]
    spans: list[list[Any]]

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
        rates = {"precision": right / max(found, 1), "recall": right / max(gold, 1)}
        return {"stories": len(self.stories), "functions": gold, "found": found} | self.f1.columns("f1") | rates

    def __repr__(self) -> str:
        return f"SpanEvaluation({len(self.stories)} tales, F1 {self.f1})"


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
