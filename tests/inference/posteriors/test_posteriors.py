"""Marginal algorithms: each against enumeration, and every stated error against the truth."""

import math

import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.testing import check_posterior, random_graph, true_posterior

QUICK = {"gibbs": {"sweeps": 10, "chains": 2}, "particles": {"particles": 400}}


def skip_chain(seed, length=7, labels=3, links=2, strength=1.0):
    random = np.random.default_rng(seed)
    pairs = [random.choice(length, 2, replace=False) for _ in range(links)]
    tables = [pn.Table(pair, random.normal(0, strength, (labels, labels))) for pair in pairs]
    chain = pn.Automaton(np.tile(np.arange(labels), (labels, 1)), random.normal(0, 0.7, (labels, labels)))
    return pn.FactorGraph(range(labels), [pn.Unary(random.normal(size=(length, labels))), chain, *tables])


def distance(found, truth):
    return np.abs(found.marginals - truth.marginals).max()


@pytest.mark.parametrize("huge", [False, True])
@pytest.mark.parametrize("name", pn.POSTERIORS)
def test_every_algorithm_is_honest(name, huge):
    check_posterior(name, exact=name in ("auto", "exact"), cases=60, huge=huge, **QUICK.get(name, {}))


@pytest.mark.parametrize(("name", "within"), [("particles", 1e-9), ("gibbs", 0.04), ("bp", 0.08), ("mean_field", 0.5)])
def test_estimates_come_near(name, within):
    for seed in range(3):
        graph = skip_chain(seed, length=6).with_factors(pn.Counts([[0, 0.5, -0.5]] * 3), pn.at_most(0, 1, penalty=0.5))
        assert distance(graph.posterior(name), true_posterior(graph)) < within


def test_gibbs_hears_pairwise_and_global_factors():
    random = np.random.default_rng(0)
    ends_alike = pn.Global(lambda labels: 2.0 * (labels[0] == labels[-1]))
    graph = pn.FactorGraph("ab", [pn.Pairwise(random.normal(size=(2, 2, 2))), ends_alike])
    assert distance(graph.posterior("gibbs", chains=4), true_posterior(graph)) < 0.06


@pytest.mark.parametrize(
    "factors",
    [
        lambda draw: [pn.Table([3, 0], draw(3, 3)), pn.Table([0, 4, 2], draw(3, 3, 3)), pn.Table([1], draw(3))],
        lambda draw: [pn.Counts(draw(1, 4), counted=[[1, 0, 1]])],
    ],
)
def test_bp_is_exact_on_a_tree(factors):
    random = np.random.default_rng(0)
    graph = pn.FactorGraph(
        "abc", [pn.Unary(random.normal(size=(5, 3))), *factors(lambda *shape: random.normal(size=shape))]
    )
    found, truth = graph.posterior("bp", tolerance=1e-10), true_posterior(graph)
    assert found.stats["converged"] and distance(found, truth) < 1e-8
    assert (found.log_partition, found.entropy) == pytest.approx((truth.log_partition, truth.entropy))
    assert graph.decode("bp").score == pytest.approx(graph.decode().score)


def test_mean_field_reports_the_bound_that_its_marginals_earn():
    checked = 0
    for graph in (random_graph(seed, ["Pairwise", "Automaton", "Counts", "Table"]) for seed in range(60)):
        scores = pn.testing.all_scores(graph)
        if max(scores.values()) > -math.inf:
            found, rows = graph.posterior("mean_field"), np.arange(graph.length)
            chances = {each: found.marginals[rows, graph.labels.indices(each)].prod() for each in scores}
            earned = sum(chance * (scores[each] - math.log(chance)) for each, chance in chances.items() if chance)
            assert found.log_partition == pytest.approx(earned)
            assert -math.inf < found.log_partition <= true_posterior(graph, scores).log_partition + 1e-9
            checked += 1
    assert checked > 30


def test_posteriors_stay_exact_while_few_links_are_open():
    random = np.random.default_rng(0)
    blocks = [skip_chain(seed, length=6, links=3) for seed in range(50)]
    blocks = [pn.FactorGraph(each.labels, [each.factors[0], *each.factors[2:]]) for each in blocks]
    tables = [
        pn.Table(np.add(table.positions, 6 * number), table.scores)
        for number, block in enumerate(blocks)
        for table in block.factors[1:]
    ]
    whole = pn.FactorGraph(range(3), [pn.Unary(np.vstack([each.factors[0].scores for each in blocks])), *tables])
    found, best = whole.posterior("exact"), whole.decode()
    assert best.optimal and best.stats["method"] == "trellis"
    assert best.score == pytest.approx(sum(each.decode("enumerate").score for each in blocks))
    for number in random.choice(50, 3):
        assert found.marginals[6 * number : 6 * number + 6] == pytest.approx(true_posterior(blocks[number]).marginals)


def test_many_open_links_are_estimated_or_refused_by_name():
    graph = skip_chain(0, length=30, labels=20, links=15)
    assert not graph.posterior(particles=800).exact
    with pytest.raises(pn.Unsupported, match="Table factor 'table'"):
        graph.posterior("exact")


def hard_to_estimate(kind, seed):
    """A graph, and one with the same scores whose posterior is exact."""
    random = np.random.default_rng(seed)
    graph = skip_chain(seed, length=16, labels=5, links=4 * (kind == "tables"), strength=3)
    if kind == "counts":
        graph = graph.with_factors(pn.Counts(random.normal(0, 4, (5, 4))))
    if kind != "global":
        return graph, graph
    word, cost = "".join(map(str, random.integers(5, size=random.integers(2, 8)))), float(random.choice([3, 14]))
    rule = pn.Global(lambda labels: -cost * (word not in "".join(map(str, labels))), 0.0)
    return graph.with_factors(rule), graph.with_factors(pn.pattern(" ".join(word), cost, labels=range(5)))


@pytest.mark.parametrize("kind", ["tables", "counts", "global"])
def test_stated_errors_cover_the_truth_and_say_something(kind):
    stated = []
    for seed in range(12):
        graph, twin = hard_to_estimate(kind, seed)
        found, truth = graph.posterior("particles", particles=1600), twin.posterior("exact")
        assert distance(found, truth) <= 4 * found.standard_error
        assert abs(found.log_partition - truth.log_partition) <= 5 * found.log_partition_error
        stated.append(found.standard_error)
    assert min(stated) < 0.1


def test_a_rare_reward_that_no_particle_saw_is_in_the_error():
    base = pn.FactorGraph(propp.FUNCTIONS, [pn.Unary(np.random.default_rng(0).normal(size=(12, 34)))])

    def rule(labels):
        return 0.0 if " A B C depart " in f" {' '.join(labels)} " else -14.0

    truth = base.with_factors(pn.pattern("A B C depart", 14)).posterior()
    found = base.with_factors(pn.Global(rule, 0.0)).posterior()
    assert distance(found, truth) <= found.standard_error
    assert abs(found.log_partition - truth.log_partition) <= found.log_partition_error
    unbounded = base.with_factors(pn.Global(rule)).posterior(particles=80)
    assert unbounded.standard_error == unbounded.log_partition_error == math.inf


def test_a_users_function_may_return_bare_marginals():
    graph = skip_chain(0)
    found = graph.posterior(lambda lattice, labels: np.full(lattice.unary.shape, 1 / labels), labels=3)
    assert not found.exact and found.standard_error == math.inf and "unknown" in repr(found)
    with pytest.raises(pn.InputError, match=r"<lambda>.*position 0"):
        graph.posterior(lambda lattice: lattice.unary)
    with pytest.raises(pn.InputError, match="nearest: mean_field"):
        graph.posterior("meanfield")


def test_the_check_catches_false_claims():
    def uniform(lattice, **claims):
        return lattice.estimate(np.full(lattice.unary.shape, 1 / len(lattice.labels)), **claims)

    check_posterior(uniform, cases=20)
    for demand in {"standard_error": 0.01}, {"tolerance": 0.05}, {"exact": True}:
        with pytest.raises(AssertionError, match="random_graph"):
            check_posterior(uniform, cases=20, **demand)
