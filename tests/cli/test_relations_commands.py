import csv
import io
import sys
from dataclasses import replace

import pytest
from clause_corpus import feature_table, write_corpus

from pgm_narr.relations import RELATIONS, Network, read, write

TEXT = "The ferry stayed in port because the wind was too strong.\n"


@pytest.fixture
def corpus(tmp_path):
    return write_corpus(tmp_path, documents=12)


def test_train_then_tag_and_score(command, corpus, tmp_path):
    model, unseen = tmp_path / "m.pgm", write_corpus(tmp_path, "unseen", documents=2, seed=1)
    assert command("relations", "train", corpus, "--scheme", "sdrt8", "--preset", "fast", "-o", model).status == 0
    records = command("relations", "tag", unseen, "-m", model, "--scheme", "sdrt8", "-f", "json").json
    assert len(records) == 36
    assert all(record["relation"] == record["gold"] for record in records)
    assert command("relations", "evaluate", unseen, "-m", model, "-f", "json").json[0]["accuracy"] == 1.0


def test_a_table_with_a_node_of_its_own_and_a_granularity_column(command, tmp_path):
    table, model = tmp_path / "t.csv", tmp_path / "m.pgm"
    table.write_text(feature_table().replace("tense", "time"))
    assert "unknown column 'time'" in command("relations", "train", table, "-o", model).errors[0]
    assert "time" in command("relations", "train", table, "--features", "time", "--preset", "paper", "-o", model).err
    table.write_text(table.read_text().replace("maintained", "positive"))

    def tagged(*options):
        return {
            record["granularity"]
            for record in command("relations", "tag", table, "-m", model, "-f", "json", *options).json
        }

    assert tagged() == {"maintained", "positive"}
    assert tagged("--use-granularity") == {"positive"}


def test_the_study_keeps_to_the_five_modes(command, corpus):
    run = command(
        "relations", "evaluate", corpus, "--scheme", "sdrt8", "--five-modes", "--preset", "paper", "--folds", 2
    )
    assert "Relation given gold granularity (an oracle" in run.out
    assert "K*" in run.out
    assert "narrative" in run.out
    assert "vlog" not in run.out


def test_plain_text_from_a_pipe(command, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    records = command("relations", "tag", "--preset", "fast", "-f", "json").json
    assert [(record["relation"], record["start"]) for record in records] == [("START", 0), ("EXPLANATION", 25)]


def test_one_bad_file_is_reported_and_the_others_are_done(command, tmp_path):
    (tmp_path / "a.txt").write_text("<html><p>Rain.</p></html>")
    (tmp_path / "b.txt").write_text(TEXT)
    run = command("relations", "tag", tmp_path, "--preset", "fast")
    assert (run.status, len(run.errors)) == (1, 1)
    assert "a.txt" in run.errors[0]
    assert "EXPLANATION" in run.out


def test_scores_from_plain_text(command, tmp_path):
    corpus = write_corpus(tmp_path, documents=2, sentences=7)
    records = command("relations", "evaluate", corpus, "--from-text", "--preset", "fast", "-f", "json").json
    assert [record["gold"] for record in records] == [28, 14, *[14] * 6]
    assert records[0]["value"] > 0.9


def test_the_scheme_picks_the_pretrained_network(command, tmp_path):
    (tmp_path / "a.txt").write_text("The mill was old, but it still turned.")
    for options, expected in (([], {"CONTRAST"}), (["--scheme", "sdrt8"], set(RELATIONS))):
        records = command("relations", "tag", tmp_path / "a.txt", "--preset", "fast", "-f", "json", *options).json
        assert records[1]["relation"] in expected


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "rels", "rsd"])
def test_what_tag_writes_train_reads(command, tmp_path, suffix):
    text = TEXT + "\nThe old miller, who had three sons, fell ill. =He said that he would sail, but he stayed."
    for name in "ab":
        (tmp_path / f"{name}.md").write_text(text)
    first, second, model = tmp_path / f"first.{suffix}", tmp_path / f"second.{suffix}", tmp_path / "m.pgm"
    assert command("relations", "tag", tmp_path, "--preset", "fast", "-o", first).status == 0
    assert command("relations", "train", first, "--preset", "fast", "-o", model).status == 0
    assert command("relations", "tag", first, "--preset", "fast", "-o", second).status == 0

    def links(document):
        ends = ([document.text(unit).replace(" ", "") for unit in (link.first, link.second)] for link in document.links)
        return list(ends)

    expected = Network.pretrained("fast").annotate(text).document
    assert [(each.id, links(each), each.relations) for each in read(first)] == [
        (name, links(expected), expected.relations) for name in "ab"
    ]
    assert [links(each) for each in read(second)] == [links(expected)] * 2


def test_a_table_of_clauses_comes_back_whole_and_is_drawn(command, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("document,text\nd,We stayed in\nd,because <b>it</b> rained.\nd,Then we left.\ne,Alone.\n")
    records = command("relations", "tag", table, "--preset", "fast", "-f", "json").json
    assert [record["relation"] for record in records] == ["START", "EXPLANATION", "NARRATION", "START"]
    assert [record["partner"] for record in records] == [None, 0, 0, None]
    page = command("relations", "tag", table, "--preset", "fast", "-f", "html").out
    assert (page.count('class="arc'), page.count("We stayed in"), page.count("<b>it")) == (2, 1, 0)


def test_a_clause_with_two_links_keeps_its_number_on_the_page(command, tmp_path):
    rows = [("It froze .", 3, "cause_r"), ("They said", 3, "attribution_r"), ("it stopped .", 0, "ROOT")]
    tree = tmp_path / "t.rsd"
    tree.write_text(
        "".join(f"{n}\t{text}\t0\t_\t_\t_\t{head}\t{label}\n" for n, (text, head, label) in enumerate(rows, 1))
    )
    page = command("relations", "tag", tree, "--preset", "fast", "-f", "html").out
    assert (page.count('class="arc'), page.count("<mark>"), page.count("a further link of clause 2")) == (2, 2, 1)


def test_an_output_never_replaces_the_parses(command, corpus):
    parses = corpus.with_suffix(".conllu")
    before = parses.read_bytes()
    assert "would overwrite an input" in command("relations", "train", corpus, "-o", parses).errors[0]
    assert parses.read_bytes() == before


def test_a_model_of_another_kind_is_refused(command, corpus, model):
    assert "not a network of relations" in command("relations", "tag", corpus, "-m", model).errors[0]


@pytest.mark.parametrize("suffix", ["csv", "rels", "rsd"])
def test_texts_of_one_name_are_read_back_apart(command, tmp_path, suffix):
    for name, text in (("x/Essay.txt", TEXT), ("y/essay.txt", "We ran, but it rained.")):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    assert command("relations", "tag", tmp_path, "--preset", "fast", "-o", tmp_path / f"out.{suffix}").status == 0
    documents = read(tmp_path / f"out.{suffix}")
    assert [each.id for each in documents] == ["Essay", "essay (2)"]
    write([documents[0], replace(documents[1], id="Essay")], tmp_path / "again.rels")
    assert [each.id for each in read(tmp_path / "again.rels")] == ["Essay", "Essay (2)"]


OWN = """document,id,speaker,text,relation,partner,resumes,Evidence,voice
b,c1,A,"The bridge,",,,,check,passive
b,c2,A,"which was old,",aside,c1,,,active
b,c3,A,was shut,,c1,True,,passive
b,c4,B,because it rained.,,,,sure,active
"""


def test_a_table_keeps_its_labels_numbers_and_columns_on_the_way_to_train(command, tmp_path):
    table, out, again, model = (tmp_path / name for name in ("t.csv", "out.csv", "again.xlsx", "m.pgm"))
    table.write_text(OWN)
    assert "kept as notes" in command("relations", "tag", table, "--preset", "fast", "-o", out).err
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert [(row["id"], row["speaker"], row["own Evidence"], row["relation"]) for row in rows] == [
        ("c1", "A", "check", "START"),
        ("c2", "A", "", "aside"),
        ("c3", "A", "", ""),
        ("c4", "B", "sure", ""),
    ]
    assert (rows[1]["predicted"], rows[3]["predicted"], rows[3]["partner"]) == ("ELABORATION", "EXPLANATION", "c1")
    assert command("relations", "tag", out, "--preset", "fast", "--ignore", "voice", "-o", again).status == 0
    assert command("relations", "tag", table, "--preset", "fast", "-o", tmp_path / "t.rsd").status == 0
    assert read(again)[0].relations == ["aside", None]
    assert read(tmp_path / "t.rsd")[0].relations == ["aside", "same-unit", None]
    assert "voice" in command("relations", "train", again, "--features", "voice", "--preset", "fast", "-o", model).err


def test_a_corpus_s_own_labels_come_back_from_gold(command, tmp_path):
    corpus, out = write_corpus(tmp_path, documents=1), tmp_path / "out.csv"
    assert command("relations", "tag", corpus, "--preset", "fast", "-o", out).status == 0
    assert read(out)[0].relations == read(corpus)[0].relations
    assert all(map(str.isupper, read(out, ignore="gold")[0].relations))


def test_evaluate_reads_a_table_as_tag_does(command, tmp_path):
    table, model = tmp_path / "t.csv", tmp_path / "m.pgm"
    table.write_text(feature_table().replace("tense", "time"))
    command("relations", "train", table, "--features", "time", "--preset", "paper", "-o", model)
    assert command("relations", "evaluate", table, "-m", model).status == 0
    table.write_text("text,relation,partner,id\nWe left,,,7\nas it rained.,EXPLANATION,0,7\n")
    assert command("relations", "evaluate", table, "--from-text", "--preset", "fast", "--ignore", "id").status == 0


def test_what_tag_cannot_do_is_refused(command, tmp_path):
    text, model = tmp_path / "a.txt", tmp_path / "m.pgm"
    text.write_text("Die Brücke wurde gesperrt, weil der Fluss gestiegen war. Dann mietete die Stadt eine Fähre.")
    Network.pretrained("fast").save(model)
    for options, message in (
        ([], "seems to be 'de'"),
        (["--scheme", "sdrt8"], "which sdrt8 lacks"),
        (["--scheme", "bogus"], "unknown scheme"),
        (["-o", tmp_path / "x.foo"], ".rels and .rsd"),
    ):
        assert message in command("relations", "tag", text, "-m", model, *options).errors[0]
    assert "paper]" not in command("relations", "tag", "--help").out


def tagged(command, path, name, *options):
    """The table that `tag` writes, and its rows."""
    out = path.with_name(name)
    assert command("relations", "tag", path, "--preset", "fast", "-o", out, *options).status == 0
    return out, list(csv.DictReader(out.read_text().splitlines()))


def labelled(path, scheme=None):
    (document,) = read(path, scheme)
    return sorted((link.first, link.second, link.relation, link.direction) for link in document.links if link.relation)


def write_tree(path, *rows):
    path.write_text(
        "".join(f"{n}\t{text}\t0\t_\t_\t_\t{head}\t{label}\n" for n, (text, head, label) in enumerate(rows, 1))
    )
    return path


@pytest.mark.parametrize("label", ["cause", "condition", "result", "causal-cause"])
def test_a_tree_s_table_keeps_its_directions(command, tmp_path, label):
    tree = write_tree(tmp_path / "t.rsd", ("It froze ,", 2, label), ("we left .", 0, "ROOT"), ("We ate .", 2, label))
    table, _ = tagged(command, tree, "t.csv")
    again, _ = tagged(command, table, "again.csv")
    for scheme in (None, "sdrt"):
        assert labelled(table, scheme) == labelled(again, scheme) == labelled(tree, scheme)


def test_a_name_whose_arrow_depends_on_the_corpus_is_refused(command, tmp_path):
    pairs = tmp_path / "t.rels"
    write(read(write_tree(tmp_path / "t.rsd", ("It froze ,", 2, "result"), ("we left .", 0, "ROOT"))), pairs)
    table, _ = tagged(command, pairs, "t.csv")
    assert "opposite ways" in command("relations", "train", table, "--scheme", "sdrt", "-o", tmp_path / "m.pgm").err


@pytest.mark.parametrize(("label", "filled"), [("why", ""), ("Flashback", "EXPLANATION")])
def test_guesses_fill_gaps_only_among_the_model_s_labels(command, tmp_path, label, filled):
    table = tmp_path / "t.csv"
    table.write_text(f"doc,text,relation\na,Max fell.,\na,He had run.,{label}\nb,We left,\nb,because it rained.,\n")
    _, rows = tagged(command, table, "out.csv")
    assert [row["relation"] for row in rows] == ["START", label, "START", filled]
    assert rows[3]["predicted"] == ("" if filled else "EXPLANATION")


def test_a_partly_labelled_tree_s_table_has_only_its_labels(command, tmp_path):
    tree = write_tree(tmp_path / "t.rsd", ("We left .", 0, "ROOT"), ("It froze .", 1, "why"), ("We ate .", 1, "_"))
    assert read(tagged(command, tree, "t.csv")[0])[0].relations == ["why", None]


def test_an_id_names_a_row_and_never_moves_it(command, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("id,text,partner\n907,Max fell,\n312,because he ran.,907\n455,He cried.,\n")
    out, rows = tagged(command, table, "out.csv")
    assert [row["partner"] for row in rows[:2]] == ["", "907"]
    assert read(table)[0].parse.text == read(out)[0].parse.text == "Max fell because he ran. He cried."


def test_a_table_s_own_columns_outlast_every_tagging(command, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("text,relation,granularity\nMax fell.,,\nJohn pushed him.,FLASHBACK,negative\n")
    for name in ("a.csv", "b.csv"):
        table, rows = tagged(command, table, name, "--ignore", "relation")
    assert (rows[1]["own granularity"], rows[1]["own relation"]) == ("negative", "FLASHBACK")
    assert rows[1]["own own relation"] == rows[1]["relation"]
    assert read(table)[0].links[0].granularity == "negative"


def test_a_tagged_table_of_features_is_trained_on(command, tmp_path):
    table = tmp_path / "t.csv"
    table.write_text(feature_table())
    out, rows = tagged(command, table, "out.csv")
    assert {"relation", "granularity", "gold", "tense"} <= rows[0].keys() and "text" not in rows[0]
    again, _ = tagged(command, out, "again.csv")
    assert [each.links for each in read(again)] == [each.links for each in read(table)]


def test_same_unit_is_in_a_table_what_it_is_in_a_tree(command, tmp_path):
    rows = ("The miller ,", 0, "ROOT"), ("who was old ,", 1, "elaboration"), ("left .", 1, "same-unit")
    tree = write_tree(tmp_path / "t.rsd", *rows)
    table, _ = tagged(command, tree, "t.csv")
    for scheme in (None, "sdrt"):
        assert labelled(table, scheme) == labelled(tree, scheme)
