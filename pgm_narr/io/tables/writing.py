"""Write records as they arrive: as an aligned table, JSON, JSON Lines, CSV, TSV or a workbook."""

import csv
import json
import math
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, TextIO

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import OUR_MARK, PathLike, replacing, replacing_text
from pgm_narr.io.tables.sheet import FORMULA_START

Record = Mapping[str, Any]
FORMATS = ("table", "json", "jsonl", "csv", "tsv", "xlsx")

_ALSO_KNOWN = {"": "table", "txt": "table", "ndjson": "jsonl", "tab": "tsv"}
_MEASURED_ROWS = 200  # an aligned table takes its widths from the first rows, so that it can be streamed
_SHEET_ROWS, _CELL_CHARACTERS = 1_048_576, 32_767
_WIDEST_COLUMN = 80  # characters
_TITLE_CHARACTERS, _NOT_IN_TITLES = 31, re.compile(r"[\[\]:*?/\\'\x00-\x1f]")
_SIMPLE = frozenset({str, int, bool, type(None)})
_JSON = json.JSONEncoder(ensure_ascii=False)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def format_of(path: PathLike | None) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path or "").suffix.lower()[1:]
    if suffix not in (*FORMATS, *_ALSO_KNOWN):
        suffixes = ", ".join(f".{name}" for name in FORMATS if name != "table")
        raise InputError(f"{path}: a .{suffix} file is not written; the formats are {suffixes} and .txt (a table)")
    return _ALSO_KNOWN.get(suffix, suffix)


def save_records(
    records: Iterable[Record], path: PathLike, format: str | None = None, columns: Sequence[str] | None = None
) -> None:
    """Write a file, which replaces the old one only once it is whole."""
    format = format or format_of(path)
    if format == "xlsx":
        save_workbook({"Sheet": records}, path, columns)
    else:
        with replacing_text(path) as stream:
            write_records(records, stream, format, columns)


def save_workbook(sheets: Mapping[str, Iterable[Record]], path: PathLike, columns: Sequence[str] | None = None) -> None:
    """A sheet for each title, with a frozen header, and columns as wide as their cells. Long text is wrapped."""
    from xlsxwriter import Workbook

    options = {"constant_memory": True, "use_zip64": True}
    with replacing(path) as scratch:
        with scratch.open("wb") as stream, Workbook(stream, options) as book:
            for title, records in sheets.items():
                _write_sheet(book, _sheet_title(title, book.sheetnames), *_with_columns(records, columns), path)
        if scratch.is_file():
            with zipfile.ZipFile(scratch, "a") as archive:
                archive.comment = OUR_MARK


def write_records(
    records: Iterable[Record], stream: TextIO, format: str = "table", columns: Sequence[str] | None = None
) -> None:
    """Write text. JSON keeps whole records; the other formats show `columns`, by default the first record's keys."""
    if format == "xlsx":
        raise InputError("a workbook needs a file to be written to: give --output")
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    records, columns = _with_columns(records, columns)
    if format == "jsonl":
        stream.writelines(_json(record) + "\n" for record in records)
    elif format == "json":
        stream.write("[")
        stream.writelines(("," if index else "") + "\n" + _json(record) for index, record in enumerate(records))
        stream.write("\n]\n")
    elif format == "table":
        _write_aligned(records, columns, stream)
    elif columns:
        writer = csv.writer(stream, dialect="excel-tab" if format == "tsv" else "excel")
        writer.writerow(map(_guarded, columns))
        rows: Iterable[list[Any]] = ([_guarded(record.get(column)) for column in columns] for record in records)
        if format == "tsv":  # most readers of TSV split at every tab, quoted or not
            rows = ([cell.replace("\t", " ") if isinstance(cell, str) else cell for cell in row] for row in rows)
        writer.writerows(rows)


def _with_columns(records: Iterable[Record], columns: Sequence[str] | None) -> tuple[Iterator[Record], Sequence[str]]:
    remaining = iter(records)
    first = list(islice(remaining, 1))
    return chain(first, remaining), columns or [key for record in first for key in record]


def _plain(value: Any) -> Any:
    """Python's own types. JSON has no NaN or infinity, so they become None."""
    if type(value) in _SIMPLE:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): item if type(item) in _SIMPLE else _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return _plain(value.tolist()) if hasattr(value, "tolist") else str(value)


def _json(record: Record) -> str:
    return _JSON.encode(_plain(record))


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2e}" if 0 < abs(value) < 1e-9 else f"{value:.3f}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(" ".join(map(_shown, item)) if isinstance(item, list) else _shown(item) for item in value)
    return "" if value is None else str(value)


def _cell(value: Any) -> Any:
    value = _plain(value)
    return _shown(value) if isinstance(value, dict | list) else value


def _guarded(value: Any) -> Any:
    if type(value) not in _SIMPLE:
        value = _cell(value)
    if type(value) is not str or not value or value[0].isalnum():
        return value
    return "'" + value if FORMULA_START.match(value.lstrip(" ")) else value


def _write_aligned(records: Iterator[Record], columns: Sequence[str], stream: TextIO) -> None:
    def texts(record: Record) -> list[str]:
        return [_CONTROL.sub("\ufffd", " ".join(_shown(_plain(record.get(name))).split())) for name in columns]

    first = list(islice(records, _MEASURED_ROWS))
    header = texts(dict(zip(columns, columns, strict=True)))
    widths = [max(map(len, cells)) for cells in zip(header, *map(texts, first), strict=True)]
    is_number = [any(type(_plain(record.get(name))) in (int, float) for record in first) for name in columns]
    # Only prose in the last column is cut short, and only on a screen.
    room = max(40, shutil.get_terminal_size().columns - sum(widths[:-1]) - 2 * len(widths)) if stream.isatty() else None
    for cells in chain([header] if columns else [], map(texts, chain(first, records))):
        if room and len(cells[-1]) > room:
            cells[-1] = cells[-1][: room - 1] + "…"
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(cells, widths, is_number, strict=True)
        )
        stream.write("  ".join(padded).rstrip() + "\n")


def _write_sheet(book: Any, title: str, records: Iterator[Record], columns: Sequence[str], path: PathLike) -> None:
    def write_text(row: int, column: int, text: str) -> None:
        if len(text) > _CELL_CHARACTERS:
            raise InputError(f"{path}: a cell of a workbook holds {_CELL_CHARACTERS:,} characters; write CSV or JSON")
        text = _CONTROL.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))
        if text.startswith("<r>"):  # whole, the library would take it for its own markup
            sheet.write_rich_string(row, column, text[0], text[1], text[2:])
        elif text:
            sheet.write_string(row, column, text)  # never a formula or a link

    first = list(islice(records, _MEASURED_ROWS))
    sheet = book.add_worksheet(title)
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for column, name in enumerate(columns):
        width = 2 + max(len(_shown(_cell(value))) for value in [name, *(record.get(name) for record in first)])
        style = book.add_format({"valign": "top", "text_wrap": width > _WIDEST_COLUMN})
        sheet.set_column(column, column, min(width, _WIDEST_COLUMN), style)
        write_text(0, column, name)
    for row, record in enumerate(chain(first, records), 1):
        if row >= _SHEET_ROWS:
            raise InputError(f"{path}: a sheet holds {_SHEET_ROWS:,} rows; write CSV or JSON")
        for column, name in enumerate(columns):
            value = _cell(record.get(name))
            if isinstance(value, str):
                write_text(row, column, value)
            elif value is not None:
                (sheet.write_boolean if isinstance(value, bool) else sheet.write_number)(row, column, value)


def _sheet_title(title: str, taken: Iterable[str]) -> str:
    """As near to this title as a workbook allows."""
    base, used = _NOT_IN_TITLES.sub(" ", title)[:_TITLE_CHARACTERS].strip() or "Sheet", set(map(str.lower, taken))
    numbered = (f"{base[: _TITLE_CHARACTERS - 5].strip()} {number}" for number in count(2))
    return next(each for each in chain([base], numbered) if each.lower() not in used)
