"""From a model's parts and stories' inputs to factor graphs, or to one batch."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeGuard, TypeVar

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import InputError, PgmNarrError, unknown
from pgm_narr.core.labels import Label, Labels
from pgm_narr.experts import Expert, RowExpert
from pgm_narr.factors import Automaton, Factor
from pgm_narr.graph import FactorGraph
from pgm_narr.lattice import Backbone

Answer = TypeVar("Answer")


class Plan:
    """A model's parts, with those that are the same for every story made into factors once."""

    def __init__(
        self, labels: Iterable[Label], parts: dict[str, Expert | Factor], weights: Mapping[str, float]
    ) -> None:
        self.source, self.labels, self.parts = labels, Labels(labels), parts
        for name in weights:
            if name not in parts:
                raise unknown("expert", name, parts, "weights_")
        self.weights = {
            name: checks.nonnegative(weights.get(name, part.weight), f"the weight of {name!r}")
            for name, part in parts.items()
        }
        self.fixed = {
            name: self._factor(name, None) for name, part in parts.items() if not getattr(part, "reads_input", False)
        }
        self.backbone = Backbone.of(self.labels, list(self.fixed.values()))

    def _factor(self, name: str, story: Any) -> Factor:
        part = self.parts[name]
        if isinstance(part, Factor):
            return part.replace(name=name, weight=self.weights[name])
        factor = part.factor(part.column(story))
        if not isinstance(factor, Factor):
            raise InputError(f"{name}: factor(x) returned a {type(factor).__name__}, not a factor")
        return factor.replace(name=name, weight=factor.weight * self.weights[name])

    def graph(self, story: Any) -> FactorGraph:
        length = checks.whole(story_length(story), "the story's length", least=0, limit="STORY_LENGTH")
        factors = [self.fixed.get(name) or self._factor(name, story) for name in self.parts]
        return FactorGraph(self.labels, factors, length, backbone=self.backbone)

    def batch(self, run: Callable[[Backbone, np.ndarray, np.ndarray], Answer], stories: list[Any]) -> Answer | None:
        """Run all stories through one kernel call, if they differ only in scores that are given row by row.

        None if they do not, or if anything is wrong: taking them one by one then names the story at fault.
        """
        active = {name: self.fixed.get(name, part) for name, part in self.parts.items() if self.weights[name]}
        experts = {name: part for name, part in active.items() if self._scores_rows(part)}
        automata = [part for part in active.values() if isinstance(part, Automaton) and not part.at_leaves]
        if not experts or len(experts) + len(automata) < len(active):
            return None
        try:
            bare = all(type(story) is np.ndarray and story.ndim for story in stories)
            offsets = np.cumsum([0, *map(len if bare else story_length, stories)])
            if not offsets[-1] or np.diff(offsets).max() > limits.STORY_LENGTH:
                return None
            tables = []
            for name, expert in experts.items():
                columns = stories if bare and expert.on is None else [expert.column(story) for story in stories]
                scores = checks.log_scores(expert.score_rows(expert.stack(columns)), name, ("rows", "labels"), False)
                if scores.shape != (offsets[-1], len(self.labels)):
                    return None
                tables.append(
                    scores if self.weights[name] == 1 and scores.flags.writeable else self.weights[name] * scores
                )
            return run(self.backbone, sum(tables[1:], tables[0]), offsets)
        except PgmNarrError:
            return None

    def _scores_rows(self, part: Expert | Factor) -> TypeGuard[RowExpert]:
        plain = isinstance(part, RowExpert) and type(part).factor is RowExpert.factor
        return plain and getattr(part, "labels_", self.labels) == self.labels


def story_length(story: Any) -> int:
    columns = story if isinstance(story, Mapping) else {"": story}
    try:
        lengths = {name: len(column) for name, column in columns.items()}
    except TypeError as error:
        raise InputError(f"a story is an array, or a mapping of columns, with a row to a position ({error})") from error
    if len(set(lengths.values())) != 1:
        raise InputError(f"a story's columns must be equally long, not {lengths}")
    return next(iter(lengths.values()))
