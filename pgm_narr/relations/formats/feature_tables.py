"""Tables of the paper's features, one row to a clause: CSV, TSV, xlsx, JSON Lines and ARFF."""

import logging
from collections.abc import Collection, Hashable
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io import tables
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.io.tables import MISSING, Sheet, fold
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link
from pgm_narr.relations.features.nodes import NODES
from pgm_narr.relations.formats.arff import parse_arff

SUFFIXES = (*tables.SUFFIXES, ".arff")
_DOCUMENT, _RELATION = ("document", "doc", "story", "text id"), ("relation", "label", "class")
_OTHER_NAMES = {"event_class": ("event", "event type"), "clause_type": ("clause",), "mode": ("discourse mode",)}
_GRANULARITY_SIGNS = {"+": "positive", "-": "negative", "−": "negative", "=": "maintained", "0": "maintained"}
log = logging.getLogger(__name__)


def read_features(
    path: PathLike, scheme: str | None = None, features: Collection[str] = (), ignore: Collection[str] = ()
) -> list[Document]:
    if Path(path).suffix.lower() == ".arff":
        table = parse_arff(read_decoded(path), str(path))
    else:
        table = tables.read_table(path, [*_DOCUMENT, *_RELATION, *NODES, *features])
    for name in features:
        if table.find(name) is None:
            raise unknown("column", name, table.columns, table.source)
    table.columns = {name: cells for name, cells in table.columns.items() if fold(name) not in map(fold, ignore)}
    named, labelled, grouped = table.find(*_DOCUMENT), table.find(*_RELATION), table.find("granularity")
    nodes = {name: table.find(name) for name in features if fold(name) not in map(fold, NODES)}
    for node in NODES:
        nodes[node] = table.find(node, node.replace("_", ""), node.replace("_", "-"), *_OTHER_NAMES.get(node, ()))
    used = {node: column for node, column in nodes.items() if column and column not in (named, labelled, grouped)}
    if strays := [name for name in table.columns if name not in (named, labelled, grouped, *used.values())]:
        raise InputError(
            f"{unknown('column', strays[0], ['document', 'relation', 'granularity', *NODES], table.source)}; "
            "name it under `features` to make it a node, or under `ignore`"
        )
    if not used:
        raise InputError(f"{table.source}: no column of features, such as {', '.join(NODES[:6])}")

    values = {node: _values(table, column, node) for node, column in used.items()}
    relations = _relations(table, labelled, scheme) if labelled else [None] * len(table)
    granularities = _granularities(table, grouped) if grouped else [None] * len(table)
    documents: dict[str, Document] = {}
    for index, name in enumerate(_document_names(table, named)):
        document = documents.setdefault(name, Document(name, [], scheme=scheme, source=table.source))
        row = {node: column[index] for node, column in values.items()}
        is_empty = relations[index] is None and all(value is None for value in row.values())
        if not is_empty and relations[index] not in (schemes.DROPPED, schemes.START):
            link = Link((), (), relations[index], None, row, granularities[index], line=table.rows[index])
            document.links.append(link)
    if left := len(table) - sum(len(document.links) for document in documents.values()):
        log.warning("%s: left out %d rows that are START, outside the scheme or without values", table.source, left)
    return [document for document in documents.values() if document.links]


def _document_names(table: Sheet, column: str | None) -> list[str]:
    """Without the column, each row is a document of its own."""
    if column is None:
        return [f"{table.unit} {number}" for number in table.rows]
    names = table.text(column)
    if "" in names:
        raise InputError(f"{table.place(names.index(''), column)}: empty; every row must name its document")
    return names


def _values(table: Sheet, column: str, node: str) -> list[Hashable]:
    """Numbers, or states that are the same whatever their case and spacing."""
    if table.is_numeric(column) and (node == "sequence" or node not in NODES):
        return [None if value != value else value for value in table.numbers(column, allow_missing=True).tolist()]
    return [None if cell.lower() in MISSING or cell == "_" else fold(cell) for cell in table.text(column)]


def _relations(table: Sheet, column: str, scheme: str | None) -> list[str | None]:
    """One spelling for each label. Beside the eight, a name that is nearly one of them is a slip."""
    cells = [None if cell.lower() in MISSING or cell == "_" else cell for cell in table.text(column)]
    spelling = {name.lower(): name for name in (schemes.START,)}
    known = [cell for cell in cells if cell]
    are_the_eight = 2 * sum(cell.upper() in schemes.RELATIONS for cell in known) > len(known)
    found: list[str | None] = []
    for index, cell in enumerate(cells):
        if cell and cell.lower() not in spelling:
            mapped = schemes.to_sdrt8(cell, None, table.place(index, column)) if scheme or are_the_eight else None
            if scheme and mapped is None:
                raise InputError(f"{table.place(index, column)}: {cell!r} maps by a direction, which a table lacks")
            spelling[cell.lower()] = mapped or (schemes.DROPPED if scheme else cell)
        found.append(cell and spelling[cell.lower()])
    return found


def _granularities(table: Sheet, column: str) -> list[str | None]:
    cells = (_GRANULARITY_SIGNS.get(cell, cell.lower()) for cell in table.text(column))
    return [None if cell in MISSING or cell == "_" else cell for cell in cells]
