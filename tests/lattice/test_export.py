"""Other libraries read our graphs, and agree."""

import math

import networkx
import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr.testing import all_scores, random_graph, true_posterior


def feasible_graphs(count):
    graphs = (random_graph(seed) for seed in range(count))
    return [each for each in graphs if each.length and max(all_scores(each).values()) > -math.inf]


@pytest.mark.parametrize("suffix", [".uai", ".LG"])
def test_toulbar2_finds_our_optimum(suffix, tmp_path):
    toulbar2 = pytest.importorskip("pytoulbar2")
    for graph in feasible_graphs(50):
        graph.to_uai(path := tmp_path / f"graph{suffix}")
        network = toulbar2.CFN(resolution=7, verbose=-1)
        network.Read(str(path))
        labels = graph.labels.names(np.array(network.Solve()[0][: graph.length]))
        assert graph.score(labels) == pytest.approx(graph.decode().score, abs=1e-4)


def test_pgmpy_finds_our_marginals():
    inference = pytest.importorskip("pgmpy.inference")
    for graph in feasible_graphs(25):
        model, truth = graph.to_pgmpy(), true_posterior(graph)
        found = inference.VariableElimination(model).query(["y0"], show_progress=False)
        assert found.state_names["y0"] == list(graph.labels)
        assert found.values / found.values.sum() == pytest.approx(truth.marginals[0])
        assert math.log(found.values.sum()) == pytest.approx(truth.log_partition)


def test_what_a_network_cannot_hold_is_refused(tmp_path):
    with pytest.raises(pn.InputError, match=r"positions \[1\].*\.LG"):
        pn.FactorGraph("ab", [pn.Unary([[0, 0], [0, -1e4]])]).to_uai(tmp_path / "graph.uai")
    with pytest.raises(pn.Unsupported, match="Global factor 'len'"):
        pn.FactorGraph("ab", [pn.Global(len)], 40).to_uai(tmp_path / "graph.uai")
    assert not list(tmp_path.iterdir())


def test_networkx_has_the_real_cycles():
    chain = pn.FactorGraph("ab", [pn.Unary(np.zeros((6, 2))), pn.forbid_transition("a", "b")])
    assert networkx.is_tree(chain.to_networkx())
    skip = chain.with_factors(pn.Table([1, -2], np.eye(2), name="skip")).to_networkx()
    assert set(skip["skip"]) == {1, 4}
    assert [{node for node in cycle if isinstance(node, int)} for cycle in networkx.cycle_basis(skip)] == [{1, 2, 3, 4}]
