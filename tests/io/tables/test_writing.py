import csv
import io
import json
import unicodedata

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_narr.core.errors import InputError
from pgm_narr.io.tables import read_table, save_records, save_workbook, write_records

FORMULAS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "'=quoted"]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def written(records, format):
    stream = io.StringIO()
    write_records(records, stream, format)
    return stream.getvalue()


def test_formulas_stay_text_in_csv_and_numbers_stay_numbers():
    rows = list(csv.reader(io.StringIO(written([{"text": text, "score": -1.5} for text in FORMULAS], "csv"))))
    assert rows[1:] == [["'" + text, "-1.5"] for text in FORMULAS]


def test_formulas_stay_text_in_a_workbook(tmp_path):
    save_records([{"text": text} for text in FORMULAS], tmp_path / "t.xlsx")
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active.iter_rows(min_row=2)]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in FORMULAS]


def test_json_is_strict():
    record = {"bound": np.inf, "count": np.int64(2), "row": np.array([0.5, np.nan]), "symbol": "α"}
    assert json.loads(written([record], "json")) == [{"bound": None, "count": 2, "row": [0.5, None], "symbol": "α"}]
    assert json.loads(written([], "json")) == []


def test_an_aligned_table_keeps_a_row_to_a_line_and_passes_no_escape_codes():
    records = [{"n": 1, "p": 0.5, "text": "a\nb\x1b[2J"}, {"n": 10, "p": None, "text": "c"}]
    assert written(records, "table").splitlines() == [" n      p  text", " 1  0.500  a b\ufffd[2J", "10         c"]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_failed_write_leaves_the_old_file(tmp_path, name):
    def records():
        yield {"a": 1}
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        save_records(records(), tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_cell_too_long_for_a_workbook_is_refused_not_cut(tmp_path):
    with pytest.raises(InputError, match="32,767"):
        save_records([{"text": "a" * 40_000}], tmp_path / "t.xlsx")


@seeded
@given(
    rows=st.lists(
        st.tuples(st.text("ab,;\t\"'=-\né α\\"), st.floats(allow_nan=False, allow_infinity=False, width=16)),
        min_size=1,
        max_size=5,
    ),
    suffix=st.sampled_from(["csv", "tsv", "json", "jsonl", "xlsx"]),
)
def test_what_is_written_is_read_back(tmp_path_factory, rows, suffix):
    texts = [unicodedata.normalize("NFC", text.strip()) for text, _ in rows]
    path = tmp_path_factory.getbasetemp() / f"round_trip.{suffix}"
    save_records([{"story": "s", "text": text, "x": x} for text, (_, x) in zip(texts, rows, strict=True)], path)
    table = read_table(path, ["story", "text"])
    assert table.text("text") == [text.replace("\t", " ") if suffix == "tsv" else text for text in texts]
    assert table.numbers("x") == pytest.approx([x for _, x in rows], rel=1e-15)


@seeded
@given(text=st.text('story,;\t"\n\r01.{}[]:\x00é', max_size=60), suffix=st.sampled_from(["csv", "jsonl"]))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, text, suffix):
    path = tmp_path_factory.getbasetemp() / f"drawn.{suffix}"
    path.write_bytes(text.encode())
    try:
        table = read_table(path, ["story"])
    except InputError as error:
        assert str(path) in str(error) and "\n" not in str(error)
    else:
        assert all(len(table.text(column)) == len(table) for column in table.columns)


def test_a_workbook_takes_any_text(tmp_path):
    texts = ["half \ud83d a pair", "<r>a & b</r>", "two\r\nlines", "https://example.org"]
    save_records(({"text": text} for text in texts), tmp_path / "t.xlsx")
    expected = ["half \ufffd a pair", "<r>a & b</r>", "two\nlines", "https://example.org"]
    assert read_table(tmp_path / "t.xlsx").text("text") == expected
    assert [row[0].value for row in openpyxl.load_workbook(tmp_path / "t.xlsx").active][1:] == expected


def test_an_unknown_suffix_is_refused_with_the_formats(tmp_path):
    with pytest.raises(InputError, match=r"\.tex file is not written.*\.csv, \.tsv, \.xlsx"):
        save_records([{"a": 1}], tmp_path / "x.tex")
    save_records([{"a": 1}], tmp_path / "x.tex", "csv")


def test_a_workbook_of_several_sheets(tmp_path):
    titles = ["Tales: all", "Tales  all", "x" * 40]
    save_workbook({title: [{"text": title * 10}] for title in titles}, tmp_path / "t.xlsx")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.sheetnames == ["Tales  all", "Tales  all 2", "x" * 31]
    assert [(sheet.freeze_panes, sheet["A2"].value, sheet["A2"].alignment.wrap_text) for sheet in book] == [
        ("A2", title * 10, True) for title in titles
    ]
