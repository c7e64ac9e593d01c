"""Tables with one row to a clause, of text or of the paper's features: CSV, TSV, xlsx, JSON Lines and ARFF."""

import logging
from collections.abc import Collection, Hashable
from dataclasses import replace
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
    whole = table
    table = replace(whole, columns={n: cells for n, cells in whole.columns.items() if fold(n) not in map(fold, ignore)})
    roles = clause_tables.roles_of(table, features)
    results = [table.find(name) for name in clause_tables.OF_OUR_OUTPUT if name not in map(fold, features)]
    results = results if table.find("runners up") else []
    if (roles or results) and (gold := table.find("gold")) and "gold" not in map(fold, features):
        _prefer_gold(table, gold)
        whole.columns = {name: cells for name, cells in (whole.columns | table.columns).items() if name != gold}
    named, labelled = table.find(*_DOCUMENT), table.find(*_RELATION)
    grouped = table.find("own granularity", "granularity")
    _refuse_totals(table, named, labelled)
    nodes = _node_columns(table, features, [named, labelled, grouped, *roles.values(), *results], bool(roles))
    if not nodes and not roles:
        raise InputError(f"{table.source}: no column `text`, and none of features such as {', '.join(NODES[:6])}")

    used = {**roles, **nodes, "document": named, "relation": labelled, "file": None, "id": None}
    kept, blank = clause_tables.kept_cells(whole, used), list[str | None]([None] * len(table))
    directions = _filled(table, nodes["direction"]) if "direction" in nodes else blank
    if roles and "direction" in nodes:
        del nodes["direction"]  # beside text it is the link's own, as in a tree
        for stray in {*directions} - {None, *schemes.DIRECTIONS}:
            raise unknown("direction", stray, schemes.DIRECTIONS, table.place(directions.index(stray)))
    values = {node: _values(table, column, node) for node, column in nodes.items()}
    relations = _relations(table, labelled, scheme, directions, bool(roles)) if labelled else blank
    granularities = _granularities(table, grouped) if grouped else blank
    arrows = directions if roles and not scheme else blank  # under a scheme they would give the label away
    links = [
        Link((), (), relations[row], arrows[row], {n: values[n][row] for n in values}, granularities[row], line=line)
        for row, line in enumerate(table.rows)
    ]
    if roles:
        names = _document_names(table, named) if named else [Path(path).stem] * len(table)
        return clause_tables.clause_documents(table, roles, names, links, kept, scheme)
    names = _document_names(table, named) if named else [f"{table.unit} {number}" for number in table.rows]
    return _feature_documents(table.source, names, links, kept, scheme)


def _prefer_gold(table: Sheet, gold: str) -> None:
    """In what `tag` writes of a corpus, `relation` is the model's guess and `gold` the corpus's own label."""
    labelled = table.find(*_RELATION) or "relation"
    guesses, labels = table.columns.get(labelled, [""] * len(table)), _filled(table, gold)
    barred = schemes.GRANULARITY if {*labels} - {None, *schemes.GRANULARITY} else ()  # two sets of labels never mix
    fillers = ("" if guess in barred else guess for guess in guesses)
    table.columns[labelled] = [own or guess for own, guess in zip(labels, fillers, strict=True)]
    if any(guess and guess != label for guess, label in zip(guesses, table.columns[labelled], strict=True)):
        log.warning(
            "%s: the labels in %r are read; to read %r, name the other under `ignore`", table.source, gold, labelled
        )
    del table.columns[gold]


def _node_columns(table: Sheet, features: Collection[str], taken: list[str | None], has_text: bool) -> dict[str, str]:
    nodes = {name: table.find(name) for name in features if fold(name) not in map(fold, NODES)}
    for node in NODES:
        nodes[node] = table.find(node, node.replace("_", ""), node.replace("_", "-"), *_OTHER_NAMES.get(node, ()))
    used = {node: column for node, column in nodes.items() if column and column not in taken}
    strays = [name for name in table.columns if name not in (*taken, *used.values())]
    if strays and has_text:
        log.warning("%s: kept as notes, unless named under `features`: %s", table.source, ", ".join(strays))
    elif strays:
        known = ["document", "text", "relation", "partner", "granularity", *NODES]
        raise InputError(
            f"{unknown('column', strays[0], known, table.source)}; "
            "name it under `features` to make it a node, or under `ignore`"
        )
    for column in filter(None, [*used.values(), table.find("clause")]):
        states, most = set(table.columns[column]), 1 if fold(column) == "clause" else _MOST_WORDS_OF_A_STATE
        is_long = 2 * sum(sum(not word.isdecimal() for word in state.split()) > most for state in states) > len(states)
        if is_long and 2 * len(states) > len(table):
            raise InputError(f"{table.source}: column {column!r} holds text, not a feature's values; name it `text`")
    return used


def _feature_documents(
    source: str, names: list[str], links: list[Link], kept: list[dict], scheme: str | None
) -> list[Document]:
    documents: dict[str, Document] = {}
    for name, link, cells in zip(names, links, kept, strict=True):
        is_empty = link.relation is None and all(value is None for value in link.features.values())
        if not is_empty and link.relation not in (schemes.DROPPED, schemes.START):
            documents.setdefault(name, Document(name, [], scheme=scheme, source=source)).links.append(link)
            documents[name].rows[link.line] = cells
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


def _relations(
    table: Sheet, column: str, scheme: str | None, directions: list[str | None], has_text: bool
) -> list[str | None]:
    """One spelling for each label. Beside SDRT's relations, a name that is nearly one of them is a slip."""
    cells = _filled(table, column)
    spelling = {name.lower(): name for name in (schemes.START, schemes.SAME_UNIT)}
    known = [cell for cell in cells if cell and cell.lower() not in spelling]
    # With an arrow, `result` is RST's name and not SDRT's, unless it is in capitals.
    has_arrows = has_text and any(directions)
    are_ours = 2 * sum((cell if has_arrows else cell.upper()) in schemes.GRANULARITY for cell in known) > len(known)
    if not (scheme or are_ours or schemes.SAME_UNIT in cells):
        del spelling["same-unit"]  # a label like the rest, as in a tree
    is_of_rels = table.find("partner text") and schemes.START not in cells
    found: list[str | None] = []
    for row, (cell, direction) in enumerate(zip(cells, directions, strict=True)):
        mapped = None
        if cell and cell.upper() not in (schemes.START, schemes.SAME_UNIT) and (scheme or are_ours):
            place, is_shared = table.place(row, column), cell.upper() in schemes.GRANULARITY
            if scheme and is_of_rels and is_shared and direction and not cell.isupper():
                raise InputError(f"{place}: RST and STAC point {cell!r} opposite ways; tag the .rels with the scheme")
            if schemes.is_classical(cell):
                direction = direction or "1<2"  # such a name as `cause` says what the row's own clause is
            elif is_shared and not (scheme and has_text):
                direction = None
            mapped = schemes.counterpart(cell, direction, scheme or "sdrt", place, rst=bool(direction))
            if scheme and mapped is None:
                raise InputError(f"{place}: {cell!r} maps by a direction, and the row has no `direction`")
        is_ours = mapped is not None and (scheme or mapped == str(cell).upper())
        found.append(mapped if is_ours else cell and spelling.setdefault(cell.lower(), cell))
    return found


def _granularities(table: Sheet, column: str) -> list[str | None]:
    cells = zip(table.text(column), _filled(table, column), strict=True)
    return [_GRANULARITY_SIGNS.get(sign, cell and cell.lower()) for sign, cell in cells]


def _filled(table: Sheet, column: str) -> list[str | None]:
    return [None if cell.lower() in MISSING or cell == "_" else cell for cell in table.text(column)]
