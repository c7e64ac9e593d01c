"""Models saved by release 0.1 answer as they did there."""

import json
from pathlib import Path

import numpy as np
import pytest
from clause_corpus import write_corpus

import pgm_narr as pn
from pgm_narr import relations

HERE = Path(__file__).parent


@pytest.fixture
def document(tmp_path):
    return relations.read(write_corpus(tmp_path, documents=1, seed=1), "sdrt8")[0]


@pytest.mark.parametrize("name", ["paper", "fast", "embeddings"])
def test_a_network_gives_its_old_probabilities_also_when_saved_again(name, document, tmp_path):
    expected = json.loads((HERE / "format1_answers.json").read_text())[name]
    network = pn.load(HERE / f"format1_{name}.pgm")
    network.save(tmp_path / "again.pgm")
    for each in (network, pn.load(tmp_path / "again.pgm")):
        np.testing.assert_allclose(each.predict_proba([document])[0][: len(expected)], expected, atol=1e-4)
    assert len(network.to_frame([document])) == len(document.links)


def test_the_splitter_and_the_partner_chooser(document):
    pieces = pn.load(HERE / "format1_splitter.pgm").split(document.parse)
    assert [tuple(piece.words) for piece in pieces] == document.units
    partners = pn.load(HERE / "format1_partners.pgm").choose(document.parse, document.units)
    assert partners[::2] == list(range(0, len(document.units), 2))
