"""Hold your own factor or decoder against enumeration. A failed check raises AssertionError and names the case."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from pgm_narr.core.errors import Infeasible, SearchFailed, Unsupported
from pgm_narr.core.labels import Label, Labels
from pgm_narr.experts import Expert
from pgm_narr.factors import Automaton, Counts, Factor, Global, Pairwise, Table, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.inference import Method

SHAPES = ("Pairwise", "Automaton", "Counts", "Table", "Global")
_MOST_SEQUENCES = 1_500
_TOLERANCE = 1e-6


def all_scores(graph: FactorGraph) -> dict[tuple[Label, ...], float]:
    """Every sequence's score, from the factors one by one and without the composed lattice."""
    return {labels: graph.score(labels) for labels in itertools.product(graph.labels, repeat=graph.length)}


def random_graph(seed: int, shapes: Iterable[str] = SHAPES) -> FactorGraph:
    """A small graph with a unary factor and some of these shapes, with forbidden cells, ties and weights."""
    random = np.random.default_rng(seed)
    labels, length = (
        ["a", "b", "c", "d"][: random.choice([1, 2, 3, 3, 4])],
        int(random.choice([0, 1, 2, 3, 4, 4, 5, 5])),
    )
    forbidden, digits = random.choice([0, 0, 0.05, 0.2]), random.choice([0, 9, 9])

    def table(*shape: int) -> np.ndarray:
        return np.where(random.random(shape) < forbidden, -np.inf, random.normal(0, 1.5, shape).round(digits))

    def make(shape: str) -> Factor:
        states = int(random.integers(1, 5))
        if shape == "Pairwise":
            return Pairwise(table(max(length - 1, 0), len(labels), len(labels)))
        if shape == "Counts":
            return Counts(table(len(labels), states))
        if shape == "Table":
            positions = random.permutation(length)[: random.choice([1, 2, 2, 2, 3])]
            return Table(positions, table(*[len(labels)] * len(positions)))
        if shape == "Global":
            values = dict(zip(itertools.product(labels, repeat=length), table(len(labels) ** length), strict=True))
            bound = max(0.0, *values.values()) if random.random() < 0.7 else None
            return Global(lambda names: values[tuple(names)], bound)
        at_leaves = "Global" in shapes and random.random() < 0.2
        next_state, start = random.integers(states, size=(states, len(labels))), int(random.integers(states))
        return Automaton(next_state, table(states, len(labels)), start, table(states), at_leaves=at_leaves)

    shapes = [shape for shape in shapes if length or shape != "Table"]
    chosen = [
        shape
        for shape in shapes
        for _ in range(random.choice([0, 1, 1, 2] if shape in ("Automaton", "Table") else [0, 0, 0, 1, 1, 2]))
    ]
    factors = [make(shape).replace(weight=random.choice([1, 1, 1, 0.5, 2, 0])) for shape in chosen]
    return FactorGraph(labels, [Unary(table(length, len(labels))), *factors])


def check_decoder(
    decoder: Method,
    *,
    exact: bool = False,
    shapes: Iterable[str] = SHAPES,
    cases: int = 100,
    seed: int = 0,
    **options: Any,
) -> None:
    """On drawn graphs, a result must be allowed, rightly scored, and honest in its bound and its claim of optimality.

    A decoder may raise `Unsupported`. Unless it is `exact`, it may also miss the optimum or raise `SearchFailed`.
    """
    shapes, answered = tuple(shapes), 0
    for case in range(seed, seed + cases):
        graph = random_graph(case, shapes)
        place = f"on pn.testing.random_graph({case}{'' if shapes == SHAPES else f', {shapes}'})"
        answered += _check_decoding(graph, all_scores(graph), decoder, exact, place, options)
    _demand(answered > 0, f"the decoder answered none of the {cases} graphs")


def _check_decoding(
    graph: FactorGraph,
    scores: dict[tuple[Label, ...], float],
    decoder: Method,
    exact: bool,
    place: str,
    options: dict[str, Any],
) -> bool:
    best = max(scores.values())
    try:
        result = graph.decode(decoder, **options)
    except Unsupported:
        return False
    except (Infeasible, SearchFailed) as error:
        honest = best == -math.inf if isinstance(error, Infeasible) else not exact
        _demand(honest, f"{place}: it raised {type(error).__name__}, and the best score is {best}")
        return False
    true = scores.get(tuple(result.labels), -math.inf)
    _demand(true > -math.inf, f"{place}: {result.labels} is not an allowed sequence")
    _demand(abs(result.score - true) < _TOLERANCE, f"{place}: {result.labels} scores {true}, not {result.score}")
    _demand(
        result.upper_bound > best - _TOLERANCE, f"{place}: the bound {result.upper_bound} is below the best, {best}"
    )
    if exact or result.optimal:
        _demand(true > best - _TOLERANCE, f"{place}: {result.labels} scores {true}, and the optimum is {best}")
    return True


def check_factor(
    factor: Factor | Expert,
    labels: Iterable[Label] | None = None,
    reference: Callable[[list[Label]], float] | None = None,
    *,
    x: Any = None,
    seed: int = 0,
) -> None:
    """Beside drawn unary scores, decoding, the k best and the posterior must all agree with enumeration.

    `reference(labels)` is the score that you meant the factor to give. For a fitted expert, pass a short input as `x`.
    Where there are too many sequences, each position is narrowed to a few drawn labels.
    """
    made = factor.factor(x) if isinstance(factor, Expert) else factor
    if labels is None:
        labels = [name for name in made.labels or () if name is not ...] or range(
            3 if made.shape == "Global" else made.n_labels
        )
    names, random = Labels(labels), np.random.default_rng(seed)
    for length in range(6) if made.length is None else [made.length] * 3:
        choices = max(min(int(_MOST_SEQUENCES ** (1 / max(length, 1))), len(names)), 1)
        columns = [random.permutation(len(names))[:choices] for _ in range(length)]
        unary = np.full((length, len(names)), -np.inf)
        for row, allowed in zip(unary, columns, strict=True):
            row[allowed] = random.normal(size=choices)
        alone, graph = FactorGraph(names, [made], length), FactorGraph(names, [Unary(unary), made])
        scores = {each: graph.score(each) for each in itertools.product(*map(names.names, columns))}
        place = f"{made.name}, on {length} positions"
        for each in scores if reference else ():
            given, meant = alone.score(each), made.weight * reference(list(each))  # type: ignore[misc]
            _demand(
                given == meant or abs(given - meant) < _TOLERANCE, f"{place}: {list(each)} scores {given}, not {meant}"
            )
        _check_decoding(graph, scores, "exact", True, place, {})
        check_queries(graph, scores, place)


def check_queries(graph: FactorGraph, scores: dict[tuple[Label, ...], float], place: str = "") -> None:
    """`top_k` and `posterior` against these enumerated scores."""
    allowed = {labels: score for labels, score in scores.items() if score > -math.inf}
    if not allowed:
        return
    values, found = np.array(list(allowed.values())), graph.top_k(7)
    _close([each.score for each in found], np.sort(values)[::-1][:7], f"{place}: the best scores")
    _close([each.score for each in found], [scores[tuple(each.labels)] for each in found], f"{place}: their scores")
    _demand(len({tuple(each.labels) for each in found}) == len(found), f"{place}: top_k repeats a sequence")
    log_partition = np.logaddexp.reduce(values)
    marginals = np.zeros((graph.length, len(graph.labels)))
    for labels, score in allowed.items():
        marginals[np.arange(graph.length), graph.labels.indices(labels)] += math.exp(score - log_partition)
    posterior = graph.posterior()
    _close(posterior.marginals, marginals, f"{place}: the marginals")
    _close(posterior.log_partition, log_partition, f"{place}: log Z")
    _close(posterior.entropy, np.exp(values - log_partition) @ (log_partition - values), f"{place}: the entropy")


def _close(found: Sequence[float] | Any, expected: Any, what: str) -> None:
    same = np.shape(found) == np.shape(expected) and np.allclose(found, expected, rtol=1e-9, atol=_TOLERANCE)
    _demand(same, f"{what}: found {found}, and enumeration gives {expected}")


def _demand(holds: bool, message: str) -> None:
    if not holds:
        raise AssertionError(message)
