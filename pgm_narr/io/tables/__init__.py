"""Tables in and out: CSV, TSV, xlsx and JSON Lines, as people save them."""

from pgm_narr.io.tables.reading import SUFFIXES, UNREADABLE, read_blocks, read_table
from pgm_narr.io.tables.sheet import MISSING, Sheet, fold
from pgm_narr.io.tables.writing import FORMATS, Record, format_of, save_records, save_workbook, write_records

__all__ = [
    "FORMATS",
    "MISSING",
    "SUFFIXES",
    "UNREADABLE",
    "Record",
    "Sheet",
    "fold",
    "format_of",
    "read_blocks",
    "read_table",
    "save_records",
    "save_workbook",
    "write_records",
]
