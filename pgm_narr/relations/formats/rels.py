"""Read a DISRPT `.rels` file. Its parses are those of the `.conllu` beside it, or else our own."""

import logging
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.io.tables import fold
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link, Unit
from pgm_narr.relations.formats.conllu import numbered_lines, parse_conllu
from pgm_narr.relations.formats.rels_words import GAP, RowWords
from pgm_narr.text.parsing.words import Parse

_Line = tuple[int, dict[str, str]]  # its line, and its cells by their folded names
_NEEDED = ("doc", "unit1_toks", "unit2_toks")
_SIDES = ("1", "2")
_RUN = re.compile(r"\s*([0-9]{1,9})(?:\s*[-–]\s*([0-9]{1,9}))?\s*")
log = logging.getLogger(__name__)


def read_rels(path: PathLike, scheme: str | None = None, original_labels: bool = False) -> list[Document]:
    """The relations are the `label` column or, if asked for or under a scheme, the finer `orig_label`."""
    text, beside = read_decoded(path), parses_of(path)
    parses = parse_conllu(read_decoded(beside), str(beside)) if beside.is_file() else None
    documents = parse_rels(text, parses, scheme, str(path), original_labels)
    if not documents:
        raise InputError(f"{path}: no rows of data")
    if masked := sum(link.masked for document in documents for link in document.links):
        log.warning("%s: %d rows have masked text; they are predicted, but not trained on or scored", path, masked)
    return documents


def parses_of(path: PathLike) -> Path:
    return Path(path).with_suffix(".conllu")


def parse_rels(
    text: str, parses: dict[str, Parse] | None, scheme: str | None, source: str, original_labels: bool = False
) -> list[Document]:
    """Documents in order of first appearance, each with its rows in the file's order."""
    rows_of = defaultdict[str, list[_Line]](list)
    for number, row in _rows(text, source):
        if not (scheme and schemes.genre_of(row["doc"]) == "reddit"):
            rows_of[row["doc"]].append((number, row))
    documents = []
    for name, rows in rows_of.items():
        document = Document(name, [], mode=schemes.mode_of(name), source=source)
        if parses is None:
            document.parse, document.word_numbers = _words_of(rows, source).parsed()
        else:
            document.parse = parses.get(name) or (parses.pop("", None) if len(parses) == 1 else None)
            if document.parse is None:
                place = f"{source}, line {rows[0][0]} (against the .conllu's `# newdoc id` lines)"
                raise unknown("document", name, parses, place)
        _add_links(document, rows, original_labels or bool(scheme))
        documents.append(document)
    if scheme:
        labels = {link.relation for document in documents for link in document.links if link.relation}
        schemes.apply_scheme(
            documents, scheme, rst=not any(label[0].isupper() for label in labels)
        )  # STAC's have capitals
    return documents


def _words_of(rows: list[_Line], source: str) -> RowWords:
    words = RowWords()
    for number, row in rows:
        for side in _SIDES:
            place, text = f"{source}, line {number}", row.get(f"unit{side} txt")
            if not text:
                raise InputError(f"{place}: no unit{side}_txt, and no {parses_of(source).name} beside the file")
            words.add(_spans(row[f"unit{side} toks"], f"{place}, unit{side}_toks"), text)
            if row.get(f"s{side} toks", "_") not in ("", "_") and row.get(f"unit{side} sent"):
                spans = _spans(row[f"s{side} toks"], f"{place}, s{side}_toks")
                words.add(spans, row[f"unit{side} sent"], is_sentence=True)
    return words


def _add_links(document: Document, rows: list[_Line], original_labels: bool) -> None:
    units: dict[tuple[str, str | None], Unit] = {}
    for number, row in rows:
        place = f"{document.source}, line {number}"
        keys = [(row[f"unit{side} toks"], row.get(f"unit{side} txt")) for side in _SIDES]
        for side, key in zip(_SIDES, keys, strict=True):
            if key not in units:
                units[key] = _unit(key[0], document, key[1], f"{place}, unit{side}_toks")
        first, second = map(units.__getitem__, keys)
        # The .conllu leaves contractions readable, so the row's own text says whether it is masked.
        written = row.get("unit1 txt", "") + row.get("unit2 txt", "") or document.text(first + second)
        masked = not written.replace(GAP, "").strip("_… \n")
        document.links.append(Link(first, second, *_labels(row, original_labels, place), masked=masked, line=number))
    document.units = sorted(set(units.values()))


def _rows(text: str, source: str) -> Iterator[_Line]:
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
        yield number, {name: _unquoted(cell) for name, cell in zip(header, [*cells, "", ""], strict=False)}
    if not header:
        raise InputError(f"{source}: no header with the tab-separated columns {', '.join(_NEEDED)}")


def _unquoted(cell: str) -> str:
    """Without the quotes that a spreadsheet adds. In the format itself a quotation mark is a word of its own."""
    inner = cell[1:-1]
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] == '"' and inner == inner.strip()
    return inner.replace('""', '"') if is_quoted and '"' not in inner.replace('""', "") else cell


def _spans(cell: str, place: str) -> list[range]:
    spans = []
    for run in cell.split(","):
        found = _RUN.fullmatch(run)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]):
            raise InputError(f"{place}: {cell!r:.60} is not a list of word ranges, such as 2-8,12")
        spans.append(range(int(found[1]), int(found[2] or found[1]) + 1))
    return spans


def _unit(spans: str, document: Document, text: str | None, place: str) -> Unit:
    assert document.parse is not None
    words = document.parse.words
    numbers = document.word_numbers or range(1, len(words) + 1)
    indices: set[int] = set()
    for span in _spans(spans, place):
        if not document.word_numbers and span[-1] > len(words):
            raise InputError(f"{place}: {spans!r:.60} runs past the {len(words)} words of {document.id!r:.60}")
        indices.update(range(bisect_left(numbers, span.start), bisect_left(numbers, span.stop)))
    unit = tuple(sorted(indices))
    ours, theirs = _letters("".join(words[index].form for index in unit)), _letters(text or "")
    if document.word_numbers is not None and (not unit or ours != theirs):
        raise InputError(
            f"{place}: words {spans:.60} are {(text or '')[:40]!r} here, and {document.text(unit)[:40]!r} in other rows"
        )
    if ours and theirs and ours != theirs:
        raise InputError(
            f"{place}: words {spans:.60} of the .conllu are {document.text(unit)[:40]!r}, but the row has "
            f"{(text or '')[:40]!r}; the two files must come from the same release"
        )
    return unit


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).casefold()


def _labels(row: dict[str, str], original_labels: bool, place: str) -> tuple[str | None, str | None]:
    direction, original, label = (
        None if row.get(column, "") in ("", "_") else row[column] for column in ("dir", "orig label", "label")
    )
    if direction not in (None, *schemes.DIRECTIONS):
        raise unknown("direction", direction, schemes.DIRECTIONS, place)
    if not original_labels:
        return label, None if label in schemes.GRANULARITY else direction  # our own names need no arrow
    if original is None and label is not None and label.islower():
        return None, None  # DISRPT's coarse labels, such as "causal", do not settle the relation
    return original or label, direction
