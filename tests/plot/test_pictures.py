from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot

import pgm_narr as pn
from pgm_narr import plot, propp
from pgm_narr.bayesnet import BayesianNetwork

matplotlib.use("agg")
RANDOM = np.random.default_rng(0)
NAME = r"a very long name with $\nosuch{$ in it that goes on and on"
SHORT = pn.FactorGraph(
    ["a", "b", "c"],
    [
        pn.Unary(RANDOM.normal(size=(3, 3))),
        pn.Pairwise(RANDOM.normal(size=(2, 3, 3))),
        pn.precedence("a", "b"),
        pn.Counts(RANDOM.normal(size=(3, 2)), weight=0.5),
        pn.Global(lambda labels: 0.0, 0.0, weight=0),
    ],
)
LONG = pn.FactorGraph(
    propp.FUNCTIONS,
    [*(pn.Unary(RANDOM.normal(size=(300, 34)), name=f"{number} {NAME}") for number in range(8)), propp.rules()],
)
# A beam of one takes "a" for its first score, and then cannot reach the reward for "b" after "b".
TRAP = pn.FactorGraph("ab", [pn.Unary([[1, 0], [0, 0]]), pn.Pairwise([[[0, -1], [0, 5]]])])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def network(edges):
    return BayesianNetwork(edges, {node: [0, 1] for edge in edges for node in edge}).fit([])


def many_labels(count):
    return [[f"label {number}" for number in RANDOM.integers(count, size=600)]]


def beams():
    decoders = [f"beam:width={width}{option}" for option in ("", ",merge") for width in (1, 10, 1000)]
    return pn.compare([TRAP], [*decoders, "exact"], [["b", "b"]])


PICTURES = {
    **{
        f"{size} {draw.__name__}": lambda draw=draw, graph=graph: draw(graph)
        for draw in (plot.factor_graph, plot.lattice, plot.marginals, plot.contributions)
        for size, graph in (("short", SHORT), ("long", LONG))
    },
    "one position": lambda: plot.lattice(pn.FactorGraph("a", [pn.Unary([[0]])])),
    "no position": lambda: plot.factor_graph(pn.FactorGraph("a", [pn.at_most("a", 1)], length=0)),
    "short automaton": lambda: plot.automaton(pn.pattern("H .* I K", penalty=2)),
    "dense automaton": lambda: plot.automaton(
        pn.Automaton(RANDOM.integers(5, size=(5, 4)), RANDOM.normal(size=(5, 4)))
    ),
    "long automaton": lambda: plot.automaton(propp.rules(0)),
    "huge automaton": lambda: plot.automaton(pn.Automaton(np.zeros((900, 300)), np.zeros((900, 300)))),
    "short network": lambda: plot.network(network([("rain", NAME)])),
    "long network": lambda: plot.network(
        network([("top", f"node {n}") for n in range(20)] + [(f"node {n // 2}", f"node {n}") for n in range(1, 20)])
    ),
    "short confusion": lambda: plot.confusion([["a", NAME]], [["a", "a"]]),
    "long confusion": lambda: plot.confusion(many_labels(34), many_labels(34)),
    "huge confusion": lambda: plot.confusion(many_labels(200), many_labels(200)),
    "one curve": lambda: plot.width_curve(beams(), "score_gap"),
    "three curves": lambda: plot.width_curve(beams())[0],
}


def drawn_texts(figure, monkeypatch):
    """Each text that is really drawn, and its box."""
    found, draw = {}, matplotlib.text.Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = text.get_window_extent(renderer).padded(-1)
        draw(text, renderer)

    monkeypatch.setattr(matplotlib.text.Text, "draw", record)
    figure.canvas.draw()
    return found


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PICTURES)
def test_no_text_overlaps_or_is_cut_off(name, monkeypatch):
    figure = PICTURES[name]().figure
    boxes = drawn_texts(figure, monkeypatch)
    assert boxes
    assert [text for text, box in boxes.items() if (box.p0 < 0).any() or (box.p1 > figure.bbox.p1).any()] == []
    assert [pair for pair in combinations(boxes, 2) if boxes[pair[0]].overlaps(boxes[pair[1]])] == []


@pytest.mark.parametrize("draw", [plot.factor_graph, plot.lattice, plot.marginals, plot.contributions])
def test_given_axes_are_used(draw):
    _, (_, mine) = pyplot.subplots(1, 2)
    assert draw(SHORT, ax=mine) is mine and mine.has_data()
    assert len(pyplot.get_fignums()) == 1


def test_the_lattice_shows_where_the_beam_went_wrong():
    lines = {line.get_label(): line.get_xydata().tolist() for line in plot.lattice(TRAP, width=1).lines}
    assert lines == {
        "optimal: 5.00": [[0, 1], [1, 1]],
        "the beam's answer: 1.00": [[0, 0], [1, 0]],
        "dropped from the beam": [[0, 1]],
    }
    assert len(plot.lattice(TRAP, width=2).lines) == 2


def cells(ax):
    return ax.images[0].get_array().filled(np.nan)


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_marginals_are_the_posterior():
    ax = plot.marginals(SHORT, ["c", None, "b"], positions=slice(1, 3))
    rows = SHORT.labels.indices(names(ax.yaxis))
    assert cells(ax) == pytest.approx(SHORT.posterior().marginals[1:, rows].T)
    assert ax.collections[0].get_offsets().tolist() == [[2, names(ax.yaxis).index("b")]]
    assert ax.get_xlabel() == "position (1 to 2 of 3)"


def test_contributions_add_up_to_the_score_or_the_margin():
    assert cells(plot.contributions(SHORT))[:, -1].sum() == pytest.approx(SHORT.decode().score)
    assert cells(plot.contributions(TRAP, against=["a", "a"]))[:, -1].sum() == 4
    ax = plot.contributions(TRAP, against="runner-up")
    assert cells(ax).tolist() == [[-1, 5, 4], [-1, 5, 4]]
    assert names(ax.yaxis) == ["0: b over a", "1: b over a"]
    assert names(plot.contributions(TRAP.given({0: "b"}), against="runner-up").yaxis) == ["0: b", "1: b over a"]


def test_an_automatons_arrows_are_labelled():
    texts = {text.get_text() for text in plot.automaton(pn.precedence("H", "I", penalty=2)).texts}
    assert texts == {"False", "True", "H", "I / −2\nother", "any"}


def test_each_kind_of_beam_has_its_own_curve():
    lines = {line.get_label(): list(line.get_ydata()) for line in plot.width_curve(beams(), "search_errors").lines}
    assert lines == {"beam": [1, 0, 0], "beam(merge=True)": [1, 0, 0], "exact": [0, 0]}
    titled = pn.compare([TRAP], {"narrow": "beam:width=1", "wide": "beam:width=9"})
    assert [list(line.get_xdata()) for line in plot.width_curve(titled, "seconds").lines] == [[1, 9]]


def test_confusion_has_gold_in_rows():
    ax = plot.confusion([["a", "a", "b", None]], [["a", "b", "b", "a"]])
    assert cells(ax).tolist() == [[0.5, 0.5], [0, 1]]
    assert ax.get_title("left") == "2 of 3 right"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plot.lattice(pn.ProductOfExperts("ab", [])), "compile"),
        (lambda: plot.automaton(pn.MarkovChain()), "graph.factors"),
        (lambda: plot.marginals(SHORT, ["a"]), "1 labels"),
        (lambda: plot.marginals(SHORT, positions=slice(7, 9)), "no position"),
        (lambda: plot.contributions(SHORT, positions=2), "slice"),
        (lambda: plot.contributions(SHORT, against="runnerup"), "runner-up"),
        (lambda: plot.factor_graph(SHORT, ["a", "b", "z"]), "unknown label"),
        (lambda: plot.width_curve(pn.compare([TRAP], ["exact"])), "width"),
        (lambda: plot.width_curve(beams(), "second"), "nearest: seconds"),
        (lambda: plot.confusion(["a"], ["a"]), "each story"),
        (lambda: plot.network(SHORT), "fitted network"),
        (lambda: plot.page("Once upon a time"), "annotate"),
    ],
)
def test_bad_input_is_named_and_leaves_no_figure(call, message):
    with pytest.raises(pn.InputError, match=message):
        call()
    assert not pyplot.get_fignums()
