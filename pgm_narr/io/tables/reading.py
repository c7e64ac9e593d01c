"""Find a table's header and rows in a file, and hand them over in blocks."""

import csv
import json
import logging
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, PgmNarrError
from pgm_narr.core.parallel import batches
from pgm_narr.io.files import PathLike, open_decoded
from pgm_narr.io.tables.sheet import NumberedRow, Sheet, fold
from pgm_narr.io.tables.workbooks import open_sheets

_WORKBOOKS, _JSON = (".xlsx", ".xlsm"), (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".tab", *_WORKBOOKS, *_JSON)
UNREADABLE = (".xls", ".ods", ".numbers")
_HEADER_WITHIN = 50  # rows
_BLOCK_CELLS = 500_000  # a block of a wide table has fewer rows
_JSON_BLOCK = 1_000  # records, whose width is not known until they are read
_UNNAMED = re.compile(r"(unnamed: \d+(\.\d+)?)?")  # pandas' index is saved with no name, then with this one

log = logging.getLogger(__name__)


def read_table(path: PathLike, expected: Collection[str] = ()) -> Sheet:
    """The one table in a file. Its header is the row with the most `expected` names; titles are passed over."""
    tables = list(read_blocks(path, expected, size=None))
    if len(tables) > 1:
        raise InputError(f"{tables[1].source}: a second table; keep one sheet of data in the workbook")
    return tables[0]


def read_blocks(path: PathLike, expected: Collection[str] = (), size: int | None = 10_000) -> Iterator[Sheet]:
    """The file's rows, at most `size` at a time. A workbook's sheets follow one another."""
    suffix, names = Path(path).suffix.lower(), {fold(name) for name in expected}
    if suffix in UNREADABLE:
        raise InputError(f"{path}: save the spreadsheet as .xlsx or as CSV (UTF-8)")
    reader = _workbook if suffix in _WORKBOOKS else _text_file
    empty = True
    try:
        limits.check("FILE_BYTES", Path(path).stat().st_size, f"{path}: its size in bytes")
        for table in reader(path, names, size):
            empty = False
            yield table
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    if empty:
        raise InputError(f"{path}: no rows of data")


def _text_file(path: PathLike, expected: set[str], size: int | None) -> Iterator[Sheet]:
    with open_decoded(path) as stream:
        yield from (_json if Path(path).suffix.lower() in _JSON else _delimited)(stream, path, expected, size)


def _likeness(cells: Sequence[str], expected: set[str]) -> tuple[int, int]:
    """How much a row looks like the header: by its expected names, else by having two names at all."""
    filled = [fold(cell) for cell in cells if cell.strip()]
    matches = len(expected.intersection(filled))
    named = sum(any(map(str.isalpha, cell)) for cell in filled)
    return (matches, min(len(filled), 2)) if matches else (0, min(named, 2))


def _report_titles(source: str, count: int) -> None:
    if count:
        log.warning("%s: passed over %d %s above the header", source, count, "row" if count == 1 else "rows")


def _tables(
    source: str, header: NumberedRow, rows: Iterable[NumberedRow], size: int | None, **options: Any
) -> Iterator[Sheet]:
    names = [name.strip() for name in header[1]]
    width, folded = len(names), [fold(name) for name in names]
    limits.check("TABLE_COLUMNS", width, f"{source}: its number of columns")
    named = [index for index, name in enumerate(folded) if not _UNNAMED.fullmatch(name)]
    first_use: dict[str, int] = {}
    for index in named:
        if first_use.setdefault(folded[index], index) != index:
            raise InputError(f"{source}: two columns are named {names[index]!r:.60}")
    unreported = set(range(width)).difference(named)
    data = (
        row for row in rows if row[1] != header[1] and any(map(str.strip, row[1]))
    )  # joined files repeat the header
    for batch in batches(data, size and min(size, _BLOCK_CELLS // max(width, 1) + 1)):
        for number, cells in batch:
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{source}, {options.get('unit', 'line')} {number}: {len(cells)} cells under a header of {width}; "
                    "name every column, and put text that holds the separator in double quotes"
                )
        padded = (
            cells if len(cells) == width else [*cells[:width], *[""] * (width - len(cells))] for _, cells in batch
        )
        columns = list(zip(*padded, strict=True))
        for index in sorted(unreported):
            if any(map(str.strip, columns[index])):
                log.warning("%s: column %d has no name, and is left out", source, index + 1)
                unreported.remove(index)
        yield Sheet(source, {names[index]: columns[index] for index in named}, [row[0] for row in batch], **options)


def _delimited(stream: TextIO, path: PathLike, expected: set[str], size: int | None) -> Iterator[Sheet]:
    csv.field_size_limit(max(csv.field_size_limit(), min(limits.FILE_BYTES, 2**31 - 1)))
    top = list(islice(stream, _HEADER_WITHIN))
    if not top:
        return
    start, delimiter = max(
        ((index, mark) for index in range(len(top)) for mark in "\t;,|"),
        key=lambda at: _likeness(
            next(csv.reader([top[at[0]][:100_000]], delimiter=at[1], skipinitialspace=True)), expected
        ),
    )
    _report_titles(str(path), sum(bool(line.strip(f"{delimiter} \r\n")) for line in top[:start]))
    quoted = delimiter != "\t" or _tabs_are_quoted(stream, start)
    stream.seek(0)
    rows = _split(islice(stream, start, None), start, delimiter, quoted, path)
    yield from _tables(str(path), next(rows), rows, size, delimiter=delimiter)


def _split(lines: Iterable[str], skipped: int, delimiter: str, quoted: bool, path: PathLike) -> Iterator[NumberedRow]:
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=delimiter, quoting=quoting, skipinitialspace=True, strict=True)
    number = skipped + 1
    try:
        for cells in reader:
            yield number, cells
            number = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {number}: a cell's double quotes do not pair up ({error}); "
            'inside a quoted cell, write each " twice'
        ) from error


def _tabs_are_quoted(stream: TextIO, start: int) -> bool:
    """Spreadsheets quote the cells of a TSV file; elsewhere a cell's opening quote is just the start of speech."""
    stream.seek(0)
    if not any('"' in line for line in stream):
        return False
    stream.seek(0)
    try:
        cells = chain.from_iterable(row[1] for row in _split(islice(stream, start, None), 0, "\t", True, ""))
        return not any("\t" in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    except InputError:
        return False


def _json(stream: TextIO, path: PathLike, expected: set[str], size: int | None) -> Iterator[Sheet]:
    unit = "record" if next(filter(None, map(str.lstrip, stream)), "").startswith("[") else "line"
    stream.seek(0)
    if unit == "record":
        records: Iterable[tuple[int, Any]] = enumerate(_parse_json(stream.read(), path, 1), 1)
    else:
        lines = ((number, line.rstrip()) for number, line in enumerate(stream, 1))
        records = ((number, _parse_json(line, path, number)) for number, line in lines if line)
    for batch in batches(records, size and min(size, _JSON_BLOCK)):
        for number, record in batch:
            if not isinstance(record, dict):
                raise InputError(f'{path}, {unit} {number}: not an object, such as {{"column": "value"}}')
        keys = list(dict.fromkeys(key for _, record in batch for key in record))
        rows = ((number, [_json_cell(record.get(key)) for key in keys]) for number, record in batch)
        yield from _tables(str(path), (0, list(map(_json_cell, keys))), rows, size, unit=unit)


def _parse_json(text: str, path: PathLike, line: int) -> Any:
    try:
        return json.loads(text, parse_float=str, parse_int=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {line + error.lineno - 1}: not JSON ({error.msg}); write one whole object to a line"
        ) from error
    except RecursionError:
        raise InputError(f"{path}, line {line}: the JSON is nested too deeply") from None


def _json_cell(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair; UTF-8 cannot


def _workbook(path: PathLike, expected: set[str], size: int | None) -> Iterator[Sheet]:
    try:
        with open_sheets(path) as sheets:
            for source, rows in sheets.items():
                top = list(islice(rows, _HEADER_WITHIN))
                if not top:
                    continue
                start = max(range(len(top)), key=lambda index: _likeness(top[index][1], expected))
                if len(sheets) > 1 and expected and _likeness(top[start][1], expected) < (1, 2):
                    log.warning("%s: no header that names a known column, so the sheet is left out", source)
                    continue
                _report_titles(source, start)
                width = max(len(cells) for _, cells in top[start:])
                header = [*top[start][1], *[""] * (width - len(top[start][1]))]
                yield from _tables(source, (0, header), chain(top[start + 1 :], rows), size, unit="row")
    except (PgmNarrError, OSError):
        raise
    except Exception as error:  # damage can surface as any error of zipfile or of the two libraries
        raise InputError(f"{path}: damaged, or not an xlsx workbook ({type(error).__name__}: {error})") from error
