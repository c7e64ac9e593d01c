"""A second opinion on given segments: logistic regression on the vectors of the encoder without its adapters.

The network can learn its few stories by heart, and this cannot, so together they err less than either.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.tagging.emission.lessons import Lesson, Target
from pgm_narr.tagging.emission.recipes import Recipe
from pgm_narr.tagging.emission.scorer import AdaptedEncoder

_LOOSENESS = 1.5e-3  # scikit-learn's C, on standardised vectors
_NETWORK_WEIGHT, _OWN_WEIGHT = 0.45, 0.35  # under 1 together, as the network is too sure of stories that are new to it


@dataclass(frozen=True, eq=False, repr=False)
class Probe(Saveable, saved_as="tagging.Probe"):
    recipe: Recipe
    weights: np.ndarray  # dimensions × labels
    biases: np.ndarray

    @classmethod
    def fitted(cls, recipe: Recipe, lessons: Sequence[Lesson], n_labels: int) -> "Probe | None":
        """None if the lessons have only one label."""
        from sklearn.linear_model import LogisticRegression

        lessons = [lesson._replace(targets=_with_and_without_focus(lesson)) for lesson in lessons if lesson.targets]
        labels = [target.label for lesson in lessons for target in lesson.targets]
        if len(set(labels)) < 2:
            return None
        rows = np.concatenate([_vectors(recipe, lesson) for lesson in lessons])
        centre, scale = rows.mean(axis=0), rows.std(axis=0) + 1e-3
        copies = 1 if any(target.runs for lesson in lessons for target in lesson.targets) else 2  # of each dimension
        model = LogisticRegression(C=_LOOSENESS / copies, max_iter=500).fit((rows - centre) / scale, labels)
        scored = model.classes_[-len(model.coef_) :]  # of two classes, the first scores 0
        weights, biases = np.zeros((len(scale), n_labels), np.float32), np.full(n_labels, -np.log(len(labels)))
        weights[:, scored], biases[model.classes_] = (model.coef_ / scale).T, 0.0
        biases[scored] = model.intercept_ - (model.coef_ / scale) @ centre
        return cls(recipe, weights, biases)

    def beside(self, network: np.ndarray, lesson: Lesson) -> np.ndarray:
        """Targets × labels: the network's log odds and its own, as one."""
        return _NETWORK_WEIGHT * network + _OWN_WEIGHT * (_vectors(self.recipe, lesson) @ self.weights + self.biases)


def _with_and_without_focus(lesson: Lesson) -> list[Target]:
    return [each for target in lesson.targets for each in dict.fromkeys([target, target._replace(runs=())])]


def _vectors(recipe: Recipe, lesson: Lesson) -> np.ndarray:
    from pgm_narr.tagging.emission.running import target_vectors

    return np.concatenate([target_vectors(AdaptedEncoder(recipe), part) for part in lesson.parts() if part.targets])
