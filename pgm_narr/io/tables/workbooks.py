"""A workbook's rows as text.

Calamine reads several times faster than openpyxl, but tells nothing of formulas, errors or number formats, and holds
every empty cell of a sheet. So openpyxl reads the workbooks in which those matter.
"""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike, check_unpacked
from pgm_narr.io.tables.sheet import NumberedRow

_FORMULA_OR_ERROR = (b"<f>", b"<f ", b":f>", b't="e"')
_LEADING_ZEROS = re.compile(rb'formatCode="00+"')
_FAR_COLUMN = re.compile(rb' r="[A-Z]{3}')
_ROW_NUMBER = re.compile(rb'<row [^>]*?\br="(\d+)"')
_EMPTY_ROWS = 10_000  # that calamine may hold


@contextmanager
def open_sheets(path: PathLike) -> Iterator[dict[str, Iterator[NumberedRow]]]:
    """The filled rows of each visible sheet, by the place that messages give for it."""
    check_unpacked(path)

    def source(title: str, count: int) -> str:
        return f"{path}, sheet {title!r}" if count > 1 else str(path)

    with ExitStack() as books:
        if _holds_only_values(path):
            from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

            book = books.enter_context(closing(CalamineWorkbook.from_path(path)))
            shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            titles = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == shown]
            yield {source(title, len(titles)): _value_rows(book, title) for title in titles}
            return
        import openpyxl

        def open_book(data_only: bool = True) -> Any:
            with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which hold no data
                stream = books.enter_context(Path(path).open("rb"))
                return books.enter_context(closing(openpyxl.load_workbook(stream, read_only=True, data_only=data_only)))

        sheets = [sheet for sheet in open_book(data_only=False).worksheets if sheet.sheet_state == "visible"]
        by_source = {source(sheet.title, len(sheets)): sheet for sheet in sheets}
        yield {place: _sheet_rows(sheet, open_book, place) for place, sheet in by_source.items()}


def _holds_only_values(path: PathLike) -> bool:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.endswith("styles.xml") and _LEADING_ZEROS.search(archive.read(name)):
                return False
            if "worksheets/" in name and name.endswith(".xml"):
                xml = archive.read(name)
                last_row = _ROW_NUMBER.match(xml, max(xml.rfind(b"<row "), 0))
                is_sparse = last_row and int(last_row[1]) > xml.count(b"<row ") + _EMPTY_ROWS
                if is_sparse or any(sign in xml for sign in _FORMULA_OR_ERROR) or _FAR_COLUMN.search(xml):
                    return False
    return True


def _value_rows(book: Any, title: str) -> Iterator[NumberedRow]:
    for number, cells in enumerate(
        book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False), 1
    ):
        texts = [cell.replace("\r", "") if type(cell) is str else str(cell).removesuffix(".0") for cell in cells]
        if any(texts):
            yield number, texts


def _sheet_rows(sheet: Any, open_results: Callable[[], Any], source: str) -> Iterator[NumberedRow]:
    """The filled rows. The formulas' saved results are a second reading of the sheet, begun at the first formula."""
    sheet.reset_dimensions()  # some programs write a wrong size, and rows past it would be lost
    results = None
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if any(cell.data_type == "f" for cell in cells):
            if results is None:
                computed = open_results()[sheet.title]
                computed.reset_dimensions()
                results = enumerate(computed.iter_rows(), 1)
            formulas, cells = cells, next(row for at, row in results if at == number)
            for formula, cell in zip(formulas, cells, strict=True):
                if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise InputError(
                        f"{source}, cell {formula.coordinate}: a formula with no saved result; "
                        "open and save the workbook in a spreadsheet program, or store the cell as text"
                    )
        texts = [_sheet_cell(cell) for cell in cells]
        if any(texts):
            yield number, texts


def _sheet_cell(cell: Any) -> str:
    if cell.value is None:
        return ""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:  # 7 shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value).replace("_x000D_", "")  # the format's escape for a carriage return
