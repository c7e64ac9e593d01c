"""Which numeric features a tagger reads, and each story's matrix of them."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.estimator import Estimator
from pgm_narr.io.tables import fold
from pgm_narr.propp.thesis.text_features import with_text_features
from pgm_narr.propp.thesis.voz import POSITION, THESIS_FEATURES
from pgm_narr.tagging.story import Story


class Features(Estimator, saved_as="propp.Features"):
    """Numeric columns by name, unscaled; `position` is one too.

    Without `names`: the thesis's ten where the training stories have them, else all that they have. With `select`:
    that many of all, ranked on the training stories alone by the F statistic of their variance between functions.
    Stories with text and no numbers get them from the text; without `dialogue`, from what is not in quotes.
    """

    def __init__(self, names: Sequence[str] | None = None, select: int | None = None, dialogue: bool = True) -> None:
        self.names = names
        self.select = select
        self.dialogue = dialogue

    def fit(self, stories: Sequence[Story]) -> Self:
        if self.select is not None and (not isinstance(self.select, int | np.integer) or self.select < 1):
            raise InputError(f"the number of features to select must be at least 1, not {self.select!r}")
        wanted = [self.names] if isinstance(self.names, str) else list(self.names or ())
        segments = [segment for story in stories for segment in story.segments]
        has_only_text = any(each.text for each in segments) and not any(each.features for each in segments)
        self.from_text_ = has_only_text and (not wanted or any(fold(name) != "position" for name in wanted))
        stories = with_text_features(stories, self.dialogue) if self.from_text_ else stories
        names = wanted or self._offered(stories)
        self.names_ = self._best(stories, names) if self.select else names
        return self

    def transform(self, stories: Sequence[Story]) -> list[np.ndarray]:
        """Segments × features, for each story."""
        self.check_fitted()
        stories = with_text_features(stories, self.dialogue) if self.from_text_ else stories
        return [_matrix(story, self.names_) for story in stories]

    def _offered(self, stories: Sequence[Story]) -> list[str]:
        segments = [segment for story in stories for segment in story.segments]
        found = {fold(name): name for name in dict.fromkeys(name for each in segments for name in each.features)}
        if not self.select and all(fold(name) in found for name in THESIS_FEATURES):
            return list(THESIS_FEATURES)
        if fold(POSITION) not in found and any(segment.position is not None for segment in segments):
            found.setdefault("position", "position")
        if not found:
            raise InputError("the stories have no numeric features")
        return [found[name] for name in sorted(found)]  # so that the order of a file's columns cannot break a tie

    def _best(self, stories: Sequence[Story], names: list[str]) -> list[str]:
        labels = np.array([label or "" for story in stories for label in story.labels])
        rows = np.concatenate([_matrix(story, names) for story in stories])[labels != ""]
        _, groups, sizes = np.unique(labels[labels != ""], return_inverse=True, return_counts=True)
        centred = rows - rows.mean(axis=0)
        sums = np.zeros((len(sizes), len(names)))
        np.add.at(sums, groups, centred)
        between, total = (sums**2 / sizes[:, None]).sum(axis=0), (centred**2).sum(axis=0)
        explained = np.divide(between, total, out=np.full(len(names), -1.0), where=np.ptp(rows, axis=0) > 0)
        return [names[index] for index in np.argsort(-explained, kind="stable")[: self.select]]  # F rises with it


def _matrix(story: Story, names: Sequence[str]) -> np.ndarray:
    try:
        rows = [[segment.features[name] for name in names] for segment in story.segments]
    except KeyError:
        rows = _rows_by_folded_name(story, names)
    try:
        matrix = np.array(rows, dtype=float).reshape(len(rows), len(names))
    except (TypeError, ValueError) as error:
        raise InputError(f"{story.place()}: features must be numbers ({error})") from error
    if not np.isfinite(matrix).all():
        index, column = np.argwhere(~np.isfinite(matrix))[0]
        raise InputError(f"{story.place(index)}: feature {names[column]!r} has no finite value")
    return matrix


def _rows_by_folded_name(story: Story, names: Sequence[str]) -> list[list[float]]:
    wanted, rows = [fold(name) for name in names], []
    for index, (segment, position) in enumerate(zip(story.segments, story.positions(), strict=True)):
        values = {"position": position} | {fold(name): value for name, value in segment.features.items()}
        if missing := [name for name, key in zip(names, wanted, strict=True) if key not in values]:
            reason = unknown("feature", missing[0], [*segment.features, "position"], story.place(index))
            raise InputError(f"{reason}; the tagger needs it as a numeric column")
        rows.append([values[key] for key in wanted])
    return rows
