"""Files of format 1 must open in every release, and give the answers that they gave when they were written.

Never rebuild these files: a failure here means that users' saved models would break.
"""

import json
from pathlib import Path

import pytest

import pgm_narr as pn

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))


def check(results, name):
    assert [result.labels for result in results] == ANSWERS[name]["labels"]
    assert [result.score for result in results] == pytest.approx(ANSWERS[name]["scores"], rel=1e-9)


def test_product_of_experts():
    model = pn.load(HERE / "product.pgm", parts={"ending": lambda labels: 0.0 if labels[-1] == 30 else -0.5})
    assert list(model.named_experts) == ANSWERS["product"]["parts"]
    check(model.decode(ANSWERS["product"]["inputs"]), "product")


def test_fixed_factors():
    check(pn.load(HERE / "fixed.pgm").decode([[0, 0, 0]]), "fixed")
