import contextlib

import pandas as pd
import pytest
from clause_corpus import COLUMNS, corpus_texts, feature_table, word, write_corpus, write_pair
from conftest import data_folder
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr import relations
from pgm_narr.relations.features.nodes import node_values
from pgm_narr.relations.formats.arff import parse_arff
from pgm_narr.relations.formats.conllu import parse_conllu
from pgm_narr.relations.formats.rels import parse_rels
from pgm_narr.relations.schemes import MODE_OF_GENRE

RELS, CONLLU = corpus_texts(documents=2, sentences=7)
seeded = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def summary(documents):
    return [
        (each.id, each.text(link.first), each.text(link.second), link.relation, link.granularity, row)
        for each in documents
        for link, row in zip(each.links, node_values(each), strict=True)
    ]


def bare_rels(*rows):
    return "\n".join(["doc\tunit1_toks\tunit2_toks\tdir\torig_label\tlabel", *("\t".join(row.split()) for row in rows)])


def read_rows(tmp_path, *rows, scheme="sdrt8"):
    return relations.read(write_pair(tmp_path, bare_rels(*rows), CONLLU.replace("TOY_fiction_0n0", "d")), scheme)


def test_own_labels_and_the_eight(tmp_path):
    path = write_corpus(tmp_path, documents=3, sentences=7)
    own, eight = relations.read(path), relations.read(path, scheme="sdrt8")
    assert own[0].relations == ["causal", "context", "causal", "joint", "joint", "joint", "adversative"]
    assert eight[0].relations == ["EXPLANATION", "BACKGROUND", "RESULT", "ALTERNATION", "NARRATION", "CONTINUATION"]
    assert [document.mode for document in eight] == ["narrative", "report", "vlog"]
    assert (own[0].links[0].direction, eight[0].links[0].direction) == ("1<2", None)


def test_the_scheme_reads_direction_and_keeps_the_nearest_partner(tmp_path):
    (document,) = read_rows(
        tmp_path,
        "d 1-3 9-11 1<2 joint-list _",
        "d 4-8 9-11 1>2 causal-cause _",
        "d 4-8 9-11 1<2 joint-sequence _",
        "d 9-11 12-16 1>2 elaboration-additional _",
        "d 1-3 17-19,23-24 1>2 Conditional Conditional",
        "d 1-3 20-22 _ _ _",
        "d 1-3 25 _ causal-cause causal",
    )
    assert document.relations == ["RESULT", "CONSEQUENCE", None, None]
    assert document.links[1].second == (16, 17, 18, 22, 23)
    assert " … " in document.text(document.links[1].second)


def test_scattered_rows_gather_in_order_of_first_appearance(tmp_path):
    header, *rows = RELS.splitlines()
    documents = relations.read(write_pair(tmp_path, "\n".join([header, rows[8], rows[1], rows[7]]), CONLLU))
    assert [(each.id[-1], [link.line for link in each.links]) for each in documents] == [("1", [2, 4]), ("0", [3])]


def test_a_field_that_opens_with_a_quote_loses_no_row(tmp_path):
    path = write_pair(tmp_path, RELS.replace("\tThe ", '\t" The ', 1), CONLLU)
    assert sum(len(document.links) for document in relations.read(path)) == 14


def test_masked_rows_are_counted_and_reported(tmp_path, caplog):
    conllu = "\n".join(["# newdoc id = d", word(1, "___", "VERB", "VB", 0, "root"), word(2, "_", "X", "FW", 1, "dep")])
    (document,) = relations.read(write_pair(tmp_path, bare_rels("d 1 2 1<2 joint-list joint"), conllu))
    assert document.links[0].masked
    assert "1 rows have masked text" in caplog.text


def test_ranges_and_empty_nodes_are_not_words():
    lines = [
        "1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_",
        word(1, "Do", "AUX", "VB", 3, "aux"),
        word(2, "n't", "PART", "RB", 3, "advmod"),
        "2.1\tyou\t_\t_\t_\t_\t_\t_\t_\t_",
        word(3, "go", "VERB", "VB", 0, "root", "SpaceAfter=No"),
        word(4, "!", "PUNCT", ".", 3, "punct"),
    ]
    parse = parse_conllu("\n".join(lines), "x")[""]
    assert parse.text == "Don't go!"
    assert [(parse.text[each.start : each.end], each.head) for each in parse.words] == [
        ("Do", 2),
        ("n't", 2),
        ("go", -1),
        ("!", 2),
    ]


def test_nothing_is_read_from_misc_but_spacing():
    scrubbed = "\n".join(line.rpartition("\t")[0] + "\t_" if "Seg=" in line else line for line in CONLLU.split("\n"))
    assert scrubbed != CONLLU
    assert [each.words for each in parse_conllu(scrubbed, "").values()] == [
        each.words for each in parse_conllu(CONLLU, "").values()
    ]


def wide_layout(rels):
    rows = [line.split("\t") for line in rels.splitlines()]
    extra = [("u1_raw", "u2_raw", "rel_type")] + [("a", "b", "explicit")] * len(rows)
    return "\n".join("\t".join([*r[:5], *e[:2], *r[5:10], e[2], *r[10:]]) for r, e in zip(rows, extra, strict=False))


def through_a_spreadsheet(rels):
    frame = pd.DataFrame([line.split("\t") for line in rels.splitlines()[1:]], columns=COLUMNS.split())
    return frame.to_csv(sep="\t", quoting=1)


@pytest.mark.parametrize(
    ("change_rels", "change_conllu"),
    [
        (lambda text: "\ufeff" + text.replace("\n", "\r\n"),) * 2,
        (lambda text: text.replace("\n", "\r"),) * 2,
        (str.rstrip, str.rstrip),
        (lambda text: "\n\n" + text.replace("\n", " \n\n"), lambda text: text.replace("\n\n", "\n \n\n")),
        (lambda text: "My relations\n" + text.replace("unit1_toks", " Unit1 Toks"), str),
        (lambda text: text + text.splitlines()[0], lambda text: text.replace("newdoc id", "newdoc_id")),
        (wide_layout, str),
        (through_a_spreadsheet, str),
    ],
)
def test_files_as_people_save_them(tmp_path, change_rels, change_conllu):
    clean = relations.read(write_pair(tmp_path, RELS, CONLLU), "sdrt8")
    saved = relations.read(write_pair(tmp_path, change_rels(RELS), change_conllu(CONLLU)), "sdrt8")
    assert summary(saved) == summary(clean)


@pytest.mark.parametrize(
    ("rels", "conllu", "message"),
    [
        (
            RELS.replace("joint-list", "joint-lsit"),
            CONLLU,
            r"line 7: unknown relation 'joint-lsit' \(nearest: joint-list",
        ),
        (RELS.replace("1<2", "1<>2"), CONLLU, "line 2: unknown direction"),
        (RELS.replace("\t4-8\t", "\t4-800\t"), CONLLU, "line 2, unit2_toks.*runs past the 56 words"),
        (RELS.replace("\t4-8\t", "\t04-Aug\t"), CONLLU, "line 2, unit2_toks.*not a list of word ranges"),
        (RELS.replace("\t4-8\t", "\t5-9\t"), CONLLU, "line 2.*same release"),
        (RELS.replace("\t1<2", "\t\t1<2"), CONLLU, "line 2: 13 tab-separated cells"),
        (RELS.replace("\t", ","), CONLLU, "no header"),
        (RELS, CONLLU.replace("0n1", "0n9"), "line 9.*unknown document"),
        (RELS, CONLLU.replace("\t0\troot", "\t2\troot"), "line 2: the heads form a cycle"),
        (RELS, CONLLU.replace("\t0\troot", "\t9\troot"), "line 4: the head lies past"),
        (RELS, CONLLU.replace("\t0\troot", "\t_\troot"), "line 4.*must be parsed"),
        (RELS, CONLLU.replace("\t", " "), "line 2: 1 tab-separated columns"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_with_its_line(tmp_path, rels, conllu, message):
    with pytest.raises(pn.InputError, match=message):
        relations.read(write_pair(tmp_path, rels, conllu), "sdrt8")


def test_a_misspelt_scheme(tmp_path):
    with pytest.raises(pn.InputError, match="nearest: sdrt, sdrt8"):
        relations.read(write_corpus(tmp_path), "sdrt9")


@pytest.mark.parametrize(
    ("row", "eight", "every"),
    [
        ("1>2 Explanation", ["EXPLANATION"], "EXPLANATION"),
        ("1<2 Explanation", ["RESULT"], "RESULT"),
        ("1<2 Result", ["EXPLANATION"], "EXPLANATION"),
        ("1<2 Conditional", [], "CONDITION"),
        ("1<2 Narration", [], "FLASHBACK"),
        ("1<2 Elaboration", [], "ELABORATION"),
        ("1>2 Question_answer_pair", [], "QUESTION-ANSWER"),
        ("1<2 result", ["RESULT"], "RESULT"),
        ("1<2 EXPLANATION", ["EXPLANATION"], "EXPLANATION"),
        ("1>2 adversative-concession", [], "CONTRAST"),
        ("1<2 joint-other", [], "CONTINUATION"),
    ],
)
def test_a_label_is_read_with_its_own_corpus_s_arrow(tmp_path, row, eight, every):
    assert read_rows(tmp_path, f"d 1-3 4-8 {row} _")[0].relations == eight
    assert read_rows(tmp_path, f"d 1-3 4-8 {row} _", scheme="sdrt")[0].relations == [every]


@pytest.mark.parametrize("label", ["cause-result", "elaboration-additional-e", "consequence-s", "explanation-arg"])
def test_another_corpus_s_label_is_no_slip(tmp_path, caplog, label):
    assert read_rows(tmp_path, f"d 1-3 4-8 1<2 {label} _", scheme="sdrt")[0].links == []
    assert f"no counterpart in sdrt: {label} (1)" in caplog.text


def test_a_row_is_masked_by_its_own_text_whatever_the_parses_show(tmp_path):
    conllu = "\n".join(["# newdoc id = d", word(1, "do", "AUX", "VB", 0, "root"), word(2, "n't", "X", "RB", 1, "dep")])
    rels = "doc\tunit1_toks\tunit2_toks\tunit1_txt\tunit2_txt\tlabel\nd\t1\t2\t__\t___\tjoint"
    assert relations.read(write_pair(tmp_path, rels, conllu))[0].links[0].masked


def as_arff(table):
    header = """% made up
@RELATION 'my clauses'
@attribute document string
@ATTRIBUTE relation {NARRATION, CONTINUATION,BACKGROUND}
@attribute granularity {maintained,positive}
@attribute 'Clause Type' {'independent', "dependent"} % a remark
@attribute tense{past,present}
@attribute sequence REAL
@attribute mode string

@data
"""
    return header + table.partition("\n")[2].replace(",narrative", ", 'narrative' % the only one")


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("t.arff", as_arff),
        ("t.arff", lambda text: "\ufeff" + as_arff(text).replace("\n", "\r\n")),
        ("t.csv", lambda text: "\ufeffStudy 1\n\n" + text.replace(",", ";").replace("0.", "0,")),
        ("t.tsv", lambda text: text.replace(",", "\t").replace("clause_type", " Clause Type ")),
        ("t.csv", lambda text: text.replace("past", " Past", 3).replace("NARRATION", "Narration", 2)),
        ("t.arff", lambda text: as_arff(text).replace("' %", "'\xa0%")),
        ("t.csv", lambda text: text.replace("maintained", "=").replace("positive", "+")),
    ],
)
def test_feature_tables_as_people_save_them(tmp_path, name, change):
    (tmp_path / "clean.csv").write_text(feature_table())
    (tmp_path / name).write_bytes(change(feature_table()).encode())
    clean = relations.read(tmp_path / "clean.csv")
    assert [document.id for document in clean] == ["000", "001", "002", "003", "004", "005"]
    assert clean[0].links[1].features == {
        "clause_type": "independent",
        "tense": "present",
        "sequence": 0.1,
        "mode": "narrative",
    }
    assert summary(relations.read(tmp_path / name)) == summary(clean)


def test_a_column_is_neither_taken_nor_dropped_unasked(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("relation,tense,Voice\nSTART,past,active\nRESULT,?,passive\n")
    with pytest.raises(pn.InputError, match=r"unknown column 'Voice'.*features.*ignore"):
        relations.read(path)
    assert [each.links[0].features for each in relations.read(path, ignore=["voice"])] == [{"tense": None}]
    assert relations.read(path, features=["voice"])[0].links[0].features == {"tense": None, "voice": "passive"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", feature_table().replace("NARRATION", "NARATION", 1), r"line 2.*'NARATION' \(nearest: narration"),
        ("t.csv", feature_table().replace("0.3", "0.3x", 1), "line 5, column 'sequence'"),
        ("t.arff", as_arff(feature_table().replace("past", "pst", 1)), r"line 12.*'pst' \(nearest: past"),
        ("t.arff", as_arff(feature_table().replace(",past", "", 1)), "line 12: 6 values for 7"),
        ("t.arff", as_arff(feature_table().replace("past", "'past", 1)), "line 12: the quotes"),
        ("t.arff", as_arff("\n{0 a}"), "sparse"),
        ("t.arff", as_arff(feature_table(1)).replace(" % the only one", ", {0.5}"), "line 12: the weight '0.5'"),
        ("t.csv", feature_table() + "Total,,,,,27,\n", "line 62.*row of totals"),
        ("t.csv", feature_table() + "Total,60,,,,,\n", "line 62.*row of totals"),
        ("t.csv", "relation,sequence\nRESULT,1\nTotal,1\n", "line 3.*row of totals"),
        ("t.csv", "document,relation,tense\nFox,RESULT,past\nfox,RESULT,past\n", "line 3.*only in case"),
        ("t.csv", "relation,clause\nRESULT,so they all went back home\n", "holds text.*name it `text`"),
    ],
    ids=range(12),
)
def test_a_fault_in_a_table_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(pn.InputError, match=message):
        relations.read(tmp_path / name)


def test_arff_weights_count_rows_and_escapes_are_read():
    table = parse_arff("@attribute a string\n@data\n'x\\ny', {2} % twice\n'{3}'\nz {0}\nw,{1.0}", "x")
    assert table.columns == {"a": ("x\ny", "x\ny", "{3}", "w")}


@seeded
@given(st.lists(st.lists(st.text("ab ,%'\"\\{}\t", max_size=5), min_size=2, max_size=2), min_size=1, max_size=4))
def test_quoted_arff_values_come_back(rows):
    quoted = [",".join("'" + cell.replace("\\", "\\\\").replace("'", "\\'") + "'" for cell in row) for row in rows]
    table = parse_arff("\n".join(["@attribute a string", "@attribute b string", "@data", *quoted]), "x")
    assert [list(row) for row in zip(*table.columns.values(), strict=True)] == rows


def damaged(text):
    edits = st.lists(st.tuples(st.integers(0, len(text)), st.integers(0, 9), st.text("019-.,_\t\n#'%²", max_size=3)))

    def apply(changes):
        result = text
        for at, cut, inserted in changes[:3]:
            result = result[:at] + inserted + result[at + cut :]
        return result

    return edits.map(apply)


@seeded
@given(damaged(RELS), damaged(CONLLU), damaged(as_arff(feature_table(3))))
def test_damaged_files_are_read_or_refused_but_never_crash(rels, conllu, arff):
    for texts in ((rels, CONLLU), (RELS, conllu)):
        with contextlib.suppress(pn.InputError):
            for document in parse_rels(texts[0], parse_conllu(texts[1], "x"), None, "x"):
                assert len(node_values(document)) == len(document.links)
                assert all(document.parse.text[w.start : w.end] == w.form for w in document.parse.words)
    with contextlib.suppress(pn.InputError):
        table = parse_arff(arff, "x")
        assert {len(column) for column in table.columns.values()} == {len(table)}


def test_public_corpora_have_their_known_sizes():
    folder = data_folder("disrpt")
    dev = relations.read(folder / "eng.erst.gum_dev.rels")
    links = [link for document in dev for link in document.links]
    assert (len(links), len({link.relation for link in links})) == (3708, 17)
    assert sum(link.masked for link in links) == 252
    assert {document.mode for document in dev if any(link.masked for link in document.links)} == {"reddit"}
    eight = [
        each for part in ("train", "dev") for each in relations.read(folder / f"eng.erst.gum_{part}.rels", "sdrt8")
    ]
    five = [document for document in eight if document.mode in MODE_OF_GENRE.values()]
    assert (len(five), sum(len(document.links) for document in five)) == (79, 4791)


def test_every_relation_of_the_public_corpora_has_a_counterpart(caplog):
    for name in ("eng.erst.gum_dev.rels", "eng.sdrt.stac_dev.rels"):
        documents = relations.read(data_folder("disrpt") / name, "sdrt")
        assert {relation for document in documents for relation in document.relations} <= set(relations.GRANULARITY)
    assert "no counterpart" not in caplog.text


def test_parses_agree_with_the_conllu_library():
    conllu = pytest.importorskip("conllu")
    text = (data_folder("disrpt") / "eng.sdrt.stac_dev.conllu").read_text()
    ours = [(each.form, each.tag, each.role) for parse in parse_conllu(text, "x").values() for each in parse.words]
    tokens = (token for sentence in conllu.parse(text) for token in sentence if isinstance(token["id"], int))
    assert ours == [(token["form"], token["xpos"], token["deprel"]) for token in tokens]
