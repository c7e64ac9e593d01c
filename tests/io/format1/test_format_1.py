"""Files of format 1 must open in every release, and give the answers that they gave when they were written.

Never rebuild these files: a failure here means that users' saved models would break.
"""

import json
from pathlib import Path

import pytest

import pgm_narr as pn
from pgm_narr.propp import Segment, Story

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))


def check(results, name, tolerance=1e-9):
    assert [result.labels for result in results] == ANSWERS[name]["labels"]
    assert [result.score for result in results] == pytest.approx(ANSWERS[name]["scores"], rel=tolerance)


def test_product_of_experts():
    model = pn.load(HERE / "product.pgm", parts={"ending": lambda labels: 0.0 if labels[-1] == 30 else -0.5})
    assert list(model.named_experts) == ANSWERS["product"]["parts"]
    check(model.decode(ANSWERS["product"]["inputs"]), "product")


def test_fixed_factors():
    check(pn.load(HERE / "fixed.pgm").decode([[0, 0, 0]]), "fixed")


def test_thesis_tagger():
    stories = [Story("s", [Segment(features=row) for row in rows]) for rows in ANSWERS["thesis"]["inputs"]]
    check(pn.load(HERE / "thesis.pgm").decode(stories), "thesis")


def test_text_tagger():
    pytest.importorskip("transformers", reason="needs the text extra")
    tagger, sentences = pn.load(HERE / "text.pgm"), ANSWERS["text"]["inputs"]
    check(tagger.decode([Story("s", list(map(Segment, sentences)))]), "text", tolerance=1e-3)  # encoders use float32
    spans = tagger.annotate(" ".join(sentences))
    assert [[span.start, span.end, span.label] for span in spans] == ANSWERS["text"]["spans"]


@pytest.mark.parametrize(("name", "copies"), [("demo", 1), ("long", 11)])
def test_text_tagger_gives_the_spans_that_its_release_gave(name, copies):
    spans = pn.load(HERE / "text.pgm").annotate(" ".join([pn.datasets.demo_tale()] * copies))
    expected = json.loads((HERE / "text_spans.json").read_text(encoding="utf-8"))[name]
    assert [[span.start, span.end, span.anchor, span.label] for span in spans] == [each[:4] for each in expected]
    assert [span.probability for span in spans] == pytest.approx([each[4] for each in expected], abs=2e-3)


def test_text_tagger_takes_factors_saves_again_and_refits(tmp_path):
    text = pn.datasets.demo_tale()
    tagger = pn.load(HERE / "text.pgm").with_factors(pn.at_most("W", 0))
    tagger.save(tmp_path / "again.pgm")
    spans = pn.load(tmp_path / "again.pgm").annotate(text)
    assert spans == tagger.annotate(text)
    assert "W" not in spans.labels
    with pytest.raises(pn.Unsupported, match="fit it again"):
        tagger.annotate(text, given=[(0, 4, "A")])
    tagger.fit([Story("s", [Segment("A wolf stole the cow.", "A")])])
    assert tagger.annotate(text, given=[(0, 4, "A")])[0].label == "A"
