import zipfile

import numpy as np
import openpyxl
import pytest

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, LimitError
from pgm_narr.io.tables import read_blocks, read_table

CLEAN = {"story": ["007", "NA"], "text": ["Café, at last", 'She said "no"'], "size": [0.25, 1200.5]}
FORMS = {
    "clean": 'story,text,size\n007,"Café, at last",0.25\nNA,"She said ""no""",1200.5\n',
    "byte-order mark, CRLF": '\ufeffstory,text,size\r\n007,"Café, at last",0.25\r\nNA,She said "no",1200.5\r\n',
    "CR, no last line end": 'story,text,size\r007,"Café, at last",0.25\rNA,She said "no",1200.5',
    "decimal commas": 'story;text;size\n007;Café, at last;0,25\nNA;She said "no";1200,5\n',
    "thousands points": 'story;text;size\n007;Café, at last;0,25\nNA;She said "no";1.200,5\n',
    "thousands spaces": 'story;text;size\n007;Café, at last;0,25\nNA;She said "no";1\xa0200,5\n',
    "thousands commas, percent": 'story,text,size\n007,"Café, at last",25%\nNA,She said "no","1,200.5"\n',
    "tabs, decimal commas": 'story\ttext\tsize\n007\tCafé, at last\t0,25\nNA\t"She said ""no"""\t1200,5\n',
    "header case, spaces": ' Story , TEXT ,Size \n007, "Café, at last", 0.25\nNA , She said "no" ,1200.5 \n',
    "titles": 'sep=;\nStory;;\nby;me;\n\nstory;text;size\n007;Café, at last;.25\n;;\n \nNA;She said "no";1200.5\n',
    "pandas' index": ',story,text,size\n0,007,"Café, at last",0.25\n1,NA,She said "no",1200.5\n',
    "index saved twice": ',Unnamed: 0,story,text,size\n0,0,007,"Café, at last",0.25\n1,1,NA,She said "no",1200.5\n',
    "trailing separators": 'story,text,size,\n007,"Café, at last",0.25,,\nNA,She said "no",1200.5,\n,,,\n',
    "joined files": 'story,text,size\n007,"Café, at last",0.25\nstory,text,size\nNA,She said "no",1200.5\n',
    "macOS accents, web spaces": 'story,text,size\n007,"Cafe\u0301,\xa0at last",2.5e-1\nNA,She said "no",1200.5\n',
}


def write(path, text):
    path.write_bytes(text.encode())
    return path


def content(table):
    assert len(table.columns) == 3
    story, text, size = map(table.find, CLEAN)
    return {"story": table.text(story), "text": table.text(text), "size": table.numbers(size).tolist()}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def rewrite_sheet(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert old in members["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member.replace(old, new))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(tmp_path, form):
    assert content(read_table(write(tmp_path / "t.CSV", FORMS[form]), CLEAN)) == CLEAN


@pytest.mark.parametrize("opening, between, closing", [("", "\r\n\n", "\n"), ("[\n", ",\n", "]")])
def test_json_lines_and_arrays(tmp_path, opening, between, closing):
    first = '{"story": "007", "text": "Café, at last", "size": 0.25}'
    second = '{"size": "1200.5", "text": "She said \\"no\\"", "story": "NA"}'
    assert content(read_table(write(tmp_path / "t.jsonl", opening + first + between + second + closing))) == CLEAN


def test_speech_keeps_its_quotes_in_a_typed_tsv(tmp_path):
    for texts in (['"Go," he said.', "Then"], ['"Go away.', 'Now!"']):
        path = write(tmp_path / "t.tsv", "story\ttext\tlabel\n" + "".join(f"a\t{text}\tB\n" for text in texts))
        assert read_table(path).text("text") == texts


def test_places_count_the_files_own_lines(tmp_path):
    table = read_table(write(tmp_path / "t.csv", 'Title\n\nstory,text,x\na,"two\nlines",1\n\na,b,oops\n'), ["story"])
    with pytest.raises(InputError, match=r"t\.csv, line 7, column 'x': 'oops' is not a number"):
        table.numbers("x")


@pytest.mark.parametrize(
    "name, text, message",
    [
        ("t.csv", "", "no rows of data"),
        ("t.csv", "story,x\n", "no rows of data"),
        ("t.csv", "story,x,X\na,1,2\n", "two columns are named 'X'"),
        ("t.csv", "story,x\na,1,5\n", "line 2: 3 cells under a header of 2"),
        ("t.csv", 'story,x\n"a,1\nb,2\n', "line 2: a cell's double quotes do not pair up"),
        ("t.csv", 'story,x\na,"1,234"\n', "could be thousands or a fraction"),
        ("t.csv", "story;x\na;0,5\na;1.234\n", "line 3.*could be thousands or a fraction"),
        ("t.csv", "story,x\na,inf\n", "'inf' is not a number"),
        ("t.csv", "story,x\na,1_0\n", "'1_0' is not a number"),
        ("t.csv", "story,x\na,1e999\n", "is too large"),
        ("t.csv", "story,x\na,\n", "is empty"),
        ("t.jsonl", '{"x": 1}\n{"x": \n', "line 2: not JSON"),
        ("t.jsonl", '{"x": 1}\n3\n', "line 2: not an object"),
        ("t.json", "[" * 100_000, "nested too deeply"),
        ("t.xlsx", "story,x\n", "not an xlsx workbook"),
        ("t.ods", "", "save the spreadsheet as .xlsx"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_input_names_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path / name, text), ["story"]).numbers("x")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf-8-sig"])
def test_other_encodings_are_read(tmp_path, encoding):
    (tmp_path / "t.csv").write_bytes("story,text\na,Café\n".encode(encoding))
    assert read_table(tmp_path / "t.csv").text("text") == ["Café"]


@pytest.mark.parametrize(
    "form, notice", [("pandas' index", "column 1 has no name, and is left out"), ("titles", "3 rows above the header")]
)
def test_what_is_left_out_is_reported(tmp_path, caplog, form, notice):
    read_table(write(tmp_path / "t.csv", FORMS[form]), CLEAN)
    assert notice in caplog.text


def test_with_no_known_name_the_header_is_not_a_row_of_prose(tmp_path):
    assert len(read_table(write(tmp_path / "t.tsv", "tale\twords\na\tone\nb\ttwo, three, four, five\n"))) == 2


def test_half_a_surrogate_pair_in_json_cannot_break_the_output(tmp_path):
    assert read_table(write(tmp_path / "t.jsonl", r'{"x\ud800": "\ud800"}')).columns == {"x?": ("?",)}


def test_missing_numbers_on_request(tmp_path):
    table = read_table(write(tmp_path / "t.csv", "story,x\na,NA\na,\na,TRUE\n"))
    np.testing.assert_array_equal(table.numbers("x", allow_missing=True), [np.nan, np.nan, 1])


def test_blocks_hold_every_row_once(tmp_path):
    path = write(tmp_path / "t.csv", "story,x\n" + "".join(f"a,{number}\n" for number in range(7)))
    assert [table.numbers("x").tolist() for table in read_blocks(path, size=3)] == [[0, 1, 2], [3, 4, 5], [6]]


def test_workbook_with_a_title_a_notes_sheet_and_a_formatted_id(tmp_path, caplog):
    path = tmp_path / "t.xlsx"
    rows = [["My tales"], [], [None, *CLEAN], *([None, *row] for row in zip(*CLEAN.values(), strict=True))]
    book = workbook(path, about=[["Read me first"]], tales=rows)
    book["tales"]["B4"].value, book["tales"]["B4"].number_format = 7, "000"
    book.save(path)
    assert content(read_table(path, CLEAN)) == CLEAN
    assert "sheet 'about'" in caplog.text


def test_a_second_sheet_of_data_is_never_lost(tmp_path):
    workbook(tmp_path / "t.xlsx", one=[["story", "x"], ["a", 1]], two=[["story", "x"], ["b", 2]])
    assert [table.text("story") for table in read_blocks(tmp_path / "t.xlsx", ["story"])] == [["a"], ["b"]]
    with pytest.raises(InputError, match="a second table"):
        read_table(tmp_path / "t.xlsx", ["story"])


def test_formulas_give_their_saved_results(tmp_path):
    path = tmp_path / "t.xlsx"
    workbook(path, one=[["story", "x"], ["a", 1], ["a", "=B2+1"]])
    with pytest.raises(InputError, match="cell B3: a formula with no saved result"):
        read_table(path)
    with zipfile.ZipFile(path) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    rewrite_sheet(path, sheet[sheet.index(b"</f>") : sheet.rindex(b"</c>")], b"</f><v>2</v>")
    assert read_table(path).numbers("x").tolist() == [1, 2]


def test_a_wrong_sheet_size_loses_no_rows(tmp_path):
    workbook(tmp_path / "t.xlsx", one=[["story", "x"], ["a", 1], ["a", 2]])
    rewrite_sheet(tmp_path / "t.xlsx", b'ref="A1:B3"', b'ref="A1:A1"')
    assert read_table(tmp_path / "t.xlsx").numbers("x").tolist() == [1, 2]


def test_size_limits(tmp_path, monkeypatch):
    workbook(tmp_path / "t.xlsx", one=[["story"], *[["a" * 1000]] * 1000])
    monkeypatch.setattr(limits, "FILE_BYTES", (tmp_path / "t.xlsx").stat().st_size)
    with pytest.raises(LimitError, match="unpacked size"):
        read_table(tmp_path / "t.xlsx")
    with pytest.raises(LimitError, match="FILE_BYTES"):
        read_table(write(tmp_path / "t.csv", "story\n" + "a\n" * limits.FILE_BYTES))
