import itertools
import pickle
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pgm_narr as pn
from pgm_narr.bayesnet import BayesianNetwork, elimination, naive_bayes, tree_augmented
from pgm_narr.core import limits

WEATHER = {"rain": ["no", "yes"], "grass": ["dry", "wet"]}


def weather():
    return BayesianNetwork([("rain", "grass")], WEATHER, {"rain": [0.8, 0.2], "grass": [[0.75, 0.25], [0.0, 1.0]]})


def drawn(seed, nodes=6, density=0.5, zeros=0.0, fewest_states=1):
    """A network with loops, nodes of unequal size, and edges and nodes in no helpful order."""
    random = np.random.default_rng(seed)
    edges = [(f"n{a}", f"n{b}") for a, b in itertools.combinations(range(nodes), 2) if random.random() < density]
    random.shuffle(edges)
    states = {f"n{i}": [f"s{k}" for k in range(random.integers(fewest_states, 5))] for i in random.permutation(nodes)}
    tables = {}
    for node in states:
        shape = [len(states[parent]) for parent, child in edges if child == node] + [len(states[node])]
        table = random.gamma(0.7, size=shape) * (random.random(shape) >= zeros)
        table[..., 0] += 0.01
        tables[node] = table / table.sum(axis=-1, keepdims=True)
    return BayesianNetwork(edges, states, tables).fit([])


def with_holes(network, rows, seed):
    """Sampled rows in which some nodes are always seen, some never and some at times."""
    random = np.random.default_rng(seed)
    sample = network.sample(rows, seed)
    return np.where(random.random(sample.shape) < random.choice([0, 0.4, 0.4, 1], sample.shape[1]), -1, sample)


def enumerated(network, query, row, soft=None):
    nodes = list(network.states_)
    result = np.zeros([len(network.states_[node]) for node in query])
    choices = [range(len(network.states_[node])) if seen < 0 else [seen] for node, seen in zip(nodes, row, strict=True)]
    for values in itertools.product(*choices):
        state = dict(zip(nodes, values, strict=True))
        weight = np.prod([network.tables_[n][tuple(state[m] for m in [*network.parents_[n], n])] for n in nodes])
        weight *= np.exp(sum(scores[state[node]] for node, scores in (soft or {}).items()))
        result[tuple(state[node] for node in query)] += weight
    return result / result.sum()


@pytest.mark.parametrize("seed", range(25))
def test_posteriors_equal_enumeration(seed):
    network = drawn(seed, zeros=0.2 * (seed % 2))
    rows = with_holes(network, 400, seed)
    for query in [[node] for node in network.states_] + [["n4", "n0"], ["n1", "n5", "n2"]]:
        answers = network.posterior(query, rows)
        for index in range(0, 400, 80):
            np.testing.assert_allclose(answers[index], enumerated(network, query, rows[index]), atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
def test_soft_evidence_equals_enumeration(seed):
    network = drawn(seed)
    rows = with_holes(network, 6, seed)
    random = np.random.default_rng(seed)
    soft = {node: random.normal(size=(6, len(network.states_[node]))) for node in ("n1", "n3", "n5")}
    answers = network.posterior("n1", rows, soft=soft)
    for index, row in enumerate(rows):
        expected = enumerated(network, ["n1"], row, {node: scores[index] for node, scores in soft.items()})
        np.testing.assert_allclose(answers[index], expected, atol=1e-12)


def test_a_batch_equals_its_rows_even_when_it_is_split(monkeypatch):
    network = drawn(3, nodes=9)
    rows = with_holes(network, 60, 1)
    soft = {"n5": np.random.default_rng(0).normal(size=(60, len(network.states_["n5"])))}
    singly = np.concatenate([network.posterior("n2", rows[[i]], soft={"n5": soft["n5"][i]}) for i in range(60)])
    np.testing.assert_allclose(network.posterior("n2", rows, soft=soft), singly, atol=1e-12)
    for threshold in ("_WORKING_CELLS", "_WORTH_A_SPLIT"):
        monkeypatch.setattr(elimination, threshold, 20)
        np.testing.assert_allclose(network.posterior("n2", rows, soft=soft), singly, atol=1e-12)


def test_posteriors_agree_with_pgmpy():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pytest.importorskip("pgmpy", reason="the bench extra is not installed")
        from pgmpy.factors.discrete import TabularCPD
        from pgmpy.inference import VariableElimination
        from pgmpy.models import DiscreteBayesianNetwork

    for seed in range(5):
        network = drawn(seed, nodes=10, density=0.35, fewest_states=2)
        peer = DiscreteBayesianNetwork(network.to_networkx())
        for node, table in network.tables_.items():
            size = table.shape[-1]
            peer.add_cpds(TabularCPD(node, size, table.reshape(-1, size).T, network.parents_[node], table.shape[:-1]))
        rows = with_holes(network, 5, seed)
        rows[:, list(network.states_).index("n3")] = -1
        for row, answer in zip(rows, network.posterior("n3", rows), strict=True):
            evidence = {node: int(seen) for node, seen in zip(network.states_, row, strict=True) if seen >= 0}
            expected = VariableElimination(peer).query(["n3"], evidence, show_progress=False).values
            np.testing.assert_allclose(answer, expected, atol=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_pomegranate_holds_the_same_distribution(seed):
    network = drawn(seed, fewest_states=2)
    rows = network.sample(10)
    peer = network.to_pomegranate()
    joint = network.posterior(list(network.states_))[0]
    np.testing.assert_allclose(peer.log_probability(rows).numpy(), np.log(joint[tuple(rows.T)]), atol=1e-4)
    back = BayesianNetwork.from_pomegranate(peer, network.states_)
    assert back.parents_ == network.parents_
    np.testing.assert_allclose(back.posterior(list(back.states_))[0], joint, atol=1e-6)


def test_belief_propagation_crosses_a_long_chain():
    nodes = [f"n{i}" for i in range(30)]
    tables = dict.fromkeys(nodes, ((0.99, 0.01), (0.02, 0.98))) | {"n0": (0.5, 0.5)}
    chain = BayesianNetwork(list(itertools.pairwise(nodes)), dict.fromkeys(nodes, (0, 1)), tables)
    evidence, soft = {"n29": [0, 1, None]}, {"n0": [0.0, 0.5]}
    approximate = chain.posterior("n0", evidence, soft=soft, method="pomegranate")
    np.testing.assert_allclose(approximate, chain.posterior("n0", evidence, soft=soft), atol=1e-3)
    with pytest.raises(pn.Unsupported, match="one node"):
        chain.posterior(["n0", "n1"], method="pomegranate")


def test_belief_propagation_takes_a_constant_column():
    rows = {"a": [0, 1, 1, 0], "b": ["x"] * 4, "c": [0, 1, 1, 1]}
    network = BayesianNetwork(naive_bayes("a", rows)).fit(rows)
    evidence = {"b": ["x", "x", None], "c": [0, 1, 1]}
    approximate = network.posterior("a", evidence, method="pomegranate")
    np.testing.assert_allclose(approximate, network.posterior("a", evidence), atol=1e-5)


def test_every_form_of_evidence_reads_alike_and_an_unseen_value_is_unobserved():
    values = ["wet", "dry", None, "frozen", float("nan")]
    expected = [[0.5, 0.5], [1, 0], [0.8, 0.2], [0.8, 0.2], [0.8, 0.2]]
    frame = pd.DataFrame({"grass": values})
    forms = [{"grass": values}, [{"grass": value} for value in values], frame, frame.astype("category")]
    for evidence in [*forms, np.array([[-1, 1], [-1, 0], [-1, -1], [-1, 7], [-1, -1]])]:
        np.testing.assert_allclose(weather().posterior("rain", evidence), expected)
    assert weather().query("rain", {"grass": "wet"}).loc[0, "yes"] == pytest.approx(0.5)
    assert weather().most_probable("grass", {"rain": ["yes", "no"]}) == ["wet", "dry"]
    assert weather().posterior("rain", []).shape == (0, 2)


@pytest.mark.parametrize("method", ["exact", "pomegranate"])
def test_impossible_evidence_names_its_row(method):
    with pytest.raises(pn.Infeasible, match="row 1"):
        weather().posterior("rain", {"rain": ["no", "yes"], "grass": "dry"}, method=method)


def test_thousands_of_features_and_huge_soft_evidence_stay_normalised():
    features = [f"f{i}" for i in range(1500)]
    tables = dict.fromkeys(features, ((0.999, 0.001), (0.001, 0.999))) | {"y": (0.5, 0.5)}
    network = BayesianNetwork(naive_bayes("y", features), dict.fromkeys(tables, (0, 1)), tables)
    evidence = {name: int(index >= 750) for index, name in enumerate(features)}
    np.testing.assert_allclose(network.posterior("y", evidence, soft={"y": [1e6, 1e6]}), [[0.5, 0.5]], atol=1e-6)


def test_no_soft_evidence_outvotes_an_impossibility():
    answer = weather().posterior("rain", {"rain": "yes"}, soft={"grass": [1e9, 0.0]})
    np.testing.assert_array_equal(answer, [[0.0, 1.0]])


def test_counts_are_smoothed_and_rows_count_where_they_are_complete():
    rows = {"rain": ["yes", "yes", "no", None], "grass": ["wet", None, "dry", "wet"]}
    network = BayesianNetwork([("rain", "grass")], WEATHER | {"rain": ["no", "yes", "hail"]}).fit(rows).fit(rows)
    np.testing.assert_allclose(network.tables_["rain"], np.array([2, 3, 1]) / 6)
    np.testing.assert_allclose(network.table("grass"), [[2 / 3, 1 / 3], [1 / 3, 2 / 3], [0.5, 0.5]])


def test_the_learned_tree_is_the_true_one_when_columns_differ_in_size():
    random = np.random.default_rng(0)
    rows = {"y": random.integers(2, size=4000), "a": random.integers(9, size=4000)}
    for node, parent, size in [("b", "a", 3), ("c", "b", 7), ("d", "a", 2)]:
        rows[node] = np.where(random.random(4000) < 0.8, rows[parent] % size, random.integers(size, size=4000))
    assert set(tree_augmented(rows, "y")) == {*naive_bayes("y", "abcd"), ("a", "b"), ("b", "c"), ("a", "d")}


def test_mistakes_are_named():
    with pytest.raises(pn.InputError, match="nearest: grass"):
        weather().posterior("rain", {"gras": "wet"})
    with pytest.raises(pn.InputError, match=r"row 1: unknown state of 'rain' 'yess' \(nearest: yes"):
        BayesianNetwork(states=WEATHER).fit({"rain": ["no", "yess"]})
    with pytest.raises(pn.InputError, match="cycle"):
        BayesianNetwork(nx.DiGraph([("rain", "grass"), ("grass", "rain")]), WEATHER).fit([])
    with pytest.raises(pn.InputError, match="sum to 1"):
        BayesianNetwork(states=WEATHER, tables={"rain": [0.5, 0.6]}).fit([])
    with pytest.raises(pn.NotFitted):
        BayesianNetwork(states=WEATHER).posterior("rain")


def test_tables_past_the_limit_are_refused(monkeypatch):
    states = {f"n{i}": range(100) for i in range(9)}
    with pytest.raises(pn.LimitError, match="table of 'n0'"):
        BayesianNetwork([(parent, "n0") for parent in list(states)[1:]], states).fit([])
    grid = nx.relabel_nodes(nx.DiGraph(nx.grid_2d_graph(8, 8).edges), str)
    network = BayesianNetwork(grid, dict.fromkeys(grid, range(3))).fit([])
    monkeypatch.setattr(limits, "NETWORK_TABLE_CELLS", 1000)
    with pytest.raises(pn.LimitError, match="exact inference"):
        network.posterior("(7, 7)")


@pytest.mark.parametrize("seed", range(5))
def test_saving_and_pickling_keep_states_and_answers(seed, tmp_path):
    source = drawn(seed)
    rows = pd.DataFrame(source.sample(50, seed) * 10, columns=list(source.states_))
    network = BayesianNetwork(source.to_networkx()).fit(rows)
    assert network.save(tmp_path / "network.pgm") == []
    for copy in (pn.load(tmp_path / "network.pgm"), pickle.loads(pickle.dumps(network))):
        assert repr(copy.states_) == repr(network.states_)
        np.testing.assert_array_equal(copy.posterior("n0", rows[["n4"]]), network.posterior("n0", rows[["n4"]]))


def test_a_format_1_file_still_opens():
    network = pn.load(Path(__file__).with_name("format1.pgm"))
    np.testing.assert_allclose(network.posterior("rain", {"grass": "wet"}), [[0.5, 0.5]])


@pytest.mark.parametrize("evidence", [{"grass": "Wet"}, {"grass": ["dry", "wte"]}, pd.DataFrame({"grass": ["Wet"]})])
def test_a_query_names_the_nearest_state(evidence):
    with pytest.raises(pn.InputError, match=r"unknown state of 'grass'.*nearest: wet"):
        weather().query("rain", evidence)
    assert weather().query("rain", evidence, unseen="unobserved")["yes"].iloc[-1] == pytest.approx(0.2)
    assert weather().most_probable("rain", evidence)[-1] == "no"


def test_a_typed_value_is_checked_in_every_query():
    numbered = BayesianNetwork([("x", "y")]).fit({"x": [0, 1], "y": [0, 1]})
    for ask in numbered.query, numbered.posterior:
        with pytest.raises(pn.InputError, match=r"'1' \(valid: 0 \(int\), 1 \(int\)"):
            ask("x", {"y": "1"})
    with pytest.raises(pn.InputError, match="row 1: unknown state of 'y' 7"):
        numbered.query("x", np.array([[-1, 0], [-1, 7]]))
    assert numbered.query("x", {"y": [None, float("nan")]})[0].tolist() == [0.5, 0.5]
