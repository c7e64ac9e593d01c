"""Read a DISRPT `.rels` file, with the parses of the `.conllu` beside it."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.io.tables import fold
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link, Unit
from pgm_narr.relations.formats.conllu import numbered_lines, parse_conllu
from pgm_narr.text.parsing.words import Parse

_NEEDED = ("doc", "unit1_toks", "unit2_toks")
_RUN = re.compile(r"\s*([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?\s*")
log = logging.getLogger(__name__)


def read_rels(path: PathLike, scheme: str | None = None) -> list[Document]:
    text, beside = read_decoded(path), parses_of(path)
    if not beside.is_file():
        raise InputError(f"{path}: its parses are read from {beside.name} in the same folder, which is missing")
    documents = parse_rels(text, parse_conllu(read_decoded(beside), str(beside)), scheme, str(path))
    if not documents:
        raise InputError(f"{path}: no rows of data")
    if masked := sum(link.masked for document in documents for link in document.links):
        log.warning("%s: %d rows have masked text; they are predicted, but not trained on or scored", path, masked)
    return documents


def parses_of(path: PathLike) -> Path:
    return Path(path).with_suffix(".conllu")


def parse_rels(text: str, parses: dict[str, Parse], scheme: str | None, source: str) -> list[Document]:
    """Documents in order of first appearance, each with its rows in the file's order."""
    documents: dict[str, Document] = {}
    units: dict[tuple[str, str], Unit] = {}
    for number, row in _rows(text, source):
        place, name = f"{source}, line {number}", row["doc"]
        if scheme and schemes.genre_of(name) == "reddit":
            continue
        if name not in documents:
            parse = parses.get(name) or (parses.pop("", None) if len(parses) == 1 else None)
            if parse is None:
                raise unknown("document", name, parses, f"{place} (against the .conllu's `# newdoc id` lines)")
            documents[name] = Document(name, [], parse, schemes.mode_of(name), scheme=scheme, source=source)
        document = documents[name]
        for column in ("unit1", "unit2"):
            if (name, spans := row[f"{column} toks"]) not in units:
                units[name, spans] = _unit(spans, document, row.get(f"{column} txt"), f"{place}, {column}_toks")
                document.units.append(units[name, spans])
        first, second = units[name, row["unit1 toks"]], units[name, row["unit2 toks"]]
        relation, direction = _labels(row, scheme, place)
        if relation != schemes.DROPPED:
            masked = not document.text(first + second).strip("_… \n")
            document.links.append(Link(first, second, relation, direction, masked=masked, line=number))
    for document in documents.values():
        document.units = sorted(set(document.units))
        if scheme:
            document.links = nearest_partners(document.links)
    return list(documents.values())


def _rows(text: str, source: str) -> Iterator[tuple[int, dict[str, str]]]:
    """The format has no quoting: a cell may open with a double quote."""
    header: list[str] = []
    header_line = ""
    for number, line in numbered_lines(text):
        cells = [cell.strip() for cell in line.split("\t")]
        if not any(cells) or line.lstrip("\ufeff") == header_line:  # joined files repeat the header
            continue
        if not header:
            names = [fold(cell.strip('"')) for cell in cells]
            if set(map(fold, _NEEDED)) <= set(names):
                header, header_line = names, line
                while not header[-1]:
                    header.pop()
            continue
        if len(cells) < len(header) - 2 or any(cells[len(header) :]):  # an editor may trim the empty label cells
            raise InputError(
                f"{source}, line {number}: {len(cells)} tab-separated cells under a header of {len(header)}"
            )
        yield number, {name: cell.strip('"') for name, cell in zip(header, [*cells, "", ""], strict=False)}
    if not header:
        raise InputError(f"{source}: no header with the tab-separated columns {', '.join(_NEEDED)}")


def _unit(spans: str, document: Document, text: str | None, place: str) -> Unit:
    assert document.parse is not None
    words = document.parse.words
    indices: set[int] = set()
    for run in spans.split(","):
        found = _RUN.fullmatch(run)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(f"{place}: {spans!r:.60} is not a list of word ranges, such as 2-8,12")
        if int(found[2] or found[1]) > len(words):
            raise InputError(f"{place}: {spans!r:.60} runs past the {len(words)} words of {document.id!r:.60}")
        indices.update(range(int(found[1]) - 1, int(found[2] or found[1])))
    unit = tuple(sorted(indices))
    ours, theirs = _letters("".join(words[index].form for index in unit)), _letters(text or "")
    if ours and theirs and ours != theirs:
        raise InputError(
            f"{place}: words {spans:.60} of the .conllu are {document.text(unit)[:40]!r}, but the row has "
            f"{(text or '')[:40]!r}; the two files must come from the same release"
        )
    return unit


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


def _labels(row: dict[str, str], scheme: str | None, place: str) -> tuple[str | None, str | None]:
    direction, original, label = (
        None if row.get(column, "") in ("", "_") else row[column] for column in ("dir", "orig label", "label")
    )
    if direction not in (None, *schemes.DIRECTIONS):
        raise unknown("direction", direction, schemes.DIRECTIONS, place)
    if scheme is None:
        return label, direction
    if original is None and label is not None and label.islower():
        return None, None  # DISRPT's coarse labels, such as "causal", do not settle the relation
    return schemes.to_sdrt8(original or label, direction, place), None  # the direction would give the label away


def nearest_partners(links: list[Link]) -> list[Link]:
    """For each second clause, the link whose first clause starts latest."""
    nearest: dict[Unit, Link] = {}
    for link in links:
        if link.first[0] > nearest.setdefault(link.second, link).first[0]:
            nearest[link.second] = link
    return [link for link in links if nearest[link.second] is link]
