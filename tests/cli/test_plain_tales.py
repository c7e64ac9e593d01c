"""The commands on text, with the fast preset."""

import io
import sys

import pytest

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.io import tables

pytest.importorskip("transformers", reason="needs the text extra")

TALE = (
    "A widow lived at the edge of the moor with her two sons.\n"
    "One night a troll came and stole the younger boy from his bed.\n\n"
    "The elder set out at dawn to look for him.\n"
    "He fought the troll on the bridge, and he killed it with an axe.\n"
    "Then he freed his brother, and they went home together.\n"
)


@pytest.fixture
def tale(tmp_path):
    (tmp_path / "tale.txt").write_text(TALE, encoding="utf-8")
    return tmp_path / "tale.txt"


@pytest.fixture(scope="module")
def annotation():
    return propp.Tagger.pretrained("fast").annotate(TALE)


def test_a_file_and_standard_input_give_the_spans_of_annotate(command, tale, annotation, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TALE.encode())))
    expected = [(span.start, span.end, span.label) for span in annotation]
    assert "A" in annotation.labels
    for source in ([tale], ["-"]):
        rows = command("tag", *source, "--preset", "fast", "-f", "json").json
        assert [(row["start"], row["end"], row["label"]) for row in rows] == expected
    assert command("tag", tale, "--preset", "fast").out.endswith(f"Formula: {annotation.formula}\n")


def test_offsets_point_into_a_windows_file(command, tale, annotation):
    saved = TALE.replace("\n", "\r\n").replace("stole the", "stole\r\nthe")
    tale.write_bytes(saved.encode("utf-8-sig"))
    rows = command("tag", tale, "--preset", "fast", "-f", "json").json
    assert [row["label"] for row in rows] == annotation.labels
    assert [saved[row["start"] : row["end"]] for row in rows] == [row["text"] for row in rows]


def test_a_folder_of_tales_tables_and_bad_files(command, tale, annotation, tmp_path):
    (tmp_path / "empty.txt").write_text("\n")
    (tmp_path / "picture.txt").write_bytes(b"GIF89a\0\0\1\2")
    (tmp_path / "segments.csv").write_text("story,text\n007,=She married the prince.\n")
    run = command("tag", tmp_path, "--preset", "fast", "-o", tmp_path / "out.xlsx")
    assert run.status == 1 and "there is no text" in run.errors[0] and "not a text file" in run.errors[1]
    written = tables.read_table(tmp_path / "out.xlsx")
    assert written.text("story") == ["007", *["tale"] * len(annotation)]
    assert written.text("text")[0] == "=She married the prince."


def test_finding_nothing_is_said(command, tale):
    run = command("tag", tale, "--preset", "fast", "--threshold", 1, "-f", "json")
    assert (run.status, run.json) == (0, []) and "a lower --threshold" in run.err


def test_tagged_spans_can_be_trained_on(command, tale, tmp_path):
    command("tag", tale, "--preset", "fast", "-o", tmp_path / "spans.csv")
    assert command("train", tmp_path / "spans.csv", "--preset", "fast", "-o", tmp_path / "own.pgm").status == 0
    rows = command("tag", tale, "-m", tmp_path / "own.pgm", "-f", "json").json
    assert rows and [row["label"] for row in rows] == pn.load(tmp_path / "own.pgm").annotate(TALE).labels


def test_the_demo_prints_a_formula(command):
    run = command("demo", "--preset", "fast")
    assert run.status == 0 and "Villainy" in run.out and run.out.splitlines()[-1].startswith("Formula: α")


def test_a_tagger_of_numbers_cannot_find_spans(command, tale, model):
    run = command("tag", tale, "-m", model)
    assert run.status == 1 and "labels given segments only" in run.errors[0]
