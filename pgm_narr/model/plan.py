"""From a model's parts and stories' inputs to factor graphs, or to one table of scores for a whole batch."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import InputError, LimitError, PgmNarrError, unknown
from pgm_narr.core.labels import Label, Labels
from pgm_narr.experts import Expert, RowExpert
from pgm_narr.experts.expert import naming_stories
from pgm_narr.factors import Automaton, Factor, Unary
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

    def graph(self, story: Any, made: Mapping[str, list[Factor]] | None = None) -> FactorGraph:
        """`made` has the factors of some parts already."""
        length, made = story_length(story), self.shared if made is None else made
        lists = (made[name] if name in made else self._weighted(name, story) for name in self.parts)
        return FactorGraph(self.labels, [each for factors in lists for each in factors], length, backbone=self.backbone)

    def graphs(self, stories: list[Any]) -> Iterator[FactorGraph]:
        """The `row_experts` score all stories in one call, at once; each graph is made when it is asked for."""
        tables, offsets = self._row_scores(stories)

        def graph(story: Any, start: int, end: int) -> FactorGraph:
            made = dict(self.shared)
            for name, table in tables.items():
                made[name] = [Unary(table[start:end], labels=self.labels, name=name, weight=self.weights[name])]
            return self.graph(story, made)

        return map(graph, stories, offsets[:-1].tolist(), offsets[1:].tolist())

    @cached_property
    def row_experts(self) -> dict[str, RowExpert]:
        """Those that are switched on, and score each row by itself."""
        return {
            name: part
            for name, part in self.parts.items()
            if self.weights[name] and isinstance(part, RowExpert) and part.by_rows
            if getattr(part, "labels_", self.labels) == self.labels
        }

    @property
    def can_batch(self) -> bool:
        """Whether stories differ only in the `row_experts`' scores, and all else is one composed automaton."""
        others = [name for name, weight in self.weights.items() if weight and name not in self.row_experts]
        if not all(name in self.shared and all(map(is_composed, self.shared[name])) for name in others):
            return False
        try:
            self.backbone.machine(remember_label=False)
        except LimitError:  # each story is left to a method that makes no intersection
            return False
        return bool(self.row_experts)

    def batch(self, stories: list[Any]) -> tuple[np.ndarray, np.ndarray]:
        """The `row_experts`' weighted scores of all stories end to end, and where each story starts."""
        tables, offsets = self._row_scores(stories)
        first, *others = (
            table if self.weights[name] == 1 and table.flags.writeable else self.weights[name] * table
            for name, table in tables.items()
        )
        return sum(others, first), offsets

    def _row_scores(self, stories: list[Any]) -> tuple[dict[str, np.ndarray], np.ndarray]:
        bare = all(map(_is_bare, stories))
        offsets = np.cumsum([0, *(map(len, stories) if bare else each_story(story_length, stories))])
        tables, shape = {}, (int(offsets[-1]), len(self.labels))
        for name, expert in self.row_experts.items():
            columns = stories if bare and expert.on is None else each_story(expert.column, stories)
            with naming_stories(columns):
                scores = expert.score_rows(expert.stack(columns)) if offsets[-1] else np.zeros(shape)
                tables[name] = checks.log_scores(scores, name, ("positions", "labels"), copy=False)
            if tables[name].shape != shape:
                raise InputError(f"{name}: its scores have shape {tables[name].shape}; positions × labels is {shape}")
        return tables, offsets


def is_composed(factor: Factor) -> bool:
    """Whether the factor is an automaton that joins the lattice."""
    return isinstance(factor, Automaton) and not factor.at_leaves


def _same(left: Any, right: Any) -> bool:
    """Equal in content. Factors that share their tables, as most do, are told so without reading them."""
    if left is right or type(left) is not type(right):
        return left is right
    if isinstance(left, Factor):
        shares_all = all(map(operator.is_, vars(left).values(), vars(right).values()))
        return shares_all or _same(vars(left), vars(right))
    if isinstance(left, dict):
        return list(left) == list(right) and all(map(_same, left.values(), right.values()))
    if isinstance(left, list):
        return len(left) == len(right) and all(map(_same, left, right))
    return np.array_equal(left, right) if isinstance(left, np.ndarray) else left == right


def _is_bare(story: Any) -> bool:
    """A plain array needs no further look, which on short stories would cost a fifth of their decoding."""
    return type(story) is np.ndarray and story.ndim > 0 and len(story) <= limits.STORY_LENGTH


def story_length(story: Any) -> int:
    if _is_bare(story):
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
