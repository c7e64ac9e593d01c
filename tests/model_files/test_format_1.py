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
