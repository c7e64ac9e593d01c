"""`relations.read`: documents from a file or a folder."""

import logging
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike, expand
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document
from pgm_narr.relations.formats import rst, tables
from pgm_narr.relations.formats.rels import read_rels

SUFFIXES = (".rels", *rst.SUFFIXES, *tables.SUFFIXES)
log = logging.getLogger(__name__)


def read(
    path: PathLike | Iterable[PathLike],
    scheme: str | None = None,
    features: Collection[str] = (),
    ignore: Collection[str] = (),
) -> list[Document]:
    """Read a DISRPT `.rels` file, an RST tree, a table of clauses or of features, or a folder or list of them.

    `scheme="sdrt"` maps the labels to SDRT's relations, and `"sdrt8"` to the paper's eight; without it they are the
    file's own. A table's further columns become nodes if they are named under `features`; `ignore` leaves columns out.
    """
    schemes.check_scheme(scheme)
    features, ignore = ([names] if isinstance(names, str) else names for names in (features, ignore))
    files = files_of(path)
    documents = [each for file in files for each in _read_file(file, scheme, features, ignore)]
    return list(in_one_form(documents, {})) if len({file.suffix for file in files}) > 1 else documents


def files_of(paths: PathLike | Iterable[PathLike], suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """Every file once, though it be named twice."""
    listed = list(paths) if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    if not all(isinstance(path, str | os.PathLike) for path in listed):
        raise InputError(f"expected the path of a file or a folder, or a list of them, not {paths!r:.60}")
    return list({file.resolve(): file for path in listed for file in expand(path, suffixes)}.values())


def in_one_form(documents: Iterable[Document], seen: dict[int, Path]) -> Iterator[Document]:
    """Without those that a file of another kind has given, with the same links. `seen` gathers what is given."""
    for each in documents:
        links = (
            ("".join((each.text(link.first) + each.text(link.second)).split()), link.relation) for link in each.links
        )
        first = seen.setdefault(hash((each.identity, frozenset(links))), Path(each.source))
        if first.suffix == Path(each.source).suffix:
            yield each
        else:
            log.warning("%s: skipped %r, which %s has too", each.source, each.id, first.name)


def _read_file(path: Path, scheme: str | None, features: Collection[str], ignore: Collection[str]) -> list[Document]:
    if path.suffix.lower() == ".rels":
        return read_rels(path, scheme)
    if path.suffix.lower() in rst.SUFFIXES:
        return rst.read_rst(path, scheme)
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: expected a file of relations ({', '.join(SUFFIXES)})")
    return tables.read_rows(path, scheme, features, ignore)
