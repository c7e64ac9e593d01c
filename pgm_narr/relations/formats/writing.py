"""Write links as DISRPT's `.rels`, or as the RST dependencies of `.rsd`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, replacing_text
from pgm_narr.io.tables.names import name_key
from pgm_narr.relations import schemes
from pgm_narr.relations.documents import Document, Link, Unit, arrow, as_documents, runs
from pgm_narr.relations.formats.rels_words import GAP
from pgm_narr.relations.formats.rst import RST_SAME_UNIT, UNDIRECTED

FORMATS = ("rels", "rsd")
HEADERS = {
    "rels": "doc\tunit1_toks\tunit2_toks\tunit1_txt\tunit2_txt\ts1_toks\ts2_toks\tunit1_sent\tunit2_sent\tdir\t"
    "orig_label\tlabel\n",
    "rsd": "",
}


def write(documents: Iterable[Document], path: PathLike) -> None:
    """Save the documents' links, in the format that the file's name asks for."""
    format = Path(path).suffix.lower()[1:]
    if format not in FORMATS:
        raise unknown("format", format, FORMATS, str(path))
    taken = Counter[str]()
    documents = [replace(each, id=unique_name(each.id, taken)) for each in as_documents(documents)]
    with replacing_text(path) as stream:
        stream.write(HEADERS[format])
        stream.writelines(written(document, format, named=len(documents) > 1) for document in documents)


def unique_name(name: str, taken: Counter[str]) -> str:
    """Numbered if it is among those `taken`, since a reader gathers a document's rows by their name."""
    taken[name_key(name)] += 1
    count = taken[name_key(name)]
    return name if count == 1 else unique_name(f"{name} ({count})", taken)


def written(document: Document, format: str, named: bool) -> str:
    """One document's lines. An `.rsd` file has no place for a name, so where there are several a comment gives it."""
    if document.parse is None:
        raise InputError(f"{document.source}: a table of features has no text to write as .{format}")
    rows = _rels_rows(document) if format == "rels" else _rsd_rows(document)
    lines = "".join("\t".join(" ".join(str(cell).split()) for cell in row) + "\n" for row in rows)
    return f"# newdoc id = {' '.join(document.id.split())}\n{lines}\n" if named and format == "rsd" else lines


def _words(document: Document, first: int, last: int) -> str:
    assert document.parse is not None
    text = document.parse.text
    return " ".join("".join(text[word.start : word.end].split()) for word in document.parse.words[first : last + 1])


def _lacks_direction(link: Link) -> bool:
    """SDRT's names say what the later clause does. Under any other, an arrow would claim which is the nucleus."""
    return link.direction is None and link.relation not in schemes.GRANULARITY


def _rels_rows(document: Document) -> Iterator[list[object]]:
    assert document.parse is not None
    numbers = document.word_numbers or range(1, len(document.parse.words) + 1)
    sentence_of = [sentence for sentence in document.parse.sentences for _ in sentence]

    def toks(parts: list[tuple[int, int]]) -> str:
        ranges = ((numbers[first], numbers[last]) for first, last in parts)
        return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ranges)

    def text(parts: list[tuple[int, int]]) -> str:
        return f" {GAP} ".join(_words(document, *part) for part in parts)

    for link in document.links:
        pair = link.first, link.second
        units = [runs(unit) for unit in pair]
        sentences = [[(sentence_of[unit[0]].start, sentence_of[unit[-1]][-1])] for unit in pair]
        label = "_" if link.relation is None else link.relation
        cells = [describe(each) for both in (units, sentences) for describe in (toks, text) for each in both]
        yield [document.id, *cells, "_" if _lacks_direction(link) else link.direction or "1<2", label, label]


def _rsd_rows(document: Document) -> Iterator[list[object]]:
    """A segment has one head. Its further links go in the column of secondary ones."""
    assert document.parse is not None
    words = document.parse.words
    segments = sorted((part, unit) for unit in document.units for part in runs(unit))
    number_of: dict[Unit, int] = {}
    for number, (_, unit) in enumerate(segments, 1):
        number_of.setdefault(unit, number)
    heads = defaultdict[Unit, list[tuple[int, str]]](list)
    for link in document.links:
        source, target = arrow(link)
        heads[source].append((number_of[target], "_" if link.relation is None else str(link.relation)))
    undirected = {link.second for link in document.links if _lacks_direction(link)}
    for number, ((first, last), unit) in enumerate(segments, 1):
        (head, label), *further = heads[unit] or [(0, "ROOT")]
        if number_of[unit] != number:
            head, label, further = number_of[unit], RST_SAME_UNIT, []
        is_bare = label in ("ROOT", "_") or unit in undirected
        suffix = "" if is_bare else "_m" if schemes.is_multinuclear(label) else "_r"
        opens = first and words[first].paragraph != words[first - 1].paragraph
        features = "|".join(compress(("para=para", UNDIRECTED), (opens, unit in undirected))) or "_"
        secondary = "|".join(f"{other}:{name}:0:0:_" for other, name in further) or "_"
        text = document.text(tuple(range(first, last + 1)))
        yield [number, text, 0, "_", "_", features, head, label + suffix, secondary, "_"]
