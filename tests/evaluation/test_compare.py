import itertools
from functools import partial

import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr.evaluation.comparison import parse_decoder


def trap():
    """Greedy takes a first, for 1 in all; the best is b b, for 3."""
    return pn.FactorGraph("ab", [pn.Unary([[1.0, 0.0], [0.0, 0.0]]), pn.Pairwise([[[0.0, -1.0], [0.0, 3.0]]])])


def test_search_errors_are_told_from_model_errors():
    gold = [["b", "b"], ["a", "a"], ["a", None]]
    table = pn.compare([trap()] * 3, ["greedy", "exact"], gold).set_index("decoder")
    shown = ["search_errors", "model_errors", "score_gap", "accuracy", "optimum_known"]
    assert table.loc["greedy", shown].tolist() == [3, 0, 2.0, 3 / 5, 3]
    assert table.loc["exact", shown].tolist() == [0, 2, 0.0, 2 / 5, 3]
    assert table.loc["exact", "proved"] == 3 and (table.seconds > 0).all()


def test_gaps_are_those_to_the_enumerated_optimum():
    random = np.random.default_rng(0)
    graphs = [
        pn.FactorGraph("abc", [pn.Unary(random.normal(size=(length, 3))), pn.Counts(3 * random.normal(size=(3, 3)))])
        for length in (1, 3, 5, 6)
    ]
    rows = pn.compare(graphs, [("beam", {"width": 2})], per_graph=True)
    best = [max(map(graph.score, map(list, itertools.product("abc", repeat=graph.length)))) for graph in graphs]
    gaps = np.subtract(best, [graph.decode("beam", width=2).score for graph in graphs])
    assert rows.score_gap.tolist() == pytest.approx(gaps)
    assert rows.search_error.tolist() == list(gaps > 1e-9) and rows.search_error.any()


def test_the_default_is_beam_widths_against_exact():
    table = pn.compare([trap()])
    assert table.width.tolist()[:5] == [1, 10, 100, 1_000, 10_000] and table.decoder.iloc[-1] == "exact"
    assert table.search_errors.tolist() == [1, 0, 0, 0, 0, 0] and "accuracy" not in table


def test_a_users_decoder_is_scored_by_the_graph_not_by_its_claims():
    def boastful(lattice):
        return pn.Decoding(["a", "a"], score=100.0, upper_bound=100.0, optimal=True)

    table = pn.compare([trap()], {"mine": boastful, "ours": "exact"})
    assert table[["decoder", "score_gap", "proved"]].to_numpy().tolist() == [["mine", 2.0, 0], ["ours", 0.0, 1]]


def test_a_decoder_that_cannot_answer_gets_its_row_and_its_reason():
    graph = trap().with_factors(pn.Counts(np.array([[0.0, 1.0], [0.0, 0.5]]), name="tally"))
    row = pn.compare([graph], ["viterbi", "exact"], [["b", "b"]]).iloc[0]
    assert (row.failed, row.search_errors, row.accuracy) == (1, 1, 0) and "tally" in row.note


@pytest.mark.parametrize(
    "arguments, message",
    [
        ((["exakt"],), "unknown decoder 'exakt'"),
        ((["beam:widht=3"],), "unknown option 'widht'"),
        (([3],), "a decoder is a name"),
        (([],), "at least one decoder"),
        ((None, [["a"]]), "one label or None for each position"),
        ((None, [["a", "c"]]), "gold labels of graph 0"),
    ],
)
def test_mistakes_are_refused(arguments, message):
    with pytest.raises(pn.InputError, match=message):
        pn.compare([trap()], *arguments)


def test_marginal_algorithms_are_measured_against_the_exact_posterior():
    def uniform(lattice):
        return np.full(lattice.unary.shape, 0.5)

    graph = trap().with_factors(pn.Table([0, 1], np.eye(2)))
    truth = pn.testing.true_posterior(graph)
    graphs = [graph, graph.with_factors(pn.Global(len, name="size"))]
    table = pn.compare(graphs, ["exact", "mean_field", uniform], [["b", "b"]] * 2, query="marginals")
    exact, mean_field, mine = (row for _, row in table.iterrows())
    assert (exact.marginal_error, exact.log_partition_error, exact.accuracy) == pytest.approx((0, 0, 1))
    assert mean_field.log_partition_error == pytest.approx(
        truth.log_partition - graph.posterior("mean_field").log_partition
    )
    assert mean_field.failed == 1 and "size" in mean_field.note
    assert mine.marginal_error == pytest.approx(np.abs(truth.marginals - 0.5).max()) and np.isnan(
        mine.log_partition_error
    )
    assert [len(each.lines) for each in pn.plot.marginal_errors(table)] == [3, 3]
    with pytest.raises(pn.InputError, match="nearest: marginals"):
        pn.compare(graphs, query="marginal")


def test_spellings_of_a_decoder():
    options = {"width": 1000, "merge": True, "lookahead": False, "time_limit": 0.5, "node_limit": None}
    assert parse_decoder("beam: width=1_000, merge, lookahead=False, time-limit=.5, node_limit=None") == (
        "beam",
        options,
    )
    assert parse_decoder(("beam:merge", {"width": 3})) == ("beam", {"merge": True, "width": 3})
    assert parse_decoder(partial(max, width=3)) == (max, {"width": 3})
