import math

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

import pgm_narr as pn
from pgm_narr.model import learning
from pgm_narr.testing import all_scores, random_graph


def test_gradcheck_with_forbidden_cells_and_unreachable_states():
    checked = 0
    for seed in range(40):
        graph = random_graph(seed, ["Pairwise", "Automaton"])
        if not graph.length or max(all_scores(graph).values()) == -math.inf:
            continue
        tensors = graph.compile().to_torch()
        inputs = [getattr(tensors, name) for name in ("unary", "pairwise", "weights", "final")]
        inputs = [each if each is None else each.requires_grad_() for each in inputs]
        assert torch.autograd.gradcheck(
            lambda *each, graph=graph: pn.log_partition(graph, *each), inputs, fast_mode=True
        )
        total = pn.log_partition(graph, *inputs)
        assert total.item() == pytest.approx(graph.posterior().log_partition)
        assert torch.autograd.grad(total, inputs[0])[0].numpy() == pytest.approx(graph.posterior().marginals)
        checked += 1
    assert checked > 15


def drawn_stories(late, count):
    """Graphs at weight 1, and labels drawn from them at other weights, with holes."""
    random = np.random.default_rng(0)
    chain = pn.Automaton(np.tile(np.arange(3), (3, 1)), random.normal(size=(3, 3)), final=[0, 1, -1], name="chain")
    shared = [chain, pn.precedence("a", "c"), *([pn.Counts(random.normal(size=(3, 3)))] if late else [])]
    graphs, y = [], []
    for seed in range(count):
        factors = [pn.Unary(random.normal(size=(4, 3))), pn.Pairwise(random.normal(size=(3, 3, 3))), *shared]
        weighed = [each.replace(weight=weight) for each, weight in zip(factors, [2, 0.3, 0.6, 1, 1.8], strict=False)]
        labels = pn.FactorGraph("abc", weighed).sample(1, seed)[0]
        graphs.append(pn.FactorGraph("abc", factors))
        y.append([None if random.random() < 0.15 else label for label in labels])
    return graphs, y


@pytest.mark.parametrize(("late", "tolerance"), [(False, 0.005), (True, 0.1)])
def test_learned_weights_maximise_the_enumerated_likelihood(late, tolerance):
    graphs, y = drawn_stories(late, 40)
    tables = []
    for graph, known in zip(graphs, y, strict=True):
        allowed = [labels for labels, score in all_scores(graph).items() if score > -math.inf]
        columns = np.array([list(map(pn.FactorGraph("abc", [each], 4).score, allowed)) for each in graph.factors]).T
        tables.append((columns, [all(a in (None, b) for a, b in zip(known, each, strict=True)) for each in allowed]))

    def loss(logs):
        sums = (
            np.logaddexp.reduce(each @ np.exp(logs)) - np.logaddexp.reduce(each[ok] @ np.exp(logs))
            for each, ok in tables
        )
        return sum(sums) + learning.PRIOR / 2 * logs @ logs

    expected = np.exp(minimize(loss, np.zeros(len(graphs[0].factors))).x)
    assert list(learning.learn_weights(graphs, y).values()) == pytest.approx(expected, rel=tolerance)


def test_weights_are_learned_out_of_fold():
    """A 1-NN on noise is perfect on its own training rows, and useless on any others."""
    random = np.random.default_rng(0)
    paths = random.integers(3, size=(30, 6))
    X = [
        {"noise": random.normal(size=(6, 4)), "signal": np.eye(3)[path] + random.normal(0, 0.6, (6, 3))}
        for path in paths
    ]
    experts = [pn.KNN(1, on="noise"), pn.Scores(on="signal"), pn.MarkovChain(weight=0), pn.Cardinality()]
    weights = pn.ProductOfExperts(range(3), experts, learn_weights=True).fit(X, paths.tolist()).weights_
    assert 0 < weights["knn"] < 0.3 and weights["scores"] > 2 and weights["markov"] == 0


def test_a_story_that_breaks_a_hard_factor_is_reported(caplog):
    graphs, y = drawn_stories(False, 3)
    assert learning.learn_weights(graphs, [*y[:2], ["c"] * 4]) == learning.learn_weights(graphs[:2], y[:2])
    assert "stories [2]" in caplog.text


def test_a_torch_module_trains_end_to_end_and_saves_as_arrays(tmp_path):
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    paths = random.integers(3, size=(24, 5))
    X = list(np.eye(3)[paths][..., ::-1] + random.normal(0, 0.2, (24, 5, 3)))
    y = [[None, *path[1:]] for path in paths.tolist()]
    module = torch.nn.Linear(3, 3)
    before = module.weight.clone()
    model = pn.ProductOfExperts(range(3), [pn.Neural(module), pn.MarkovChain()], learn_weights=True).fit(X[:16], y[:16])
    assert model.score(X[16:], paths[16:]) > 0.9
    assert torch.equal(module.weight, before)
    model.save(tmp_path / "m.pgm")
    assert pn.load(tmp_path / "m.pgm", {"neural": torch.nn.Linear(3, 3)}).decode(X) == model.decode(X)
