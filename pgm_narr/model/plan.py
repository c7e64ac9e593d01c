"""From a model's parts and stories' inputs to factor graphs, or to one table of scores for a whole batch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import InputError, LimitError, PgmNarrError, unknown
from pgm_narr.core.labels import Label, Labels
from pgm_narr.experts import Expert, RowExpert
from pgm_narr.experts.expert import naming_stories
from pgm_narr.factors import Automaton, Factor
from pgm_narr.graph import FactorGraph
from pgm_narr.lattice import Backbone

Part = Expert | Factor
Answer = TypeVar("Answer")


class Plan:
    """A model's parts as they are now. Those that read no input are made into factors once.

    A plan serves one call. It takes over what an `earlier` one composed only if every shared factor is still the same.
    """

    def __init__(
        self,
        labels: Iterable[Label],
        parts: Mapping[str, Part],
        weights: Mapping[str, float],
        earlier: "Plan | None" = None,
    ) -> None:
        if earlier and tuple(labels) != earlier.labels:
            earlier = None
        self.labels: Labels = earlier.labels if earlier else Labels(labels)
        self.parts = parts
        self.weights = {name: part.weight for name, part in parts.items()} | dict(weights)
        self.sources: dict[str, Any] = {
            name: part if isinstance(part, Factor) else self.unweighted(name, None)
            for name, part in parts.items()
            if isinstance(part, Factor) or not part.reads_input
        }
        if earlier and earlier.weights == self.weights and _same(earlier.sources, self.sources):
            self.shared: dict[str, list[Factor]] = earlier.shared
            self.backbone: Backbone = earlier.backbone
            return
        for name, weight in self.weights.items():
            if name not in parts:
                raise unknown("expert", name, parts, "weights_")
            self.weights[name] = checks.nonnegative(weight, f"the weight of {name!r}")
        self.shared = {name: self._weighted(name, None) for name in self.sources}
        self.backbone = Backbone(self.labels, [factor for made in self.shared.values() for factor in made])

    def unweighted(self, name: str, story: Any) -> list[Factor]:
        """A part's factors before the part's weight is applied. An expert may have given them weights of their own."""
        part = self.parts[name]
        if isinstance(part, Factor):
            return [part.replace(weight=1.0)]
        made = part.factor(part.column(story) if part.reads_input else None)
        factors: Sequence[Any] = made if isinstance(made, list | tuple) else [made]
        for factor in factors:
            if not isinstance(factor, Factor):
                raise InputError(f"{name}: factor(x) returned a {type(factor).__name__}, not a factor")
        return list(factors)

    def _weighted(self, name: str, story: Any) -> list[Factor]:
        weight, made = self.weights[name], self.unweighted(name, story)
        if weight == 1 and len(made) == 1 and made[0].name == name:
            return made
        return [each.replace(name=name, weight=each.weight * weight) for each in made]

    def graph(self, story: Any) -> FactorGraph:
        length = story_length(story)
        made = (self.shared[name] if name in self.shared else self._weighted(name, story) for name in self.parts)
        return FactorGraph(self.labels, [each for factors in made for each in factors], length, backbone=self.backbone)

    @property
    def row_experts(self) -> dict[str, RowExpert]:
        """The experts that are switched on, if stories differ only in what they score row by row. Otherwise none."""
        experts = {}
        for name, part in self.parts.items():
            if not self.weights[name]:
                continue
            if isinstance(part, RowExpert) and part.by_rows and getattr(part, "labels_", self.labels) == self.labels:
                experts[name] = part
            elif name not in self.shared or not all(map(is_composed, self.shared[name])):
                return {}
        return experts

    @property
    def can_batch(self) -> bool:
        """Automata too many to compose leave each story to a method that makes no intersection."""
        if not self.row_experts:
            return False
        try:
            self.backbone.machine(remember_label=False)
        except LimitError:
            return False
        return True

    def batch(self, stories: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The `row_experts`' weighted scores of all stories end to end, and where each story starts."""
        offsets = np.cumsum([0, *each_story(story_length, stories)])
        if not offsets[-1]:
            return np.zeros((0, len(self.labels))), offsets
        tables = []
        for name, expert in self.row_experts.items():
            columns = each_story(expert.column, stories)
            with naming_stories(columns):
                scores = expert.score_rows(expert.stack(columns))
                scores = checks.log_scores(scores, name, ("positions", "labels"), copy=False)
            if scores.shape != (wanted := (int(offsets[-1]), len(self.labels))):
                raise InputError(f"{name}: its scores have shape {scores.shape}; positions × labels is {wanted}")
            tables.append(scores if self.weights[name] == 1 and scores.flags.writeable else self.weights[name] * scores)
        return sum(tables[1:], tables[0]), offsets


def is_composed(factor: Factor) -> bool:
    """Whether the factor is an automaton that joins the lattice."""
    return isinstance(factor, Automaton) and not factor.at_leaves


def _same(left: Any, right: Any) -> bool:
    """Equal in content. Factors that share their tables, as most do, are told so without reading them."""
    if left is right or type(left) is not type(right):
        return left is right
    if isinstance(left, Factor):
        return _same(vars(left), vars(right))
    if isinstance(left, dict):
        return list(left) == list(right) and all(map(_same, left.values(), right.values()))
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_same, left, right))
    return np.array_equal(left, right) if isinstance(left, np.ndarray) else left == right


def story_length(story: Any) -> int:
    if type(story) is np.ndarray and story.ndim and len(story) <= limits.STORY_LENGTH:
        return len(story)
    columns = story if isinstance(story, Mapping) else {"": story}
    try:
        lengths = {name: len(column) for name, column in columns.items()}
    except TypeError as error:
        raise InputError(f"a story is an array, or a mapping of columns, with a row to a position ({error})") from error
    if len(set(lengths.values())) != 1:
        raise InputError(f"a story's columns must be equally long, not {lengths}")
    return checks.whole(next(iter(lengths.values())), "the story's length", least=0, limit="STORY_LENGTH")


def each_story(work: Callable[[Any], Answer], stories: Iterable[Any]) -> list[Answer]:
    """Do the work story by story, and say in any error which one it was."""
    answers: list[Answer] = []
    try:
        for story in stories:
            answers.append(work(story))
    except PgmNarrError as error:
        raise error.within(f"story {len(answers)}") from error
    return answers
