"""Hold your own factor or algorithm against enumeration. A failed check raises AssertionError and names the case."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from pgm_narr.core.errors import Infeasible, InputError, SearchFailed, Unsupported
from pgm_narr.core.labels import Label, Labels
from pgm_narr.experts import Expert
from pgm_narr.factors import Automaton, Counts, Factor, Global, Pairwise, Table, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.inference import Method
from pgm_narr.lattice import Posterior

SHAPES = ("Pairwise", "Automaton", "Counts", "Table", "Global")
_MOST_SEQUENCES = 1_500
_TOLERANCE = 1e-6
_HUGE = (1e6, 1e9, 1e16, 1e20, 3e20, 1e30, 1e100)
_COVERAGE = 5  # standard errors

AllScores = dict[tuple[Label, ...], Any]  # floats, or fractions; -inf is a float


def all_scores(graph: FactorGraph, unrounded: bool = False) -> AllScores:
    """Every sequence's score, from the factors one by one and without the composed lattice; or as exact fractions."""

    def fraction(labels: tuple[Label, ...]) -> Fraction | float:
        paths, factors = graph.labels.indices(labels)[None], graph.compile().factors
        terms = [term for each in factors for term in (each.weight * each.terms(paths)[0]).tolist() if term]
        return -math.inf if -math.inf in terms else sum(map(Fraction, terms), Fraction())

    score = fraction if unrounded else graph.score
    return {labels: score(labels) for labels in itertools.product(graph.labels, repeat=graph.length)}


def random_graph(seed: int, shapes: Iterable[str] = SHAPES, huge: bool = False) -> FactorGraph:
    """A small graph with a unary factor and some of these shapes, with forbidden cells, ties and weights.

    With `huge`, some of its scores and rows are as large as the limit allows, of either sign.
    """
    random = np.random.default_rng(seed)
    labels = ["a", "b", "c", "d"][: random.choice([1, 2, 3, 3, 4])]
    length = int(random.choice([0, 1, 2, 3, 4, 4, 5, 5]))
    forbidden, digits = random.choice([0, 0, 0.05, 0.2]), random.choice([0, 9, 9])

    def table(*shape: int) -> np.ndarray:
        scores = random.normal(0, 1.5, shape).round(digits)
        if huge and random.random() < 0.6:
            places = shape if random.random() < 0.5 else (*shape[:-1], 1)
            sizes = random.choice(random.choice(_HUGE, 2), places)
            sizes *= random.choice([-1, -1, -1, random.choice([-1, 1])], places)
            scores = scores + np.where(random.random(places) < random.choice([0.2, 0.6]), sizes, 0.0)
        return np.where(random.random(shape) < forbidden, -np.inf, scores)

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


def _cases(shapes: Iterable[str], cases: int, seed: int, huge: bool) -> Iterator[tuple[FactorGraph, AllScores, str]]:
    shapes = tuple(shapes)
    arguments = ("" if shapes == SHAPES else f", {shapes}") + (", huge=True" if huge else "")
    for case in range(seed, seed + cases):
        graph = random_graph(case, shapes, huge)
        yield graph, all_scores(graph, huge), f"on pn.testing.random_graph({case}{arguments})"


def check_decoder(
    decoder: Method,
    *,
    exact: bool = False,
    shapes: Iterable[str] = SHAPES,
    cases: int = 100,
    seed: int = 0,
    huge: bool = False,
    **options: Any,
) -> None:
    """On drawn graphs, a result must be allowed, rightly scored, and honest in its bound and its claim of optimality.

    A decoder may raise `Unsupported`. Unless it is `exact`, it may also miss the optimum or raise `SearchFailed`.
    """
    answered = [_check_decoding(*case, decoder, exact, options) for case in _cases(shapes, cases, seed, huge)]
    _demand(any(answered), f"the decoder answered none of the {cases} graphs")


def _answer(query: Callable[[], Any], scores: AllScores, exact: bool, place: str) -> Any:
    """None if the algorithm declines, and may."""
    try:
        return query()
    except Unsupported:
        return None
    except (Infeasible, SearchFailed) as error:
        best = max(scores.values())
        honest = best == -math.inf if isinstance(error, Infeasible) else not exact
        _demand(honest, f"{place}: it raised {type(error).__name__}, and the best score is {float(best)}")
        return None


def _check_decoding(
    graph: FactorGraph, scores: AllScores, place: str, decoder: Method, exact: bool, options: dict[str, Any]
) -> bool:
    if (result := _answer(lambda: graph.decode(decoder, **options), scores, exact, place)) is None:
        return False
    best, true = max(scores.values()), scores.get(tuple(result.labels), -math.inf)
    _demand(true > -math.inf, f"{place}: {result.labels} is not an allowed sequence")
    scored = f"{place}: {result.labels} scores {float(true)}"
    _demand(abs(result.score - true) < _slack(true), f"{scored}, not {result.score}")
    below = f"{place}: the bound {result.upper_bound} is below the best, {float(best)}"
    _demand(result.upper_bound >= best - _slack(best), below)
    if exact or result.optimal:
        _demand(best - true < _TOLERANCE, f"{scored}, which is {float(best - true)} short of the optimum")
    return True


def _slack(score: float) -> float:
    return _TOLERANCE + 1e-15 * abs(score)


def check_posterior(
    algorithm: Method,
    *,
    exact: bool = False,
    tolerance: float | None = None,
    shapes: Iterable[str] = SHAPES,
    cases: int = 100,
    seed: int = 0,
    huge: bool = False,
    **options: Any,
) -> None:
    """On drawn graphs, marginals must be probabilities, and any stated error or claim of exactness must hold.

    With `exact` they must match enumeration, as must log Z and the entropy if given; with `tolerance`, come that near.
    An algorithm may raise `Unsupported` and, unless it is `exact`, `SearchFailed`.
    """
    answered = 0
    for graph, scores, place in _cases(shapes, cases, seed, huge):
        found = _answer(partial(graph.posterior, algorithm, **options), scores, exact, place)
        if max(scores.values()) == -math.inf:
            _demand(not (found and found.exact), f"{place}: it claims to be exact, but no sequence is allowed")
        elif found:
            _check_estimate(found, true_posterior(graph, scores), exact or found.exact, tolerance, place)
            answered += 1
    _demand(answered > 0, f"the algorithm answered none of the {cases} graphs")


def true_posterior(graph: FactorGraph, scores: AllScores | None = None) -> Posterior:
    """By enumeration, or from these enumerated scores."""
    scores = all_scores(graph, unrounded=True) if scores is None else scores
    if (best := max(scores.values())) == -math.inf:
        raise graph.compile().infeasible()
    allowed = {labels: float(score - best) for labels, score in scores.items() if score > -math.inf}
    values, marginals = np.array(list(allowed.values())), np.zeros((graph.length, len(graph.labels)))
    log_sum = np.logaddexp.reduce(values)
    for labels, value in allowed.items():
        marginals[np.arange(graph.length), graph.labels.indices(labels)] += math.exp(value - log_sum)
    return Posterior(graph.labels, marginals, float(best) + log_sum, np.exp(values - log_sum) @ (log_sum - values))


def _check_estimate(found: Posterior, truth: Posterior, exact: bool, tolerance: float | None, place: str) -> None:
    stated = 0.0 if exact else _COVERAGE * found.standard_error
    allowed = min(stated, math.inf if tolerance is None else tolerance) + _TOLERANCE
    error = np.abs(found.marginals - truth.marginals).max(initial=0)
    _demand(error <= allowed, f"{place}: a marginal is off by {error:.3g}, where {allowed:.3g} is allowed")
    margins = {"log_partition": 0.0 if exact else _COVERAGE * found.log_partition_error}
    for name, margin in (margins | {"entropy": 0.0} if exact else margins).items():
        value, true = getattr(found, name), getattr(truth, name)
        holds = math.isnan(value) or abs(value - true) <= margin + _slack(true)
        _demand(holds, f"{place}: its {name} is {value}, and enumeration gives {true}")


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
    if not isinstance(made, Factor):
        if reference:
            raise InputError("a reference checks one factor, and this expert gives a list: check each of them")
        for one in made:
            check_factor(one, labels, seed=seed)
        return
    if labels is None:
        named = [name for name in made.labels or () if name is not ...]
        labels = named or range(3 if made.shape == "Global" else made.n_labels)
    names, random = Labels(labels), np.random.default_rng(seed)
    shortest = max(max(made.positions) + 1, 0) - min(min(made.positions), 0) if isinstance(made, Table) else 0
    for length in range(shortest, shortest + 6) if made.length is None else [made.length] * 3:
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
        _check_decoding(graph, scores, place, "exact", True, {})
        check_queries(graph, scores, place)


def check_queries(graph: FactorGraph, scores: AllScores, place: str = "") -> None:
    """`top_k`, `posterior` and `sample` against these enumerated scores."""
    ranked = sorted((score for score in scores.values() if score > -math.inf), reverse=True)[:7]
    if not ranked:
        return
    found = graph.top_k(7)
    _demand(len({tuple(each.labels) for each in found}) == len(ranked), f"{place}: top_k gives {found}")
    for each, due in zip(found, ranked, strict=True):
        true = scores[tuple(each.labels)]
        holds = abs(true - due) < _TOLERANCE and abs(each.score - true) < _slack(true)
        _demand(holds, f"{place}: top_k has {each}, which scores {float(true)}, where one of {float(due)} is due")
    _check_estimate(graph.posterior(), true_posterior(graph, scores), True, None, place)
    for labels in graph.sample(20):
        _demand(ranked[0] - scores[tuple(labels)] < 40, f"{place}: sample drew {labels}, which has next to no chance")


def _demand(holds: bool, message: str) -> None:
    if not holds:
        raise AssertionError(message)
