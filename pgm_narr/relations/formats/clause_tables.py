"""A table that has its clauses' text: the rows are parsed, and keep their cuts."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.tables import MISSING, Sheet, fold
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link, join_resumed
from pgm_narr.relations.formats.cuts import Cut, parse_cuts

TEXT = ("text", "clause text")
_ROLES = ("partner", "partner text", "resumes", "paragraph", "speaker", "file")
_NUMBER, _NAME = ("clause", "clause id", "clause number"), ("id", "number")  # only a number orders the rows
# `tag` redoes these.
_RESULTS = ("file", "line", "granularity", "probability", "runners up", "evidence", "predicted")
_WRITTEN = (*_RESULTS, "document", "clause", "text", "relation", "gold", "partner", "partner text", "resumes")
OF_OUR_OUTPUT = (*_RESULTS, "start", "end")
_NUMBERED = re.compile(r"(\D*)(\d{1,9})(?:[.,](\d{1,9}))?([a-z]?)")  # 2, c2, 2.5 or 2a
_WHOLE = re.compile(r"\d{1,9}(\.0+)?|\d(\.\d{1,9})?E\+0\d")
log = logging.getLogger(__name__)


class _Row(NamedTuple):
    cells: dict[str, str]  # by role; a missing value is ""
    link: Link
    place: str
    kept: dict[str, Any]  # the cells as `tag` gives them back


def roles_of(table: Sheet, features: Collection[str]) -> dict[str, str]:
    """The columns that are about the text and no features of it; none if the table has no text."""
    text = table.find(*TEXT)
    if text is None:
        if (partner := table.find("partner")) and "partner" not in map(fold, features):
            raise InputError(f"{table.source}: column {partner!r} needs the clauses beside it, in a column `text`")
        return {}
    if fold(text) in map(fold, features):
        raise InputError(f"{table.source}: column {text!r} is parsed as text, so it cannot be named under `features`")
    roles = {role: table.find(role) for role in _ROLES if role not in map(fold, features)}
    roles["clause"] = table.find(*_NUMBER)
    roles["id"] = table.find(*(name for name in _NAME if name not in map(fold, features)))
    return {role: column for role, column in roles.items() if column} | {"text": text}


def kept_cells(table: Sheet, used: Mapping[str, str | None]) -> list[dict[str, Any]]:
    """Each row without `tag`'s earlier results. A column in use gets our name, and no other takes one of ours."""
    ours = {column: name.replace("partner text", "partner_text") for name, column in used.items()}
    stale = _RESULTS if table.find("runners up") else ()
    names, taken = {}, {*_WRITTEN, *map(fold, table.columns)}
    for column in (each for each in table.columns if fold(each) not in stale):
        names[column] = ours.get(column, column)
        while column not in ours and fold(column) in _WRITTEN and fold(names[column]) in taken:
            names[column] = f"own {names[column]}"
    rows = zip(*map(table.text, names), strict=True)
    return [dict(zip(names.values(), map(_typed, row), strict=True)) for row in rows]


def _typed(cell: str) -> Any:
    return int(cell) if re.fullmatch("0|[1-9][0-9]{0,8}", cell) else cell or None


def clause_documents(
    table: Sheet, roles: dict[str, str], names: list[str], links: list[Link], kept: list[dict], scheme: str | None
) -> list[Document]:
    """`names`, `links` and `kept` have each row's document, what it says but for its clauses, and its cells."""
    columns = {role: table.text(column) for role, column in roles.items()}
    rows_of = defaultdict[tuple[str, str], list[_Row]](list)
    for row, (name, link) in enumerate(zip(names, links, strict=True)):
        cells = defaultdict(str, {role: column[row] for role, column in columns.items()})
        if not cells["text"]:
            raise InputError(f"{table.place(row, roles['text'])}: empty; every row needs its clause's text")
        for role in ("clause", "id", "partner", "paragraph", "speaker"):
            cells[role] = _name(cells[role])
        rows_of[cells["file"], name].append(_Row(cells, link, table.place(row), kept[row]))
    is_repeated = len({name for _, name in rows_of}) < len(rows_of)
    unread: list[str] = []
    documents = [
        _document(f"{file}: {name}" if is_repeated else name, rows, scheme, table.source, unread)
        for (file, name), rows in rows_of.items()
    ]
    if unread:
        log.warning("%s: a first clause has no partner, so its label is not read (%d in all)", unread[0], len(unread))
    dropped = Counter(
        own["relation"] for own, link in zip(kept, links, strict=True) if link.relation == schemes.DROPPED
    )
    schemes.report_dropped(table.source, dropped, scheme)
    return documents


def _name(cell: str) -> str:
    """A whole number is one name, however a spreadsheet formats it."""
    if cell.lower() in (*MISSING, "_", "none"):
        return ""
    return str(int(float(cell))) if _WHOLE.fullmatch(cell) and float(cell).is_integer() else cell


def _document(name: str, rows: list[_Row], scheme: str | None, source: str, unread: list[str]) -> Document:
    """`unread` gathers the places of labelled first clauses."""
    numbers, is_named = _numbers(rows), bool(rows[0].cells["id"] and not rows[0].cells["clause"])
    cuts = _cuts(rows, numbers, is_named)
    place_of = {number: place for place, number in enumerate(cuts)}
    parse, pieces = parse_cuts(list(cuts.values()), f"{source}, document {name!r}")
    found, resumed = [], {}
    for row, number in zip(rows, numbers, strict=True):
        own, partner = place_of[number], _partner(row, number, place_of)
        if _resumes(row):
            if partner is None:
                raise InputError(f"{row.place}: a row that resumes a clause needs its earlier part as partner")
            resumed[own] = partner
        elif own and row.link.relation not in (schemes.START, schemes.DROPPED):
            found.append((row.link, own, partner))
        elif row.link.relation not in (None, schemes.START, schemes.DROPPED):
            unread.append(row.place)
    units = join_resumed(pieces, resumed)
    links = [
        replace(
            link,
            first=units[own - 1 if partner is None else partner],
            second=units[own],
            features={node: value for node, value in link.features.items() if value is not None},
            partner_known=partner is not None,
        )
        for link, own, partner in found
    ]
    document = Document(name, links, parse, schemes.gum_mode(name), sorted(set(units)), scheme, source)
    document.clause_numbers = [_typed(number) for number, place in place_of.items() if place not in resumed]
    for row, number in sorted(zip(rows, numbers, strict=True), key=lambda pair: place_of[pair[1]]):
        clause = {} if is_named else {"clause": _typed(number)}  # an id there would order the rows when they are read
        document.rows[row.link.line] = row.kept | clause | {"partner": _typed(row.cells["partner"])}
    return document


def _resumes(row: _Row) -> bool:
    """`tag` calls such a row CONTINUATION. Any other relation is a correction, which makes it a clause of its own."""
    is_plain = row.link.relation is None or row.link.relation.upper() == "CONTINUATION"
    return row.link.relation == schemes.SAME_UNIT or (is_plain and row.cells["resumes"].lower() in ("true", "1", "yes"))


def _numbers(rows: Sequence[_Row]) -> list[str]:
    """What the partners call each row. Without a column for it, the partners show whether they count from 0 or 1."""
    for role in ("clause", "id"):
        if any(row.cells[role] for row in rows):
            if bare := [row for row in rows if not row.cells[role]]:
                raise InputError(f"{bare[0].place}: the clause has no number, and others have")
            return [row.cells[role] for row in rows]
    partners = [row.cells["partner"] for row in rows]
    from_1 = any(partner == str(place) for place, partner in enumerate(partners) if place)
    if not from_1 and "0" not in partners[1:] and any(partner.isdecimal() for partner in partners[1:]):
        raise InputError(f"{rows[0].place}: partners may count from 0 or from 1; number the rows in a column `clause`")
    return [str(place + from_1) for place in range(len(rows))]


def _cuts(rows: Sequence[_Row], numbers: list[str], is_named: bool) -> dict[str, Cut]:
    """Each clause by its number, in the text's order. A clause may have several rows, or be only a `partner_text`."""
    cuts: dict[str, Cut] = {}
    for row, number in zip(rows, numbers, strict=True):
        cut = Cut(row.cells["text"], row.cells["paragraph"] or None, row.cells["speaker"] or None)
        if cuts.setdefault(number, cut).text != cut.text:
            raise InputError(f"{row.place}: a second clause numbered {number!r:.30}; rename or `ignore` that column")
    is_whole = any(row.link.relation == schemes.START for row in rows)  # a `.rels` file's table has only the links
    for row in rows:
        if row.cells["partner"] and row.cells["partner text"] and not is_whole:
            cuts.setdefault(row.cells["partner"], Cut(row.cells["partner text"]))
    paragraph = None  # it need be named only where it begins
    for number in list(cuts) if is_named else _in_order(list(cuts)):
        paragraph = cuts[number].paragraph or paragraph
        cuts[number] = cuts.pop(number)._replace(paragraph=paragraph)
    return cuts


def _in_order(numbers: list[str]) -> list[str]:
    """Sorted, unless they are names that tell of no order."""
    parts = {number: found.groups("") for number in numbers if (found := _NUMBERED.fullmatch(number))}
    if len(parts) < len(numbers) or len({prefix for prefix, *_ in parts.values()}) > 1:
        return numbers
    point = "" if any(after == "10" for _, _, after, _ in parts.values()) else "."  # 1.10 follows 1.9
    keys = {
        number: (int(whole), float(f"0{point}{after}"), letter) for number, (_, whole, after, letter) in parts.items()
    }
    return sorted(numbers, key=keys.__getitem__)


def _partner(row: _Row, number: str, place_of: dict[str, int]) -> int | None:
    partner = row.cells["partner"]
    if partner in ("", "-1") or (partner == "0" and ("0" not in place_of or not place_of[number])):
        return None
    if partner not in place_of:
        raise unknown("partner", partner, place_of, row.place)
    if place_of[partner] >= place_of[number]:
        raise InputError(
            f"{row.place}: partner {partner:.30} is no earlier clause; put a link in its later clause's row"
        )
    return place_of[partner]
