"""The emission as a model file holds it. torch is loaded only when it runs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from pgm_narr.core.display import Progress
from pgm_narr.core.estimator import Saveable
from pgm_narr.tagging.emission.lessons import Lesson
from pgm_narr.tagging.emission.recipes import Recipe
from pgm_narr.tagging.emission.scores import TokenScores
from pgm_narr.text.parsing.tuning import TunedEncoder, identity


@dataclass(frozen=True, eq=False, repr=False)
class AdaptedEncoder(Saveable, saved_as="tagging.AdaptedEncoder"):
    """Equal ones share one loaded model, whichever file or fold they came from."""

    recipe: Recipe
    adapters: dict[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        return *identity(TunedEncoder(self.recipe.encoder, self.adapters)), self.recipe.window

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AdaptedEncoder) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)


@dataclass(frozen=True, eq=False, repr=False)
class TokenScorer(Saveable, saved_as="tagging.TokenScorer"):
    """Scores each token of a story for each label. Without a `head`, it has yet to be trained."""

    encoder: AdaptedEncoder
    n_labels: int
    head: dict[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def untrained(cls, recipe: Recipe, n_labels: int) -> "TokenScorer":
        return cls(AdaptedEncoder(replace(recipe, encoder=recipe.encoder.pinned())), n_labels)

    def read(self, lesson: Lesson, features: bool = False, keep: bool = False) -> TokenScores:
        """With `keep`, the encoder's work is kept for a while, for the other folds that will ask too."""
        from pgm_narr.tagging.emission.running import scores_of

        return TokenScores.joined([scores_of(self, part, features, keep) for part in lesson.parts()])

    def loss(self, lessons: Iterable[Lesson]) -> float:
        from pgm_narr.tagging.emission.running import loss_of

        return sum(loss_of(self, part) for lesson in lessons for part in lesson.parts())

    def towards(self, other: "TokenScorer", share: float) -> "TokenScorer":
        """This scorer moved a share of the way to the other, which was trained on from it."""

        def between(own: dict[str, np.ndarray], theirs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
            return {name: array + share * (theirs[name] - array) for name, array in own.items()}

        encoder = replace(self.encoder, adapters=between(self.encoder.adapters, other.encoder.adapters))
        return replace(self, encoder=encoder, head=between(self.head, other.head))

    def trained(
        self,
        steps: Sequence[Sequence[Lesson]],
        head_rate: float,
        adapter_share: float,
        checkpoint: Path | None = None,
        progress: Progress = iter,
    ) -> "TokenScorer":
        """The scorer after these steps. The adapters learn at this share of their recipe's rate, which may be 0."""
        from pgm_narr.tagging.emission.running import trained

        return trained(self, steps, head_rate, adapter_share, checkpoint, progress)
