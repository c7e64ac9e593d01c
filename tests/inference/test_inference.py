"""Hard cases for inference, and independent references."""

import math
import signal
import subprocess
import sys

import numpy as np
import pytest
from conftest import data_folder

import pgm_narr as pn
from pgm_narr.lattice import intersection

INF = math.inf


def chain(transitions, start):
    labels = len(start)
    return pn.Automaton(np.tile(np.arange(labels), (labels + 1, 1)), np.vstack([transitions, start]), start=labels)


def case_graph(case):
    rules = pn.Automaton(case["rule_next"], case["rule_weight"])
    factors = [
        pn.Unary(case["unary"]),
        chain(case["markov"][:-1], case["markov"][-1]),
        rules,
        pn.Counts(case["counts"]),
    ]
    return pn.FactorGraph(range(34), factors)


def hard_graph(length, labels=34, seed=0):
    random = np.random.default_rng(seed)
    automaton = chain(random.normal(size=(labels, labels)), np.zeros(labels))
    counts = pn.Counts(random.normal(0, 4, (labels, 4)))
    return pn.FactorGraph(range(labels), [pn.Unary(random.normal(size=(length, labels))), automaton, counts])


def test_exact_proves_the_reference_cases():
    paths = sorted(data_folder("decoding").glob("*.npz"))
    assert len(paths) == 35
    for path in paths:
        case = np.load(path)
        graph = case_graph(case)
        best = graph.decode("exact")
        assert best.optimal and best.score == pytest.approx(graph.score(best.labels))
        assert best.score >= case["best_score"] - 1e-9
        assert best.score == pytest.approx(case["best_score"]) or not case["proved"]


@pytest.mark.parametrize("seed", range(4))
def test_exact_agrees_with_counts_composed_into_the_lattice(seed):
    graph = hard_graph(25, labels=6, seed=seed)
    *plain, counts = graph.factors
    for label, row in enumerate(counts.table):
        next_state = np.minimum(np.arange(4)[:, None] + (np.arange(6) == label), 3)
        plain.append(pn.Automaton(next_state, np.zeros((4, 6)), final=row))
    composed = pn.FactorGraph(range(6), plain)
    assert graph.decode("exact").score == pytest.approx(composed.decode("viterbi").score)
    assert [each.score for each in graph.top_k(20)] == pytest.approx([each.score for each in composed.top_k(20)])


@pytest.mark.parametrize("labels", [34, 70])
@pytest.mark.parametrize("width", [1, 50, 3000])
def test_the_beam_is_the_thesis_beam(width, labels):
    graph = hard_graph(6, labels)
    unary, automaton, _ = graph.factors
    prefixes, scores = np.full((1, 1), labels), np.zeros(1)
    for row in unary.scores:
        grown = (scores[:, None] + automaton.weights[prefixes[:, -1]] + row).ravel()
        kept = np.argsort(-grown)[:width]
        prefixes, scores = np.column_stack([prefixes[kept // labels], kept % labels]), grown[kept]
    found = graph.decode("beam", width=width, trace=True)
    assert found.score == pytest.approx(graph.compile().score_paths(prefixes[:, 1:]).max())
    assert sorted(found.stats["survivors"][-1][1]) == sorted(prefixes[:, -1])
    assert not found.optimal and found.upper_bound == INF


def test_chains_agree_with_pomegranate_and_hmmlearn():
    import torch
    from pomegranate.distributions import Normal
    from pomegranate.hmm import DenseHMM

    random = np.random.default_rng(0)
    start, transitions, unary = random.dirichlet([1] * 9), random.dirichlet([1] * 9, 9), random.normal(size=(60, 9))
    graph = pn.FactorGraph(range(9), [pn.Unary(unary), chain(np.log(transitions), np.log(start))])
    hmm = DenseHMM([Normal() for _ in start], torch.tensor(transitions), torch.tensor(start), torch.ones(9).double())
    assert graph.decode("viterbi").labels == hmm.viterbi(emissions=torch.tensor(unary[None]))[0].tolist()
    kernels = pytest.importorskip("hmmlearn._hmmc")
    log_partition, forward = kernels.forward_log(start, transitions, unary)
    marginals = np.exp(forward + kernels.backward_log(start, transitions, unary) - log_partition)
    assert graph.posterior().marginals == pytest.approx(marginals)
    assert graph.posterior().log_partition == pytest.approx(log_partition)


def test_scores_near_a_million():
    unary = np.random.default_rng(0).normal(size=(50, 3))
    plain, shifted = (
        pn.FactorGraph("abc", [pn.Unary(unary + shift), pn.at_most("a", 3)]).posterior() for shift in (0, 1e6)
    )
    assert shifted.marginals == pytest.approx(plain.marginals, abs=1e-8)
    assert shifted.entropy == pytest.approx(plain.entropy, abs=1e-6)


def test_ten_thousand_peaked_positions_under_hard_constraints():
    unary = pn.Unary(np.random.default_rng(0).normal(0, 400, (10_000, 3)))
    graph = pn.FactorGraph("abc", [unary, pn.forbid_transition("a", "b"), pn.at_most("c", 2)])
    posterior, best = graph.posterior(), graph.decode()
    assert posterior.marginals.sum(axis=1) == pytest.approx(1, abs=1e-9)
    assert 0 <= posterior.marginals.min() <= posterior.marginals.max() <= 1
    assert best.score <= posterior.log_partition < best.score + 100
    assert graph.top_k(2)[0].score == pytest.approx(best.score)


def test_a_path_that_underflows_from_both_ends_still_counts():
    stay = pn.Automaton([[1, 2], [1, 1], [2, 2]], [[0, 0], [0, -INF], [-INF, 0]])
    graph = pn.FactorGraph("ab", [pn.Unary([[0, -800]] + [[0, 100]] * 20 + [[0, -800]]), stay])
    assert graph.posterior().log_partition == pytest.approx(400)


@pytest.mark.parametrize("name", pn.DECODERS)
def test_no_score_outvotes_a_forbidden_transition(name):
    graph = pn.FactorGraph("ab", [pn.Unary([[1e9, 0], [0, 1e9]]), pn.forbid_transition("a", "b").replace(weight=1e-9)])
    assert graph.decode(name).labels != ["a", "b"]


@pytest.mark.parametrize("three", [pn.at_least("a", 3), pn.Counts([[-INF, -INF, -INF, 0], [0, 0, 0, 0]])])
def test_three_of_a_label_in_two_positions(three):
    with pytest.raises(pn.Infeasible):
        pn.FactorGraph("ab", [three], 2).decode()


def test_a_dry_beam_is_not_a_proof_of_infeasibility():
    graph = pn.FactorGraph("ab", [pn.Unary([[1, 0], [1, 0]]), pn.Counts([[0, -INF], [0, 0]])])
    with pytest.raises(pn.SearchFailed, match="widen"):
        graph.decode("beam", width=1)
    assert graph.decode().labels == ["b", "b"]


def test_the_five_best_of_two():
    assert [each.labels for each in pn.FactorGraph("ab", [pn.Unary([[0, 1]])]).top_k(5)] == [["b"], ["a"]]


def test_an_algorithm_names_the_factor_that_it_cannot_honour():
    with pytest.raises(pn.Unsupported, match=r"viterbi.*Counts factor 'counts'"):
        hard_graph(3).decode("viterbi")


def test_limits_stop_the_search_with_a_true_bound():
    graph = hard_graph(150)
    stopped, longer = graph.decode("exact", node_limit=5000), graph.decode("exact", node_limit=200_000)
    assert not stopped.optimal
    assert stopped.score <= longer.score <= longer.upper_bound <= stopped.upper_bound < INF


def test_the_default_decoder_gives_up_on_an_unbounded_function():
    best = hard_graph(30).with_factors(pn.Global(lambda labels: float(labels[0] == labels[-1]))).decode()
    assert not best.optimal and best.upper_bound == INF


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_stops_a_search():
    script = """
import signal, numpy as np, pgm_narr as pn
signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
factors = [pn.Pairwise(random.normal(size=(299, 60, 60))), pn.Counts(random.normal(0, 9, (60, 9)))]
graph = pn.FactorGraph(range(60), factors)
graph.decode("exact", node_limit=100_000)
print("searching", flush=True)
graph.decode("exact")
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as child:
        try:
            assert child.stdout.readline() == "searching\n"
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(0.3)
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()


def test_a_huge_intersection_is_refused_with_advice():
    graph = pn.FactorGraph(range(20), [pn.Unary(np.eye(20)), *(pn.at_most(label, 1) for label in range(20))])
    with pytest.raises(pn.LimitError, match=r"'at most 1 0'.*at_leaves"):
        graph.decode("viterbi")
    assert graph.decode("ilp").labels == graph.decode().labels == list(range(20))


def test_the_intersection_is_trimmed_and_survives_new_weights():
    dead_end = pn.Automaton([[0, 1], [1, 1]], [[-1, 0], [0, 0]], final=[0, -INF])
    assert pn.FactorGraph("ab", [dead_end], 2).compile().n_states == 1
    made = intersection._intersect.cache_info().misses
    assert pn.FactorGraph("ab", [dead_end.replace(weight=3)], 2).decode().score == -6
    assert intersection._intersect.cache_info().misses == made


def test_a_users_algorithm_needs_only_the_lattice():
    def torch_viterbi(lattice):
        lattice.refuse("torch_viterbi", lattice.counts + lattice.leaves)
        tensors = lattice.to_torch()
        best = {lattice.start: (0.0, [])}
        for t in range(lattice.length):
            grown = [
                (score + lattice.arc_scores(t)[state, label], [*path, label], int(tensors.next_state[state, label]))
                for state, (score, path) in best.items()
                for label in range(len(lattice.labels))
            ]
            best = {state: (score, path) for score, path, state in sorted(grown)}
        score, path = max((score + float(tensors.final[state]), path) for state, (score, path) in best.items())
        if score == -INF:
            raise lattice.infeasible()
        return lattice.result(path, optimal=True)

    pn.testing.check_decoder(torch_viterbi, exact=True)
    assert hard_graph(2).decode(lambda lattice: [3, 4]).score == hard_graph(2).score([3, 4])


def test_a_factor_listed_twice_counts_twice():
    twice = [pn.at_most("a", 0, penalty=1)] * 2 + [pn.Counts([[0, -3]])] * 2
    assert pn.FactorGraph("a", twice, 1).decode().score == -8


def test_particles_on_a_long_flat_story():
    graph = pn.FactorGraph(range(12), [pn.Counts(np.tile([0, 0.1, -0.1, 0.2, 0.1, 0], (12, 1)))], 60)
    posterior = graph.posterior(particles=4000)
    assert not posterior.exact
    assert posterior.marginals.mean(axis=0) == pytest.approx(1 / 12, abs=0.01)
    assert posterior.log_partition == pytest.approx(60 * math.log(12), abs=1)
