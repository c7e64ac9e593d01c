"""How often each label occurs in a story."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import HOLE, Label
from pgm_narr.experts.expert import Expert, Targets, smoothed_logs
from pgm_narr.factors import Counts


class Cardinality(Expert, saved_as="Cardinality"):
    """P(label, n) is the smoothed share of training stories in which the label occurs exactly n times.

    n runs to one past the highest count seen, and that last column holds for all higher counts. In a story with holes,
    each hole is summed over, as a draw from the labels' overall shares. A story without labels is left out.
    """

    reads_input = False

    def __init__(self, pseudocount: float = 0.1, *, name: str = "cardinality", weight: float = 1.0) -> None:
        self.pseudocount, self.name, self.weight = pseudocount, name, weight

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        paths = self._encode(y, labels)
        if any(map(len, paths)) and all((path == HOLE).all() for path in paths):
            raise InputError(f"{self.title}: no position has a label to learn from")
        n_labels, paths = len(self.labels_), [path for path in paths if not len(path) or (path != HOLE).any()]
        seen = np.zeros((len(paths), n_labels), int)
        for counts, path in zip(seen, paths, strict=True):
            counts += np.bincount(path[path != HOLE], minlength=n_labels)
        shares = (seen.sum(axis=0) / max(seen.sum(), 1))[:, None]
        stories = np.zeros((n_labels, seen.max(initial=0) + 2))
        for path, counts in zip(paths, seen, strict=True):
            chances = (np.arange(stories.shape[1]) == counts[:, None]).astype(float)
            for _ in range(np.count_nonzero(path == HOLE)):
                moved = chances[:, :-1] * shares
                chances[:, :-1] -= moved
                chances[:, 1:] += moved
            stories += chances
        self.counts_ = Counts(smoothed_logs(stories, self.pseudocount), labels=self.labels_)
        return self

    def factor(self, x: Any = None) -> Counts:
        self.check_fitted()
        return self.counts_.replace(name=self.title)
