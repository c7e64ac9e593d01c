"""Files that have text and no parses: tables of clauses, `.rels` alone, and RST."""

import contextlib
from dataclasses import replace
from unittest import mock

import pytest
from clause_corpus import corpus_texts, write_corpus
from conftest import data_folder
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr import relations
from pgm_narr.relations import Network
from pgm_narr.relations.documents import arrow
from pgm_narr.relations.features.nodes import node_values
from pgm_narr.relations.formats.rst import parse_tree

pytest.importorskip("spacy", reason="the text extra is not installed")
seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)

TABLE = """document,text,relation,partner
mill,The wheel stopped,,
mill,because the river had frozen.,EXPLANATION,0
mill,"Then the miller, cold and cross, left.",NARRATION,0
inn,We knocked,START,
inn,but nobody came.,CONTRAST,0
"""
TREE = """<rst><header><relations>
<rel name="cause" type="rst"/><rel name="elaboration" type="rst"/>
<rel name="sequence" type="multinuc"/><rel name="same-unit" type="multinuc"/>
</relations></header><body>
<segment id="1" parent="2" relname="cause">As the river froze ,</segment>
<segment id="2" parent="10" relname="span">the wheel stopped .</segment>
<segment id="3" parent="11" relname="span">The miller ,</segment>
<segment id="4" parent="3" relname="elaboration">who was cold &amp; cross ,</segment>
<segment id="5" parent="12" relname="same-unit">left .</segment>
<segment id="6" parent="13" relname="sequence">Spring came .</segment>
<group id="10" type="span" parent="13" relname="sequence"/>
<group id="11" type="span" parent="12" relname="same-unit"/>
<group id="12" type="multinuc" parent="13" relname="sequence"/>
<group id="13" type="multinuc"/>
</body></rst>
"""
RELS = corpus_texts(documents=1, sentences=3)[0]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def reader(name, text, **options):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return relations.read(folder / name, **options)

    return reader


def links(documents):
    return [(each.text(link.first), each.text(link.second), link.relation) for each in documents for link in each.links]


def test_a_table_s_text_is_parsed_and_its_cuts_are_kept(read):
    documents = read("t.csv", TABLE)
    assert links(documents) == [
        ("The wheel stopped", "because the river had frozen.", "EXPLANATION"),
        ("The wheel stopped", "Then the miller, cold and cross, left.", "NARRATION"),
        ("We knocked", "but nobody came.", "CONTRAST"),
    ]
    row = node_values(documents[0])[0]
    assert (row["marker"], row["aspect"], row["attachment"]) == ("because", "perfect", "advcl")
    assert "text" not in Network.fast().fit(documents).network_.states_


def numbered(text, order):
    header, *rows = text.splitlines()
    rows = [f"{row},{number}" for row, number in zip(rows, [0, 1, 2, 0, 1], strict=True)]
    return "\n".join([header + ",clause", *(rows[each] for each in order)])


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeffMy clauses\r\n\r\n" + text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("document,text,relation,partner", " Document ,TEXT,Relation,Partner"),
        lambda text: text.replace(",0\n", ",1\n"),
        lambda text: text.replace(",0\n", ",1\n").replace(",\n", ",0\n"),
        lambda text: text.replace(",0\n", ",0.0\n").replace(",\n", ",NA\n"),
        lambda text: text.replace(",0\n", ",1.00\n", 1).replace(",0\n", ",1E+00\n"),
        lambda text: text.replace("NARRATION", "Narration").replace("cold and", "cold\nand "),
        lambda text: numbered(text, [0, 1, 3, 4, 2]),
    ],
)
def test_tables_as_people_save_them(read, change):
    assert links(read("saved.csv", change(TABLE))) == links(read("t.csv", TABLE))


def test_numbered_rows_may_be_sorted_any_way(read):
    assert sorted(links(read("saved.csv", numbered(TABLE, [4, 2, 1, 0, 3])))) == sorted(links(read("t.csv", TABLE)))


def test_a_table_without_partners_trains_predicts_and_is_evaluated(read):
    bare = "\n".join(line.rpartition(",")[0] for line in TABLE.splitlines())
    documents = read("bare.csv", bare)
    network = Network.fast().fit(documents)
    assert [link[1:] for link in links(network.labelled(documents))] == [link[1:] for link in links(documents)]
    assert all(link.partner_known and link.first < link.second for link in network.linked(documents)[0].links)
    assert not any(link.partner_known for link in documents[0].links)
    assert relations.evaluate(documents, Network.paper(), folds=2)["By mode: accuracy"][0]["links"] == 3


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", TABLE.replace("We knocked", " "), "line 5, column 'text': empty"),
        ("t.csv", TABLE.replace("NARRATION,0", "NARRATION,7"), "line 4: unknown partner '7'"),
        ("t.csv", TABLE.replace("EXPLANATION,0", "EXPLANATION,2"), "line 3: partner 2 is no earlier clause"),
        ("t.csv", "text,partner\na,\nb,\nc,1\n", "count from 0 or from 1"),
        ("t.csv", TABLE.replace("CONTRAST", "CONTRST"), r"line 6.*'CONTRST' \(nearest: contrast"),
        ("t.csv", "relation,partner\nGOAL,1\n", "needs the clauses beside it"),
        ("t.csv", TABLE + "Total,5,,\n", "line 7.*row of totals"),
        ("t.rs3", TREE.replace("&amp;", "&"), "line 8: not XML"),
        ("t.rs3", TREE.replace('parent="2"', 'parent="22"'), "line 5: its parent '22'"),
        ("t.rs3", TREE.replace('relname="cause"', 'relname="cuase"'), r"line 5.*nearest: cause"),
        ("t.rs3", TREE.replace('id="13"', 'id="13" parent="10" relname="span"'), "form a cycle"),
        ("t.rs3", TREE.replace('id="6"', 'id="5"'), "line 10: each segment needs an id of its own"),
        ("t.rs3", '<!DOCTYPE rst [<!ENTITY a "b">]>' + TREE, "declares no entities"),
        ("t.rsd", "1\tRain .\t0\t_\t_\t_\t5\tcause_r\t_\t_\n", "line 1: head '5'"),
        ("t.rels", "doc\tunit1_toks\tunit2_toks\nd\t1\t2\n", "line 2: no unit1_txt"),
        ("t.rels", RELS + RELS.splitlines()[1].replace("The", "A"), "line 5.*in other rows"),
    ],
    ids=range(16),
)
def test_a_fault_is_named_with_its_line(read, name, text, message):
    with pytest.raises(pn.InputError, match=message):
        read(name, text)


def test_rels_alone_has_the_words_and_features_of_rels_with_parses(tmp_path):
    path = write_corpus(tmp_path, documents=1, sentences=7)
    (gold,) = relations.read(path)
    path.with_suffix(".conllu").unlink()
    (own,) = relations.read(path)
    assert own.links == gold.links
    assert [(word.form, word.sentence, word.joined) for word in own.parse.words[1:]] == [
        (word.form, word.sentence, word.joined) for word in gold.parse.words[1:]
    ]
    assert [row["marker"] for row in node_values(own)] == [row["marker"] for row in node_values(gold)]


def test_rels_alone_with_holes_and_uncut_text_is_written_back_with_its_own_numbers(read, tmp_path):
    header = "doc\tunit1_toks\tunit2_toks\tunit1_txt\tunit2_txt\tlabel\n"
    documents = read("t.rels", header + 'd\t3-4,9\t500-504\tThe fox <*> ran\t"I can\'t."\tjoint\n')
    assert links(documents) == [("The fox … ran", "I can't.", "joint")]
    relations.write(documents, tmp_path / "again.rels")
    assert (tmp_path / "again.rels").read_text().splitlines()[1].split("\t")[1:3] == ["3-4,9", "500-504"]


def test_a_tree_s_links_as_its_own_and_as_sdrt_s(read):
    assert [(link.relation, link.direction) for link in read("t.rs3", TREE)[0].links] == [
        ("cause", "1>2"),
        ("sequence", "1<2"),
        ("elaboration", "1<2"),
        ("same-unit", "1<2"),
        ("sequence", "1<2"),
    ]
    assert links(read("t.rs3", TREE, scheme="sdrt")) == [
        ("As the river froze ,", "the wheel stopped .", "RESULT"),
        ("the wheel stopped .", "The miller , … left .", "NARRATION"),
        ("The miller , … left .", "who was cold & cross ,", "ELABORATION"),
        ("the wheel stopped .", "Spring came .", "NARRATION"),
    ]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n"),
        lambda text: ('<?xml version="1.0" encoding="UTF-16"?>\n' + text).encode("utf-16"),
        lambda text: text.replace(">the wheel ", ">\n\t the wheel\n").replace('"', "'"),
        lambda text: text.replace('id="13"', 'id="13" parent="" relname="span"'),
        lambda text: text.replace(
            "</body>", '<secedges><secedge source="6" target="1" relname="x"/></secedges></body>'
        ),
    ],
)
def test_trees_as_tools_save_them(read, change):
    assert links(read("saved.rs4", change(TREE))) == links(read("t.rs3", TREE))


@seeded
@given(st.data())
def test_a_drawn_tree_gives_each_segment_but_its_head_one_link(data):
    lines, expected, groups = [], {}, iter(range(100, 999))

    def build(first, last, parent):
        """Write the span's nodes, and return its head."""
        if first == last:
            lines.append((first, f'<segment id="{first}" {parent}>word</segment>'))
            return first
        cut, name = data.draw(st.integers(first, last - 1)), next(groups)
        kind, inner = data.draw(st.sampled_from(["list", "before", "after"])), next(groups)
        lines.append((999, f'<group id="{name}" type="{"multinuc" if kind == "list" else "span"}" {parent}/>'))
        nucleus, other = [(first, cut), (cut + 1, last)][:: -1 if kind == "before" else 1]
        if kind == "list":
            head, below = (build(*side, f'parent="{name}" relname="list"') for side in (nucleus, other))
        else:
            lines.append((999, f'<group id="{inner}" type="span" parent="{name}" relname="span"/>'))
            head = build(*nucleus, f'parent="{inner}" relname="span"')
            below = build(*other, f'parent="{inner}" relname="{kind}"')
        expected[below] = (head, kind)
        return head

    root = build(0, data.draw(st.integers(0, 12)), "")
    found = parse_tree("<rst>" + "".join(line for _, line in sorted(lines)) + "</rst>", "x")
    assert {number: (each.head, each.label) for number, each in enumerate(found)} == expected | {root: (None, None)}


@mock.patch("pgm_narr.text.language.foreign_language", lambda _: None)  # drawn letters are no English
@seeded
@given(st.lists(st.text("ab .,\"'[1]_*-\n«", min_size=1, max_size=9).filter(str.strip), min_size=2, max_size=5))
def test_any_cuts_are_kept_and_come_back_from_both_formats(read, tmp_path_factory, cuts):
    cells = [
        f'"a{cut.replace(chr(34), 2 * chr(34))}"' if cut[0] in "'-" else f'"{cut.replace(chr(34), 2 * chr(34))}"'
        for cut in cuts
    ]
    (document,) = read("t.csv", "\n".join(["document,text,relation", *(f"d,{cell},GOAL" for cell in cells)]))
    written = [" ".join(cell[1:-1].replace('""', '"').split()) for cell in cells]
    assert [document.text(unit).strip("_ ") for unit in document.units] == [text.strip("_ ") for text in written]

    def letters(documents):
        return [["".join(filter(str.isalnum, part)) for part in link] for link in links(documents)]

    for name in ("t.rels", "t.rsd"):
        path = tmp_path_factory.getbasetemp() / name
        relations.write([replace(document, id="d")], path)
        assert letters(relations.read(path)) == letters([document])


@pytest.mark.parametrize(("name", "text"), [("t.csv", TABLE), ("t.rs3", TREE), ("t.rels", RELS)], ids=range(3))
@seeded
@given(st.data())
def test_damaged_files_are_read_or_refused_but_never_crash(read, name, text, data):
    for _ in range(2):
        at, cut = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 9))
        text = text[:at] + data.draw(st.text('019-.,_\t\n"<>²', max_size=3)) + text[at + cut :]
    with contextlib.suppress(pn.InputError):
        for document in read(name, text):
            assert len(node_values(document)) == len(document.links)


@pytest.mark.parametrize("name", ["GUM_fiction_beast", "GUM_news_iodine", "GUM_whow_overalls"])
def test_public_trees_give_their_published_dependencies(name, tmp_path):
    folder = data_folder("rst")

    def primary(path):
        rows = [line.split("\t") for line in path.read_text().splitlines() if line]
        return [(row[0], row[1].replace(" ", ""), row[6], row[7]) for row in rows]

    (document,) = relations.read(folder / f"{name}.rs4")
    numbers = {unit: str(number) for number, unit in enumerate(document.units, 1)}
    expected = primary(folder / f"{name}.rsd")
    assert [(*map(numbers.get, arrow(link)), link.relation) for link in document.links] == [
        (number, head, label[:-2]) for number, _, head, label in expected if head != "0"
    ]
    relations.write([document], tmp_path / "ours.rsd")
    assert primary(tmp_path / "ours.rsd") == expected


def test_a_document_in_two_forms_is_read_once_and_never_scored_against_itself(tmp_path, caplog):
    tree, dependencies = tmp_path / "t.rs3", tmp_path / "t.rsd"
    tree.write_text(TREE)
    relations.write(relations.read(tree), dependencies)
    dependencies.write_text(dependencies.read_text().replace(" ,", ","))
    assert len(relations.read(tmp_path)) == 1
    assert "t.rsd: skipped 't', which t.rs3 has too" in caplog.text
    dependencies.write_text(dependencies.read_text().replace("cause", "circumstance"))
    with pytest.raises(pn.InputError, match="given twice"):
        relations.evaluate(relations.read([tree, dependencies]), Network.paper(), folds=2)
    with pytest.raises(pn.InputError, match="expected the path"):
        relations.read([3])


def test_a_clause_with_several_heads_keeps_them_in_an_rsd_file(read, tmp_path):
    header = "doc\tunit1_toks\tunit2_toks\tunit1_txt\tunit2_txt\tdir\tlabel\n"
    rows = [f"d\t1\t{at}\tWho\t{word}\t1>2\tQ:A\n" for at, word in enumerate(["me", "you", "him"], 2)]
    documents = read("t.rels", header + "".join(rows))
    relations.write(documents, tmp_path / "t.rsd")
    assert links(relations.read(tmp_path / "t.rsd")) == links(documents)


@pytest.mark.parametrize("name", ["t.rels", "t.rsd"])
def test_no_direction_is_made_up(read, tmp_path, name):
    documents = read("t.csv", 'text,relation\n"If he barks,",\nwe let him out.,contingency-condition\n')
    relations.write(documents, tmp_path / name)
    (link,) = relations.read(tmp_path / name)[0].links
    assert (link.relation, link.direction) == ("contingency-condition", None)


def test_a_tree_that_is_only_segmented_is_labelled_as_a_table_is(read):
    texts = ["The bridge was shut", "because it rained.", "Then we ate."]
    tree = "".join(f'<segment id="{number}">{text}</segment>' for number, text in enumerate(texts))
    labelled = Network.pretrained("fast").labelled
    expected = links(labelled(read("t.csv", "\n".join(["document,text", *(f"t,{text}" for text in texts)]))))
    assert links(labelled(read("t.rs3", f"<rst>{tree}</rst>"))) == expected != []


@pytest.mark.parametrize("numbers", ["1 1.25 1.5 2", "c1 c2 c10 c11", "1 2a 2b 3", "1.1 1.9 1.10 2.1"])
def test_a_clause_column_orders_the_rows_and_is_no_feature(read, numbers):
    rows = [f"{number},{text}" for number, text in zip(numbers.split(), "abcd", strict=True)]
    (document,) = read("t.csv", "\n".join(["clause,text", *reversed(rows)]))
    assert document.parse.text == "a b c d"
    assert not any(link.features for link in document.links)


@pytest.mark.parametrize("header", ["Document", "Text"])
def test_a_clause_column_of_text_is_no_category(read, header):
    with pytest.raises(pn.InputError, match="'Clause' holds text"):
        read("t.csv", f"{header},Clause,Relation\nd,No,reply\nd,Not yet,reply\nd,Wait for me,reason\n")


def test_a_corrected_relation_overrides_resumes(read):
    table = "text,relation,partner,resumes\nThe miller,,,\nwho was old,ELABORATION,0,False\ndied.,{},0,True\n"
    assert read("t.csv", table.format("CONTINUATION"))[0].relations == ["ELABORATION"]
    assert read("t.csv", table.format("RESULT"))[0].relations == ["ELABORATION", "RESULT"]


def test_classical_rst_s_names_have_counterparts(read, caplog):
    names = ["", "cause", "Sequence", "concession", "PURPOSE", "other"]
    table = "\n".join(["text,relation", *(f"It rained.,{name}" for name in names)])
    assert read("t.csv", table, scheme="sdrt")[0].relations == ["EXPLANATION", "NARRATION", "CONTRAST", "GOAL"]
    assert "other (1)" in caplog.text
    for name, relation in (("non-volitional-cause", "RESULT"), ("enablement", "GOAL"), ("unless", "CONSEQUENCE")):
        assert read("t.rs3", TREE.replace('"cause"', f'"{name}"'), scheme="sdrt")[0].relations[0] == relation
    with pytest.raises(pn.InputError, match=r"nearest: result(?!, result)"):
        read("t.csv", TABLE.replace("CONTRAST", "Results"))


def test_only_gum_s_names_give_a_table_its_modes(read):
    documents = read("t.csv", TABLE.replace("mill,", "interview_anna_2019,").replace("inn,", "GUM_news_inn,"))
    assert [document.mode for document in documents] == [None, "report"]


def test_labels_of_another_scheme_are_not_scored(read):
    with pytest.raises(pn.InputError, match="the model's scheme"):
        Network.pretrained("fast").score(read("t.rs3", TREE))


@pytest.mark.parametrize(("name", "form"), [("t.csv", "text\n{}"), ("t.rs3", '<segment id="1">{}</segment>')])
def test_cuts_in_another_language_are_refused(read, name, form):
    with pytest.raises(pn.InputError, match=f"{name}, document 't'.*'de'"):
        read(name, form.format("Die Brücke wurde gesperrt und der Fluss war gestiegen."))


def test_a_deleted_row_does_not_come_back_from_partner_text(read):
    table = "clause,partner,relation,partner_text,text\n1,,START,,We left. We ate.\n3,2,NARRATION,We ate.,We slept.\n"
    with pytest.raises(pn.InputError, match="line 3: unknown partner '2'"):
        read("t.csv", table)


def test_number_may_be_a_feature(read):
    (document,) = read("t.csv", "number,text\nsg,Max fell\npl,as they ran.\nsg,He cried.\n", features=["number"])
    assert [link.features for link in document.links] == [{"number": "pl"}, {"number": "sg"}]


def test_labelled_first_clauses_get_one_warning(read, caplog):
    read("t.csv", "story,text,label\na,We left.,Action\nb,We ate.,Action\n")
    assert caplog.text.count("first clause") == caplog.text.count("(2 in all)") == 1


@pytest.mark.parametrize(
    ("rows", "sentences"),
    [
        ("Max fell|John had pushed him|because he was cross|He cried", [0, 1, 1, 2]),
        ('"When Max fell,"|John laughed', [0, 0]),
        ("Mary said|John had left.", [0, 0]),
    ],
)
def test_among_rows_without_stops_a_capital_begins_a_sentence(read, rows, sentences):
    (document,) = read("t.csv", "text\n" + rows.replace("|", "\n"))
    assert [document.parse.words[unit[0]].sentence for unit in document.units] == sentences
