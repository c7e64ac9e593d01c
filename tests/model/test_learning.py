import math
from itertools import combinations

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


class Weighted(pn.Expert):
    def __init__(self, own=1.0):
        self.own = own

    def factor(self, x):
        return pn.Unary(x, weight=self.own)


def test_a_factors_own_weight_changes_nothing_that_is_learned():
    graphs, y = drawn_stories(False, 20)
    X = [graph.factors[0].scores for graph in graphs]
    light, plain = (pn.ProductOfExperts("abc", [Weighted(own)], learn_weights=True).fit(X, y) for own in (0.1, 1))
    assert light.compile(X[0]).factors[0].weight == pytest.approx(plain.weights_["weighted"])


def test_log_z_keeps_the_given_labels_so_a_loss_is_never_negative():
    for seed in range(10):
        graph = drawn_stories(False, seed + 1)[0][-1]
        own = graph.compile().to_torch().unary
        agreeing = graph.given(["a", None, "c", "b"])
        loss = pn.log_partition(graph, own) - pn.log_partition(agreeing, own)
        assert loss.item() == pytest.approx(graph.posterior().log_partition - agreeing.posterior().log_partition)
        assert loss > 0


class Scale(torch.nn.Module):
    def __init__(self, factor, shape=()):
        super().__init__()
        self.factor, self.scale = factor, torch.nn.Parameter(torch.zeros(shape))

    def forward(self):
        return self.factor, self.scale


def repeats(labels):
    return float(labels[0] == labels[-1])


ONES = pn.Automaton([[0, 1], [0, 1]], [[1, 1], [1, -np.inf]], final=[0, 0.5])
SCALED = [
    (pn.pattern("a b", penalty=1.0), -1.5),
    (ONES, [[1.0, -1.0], [0.0, 0.0]]),
    (ONES.replace(at_leaves=True), [[1.0, -1.0], [0.0, 0.0]]),
    (pn.Pairwise(np.ones((2, 2, 2))), [[-1.5, 0.0], [0.0, 1.0]]),
    (pn.Counts(np.ones((2, 3))), [[0.0, 1.5, -1.0], [0.0, 0.0, 0.0]]),
    (pn.Table([-1, 0], np.ones((2, 2))), [[-1.0, 1.0], [0.0, 0.0]]),
    (pn.Global(repeats, 1.0), -1.5),
]


@pytest.mark.parametrize(("factor", "truth"), SCALED)
def test_parameters_of_either_sign_are_learned_in_any_shape(factor, truth, tmp_path):
    def model(module, epochs):
        return pn.ProductOfExperts("ab", [pn.Neural(module, epochs, 0.05, reads_input=False)])

    def chances(fitted):
        scores = np.array(list(all_scores(fitted.compile(X[0])).values()))
        return np.exp(scores - np.logaddexp.reduce(scores))

    source = Scale(factor, np.shape(truth))
    source.scale.data, X = torch.tensor(truth), [np.zeros(3)]
    source = model(source, 0).fit(X, [None])
    wanted = chances(source)
    sequences = list(all_scores(source.compile(X[0])))
    y = [list(labels) for labels, chance in zip(sequences, wanted, strict=True) for _ in range(round(40 * chance))]
    learned = model(Scale(factor, np.shape(truth)), 12).fit(X * len(y), y)
    assert np.abs(chances(learned) - wanted).max() < 0.05
    learned.save(tmp_path / "m.pgm")
    assert chances(pn.load(tmp_path / "m.pgm", {"neural": Scale(factor, np.shape(truth))})) == pytest.approx(
        chances(learned)
    )


def test_a_bfloat16_module_trains_and_saves_and_leaves_the_generator_alone(tmp_path):
    X, y = [np.eye(2)[[0, 1, 1]]], [["a", "b", "b"]]
    modules = [torch.nn.Linear(2, 2).bfloat16() for _ in range(2)]
    before = torch.get_rng_state()
    model = pn.ProductOfExperts("ab", [pn.Neural(modules[0], 20, 0.2)]).fit(X, y)
    assert torch.equal(torch.get_rng_state(), before) and model.predict(X) == y
    model.save(tmp_path / "m.pgm")
    assert pn.load(tmp_path / "m.pgm", {"neural": modules[1]}).decode(X) == model.decode(X)


class SkipChain(pn.Expert):
    def factor(self, words):
        return [
            pn.Table(pair, np.eye(2)) for pair in combinations(range(len(words)), 2) if len(set(words[[*pair]])) == 1
        ]


def test_an_experts_tables_share_one_learned_weight():
    X = list(np.random.default_rng(0).integers(4, size=(40, 4)))
    source, plain = (pn.ProductOfExperts("ab", [SkipChain()]).fit(X, [None] * 40) for _ in range(2))
    source.weights_["skipchain"] = 2.0
    y = [source.compile(x).sample(1, seed)[0] for seed, x in enumerate(X)]
    tables = [all_scores(plain.compile(x)) for x in X]

    def loss(logs):
        weight = np.exp(logs[0])
        sums = sum(np.logaddexp.reduce([weight * score for score in table.values()]) for table in tables)
        gold = sum(table[tuple(labels)] for table, labels in zip(tables, y, strict=True))
        return sums - weight * gold + learning.PRIOR / 2 * logs @ logs

    learned = pn.ProductOfExperts("ab", [SkipChain()], learn_weights=True).fit(X, y).weights_
    assert learned == {"skipchain": pytest.approx(np.exp(minimize(loss, [0.0]).x[0]), rel=0.05)}


def test_stories_without_labels_take_no_place_in_the_inner_folds_or_in_the_score():
    X, y = [np.array([[0.0], [1.0], [0.1]])] * 6, [list("aba"), None, None, None, None, list("aba")]
    model = pn.ProductOfExperts("ab", [pn.KNN(k=1)], learn_weights=True).fit(X, y)
    assert model.score(X, y) == 1
    assert model.decode(X)[0].stats["method"] == "viterbi"
    with pytest.raises(pn.InputError, match="at least two stories with labels"):
        model.fit(X[:5], y[:5])
