"""A table's cells, kept as the user wrote them until a caller asks for text or numbers."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from pgm_narr.core.errors import InputError

NumberedRow = tuple[int, Sequence[str]]  # where it starts in its file, and its cells
MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "nan", "null", "<na>"})  # in lower case
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")  # a spreadsheet would run such a cell, unless an apostrophe leads it

_NUMBER_LIKE = re.compile(r"[+\-−]?[.,]?\d[\d.,\s]*(?:[eE][+\-]?\d+)?\s?%?")
_COMMA_DECIMAL = re.compile(r"[+\-−]?(?:\d*|\d{1,3}(?:[.\s]\d{3})+),\d+(?:[eE][+\-]?\d+)?\s?%?")
_COMMA_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}(?:,\d{3})+(\.\d*)?")
_POINT_THOUSANDS = re.compile(r"[+\-−]?[1-9]\d{0,2}\.\d{3}")
_SPACE_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}(?!\d))")
_TRUTH = {"true": 1.0, "false": 0.0}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name without the case, spacing and underscores in which files differ."""
    return " ".join(unicodedata.normalize("NFKC", name).replace("_", " ").replace("\ufeff", "").lower().split())


@dataclass
class Sheet:
    source: str
    columns: dict[str, Sequence[str]]  # by the header's own spelling
    rows: Sequence[int]  # where each row starts in the file, from 1
    unit: str = "line"
    delimiter: str = ""  # of a text file

    def __len__(self) -> int:
        return len(self.rows)

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that the table has, whatever its case and spacing."""
        folded = {fold(column): column for column in self.columns}
        return next((folded[fold(name)] for name in names if fold(name) in folded), None)

    def place(self, index: int, column: str = "") -> str:
        return f"{self.source}, {self.unit} {self.rows[index]}" + (f", column {column!r}" if column else "")

    def text(self, column: str) -> list[str]:
        """The cells without outer or no-break spaces. `007` and `NA` stay as they are."""
        cells = (unicodedata.normalize("NFC", cell.strip().replace("\xa0", " ")) for cell in self.columns[column])
        if not self.delimiter:
            return list(cells)
        return [cell[1:] if cell[:1] == "'" and FORMULA_START.match(cell) else cell for cell in cells]

    def is_numeric(self, column: str) -> bool:
        """Whether at least half of the filled cells are numbers, so that a slip in one is reported, not overlooked."""
        sample = self.columns[column][:: max(1, len(self) // 200)]
        filled = [cell for each in sample if (cell := each.strip().lower()) not in MISSING]
        numbers = sum(bool(_NUMBER_LIKE.fullmatch(cell)) or cell in _TRUTH for cell in filled)
        return bool(filled) and 2 * numbers >= len(filled)

    def numbers(self, column: str, allow_missing: bool = False) -> np.ndarray:
        """The cells as finite floats; with `allow_missing`, NaN stands for an empty cell or `NA`."""
        if not self._decimal_commas:
            try:
                values = np.array(self.columns[column], dtype=float)
                if np.isfinite(values).all() and "_" not in "".join(self.columns[column]):
                    return values
            except ValueError:
                pass  # some cell needs the slower reading below
        values = np.empty(len(self))
        for index, cell in enumerate(self.text(column)):
            try:
                values[index] = np.nan if allow_missing and cell.lower() in MISSING else self._number(cell)
            except ValueError as error:
                raise InputError(f"{self.place(index, column)}: {cell!r:.60} {error}") from None
        return values

    @cached_property
    def _decimal_commas(self) -> bool:
        """Whether the file shows that its decimal mark is the comma; spreadsheets then separate by semicolons."""
        return any(
            "," in cell
            and _COMMA_DECIMAL.fullmatch(cell.strip())
            and (self.delimiter == ";" or not _COMMA_THOUSANDS.fullmatch(cell.strip()))
            for name, cells in self.columns.items()
            if "," in "".join(cells) and self.is_numeric(name)
            for cell in cells
        )

    def _number(self, cell: str) -> float:
        if cell.lower() in _TRUTH:
            return _TRUTH[cell.lower()]
        cell = unicodedata.normalize("NFKC", cell)
        if not _NUMBER_LIKE.fullmatch(cell):
            raise ValueError("is not a number" if cell else "is empty, where a number is needed")
        thousands = _COMMA_THOUSANDS.fullmatch(cell)
        if self._decimal_commas and _COMMA_DECIMAL.fullmatch(cell):
            cell = cell.replace(".", "").replace(",", ".")
        elif thousands and (thousands[1] or cell.count(",") > 1):
            cell = cell.replace(",", "")
        elif thousands or (self._decimal_commas and _POINT_THOUSANDS.fullmatch(cell)):
            raise ValueError("could be thousands or a fraction; use one decimal mark, and no thousands separator")
        try:
            value = float(_SPACE_THOUSANDS.sub("", cell).replace("−", "-").removesuffix("%"))
        except ValueError:
            raise ValueError("is not a number") from None
        if not math.isfinite(value):
            raise ValueError("is too large")
        return value / 100 if cell.endswith("%") else value
