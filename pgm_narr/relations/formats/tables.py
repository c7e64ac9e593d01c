"""Tables with one row to a clause, of text or of the paper's features: CSV, TSV, xlsx, JSON Lines and ARFF."""

import logging
from collections.abc import Collection, Hashable
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io import tables
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.io.tables import MISSING, Sheet, fold
from pgm_narr.io.tables.names import TOTALS, check_spelling
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link
from pgm_narr.relations.features.nodes import NODES
from pgm_narr.relations.formats import clause_tables
from pgm_narr.relations.formats.arff import parse_arff

SUFFIXES = (*tables.SUFFIXES, ".arff")
_DOCUMENT, _RELATION = ("document", "doc", "story", "text id", "document id", "doc id"), ("relation", "label", "class")
_OTHER_NAMES = {"event_class": ("event", "event type"), "clause_type": ("clause",), "mode": ("discourse mode",)}
_GRANULARITY_SIGNS = {"+": "positive", "-": "negative", "−": "negative", "=": "maintained", "0": "maintained"}
_MOST_WORDS_OF_A_STATE = 4
log = logging.getLogger(__name__)


def read_rows(
    path: PathLike, scheme: str | None = None, features: Collection[str] = (), ignore: Collection[str] = ()
) -> list[Document]:
    if Path(path).suffix.lower() == ".arff":
        table = parse_arff(read_decoded(path), str(path))
    else:
        table = tables.read_table(path, [*_DOCUMENT, *_RELATION, *NODES, *clause_tables.TEXT, *features])
    for name in features:
        if table.find(name) is None:
            raise unknown("column", name, table.columns, table.source)
    table.columns = {name: cells for name, cells in table.columns.items() if fold(name) not in map(fold, ignore)}
    named, labelled, grouped = table.find(*_DOCUMENT), table.find(*_RELATION), table.find("granularity")
    _refuse_totals(table, named, labelled)
    roles = clause_tables.roles_of(table, features)
    nodes = _node_columns(table, features, [named, labelled, grouped, *roles.values()])
    if not nodes and not roles:
        raise InputError(f"{table.source}: no column `text`, and none of features such as {', '.join(NODES[:6])}")

    values = {node: _values(table, column, node) for node, column in nodes.items()}
    relations = _relations(table, labelled, scheme) if labelled else [None] * len(table)
    granularities = _granularities(table, grouped) if grouped else [None] * len(table)
    links = [
        Link((), (), relations[row], None, {node: values[node][row] for node in values}, granularities[row], line=line)
        for row, line in enumerate(table.rows)
    ]
    if roles:
        names = _document_names(table, named) if named else [Path(path).stem] * len(table)
        return clause_tables.clause_documents(table, roles, names, links, scheme)
    names = _document_names(table, named) if named else [f"{table.unit} {number}" for number in table.rows]
    return _feature_documents(table.source, names, links, scheme)


def _node_columns(table: Sheet, features: Collection[str], taken: list[str | None]) -> dict[str, str]:
    nodes = {name: table.find(name) for name in features if fold(name) not in map(fold, NODES)}
    for node in NODES:
        nodes[node] = table.find(node, node.replace("_", ""), node.replace("_", "-"), *_OTHER_NAMES.get(node, ()))
    used = {node: column for node, column in nodes.items() if column and column not in taken}
    if strays := [name for name in table.columns if name not in (*taken, *used.values())]:
        known = ["document", "text", "relation", "partner", "granularity", *NODES]
        raise InputError(
            f"{unknown('column', strays[0], known, table.source)}; "
            "name it under `features` to make it a node, or under `ignore`"
        )
    for column in used.values():
        states = set(table.columns[column])
        is_long = 2 * sum(len(state.split()) > _MOST_WORDS_OF_A_STATE for state in states) > len(states)
        if is_long and 2 * len(states) > len(table):
            raise InputError(f"{table.source}: column {column!r} holds text, not a feature's values; name it `text`")
    return used


def _feature_documents(source: str, names: list[str], links: list[Link], scheme: str | None) -> list[Document]:
    documents: dict[str, Document] = {}
    for name, link in zip(names, links, strict=True):
        is_empty = link.relation is None and all(value is None for value in link.features.values())
        if not is_empty and link.relation not in (schemes.DROPPED, schemes.START):
            documents.setdefault(name, Document(name, [], scheme=scheme, source=source)).links.append(link)
    if left := len(links) - sum(len(document.links) for document in documents.values()):
        log.warning("%s: left out %d rows that are START, outside the scheme or without values", source, left)
    return list(documents.values())


def _refuse_totals(table: Sheet, named: str | None, labelled: str | None) -> None:
    labels = table.text(labelled) if labelled else [""] * len(table)
    for column in filter(None, (named, labelled)):
        for row, cell in enumerate(table.text(column)):
            is_labelled = column != labelled and any(map(str.isalpha, labels[row]))
            if row and TOTALS.fullmatch(cell) and not is_labelled and table.text(column).count(cell) == 1:
                raise InputError(f"{table.place(row, column)}: {cell!r} looks like a row of totals; delete the row")


def _document_names(table: Sheet, column: str) -> list[str]:
    names, spelt = table.text(column), dict[str, str]()
    for row, name in enumerate(names):
        check_spelling(name, spelt, table.place(row, column), "document")
    return names


def _values(table: Sheet, column: str, node: str) -> list[Hashable]:
    """Numbers, or states that are the same whatever their case and spacing."""
    if table.is_numeric(column) and (node == "sequence" or node not in NODES):
        return [None if value != value else value for value in table.numbers(column, allow_missing=True).tolist()]
    return [cell and fold(cell) for cell in _filled(table, column)]


def _relations(table: Sheet, column: str, scheme: str | None) -> list[str | None]:
    """One spelling for each label. Beside SDRT's relations, a name that is nearly one of them is a slip."""
    cells = _filled(table, column)
    spelling = {name.lower(): name for name in (schemes.START, schemes.SAME_UNIT)}
    known = [cell for cell in cells if cell and cell.lower() not in spelling]
    are_ours = 2 * sum(cell.upper() in schemes.GRANULARITY for cell in known) > len(known)
    found: list[str | None] = []
    for row, cell in enumerate(cells):
        if cell and cell.lower() not in spelling:
            place = table.place(row, column)
            mapped = schemes.counterpart(cell, None, scheme or "sdrt", place) if scheme or are_ours else None
            if scheme and mapped is None:
                raise InputError(f"{place}: {cell!r} maps by a direction, which a table lacks")
            is_ours = scheme or (are_ours and mapped == cell.upper())
            spelling[cell.lower()] = mapped or schemes.DROPPED if is_ours else cell
        found.append(cell and spelling[cell.lower()])
    return found


def _granularities(table: Sheet, column: str) -> list[str | None]:
    cells = zip(table.text(column), _filled(table, column), strict=True)
    return [_GRANULARITY_SIGNS.get(sign, cell and cell.lower()) for sign, cell in cells]


def _filled(table: Sheet, column: str) -> list[str | None]:
    return [None if cell.lower() in MISSING or cell == "_" else cell for cell in table.text(column)]
