import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from clause_corpus import write_corpus

import pgm_narr as pn
from pgm_narr import relations
from pgm_narr.relations import Network, bundled, pretraining
from pgm_narr.relations.features.clause import describe
from pgm_narr.text.parsing import parser
from pgm_narr.text.parsing.dependencies import parse_text

pytest.importorskip("spacy", reason="the text extra is not installed")

TEXT = (
    'The ferry stayed in port because the wind was too strong. "If the storm passes, we will sail," the captain said.'
    "\n\nThe crew unloaded the mail, which had been waiting for a week. Then they walked to the inn."
)


@pytest.fixture(scope="module")
def fast():
    return Network.pretrained("fast")


def by_opening(annotation):
    return {clause.text.split()[0]: clause for clause in annotation}


@pytest.mark.parametrize("preset", ["default", "fast"])
def test_plain_cases_get_their_relations(preset):
    annotation = Network.pretrained(preset).annotate(TEXT)
    found = by_opening(annotation)
    assert (annotation[0].relation, annotation[0].partner) == ("START", None)
    assert (found["because"].relation, found["because"].granularity, found["because"].partner) == (
        "EXPLANATION",
        "positive",
        0,
    )
    assert "marker: because" in dict(found["because"].evidence)
    assert [found[word].relation for word in ("which", "Then")] == ["ELABORATION", "NARRATION"]
    assert '"If' in found
    for number, clause in enumerate(annotation[1:], 1):
        assert clause.text == TEXT[clause.start : clause.end]
        assert clause.partner < number
        assert annotation[number - 1].end <= clause.start
        assert 0 < clause.probability <= 1
        assert relations.GRANULARITY[clause.relation] == clause.granularity
    assert annotation.to_frame().relation.tolist() == [clause.relation for clause in annotation]


def test_wrapping_and_curly_quotes_change_only_the_offsets(fast):
    curly = TEXT.replace('"If', "“If").replace(',"', ",”")
    saved = "\ufeff  " + "\r\n\r\n".join("\r\n ".join(textwrap.wrap(part, 25)) for part in curly.split("\n\n"))
    for ours, clean in zip(fast.annotate(saved), fast.annotate(TEXT), strict=True):
        assert ours.text == saved[ours.start : ours.end]
        assert ours.text.replace("“", '"').replace("”", '"').split() == clean.text.split()
        assert (ours.relation, ours.partner, ours.probability) == (clean.relation, clean.partner, clean.probability)


def test_an_interrupted_clause_is_resumed(fast):
    annotation = fast.annotate("It snowed. The old miller, who had three sons, fell ill in the autumn.")
    assert [(clause.partner, clause.resumes) for clause in annotation[2:]] == [(1, False), (1, True)]


@pytest.mark.parametrize(
    ("text", "clauses"),
    [("", 0), (" \n\n", 0), ("* * *", 0), ("Stop", 1), ("Rain.\n\n* * *\n\nSun.", 2), ("Go\ud800\x00", 1)],
    ids=range(6),
)
def test_texts_with_few_clauses_or_none(fast, text, clauses):
    annotation = fast.annotate(text)
    assert len(annotation) == len(annotation.to_frame()) == clauses
    assert not any("*" in clause.text for clause in annotation)


def test_a_text_with_no_stop_is_covered(fast):
    text = "and the fox ran " * 700
    assert "".join(clause.text for clause in fast.annotate(text)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("She had been watching the road.", ("past", "perfect progressive", "perception", "none")),
        ("Then they will begin the work.", ("future", "simple", "aspectual", "then")),
        ("But the road is long.", ("present", "simple", "state", "but")),
        ("As a result, he has said nothing.", ("present", "perfect", "reporting", "as a result")),
        ("Close the door.", ("imperative", "simple", "occurrence", "none")),
    ],
)
def test_features_of_a_clause(sentence, expected):
    parse = parse_text(sentence)
    clause = describe(parse, tuple(range(len(parse.words))))
    assert (clause.tense, clause.aspect, clause.event_class, clause.marker) == expected


def test_clause_types():
    parse = parse_text("The man who coughed went because it rained, and we stayed.")
    units = [(0, 1, 4), (2, 3), (5, 6, 7, 8), (9, 10, 11, 12)]
    assert [describe(parse, unit).clause_type for unit in units] == [
        "independent",
        "dependent, embedded",
        "dependent, marked",
        "independent, marked, embedded",
    ]


def test_spacy_trees_take_the_universal_shape():
    words = parse_text("The cat in the garden was hungry and wanted to eat.").words
    arcs = {word.form: (word.role, words[word.head].form if word.head >= 0 else None) for word in words}
    assert [arcs[form] for form in ("in", "garden", "was", "hungry", "and", "to")] == [
        ("case", "garden"),
        ("nmod", "cat"),
        ("cop", "hungry"),
        ("root", None),
        ("cc", "wanted"),
        ("mark", "eat"),
    ]


def test_a_network_with_embeddings_fits_saves_and_annotates(tmp_path):
    train = relations.read(write_corpus(tmp_path, documents=3, sentences=14), "sdrt8")
    train[0].links[:5] = [replace(link, direction="1>2") for link in train[0].links[:5]]
    network = Network(nodes=[], words=False).fit(train)
    assert set(network.weights_) == {"network", "embeddings"}
    unseen = relations.read(write_corpus(tmp_path, "unseen", documents=1, seed=1), "sdrt8")
    assert network.score(unseen) > 0.8
    assert network.save(tmp_path / "m.pgm") == []
    np.testing.assert_array_equal(
        pn.load(tmp_path / "m.pgm").predict_proba(unseen)[0], network.predict_proba(unseen)[0]
    )
    assert network.annotate("The fox jumped because the goose hummed.")[1].relation == "EXPLANATION"


def test_format_1_files_still_open(tmp_path):
    documents = relations.read(write_corpus(tmp_path, documents=1, seed=1), "sdrt8")
    assert pn.load(Path(__file__).parents[1] / "format1_embeddings.pgm").score(documents) > 0.8
    pieces = pn.load(Path(__file__).parents[1] / "format1_splitter.pgm").split(documents[0].parse)
    assert [tuple(piece.words) for piece in pieces] == documents[0].units


def test_the_bundled_files_are_small_and_can_be_rebuilt(tmp_path):
    assert sum(file.stat().st_size for file in bundled.FOLDER.iterdir()) < 5_000_000
    pretraining.rebuild(write_corpus(tmp_path, documents=3, sentences=7), tmp_path)
    assert {file.name for file in tmp_path.glob("*.pgm")} == {file.name for file in bundled.FOLDER.glob("*.pgm")}
    pieces = pn.load(tmp_path / "splitter.pgm").split(parse_text("The fox jumped because the goose hummed."))
    assert [piece.words.start for piece in pieces] == [0, 3]


def test_a_missing_parser_says_how_to_get_it(fast, monkeypatch):
    monkeypatch.setenv(parser.MODEL_VARIABLE, "no_such_model")
    with pytest.raises(pn.MissingDependency, match="python -m spacy download en_core_web_sm"):
        fast.annotate(TEXT)
