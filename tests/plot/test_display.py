import base64

import made_annotations
import matplotlib
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib import pyplot

import pgm_narr as pn
from pgm_narr import propp, relations
from pgm_narr.bayesnet import BayesianNetwork

matplotlib.use("agg")
GRAPH = pn.FactorGraph(["<b>", "c"], [pn.Unary([[1, 0], [0, 1]])])
STORIES = [
    propp.Story(name, [propp.Segment(label="A", position=0.1), propp.Segment(label="W", position=0.9)]) for name in "ab"
]
TAGGER = propp.Tagger.thesis(features=["position"])


def shown(value):
    return DisplayFormatter().format(value)[0]


@pytest.mark.parametrize(
    "value",
    [
        GRAPH,
        GRAPH.posterior(),
        pn.at_most("A", 1),
        BayesianNetwork([("a", "b")]).fit([{"a": 0, "b": 1}]),
        relations.Network.paper().fit(
            [relations.Document("d", [relations.Link(relation="RESULT", features={"tense": "past"})])]
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_pictures_show_once_beside_a_short_repr(value):
    pyplot.close("all")  # what other tests drew
    found = shown(value)
    assert base64.b64decode(found["image/png"]).startswith(b"\x89PNG")
    assert len(found["text/plain"]) < 200
    assert not pyplot.get_fignums()


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (GRAPH.decode, "&lt;b&gt; c"),
        (lambda: pn.ProductOfExperts("ab", [pn.KNN(name="<b>", weight=0.25)]), "0.250"),
        (lambda: propp.Tagger.thesis(features=["position"]).fit(STORIES), "cardinality"),
        (lambda: propp.evaluate(TAGGER, STORIES), "1.000"),
        (lambda: made_annotations.spans(made_annotations.AWKWARD), "&lt;script&gt;"),
        (lambda: made_annotations.spans(made_annotations.TEXTS["long"], tales=8), "And 5 more"),
        (lambda: made_annotations.clauses(made_annotations.AWKWARD), "&lt;script&gt;"),
    ],
)
def test_models_and_results_show_as_escaped_html(make, expected):
    found = shown(make())
    assert expected in found["text/html"] and "<script" not in found["text/html"]
    assert len(found["text/plain"]) < 300


@pytest.mark.parametrize("value", [TAGGER, relations.Network(), BayesianNetwork([("a", "b")])])
def test_with_nothing_to_draw_the_repr_shows(value):
    assert value._repr_mimebundle_() == {}
