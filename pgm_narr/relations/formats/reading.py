"""`relations.read`: documents from a file or a folder."""

from collections.abc import Collection
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, expand
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document
from pgm_narr.relations.formats import rst, tables
from pgm_narr.relations.formats.rels import read_rels

SUFFIXES = (".rels", *rst.SUFFIXES, *tables.SUFFIXES)


def read(
    path: PathLike, scheme: str | None = None, features: Collection[str] = (), ignore: Collection[str] = ()
) -> list[Document]:
    """Read a DISRPT `.rels` file, an RST tree, a table of clauses or of features, or a folder of them.

    `scheme="sdrt"` maps the labels to SDRT's relations, and `"sdrt8"` to the paper's eight; without it they are the
    file's own. In a table, a column that is no known node must be named under `features`, to become one, or `ignore`.
    """
    if scheme not in (None, *schemes.SCHEMES):
        raise unknown("scheme", scheme, schemes.SCHEMES)
    features, ignore = ([names] if isinstance(names, str) else names for names in (features, ignore))
    return [document for file in expand(path, SUFFIXES) for document in _read_file(file, scheme, features, ignore)]


def _read_file(path: Path, scheme: str | None, features: Collection[str], ignore: Collection[str]) -> list[Document]:
    if path.suffix.lower() == ".rels":
        return read_rels(path, scheme)
    if path.suffix.lower() in rst.SUFFIXES:
        return rst.read_rst(path, scheme)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: expected a file of relations ({', '.join(SUFFIXES)})")
    return tables.read_rows(path, scheme, features, ignore)
