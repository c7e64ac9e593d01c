"""Correcting, other schemes, agreement and collections, from the command line."""

import json

import openpyxl
import pytest

import pgm_narr as pn
from pgm_narr import propp, tagging
from pgm_narr.tagging.formats.marked import parse_marked

BOOK = """THE TROLL AND THE BOY

A widow lived at the edge of the moor with her two sons. One night a troll came and stole the
younger boy from his bed. It rained for a week.

The elder set out at dawn to look for him. He fought the troll on the bridge, and he killed it.
Then he freed his brother, and they went home together.

THE GOLDEN HEN

There was once a king who had a golden hen. A dragon carried it off to the mountain.

The youngest prince rode out after it. He slew the dragon. The soup was cold. He married the princess.
"""
FAST = ("--preset", "fast")


@pytest.fixture
def book(tmp_path):
    pytest.importorskip("transformers", reason="needs the text extra")
    (tmp_path / "book.txt").write_text(BOOK, encoding="utf-8", newline="\r\n")
    return tmp_path / "book.txt"


@pytest.fixture
def labelled(tmp_path):
    tagging.write(propp.bundled_tales()[:6], tmp_path / "six.csv", propp.SCHEME)
    return tmp_path / "six.csv"


def rows_of(path):
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def save_rows(rows, path):
    workbook = openpyxl.Workbook()
    for row in [rows[0].keys(), *(row.values() for row in rows)]:
        workbook.active.append(list(row))
    workbook.save(path)


def test_corrections_go_round_through_a_sorted_workbook(command, book, tmp_path):
    first, second, model = tmp_path / "first.xlsx", tmp_path / "second.xlsx", tmp_path / "own.pgm"
    assert command("tag", book, *FAST, "--doubtful-first", "-o", first).status == 0
    rows = rows_of(first)
    assert len(rows) == 12 and {row["title"] for row in rows} == {"THE TROLL AND THE BOY", "THE GOLDEN HEN"}
    assert [row["doubt"] for row in rows] == sorted((row["doubt"] for row in rows), reverse=True)
    changes = {"It rained for a week.": "a5", "The soup was cold.": "Eneg; J", "He married the princess.": None}
    for row in rows:
        row["suggested"] = "W" if row["text"] == "He married the princess." else row["suggested"]
        row["file"] = row["segment"] = "checked" if row["text"] in changes else None
        row["label"] = changes.get(row["text"], row["label"])
    save_rows(rows, first)
    assert "holds your corrections" in command("tag", book, *FAST, "--sentences", "-o", first).errors[0]

    assert command("train", first, *FAST, "-o", model).status == 0
    assert command("tag", book, "-m", model, "--given", first, "--sentences", "-o", second).status == 0
    assert command("tag", book, "-m", model, "--given", first, "--sentences", "-o", second).status == 0  # unchanged
    again = {row["text"]: row for row in rows_of(second)}
    for row in rows:
        assert again[row["text"]]["file"] == again[row["text"]]["segment"] == row["file"]
        if row["label"] or row["text"] in changes:
            assert again[row["text"]]["label"] == (row["label"] or "none")
    spans = command("tag", book, *FAST, "--given", first, "-f", "json").json
    assert {"a", "E", "J"} <= {span["label"] for span in spans} and not any("married" in each["text"] for each in spans)
    assert {"a5", "Eneg"} <= {span["symbol"] for span in spans}

    annotation = propp.Tagger.pretrained("fast").annotate(BOOK, given=first)
    tagging.write(annotation, tmp_path / "marked.txt")
    assert "{file = checked; segment = checked; a5: It rained for a week.}" in (tmp_path / "marked.txt").read_text()
    assert " a5 " in annotation.formula and "<b>a5</b>" in pn.plot.page(annotation)


@pytest.mark.parametrize(("format", "name"), [("marked", "out.txt"), ("doccano", "out.jsonl")])
def test_marked_text_and_spans_hold_what_was_found(command, book, tmp_path, format, name):
    assert command("tag", book, *FAST, "-f", format, "-o", tmp_path / name).status == 0
    spans = command("tag", book, *FAST, "-f", "json").json
    stories = propp.read(tmp_path / name)
    found = [(story.title, each.label, each.focus) for story in stories for each in story.segments]
    assert found == [(span["title"], span["label"], " ".join(span["text"].split())) for span in spans]
    for source in (book, tmp_path / name):
        kept = command("tag", source, *FAST, "--given", tmp_path / name, "--threshold", 1, "-f", "json").json
        assert [(span["title"], span["label"]) for span in kept] == [(span["title"], span["label"]) for span in spans]


def test_a_given_repetition_and_move_show_in_the_formula(book):
    text = "{H: He fought the troll.} {H again: He fought it at dusk.} {a move 2: He wanted a wife.}"
    story = parse_marked(text, "troll", propp.SCHEME)
    assert propp.Tagger.pretrained("fast").annotate(story.text, given=[story]).formula == "H H again | a"


def test_corrections_of_another_text_are_refused(command, book, labelled):
    run = command("tag", book, *FAST, "--given", labelled)
    assert run.status == 1 and "none of the given stories is in what" in run.errors[0]
    marked = book.with_name("marked.txt")
    marked.write_text("# story: hen\n{A: A dragon carried it off to the mountain.}\n", encoding="utf-8")
    run = command("tag", book, *FAST, "--given", labelled, "--given", marked)
    assert run.status == 0 and "6 given stories are not in what you tag" in run.err


def test_the_user_may_say_where_the_tales_are(command, book):
    assert {row["title"] for row in command("tag", book, *FAST, "--titles", "THE G", "-f", "json").json} >= {
        "THE GOLDEN HEN"
    }
    assert {row["tale"] for row in command("tag", book, *FAST, "--one-tale", "-f", "json").json} == {1}
    assert "no regular expression" in command("tag", book, "--titles", "(").errors[0]


@pytest.fixture
def moods(tmp_path):
    rows = [
        f"s{n},{text},{label},{label == 'Calm':d},ann\n"
        for n in range(6)
        for text, label in (("The lake lay still.", "Calm"), ("A storm broke!", "Storm"), ("It blew on.", "Storm"))
    ]
    (tmp_path / "moods.csv").write_text("story,text,label,still,coder\n" + "".join(rows))
    return tmp_path / "moods.csv"


def test_another_scheme_from_training_to_the_page(command, moods, book, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "add --scheme own" in command("train", moods).errors[0]
    run = command("train", moods, "--scheme", "own", *FAST)
    assert run.status == 0 and "its labels: Calm, Storm" in run.err
    assert command("evaluate", moods, "-m", "moods.pgm", "-f", "json").json[0]["accuracy"] == 1
    (tmp_path / "new.txt").write_text("The lake lay still. A storm broke!")
    assert [row["label"] for row in command("tag", "new.txt", "-m", "moods.pgm", "-f", "json").json] == [
        "Calm",
        "Storm",
    ]
    for source in ("new.txt", moods):
        assert "<b>Storm</b>" in command("tag", source, "-m", "moods.pgm", "-f", "html").out


def test_an_ablation_trains_the_encoder_once_a_fold(command, moods, book, monkeypatch):
    fits, fit = [], tagging.Tagger.fit
    monkeypatch.setattr(
        tagging.Tagger, "fit", lambda self, stories: fits.append(self) or fit(self.set_params(tune=False), stories)
    )
    rows = command("evaluate", moods, "--scheme", "own", *FAST, "--folds", 2, "--ablate", "-f", "json").json
    accuracy = {row["tagger"]: row["accuracy"] for row in rows if row["section"] == "Scores"}
    assert len(fits) == 2 and accuracy["fast preset"] == accuracy["with knn"] == accuracy["without markov"] == 1
    assert "never reads the text" in accuracy


def test_a_scheme_file_through_every_command(command, moods, tmp_path):
    scheme, model = tmp_path / "my.toml", tmp_path / "m.pgm"
    scheme.write_text(
        '[labels]\nCalm = { colour = "#abcdef" }\nStorm = {}\n[[rules]]\npattern = "Storm Storm"\nforbid = true\n'
    )
    options = ("--scheme", scheme, "--preset", "thesis", "--features", "still")
    assert command("train", moods, *options, "-o", model).status == 0
    rows = command("tag", moods, "-m", model, "-f", "json").json
    assert "Storm Storm" not in " ".join(row["label"] for row in rows[:3]) and rows[0]["coder"] == "ann"
    assert "#abcdef" in command("tag", moods, "-m", model, "-f", "html").out
    assert command("evaluate", moods, *options, "-f", "json").json[0]["accuracy"] < 1  # the rule denies the data
    assert command("compare", moods, "-m", model, "-d", "exact", "-f", "json").json[0]["search_errors"] == 0
    moods.write_text(moods.read_text().replace("Calm", "Clam", 1))
    assert "line 2, column 'label': unknown label 'Clam'" in command("train", moods, *options, "-o", model).errors[0]


def test_given_segments_are_sorted_by_doubt_corrected_and_kept(command, moods, tmp_path):
    model, sheet = tmp_path / "m.pgm", tmp_path / "out.xlsx"
    command("train", moods, "--scheme", "own", "--features", "still", "-o", model)
    assert command("tag", moods, "-m", model, "--doubtful-first", "-o", sheet).status == 0
    rows = rows_of(sheet)
    next(row for row in rows if row["segment"] == 1)["label"] = "Storm"
    save_rows(rows[::-1], sheet)
    assert [story.labels for story in tagging.read(sheet)][:2] == [["Storm"] * 3, ["Calm", "Storm", "Storm"]]
    kept = command("tag", moods, "-m", model, "--given", sheet, "-f", "json").json
    assert [row["label"] for row in kept[:4]] == ["Storm", "Storm", "Storm", "Calm"]


def test_a_focus_and_columns_with_our_names_go_along_with_given_segments(command, model, tmp_path):
    (tmp_path / "t.csv").write_text(
        "story,text,focus,name,signal,blur\na,It rained.,,Ann,1,2\na,He left.,left,Bo,2,1\n"
    )
    header, _, second = command("tag", tmp_path / "t.csv", "-m", model, "-f", "csv").out.splitlines()
    assert {("focus", "left"), ("own name", "Bo")} <= {*zip(header.split(","), second.split(","), strict=True)}


def test_columns_that_only_a_later_story_has_go_along_too(command, model, tmp_path):
    (tmp_path / "a.csv").write_text("story,text,focus,signal,blur\na,It rained.,,1,2\nb,He left.,left,2,1\n")
    (tmp_path / "b.csv").write_text("story,text,coder,signal,blur\nc,She won.,Bo,1,2\n")
    command("tag", tmp_path / "a.csv", tmp_path / "b.csv", "-m", model, "-o", tmp_path / "all.xlsx")
    found = [(row["story"], row["focus"], row["coder"]) for row in rows_of(tmp_path / "all.xlsx")]
    assert found == [("a", None, None), ("b", "left", None), ("c", None, "Bo")]


def test_agree(command, labelled, moods, tmp_path):
    tales = propp.read(labelled)
    tales[0] = tales[0].with_labels(["W", *tales[0].labels[1:]])
    tagging.write(tales[::-1], tmp_path / "other.jsonl", propp.SCHEME)
    rows = command("agree", labelled, tmp_path / "other.jsonl", "-f", "json").json
    functions = sum(len(tale.segments) for tale in tales)
    assert rows[0]["value"] == pytest.approx(1 - 1 / functions)
    (differing,) = (row for row in rows if row["section"] == "Disagreements")
    assert (differing["first"], differing["second"], differing["text"]) == ("alpha", "W", tales[0].segments[0].text)
    assert "kappa, by sentence        1.000" in command("agree", moods, moods).out


def test_a_collection_of_labelled_tales_in_every_form(command, labelled, tmp_path):
    outputs = [tmp_path / f"out.{suffix}" for suffix in ("html", "xlsx", "tex", "svg", "json")]
    assert command("collection", labelled, *(each for path in outputs for each in ("-o", path))).status == 0
    tales = tagging.Collection(propp.read(labelled), propp.SCHEME)
    assert outputs[0].read_bytes().decode() == pn.plot.page(tales, title="six.csv")
    assert openpyxl.load_workbook(outputs[1]).sheetnames == ["Tales", "Frequent sequences", "Nearest tales", "Tree"]
    assert outputs[2].read_text("utf-8") == tales.to_latex() and "<svg" in outputs[3].read_text("utf-8")
    assert json.loads(outputs[4].read_text("utf-8"))[0]["formula"] == tales.tales().formula[0]
    assert command("collection", labelled, "--table", "nearest", "-f", "json").json == tales.nearest().to_dict(
        "records"
    )
    assert "is not written" in command("collection", labelled, "-o", tmp_path / "out.doc").errors[0]


def test_a_collection_of_a_book(command, book):
    rows = command("collection", book, *FAST, "--table", "tales", "-f", "json").json
    assert [row["title"] for row in rows] == ["THE TROLL AND THE BOY", "THE GOLDEN HEN"]
    assert "\n".join(row["formula"] for row in rows) == propp.Tagger.pretrained("fast").annotate(BOOK).formula


TREBLED = (
    "A king had three sons. " + "The next son set out. He met an old man at the ford. He rode on. " * 3 + "It snowed."
)


def sheet_of(command, book, path, *options):
    assert command("tag", *book, *FAST, "--sentences", "-o", path, *options).status == 0
    return rows_of(path)


def test_a_few_given_rows_stay_on_their_own_sentences_and_tales(command, book, tmp_path):
    book.write_text(f"FIRST VARIANT\n\n{TREBLED * 3}\n\nSECOND VARIANT\n\n{TREBLED * 3}".replace("snowed.", "snowed. "))
    rows = sheet_of(command, [book], tmp_path / "all.xlsx")
    kept = [rows[number] | {"label": "Q1", "move": None} for number in (33, 41, 45)]
    assert {row["title"] for row in kept} == {"SECOND VARIANT"}
    save_rows(kept, tmp_path / "few.xlsx")
    again = sheet_of(command, [book], tmp_path / "again.xlsx", "--given", tmp_path / "few.xlsx")
    assert [row["sentence"] for row in again if row["label"] == "Q1"] == [row["sentence"] for row in kept]


def test_corrections_go_to_their_own_variant_and_the_last_file_holds(command, book, tmp_path):
    twin = tmp_path / "twin.txt"
    twin.write_text(BOOK.replace("soup", "broth"))
    rows = sheet_of(command, [book], tmp_path / "all.xlsx")
    for name, label in ("first", "Q1"), ("second", "Ex1"):
        save_rows([rows[0] | {"label": label}, *rows[1:]], tmp_path / f"{name}.xlsx")
    given = ["--given", tmp_path / "first.xlsx", "--given", tmp_path / "second.xlsx"]
    both = sheet_of(command, [book, twin], tmp_path / "both.xlsx", *given)
    assert [row["label"] for row in both[: len(rows)]] == ["Ex1", *(row["label"] for row in rows[1:])]
    assert both[len(rows)]["label"] == rows[0]["label"]


def test_a_file_that_may_hold_corrections_is_kept_when_it_is_replaced(command, book, tmp_path):
    sheet, marked = tmp_path / "tales.xlsx", tmp_path / "marked.txt"
    for _ in range(2):
        rows = sheet_of(command, [book], sheet)
        command("tag", book, *FAST, "-f", "marked", "-o", marked)
    assert not list(tmp_path.glob("*.bak"))
    save_rows([row | {"coder": "Ann"} for row in rows], sheet)
    marked.write_text("# read on Monday\n" + marked.read_text().replace("soup", "{W: soup}"))
    corrected = sheet.read_bytes(), marked.read_bytes()
    assert "tales.xlsx.1.bak" in command("tag", book, *FAST, "--sentences", "-o", sheet).err
    command("tag", book, *FAST, "-f", "marked", "-o", marked)
    assert corrected == tuple((tmp_path / f"{each.name}.1.bak").read_bytes() for each in (sheet, marked))


def test_tales_of_one_name_are_never_read_back_as_one(command, book, tmp_path):
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / book.name).write_text(TREBLED)
    command("tag", book, tmp_path / "other", *FAST, "-f", "doccano", "-o", tmp_path / "both.jsonl")
    assert len({story.id for story in propp.read(tmp_path / "both.jsonl")}) == 3
    pasted = [
        {"story": "a", "sentence": n, "break": "", "label": "", "text": f"{x} {n}."} for x in "XY" for n in range(9)
    ]
    save_rows(pasted, tmp_path / "pasted.xlsx")
    with pytest.raises(pn.InputError, match="its numbers come twice"):
        propp.read(tmp_path / "pasted.xlsx")


def test_only_the_foreign_tales_of_a_book_get_the_multilingual_preset(command, book):
    english = command("tag", book, "-f", "json").json
    german = "Ein armer Fischer hatte eine Tochter. Eines Nachts kam ein Riese und raubte sie aus dem Haus. " * 2
    book.write_text(f"{BOOK}\nDER RIESE\n\n{german}\n", newline="\r\n")
    mixed = command("tag", book, "-f", "json")
    assert mixed.json[: len(english)] == english and "1 of 3 tales" in mixed.err


def test_none_may_be_given_for_a_segment(command, book, tmp_path):
    (tmp_path / "rows.csv").write_text("story,text\na,A troll stole the boy.\na,It rained.\n")
    (tmp_path / "fixed.csv").write_text("story,text,label\na,A troll stole the boy.,\na,It rained.,none\n")
    rows = command(
        "tag", tmp_path / "rows.csv", *FAST, "--given", tmp_path / "fixed.csv", "--probabilities", "-f", "json"
    )
    assert [row["label"] for row in rows.json] == ["A", "none"]


def test_agreement_reports_a_sheets_own_numbers_and_labels_may_end_in_again(tmp_path):
    scheme = pn.tagging.Scheme(["Try again", "Rest"])
    for name, label in ("ann", "Try again"), ("bo", "Rest"):
        rows = [(7, "He fell.", ""), (12, "He got up.", label)]
        (tmp_path / f"{name}.csv").write_text(
            "story,sentence,break,text,label\n" + "".join(f"a,{n},,{t},{x}\n" for n, t, x in rows)
        )
    (row,) = tagging.agree(*(tagging.read(tmp_path / f"{name}.csv", scheme) for name in ("ann", "bo"))).disagreements()
    assert (row["sentence"], row["first"]) == (12, "Try again")
    with pytest.raises(pn.InputError, match="expected a list of labelled stories"):
        tagging.agree("ann.csv", "bo.csv")


def test_a_fitted_taggers_experts_are_switched_at_once(book):
    tagger = propp.Tagger.pretrained("fast").with_factors(pn.at_most("W", 1, name="mine"))
    columns = tagger.set_params(without=["markov"], using=["rules"]).annotate(BOOK).explain().columns
    assert list(columns) == ["text", "words", "rules", "mine"]


def test_an_own_scheme_of_spans_gets_its_own_threshold(book, tmp_path):
    tales = [
        tale.with_labels(["early" if each.position < 0.5 else "late" for each in tale.segments])
        for tale in propp.bundled_tales()[:9]
    ]
    tagging.Tagger.fast(tune=False).fit(tales).save(tmp_path / "own.pgm")
    calibration = pn.load(tmp_path / "own.pgm").text_model_.calibration
    assert calibration != type(calibration)() and 0 < calibration.threshold < 0.5
