import pickle
import textwrap
from dataclasses import replace

import numpy as np
import pytest
from clause_corpus import write_corpus
from tiny_encoder import save_tiny_encoder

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


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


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


def test_the_default_names_what_the_eight_cannot():
    text = "The mill was old, but it still turned. Officials said that it was safe. We climbed up to see the wheel."
    found = by_opening(Network.pretrained().annotate(text))
    assert [found[word].relation for word in ("but", "that", "to")] == ["CONTRAST", "ATTRIBUTION", "GOAL"]
    assert found["but"].evidence[0][0] == "marker: but"
    assert not any("embedding" in name for clause in found.values() for name, _ in clause.evidence)
    eight = Network.pretrained("fast", scheme="sdrt8")
    assert eight.labels_ == list(relations.RELATIONS)
    assert {clause.relation for clause in eight.annotate(text)[1:]} <= set(relations.RELATIONS)


def test_a_clause_before_its_main_clause_gives_its_marker_to_that_link():
    _, fronted, main = Network.pretrained().annotate("The dam was new. Although it rained, the pond stayed low.")
    assert (fronted.partner, main.partner, main.relation) == (0, 1, "CONTRAST")
    assert main.evidence[0][0] == "partner's marker: although"
    assert "marker: although" not in dict(fronted.evidence)


@pytest.mark.parametrize("gap", ["\n", "\n\n"])
def test_numbered_steps_attach_to_each_other(fast, gap):
    steps = ["1. Sort the beans and rinse them.", "2. When the pot boils, tip them in.", "3) Stir well.", "4. Serve."]
    annotation = fast.annotate("Bean Soup\n\n" + gap.join(steps))
    numbered = [number for number, clause in enumerate(annotation) if clause.text[0].isdigit()]
    assert [annotation[number].text[:4] for number in numbered] == [step[:4] for step in steps]
    assert [annotation[number].partner for number in numbered[1:]] == numbered[:-1]


def test_a_licence_and_a_caption_are_left_out_and_named(fast, caplog):
    marker = "\n\n*** {} OF THE PROJECT GUTENBERG EBOOK FERRY ***\n\n".format
    text = f"Terms apply.{marker('START')}{TEXT}\n\n[Illustration: The inn]\n\nThey slept.{marker('END')}More terms."
    annotation = fast.annotate(text)
    assert (annotation[0].text[:9], annotation[-1].text) == ("The ferry", "They slept.")
    assert [extent.kind for extent in annotation.left_out] == ["licence", "caption", "licence"]
    assert "left out licence" in caplog.text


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


def test_tuning_changes_the_encoder_and_is_saved_with_it(tmp_path, tiny):
    train = relations.read(write_corpus(tmp_path, documents=2, sentences=7))
    frozen, tuned = (Network(encoder=tiny, words=False, tune=passes).fit(train) for passes in (0, 2))
    assert not np.allclose(frozen.encoder_.encode(["the fox"]), tuned.encoder_.encode(["the fox"]))
    tuned.save(tmp_path / "m.pgm")
    for twin in (pn.load(tmp_path / "m.pgm"), pickle.loads(pickle.dumps(tuned))):
        fresh = relations.read(tmp_path / "toy.rels")
        np.testing.assert_allclose(twin.predict_proba(fresh)[0], tuned.predict_proba(train)[0])
    assert tuned.score(train) > 0.8
    with pytest.raises(pn.InputError, match="has none"):
        Network.fast(tune=1).fit(train)


def test_the_bundled_files_are_small_and_can_be_rebuilt(tmp_path, tiny):
    assert max(file.stat().st_size for file in bundled.FOLDER.iterdir()) < 10_000_000
    pretraining.rebuild(write_corpus(tmp_path, documents=2, sentences=7), tmp_path, pn.text.Encoder(str(tiny)))
    assert {file.name for file in tmp_path.glob("*.pgm")} == {file.name for file in bundled.FOLDER.glob("*.pgm")}
    splitter = pn.load(tmp_path / "fast-linker.pgm").splitter_
    pieces = splitter.split(parse_text("The fox jumped because the goose hummed."))
    assert [piece.words.start for piece in pieces] == [0, 3]


def test_a_leading_satellite_inherits_its_nucleus_s_link():
    before, when, main = (0,), (1,), (2,)
    links = [relations.Link(when, main, "circumstance", "1>2"), relations.Link(before, main, "sequence", "1<2")]
    assert pretraining.inherited_links(relations.Document("d", links)) == [replace(links[1], second=when)]


def test_a_missing_parser_says_how_to_get_it(fast, monkeypatch):
    monkeypatch.setenv(parser.MODEL_VARIABLE, "no_such_model")
    with pytest.raises(pn.MissingDependency, match="python -m spacy download en_core_web_sm"):
        fast.annotate(TEXT)
