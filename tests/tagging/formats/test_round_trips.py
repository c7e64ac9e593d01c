"""Whatever is written is read back: as it was saved, and after a person or a spreadsheet has been at it."""

import csv
import json
import random

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr import propp, tagging
from pgm_narr.tagging.marks import Mark, marked_story
from pgm_narr.tagging.story import NONE, Remark

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=40)
WORDS = ["troll", "goat", "{sic}", "=SUM(A1)", "\\", "#3", "+", "naïve", "волк", "<b>", "and;", "x,y", "007", "a:b"]
WORDS += ["goat", "|", "(2)", "@1", "="]
FORMS = [("", False), ("1", False), ("", True), ("2,4", True), ("by night: theft; alone", False)]
SCHEMES = [propp.SCHEME, None, tagging.Scheme(["A", "a", "depart", "H"])]


SPACES = [" ", " ", " ", " ", "\n", "\n    ", "  ", "\xa0", "\t"]
CELLS = ["007", "=me", "Åsa, twice", "a = b; c: {d} [e \\n @1", "two\nlines"]


@st.composite
def whole_story(draw, name):
    """Marks lie on any words, so they may nest, cross, and run over sentences."""
    text, words, sentences, marks, noted = draw(st.sampled_from(["", "\n"])), [], [], [], []
    for number in range(draw(st.integers(1, 5))):
        text += draw(st.sampled_from([" ", "\n", "\n\n", "\n\n[Illustration: a goat]\n\n"])) if number else ""
        start = len(text)
        for word in ["Then", *draw(st.lists(st.sampled_from(WORDS), max_size=4)), "goat", "came."]:
            text += draw(st.sampled_from(SPACES)) if word != "Then" else ""
            words.append((len(text), len(text) + len(word)))
            text += word
        sentences.append((start, len(text)))
    text += draw(st.sampled_from(["", "\n", "\n\n* * *\n"]))
    some_words = st.lists(st.sampled_from(words), min_size=2, max_size=2).map(lambda two: (min(two)[0], max(two)[1]))
    for run in draw(st.lists(st.sampled_from(sentences) | st.sampled_from(words) | some_words, max_size=5)):
        label, again = draw(st.sampled_from(["A", "a", "depart", "H", NONE, None])), draw(st.booleans())
        marks.append(Mark(*run, label, again, draw(st.integers(0, 2)), *draw(st.sampled_from(FORMS))))
    columns = st.dictionaries(st.sampled_from(["coder", "file", "why: [so]"]), st.sampled_from(CELLS), max_size=2)
    for start, end in sentences:
        shares_a_row = any(mark.start < edge < mark.end for mark in marks for edge in (start, end))
        if not shares_a_row and (notes := draw(columns)):
            noted.append(Remark(start, end, notes))
    title = draw(st.sampled_from(["", "The Goat: a Tale"]))
    return marked_story(name, text, marks, title=title, remarks=tuple(noted), notes=draw(columns))


def fields(stories):
    return [vars(story) | {"source": "", "numbers": {}} for story in stories]


def two_stories():
    return st.tuples(whole_story("007"), whole_story("the other")).map(list)


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".tsv", ".jsonl", ".txt"])
@seeded
@given(data=st.data(), scheme=st.sampled_from(SCHEMES))
def test_whole_stories(tmp_path_factory, suffix, data, scheme):
    stories, path = data.draw(two_stories()), tmp_path_factory.mktemp("trip") / f"t{suffix}"
    tagging.write(stories, path, scheme)
    assert fields(tagging.read(path, scheme)) == fields(stories)


@seeded
@given(two_stories(), st.sampled_from([",", ";", "\t"]), st.sampled_from(["utf-8-sig", "utf-8"]), st.integers(0, 99))
def test_a_sheet_that_was_sorted_and_saved_again(tmp_path_factory, stories, delimiter, encoding, seed):
    path = tmp_path_factory.mktemp("trip") / "t.csv"
    tagging.write(stories, path, propp.SCHEME)
    with path.open(newline="", encoding="utf-8") as stream:
        header, *rows = csv.reader(stream)
    random.Random(seed).shuffle(rows)
    with path.open("w", newline="", encoding=encoding) as stream:
        table = [
            ["My corrections"],
            [],
            [name.replace("label", "Label ") for name in header],
            *rows,
            [""] * len(header),
        ]
        csv.writer(stream, delimiter=delimiter).writerows(row[::-1] for row in table)
    assert fields(propp.read(path)) == fields(stories)


@pytest.mark.parametrize("suffix", [".xlsx", ".csv", ".jsonl"])
def test_given_segments(tmp_path, suffix):
    segments = [
        propp.Segment("He left.", "E1neg", "left", 0.25, {"hero": 1.5}, {"coder": "me"}),
        propp.Segment("=It rained.", None, "", 0.5, {"hero": 0.0}, {"coder": "you"}),
        propp.Segment("So.", NONE, "", 0.75, {"hero": 2.0}, {"coder": "me"}),
    ]
    stories = [propp.Story("007", segments)]
    tagging.write(stories, tmp_path / f"t{suffix}", propp.SCHEME)
    assert propp.read(tmp_path / f"t{suffix}") == stories


def test_the_bundled_tales_keep_their_moves_repetitions_and_continuations(tmp_path):
    tales = propp.bundled_tales()[:12]
    for suffix in (".txt", ".jsonl", ".csv"):
        tagging.write(tales, tmp_path / f"t{suffix}", propp.SCHEME)
        assert propp.read(tmp_path / f"t{suffix}") == tales


def test_the_own_columns_of_given_segments_go_into_marked_text(tmp_path):
    segments = [propp.Segment("He left.", "depart", features={"sure": 2.0}, notes={"coder": "me"})]
    tagging.write([propp.Story("x", segments)], tmp_path / "t.txt")
    assert "{sure = 2; coder = me; depart: He left.}" in (tmp_path / "t.txt").read_text()


def test_a_label_may_hold_a_colon_in_marked_text(tmp_path):
    stories = [marked_story("x", "He left.", [Mark(0, 2, "who: hero")])]
    tagging.write(stories, tmp_path / "t.txt")
    assert tagging.read(tmp_path / "t.txt") == stories


def test_a_typed_focus_takes_a_whole_word_and_a_wrong_one_is_reported(tmp_path, caplog):
    rows = "a,1,,H,The lad he hit and hit.,he\na,2,,I,He won and won.,won (2)\na,3,,K,She was free.,freed\n"
    (tmp_path / "t.csv").write_text("story,sentence,break,label,text,focus\n" + rows)
    (story,) = propp.read(tmp_path / "t.csv")
    assert [segment.marks for segment in story.segments] == [((8, 10),), ((35, 38),), ((40, 53),)]
    assert "line 4: the focus 'freed' is not in the sentence" in caplog.text


def test_a_segment_with_no_move_is_in_the_move_before(tmp_path):
    (tmp_path / "t.csv").write_text("story,text,label,move\na,One.,A,1\na,Two.,a,2.0\na,Three.,K,\nb,Four.,A,\n")
    assert [[each.move for each in story.segments] for story in propp.read(tmp_path / "t.csv")] == [[0, 1, 1], [0]]


def sheet(tmp_path, *rows):
    book = openpyxl.Workbook()
    for row in [("story", "sentence", "label", "text", "suggested", "move"), *rows]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    return propp.read(tmp_path / "t.xlsx")


def test_what_people_type_into_a_sheet(tmp_path):
    (story,) = sheet(
        tmp_path,
        ("a", 1, "villainy, ↑", "A troll stole it, and Bo left.", "A", 1),
        ("a", 2, None, "It rained.", "B"),
        ("a", 3, "H I", "He fought and won.", None),
        ("a", 3, "K4", "He fought and won.", None),
        (None, None, "?", "A new row."),
        ("a", 4, None, "Nothing here."),
        ("a", 5, "a", "He wanted a wife.", None, 2),
    )
    assert story.labels == ["A", "depart", "H", "I", "K", "a"]
    assert [segment.move for segment in story.segments] == [0, 0, 0, 0, 0, 1]
    assert [story.text[start:end] for start, end in story.cleared + story.unknown] == ["It rained.", "A new row."]
    assert story.text.count("He fought") == 1 and story.is_whole


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("a", 2, "A, Vilainy", "Words."), "row 3, column 'label': unknown function 'A, Vilainy'"),
        (("a", 2, "A", "Words.", None, "first"), "row 3, column 'move': 'first'"),
        (("a", "two", "A", "Words."), "row 3, column 'sentence': 'two' is not a number"),
        (("A", 2, "A", "Words."), "row 3: 'a' and 'A' differ only in case"),
        (("a.", 2, "A", "Words."), "row 3: 'a' and 'a.' differ only"),
        (("a", 2, "A"), "row 3, column 'text': the sentence has no text"),
    ],
)
def test_a_slip_in_a_sheet_names_its_row(tmp_path, row, message):
    with pytest.raises(pn.InputError, match=message):
        sheet(tmp_path, ("a", 1, "A", "Words."), row)


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[7, 14, "A1"]], "Comments": []},
        {"labels": [[8, 13, "A1"]]},
        {"entities": [{"id": 4, "label": "A1", "start_offset": 8, "end_offset": 13}], "relations": []},
        {"label": [{"start": 8, "end": 13, "text": "stole", "labels": ["A1"]}]},
    ],
)
def test_spans_as_the_tools_export_them(tmp_path, spans):
    (tmp_path / "t.jsonl").write_text(json.dumps({"id": 7, "text": "A troll stole it. It rained.", **spans}))
    (story,) = propp.read(tmp_path / "t.jsonl")
    assert (story.id, story.labels, story.segments[0].focus, story.segments[0].subtype) == ("7", ["A"], "stole", "1")


@pytest.mark.parametrize(
    ("span", "message"),
    [
        ([3, 99, "A"], "holds no words"),
        ([3, "A"], "spans are written as"),
        ({"start": 7, "end": 12, "text": "stole", "labels": ["A"]}, "but the span says"),
    ],
)
def test_a_bad_span_names_its_line(tmp_path, span, message):
    (tmp_path / "t.jsonl").write_text(json.dumps({"text": "A troll stole it.", "label": [span]}))
    with pytest.raises(pn.InputError, match=f"line 1: .*{message}"):
        propp.read(tmp_path / "t.jsonl")
