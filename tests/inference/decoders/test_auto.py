"""How the default decoder picks its method, and HiGHS's process."""

import math

import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr.inference.search import highs

INF = math.inf


def once_each(labels):
    return pn.Counts([[0, 0, -INF]] * labels)


@pytest.mark.parametrize("as_automata", [False, True])
def test_rank_one_scores_pair_off_in_order(as_automata):
    rows, columns = np.random.default_rng(0).random((2, 60))
    rules = [pn.at_most(label, 1) for label in range(60)] if as_automata else [once_each(60)]
    best = pn.FactorGraph(range(60), [pn.Unary(np.outer(rows, columns)), *rules]).decode()
    assert best.optimal and best.stats["method"] == "assignment"
    assert best.score == pytest.approx(np.sort(rows) @ np.sort(columns))


def test_assignment_agrees_with_enumeration():
    random, assigned = np.random.default_rng(0), 0
    for _ in range(150):
        gains = -np.sort(-random.choice([2.0, 0.5, 0, 0, -1, -INF, -INF], (2, random.integers(1, 5))))
        table = np.column_stack([random.normal(size=2), gains]).cumsum(axis=1)
        counts = pn.Counts(table, counted=random.integers(random.choice([2, 3]), size=4) == np.arange(2)[:, None])
        unary = np.where(random.random((4, 4)) < 0.2, -INF, random.normal(size=(4, 4)))[: random.integers(5)]
        graph = pn.FactorGraph("abcd", [pn.Unary(unary), counts])
        try:
            truth = graph.decode("enumerate")
        except pn.Infeasible:
            with pytest.raises(pn.Infeasible):
                graph.decode()
        else:
            best = graph.decode()
            assert best.optimal and best.score == pytest.approx(truth.score)
            assigned += best.stats["method"] == "assignment"
    assert assigned > 40


@pytest.mark.parametrize("name", ["auto", "exact"])
@pytest.mark.parametrize("more", [[], [pn.forbid_transition(0, 1)]])
def test_more_positions_than_labels_is_infeasible(name, more):
    with pytest.raises(pn.Infeasible):
        pn.FactorGraph(range(34), [once_each(34), *more], 35).decode(name, node_limit=1000)


def test_counting_automata_keep_their_scores_as_counts():
    random = np.random.default_rng(0)
    rules = [pn.at_most(0, 2, penalty=0.7), pn.at_most([1, 2], 3), pn.at_least(3, 2, penalty=1), pn.at_least(2, 1)]
    graph = pn.FactorGraph(range(4), [pn.Unary(random.normal(0, 2, (7, 4))), *rules, *rules])
    assert graph.decode().score == pytest.approx(graph.decode("viterbi").score)
    assert graph.posterior().marginals == pytest.approx(graph.posterior("bp").marginals)


def test_a_long_story_has_its_counts_composed_in():
    unary = pn.Unary(np.random.default_rng(0).normal(size=(3000, 5)))
    best = pn.FactorGraph(
        range(5), [unary, pn.Counts([[0, 9, 0, -INF]], counted=[[1, 0, 0, 0, 0]]), pn.pattern("1 2", labels=range(5))]
    ).decode()
    assert best.optimal and best.stats["method"] == "viterbi" and best.labels.count(0) == 1


def test_a_solver_that_overruns_is_stopped_and_replaced(monkeypatch, capfd):
    graph = pn.FactorGraph(range(20), [pn.Pairwise(np.random.default_rng(0).normal(size=(19, 20, 20))), once_each(20)])
    with monkeypatch.context() as patch:
        patch.setattr(highs, "_GRACE", -60)
        with pytest.raises(pn.SearchFailed, match="time_limit"):
            graph.decode("ilp", time_limit=60)
    assert pn.FactorGraph("ab", [pn.Unary([[0, 1]])]).decode("ilp").labels == ["b"]
    assert capfd.readouterr().out == ""
