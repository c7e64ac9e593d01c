"""Every decoder and query against enumeration, on drawn graphs."""

import math
from collections import Counter

import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr.inference.decoders import exact as exact_module
from pgm_narr.testing import all_scores, check_decoder, check_queries, random_graph

EXACT = {"auto", "viterbi", "exact", "astar", "ilp", "enumerate"}
QUICK = {"gibbs": {"sweeps": 10}, "bp": {"rounds": 8}}


def by_hand(graph, labels):
    """The five shapes' definitions, written apart from the package's own scoring."""
    path, total = [graph.labels.index(label) for label in labels], 0.0
    for factor in graph.factors:
        if isinstance(factor, pn.Unary):
            score = sum(factor.scores[t, label] for t, label in enumerate(path))
        elif isinstance(factor, pn.Pairwise):
            score = sum(factor.edges[t - 1, path[t - 1], path[t]] for t in range(1, len(path)))
        elif isinstance(factor, pn.Counts):
            score = sum(row[min(path.count(label), len(row) - 1)] for label, row in enumerate(factor.table))
        elif isinstance(factor, pn.Table):
            score = factor.scores[tuple(path[t] for t in factor.positions)]
        elif isinstance(factor, pn.Global):
            score = factor.function(list(labels))
        else:
            state, score = factor.start, 0.0
            for label in path:
                state, score = factor.next_state[state, label], score + factor.weights[state, label]
            score += factor.final[state]
        total += factor.weight * score if factor.weight else 0.0
    return total


def feasible_graphs(count, shapes=pn.testing.SHAPES):
    for seed in range(count):
        graph = random_graph(seed, shapes)
        scores = all_scores(graph)
        if max(scores.values()) > -math.inf:
            yield graph, scores


def test_scores_follow_the_definitions():
    for graph, scores in feasible_graphs(80):
        expected = [by_hand(graph, labels) for labels in scores]
        assert list(scores.values()) == pytest.approx(expected)
        paths = np.array([graph.labels.indices(labels) for labels in scores])
        assert graph.compile().score_paths(paths) == pytest.approx(expected)
        labels = max(scores, key=scores.get)
        assert graph.explain(labels).to_numpy().sum() == pytest.approx(scores[labels])


@pytest.mark.parametrize("name", pn.DECODERS)
def test_decoder(name):
    check_decoder(name, exact=name in EXACT, cases=300 if name == "exact" else 120, **QUICK.get(name, {}))


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize("lookahead", [False, True])
def test_beam_options(merge, lookahead):
    check_decoder("beam", width=2, merge=merge, lookahead=lookahead)
    check_decoder("beam", exact=True, shapes=["Pairwise", "Automaton", "Counts"], merge=merge, lookahead=lookahead)


@pytest.mark.parametrize("name", ["exact", "astar"])
@pytest.mark.parametrize("limit", [{"node_limit": 1}, {"node_limit": 30}, {"time_limit": 0}])
def test_a_stopped_search_is_honest(name, limit):
    check_decoder(name, **limit)


def test_branching_alone_finds_the_optimum(monkeypatch):
    narrow = exact_module._Stage(1, 2, 1)
    stages = {"_WHOLE": (narrow,), "_PART": narrow, "_STUBBORN": narrow}
    for name, value in (stages | {"_SCOUT": 1, "_WIDE_FOR_LEAVES": 2, "_THESIS_WIDTH": 1}).items():
        monkeypatch.setattr(exact_module, name, value)
    check_decoder("exact", exact=True, cases=150)
    regions = 0
    for graph, scores in feasible_graphs(100):
        check_queries(graph, scores)
        regions += graph.decode("exact").stats["regions"] - 1
    assert regions > 100


def test_queries():
    for graph, scores in feasible_graphs(250):
        check_queries(graph, scores)
        assert graph.posterior().exact


@pytest.mark.parametrize("query", [lambda g: g.posterior(), lambda g: g.top_k(2), lambda g: g.sample(2)])
def test_queries_on_infeasible_graphs(query):
    graphs = [each for each in map(random_graph, range(150)) if max(all_scores(each).values()) == -math.inf]
    assert len(graphs) > 5
    for graph in graphs:
        with pytest.raises(pn.Infeasible):
            query(graph)


def test_queries_beyond_the_range_of_scaled_probabilities():
    for graph, _ in feasible_graphs(80, ["Pairwise", "Automaton"]):
        sharp = pn.FactorGraph(graph.labels, [each.replace(weight=each.weight * 300) for each in graph.factors])
        check_queries(sharp, all_scores(sharp))
        assert all(sharp.score(labels) > -math.inf for labels in sharp.sample(5))


def test_conditioning():
    for graph, scores in feasible_graphs(80):
        if graph.length:
            label = max(scores, key=scores.get)[-1]
            kept = {labels: score if labels[-1] == label else -math.inf for labels, score in scores.items()}
            check_queries(graph.given({-1: label}), kept)
            assert graph.decode(given=[None] * (graph.length - 1) + [label]).labels[-1] == label


@pytest.mark.parametrize("estimate", [False, True])
def test_samples_follow_the_posterior(estimate):
    for graph, scores in feasible_graphs(40):
        samples = graph.sample(4000, seed=1, estimate=estimate)
        assert samples.exact is not estimate
        log_partition, drawn = np.logaddexp.reduce(list(scores.values())), Counter(map(tuple, samples))
        assert all(scores[labels] > -math.inf for labels in drawn)
        assert (
            max(abs(drawn[labels] / 4000 - math.exp(score - log_partition)) for labels, score in scores.items()) < 0.035
        )
        assert graph.sample(5, seed=2, estimate=estimate) == graph.sample(5, seed=2, estimate=estimate)


@pytest.mark.parametrize("seed", range(4))
def test_estimates_with_counts_are_close_and_know_their_error(seed):
    random = np.random.default_rng(seed)
    chain = pn.Automaton(np.tile(np.arange(4), (4, 1)), random.normal(size=(4, 4)))
    graph = pn.FactorGraph(
        "abcd", [pn.Unary(random.normal(size=(11, 4))), chain, pn.Counts(random.normal(0, 2, (4, 5)))]
    )
    truth, estimate = graph.posterior(), graph.posterior(estimate=True)
    assert truth.exact and not estimate.exact
    error = np.abs(estimate.marginals - truth.marginals).max()
    assert 0 < error < min(0.02, 4 * estimate.standard_error)
    assert estimate.log_partition == pytest.approx(truth.log_partition, abs=0.02)
    assert estimate.entropy == pytest.approx(truth.entropy, abs=0.1)
    assert estimate.effective_sample_size > 2000


def test_mbr_has_the_fewest_expected_errors_among_allowed_sequences():
    for graph, scores in feasible_graphs(120):
        marginals = graph.posterior().marginals

        def right(labels, graph=graph, marginals=marginals):
            return marginals[np.arange(graph.length), graph.labels.indices(labels)].sum()

        most = max(right(labels) for labels, score in scores.items() if score > -math.inf)
        assert right(graph.decode("mbr").labels) == pytest.approx(most)


def test_the_checks_catch_wrong_decoders_and_factors():
    with pytest.raises(AssertionError, match="random_graph"):
        check_decoder(lambda lattice: lattice.result(lattice.unary.argmax(axis=1), optimal=True))
    with pytest.raises(AssertionError, match="scores"):
        pn.testing.check_factor(pn.at_most("a", 1, penalty=1), "ab", lambda labels: -max(labels.count("a") - 2, 0))
