"""Predictions as plain records, for DataFrames and the command line."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pgm_narr.io.tables import UNREADABLE
from pgm_narr.relations import schemes
from pgm_narr.relations.annotate.annotation import Annotation, annotate
from pgm_narr.relations.annotate.explanation import Verdict, verdicts
from pgm_narr.relations.documents import Document, Link
from pgm_narr.relations.evidence import OWN_NODES, source_of
from pgm_narr.relations.formats import reading
from pgm_narr.relations.formats.writing import unique_name, written
from pgm_narr.text.documents import read_text

if TYPE_CHECKING:
    from pgm_narr.relations.network import Known, Network

_OF_FEATURES = ("document", "line", *Verdict._fields, "gold")
_NO_LABELS = {"", schemes.START, schemes.SAME_UNIT}
log = logging.getLogger(__name__)


def link_records(
    network: "Network", documents: Iterable[Document], granularity: "Known" = None
) -> list[list[dict[str, Any]]]:
    """For each document, a record for each link."""
    documents = network.linked(documents)
    found = verdicts(network, documents, network.evidence(documents, granularity))
    return [_records(document, zip(document.links, found, strict=False)) for document in documents]


def _records(document: Document, links: Iterable[tuple[Link, Verdict]]) -> list[dict[str, Any]]:
    number_of = dict(zip(document.units, document.clause_numbers or count(), strict=False))
    words = document.parse.words if document.parse else []
    return [
        {"document": document.id, "line": link.line or None}
        | {"clause": number_of.get(link.second), "partner": number_of.get(link.first)}
        | verdict._asdict()
        | {"gold": link.relation, "partner_text": document.text(link.first), "text": document.text(link.second)}
        | ({"direction": link.direction} if link.direction else {})
        | {"paragraph": words[link.second[0]].paragraph if link.second else None}
        for link, verdict in links
    ]


def with_unlinked(document: Document, records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """With a record for each clause that has no link to an earlier one, and in the text's order."""
    linked = {link.second for link in document.links}
    bare = [
        (Link((), unit), Verdict(None if number else schemes.START, None, None if number else 1.0, [], []))
        for number, unit in enumerate(document.units)
        if unit not in linked
    ]
    places = {number: place for place, number in enumerate(document.clause_numbers or range(len(document.units)))}
    return sorted([*records, *_records(document, bare)], key=lambda each: places[each["clause"]]) if bare else records


def _as_rows(document: Document, records: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A table's own rows, with the gaps filled. Its labels stay in `relation`, since that is what is trained on."""
    of_line = {record["line"]: record for record in records}
    for place, (line, row) in enumerate(document.rows.items()):
        found = of_line.get(line, {"relation": None if place else schemes.START})
        given = found.get("gold") if line in of_line else row.get("relation")
        filled = {name: found.get(name) for name in (*Verdict._fields, "partner_text", "predicted")}
        filled["partner"] = found.get("partner", row["partner"])
        if given or (document.has_other_labels and line in of_line):
            filled |= {"relation": row["relation"], "granularity": schemes.GRANULARITY.get(given or "")}
            filled["predicted"] = found["relation"] if line in of_line else None
        yield {"line": line} | row | filled | {"document": document.id}


class PlainText(NamedTuple):
    source: str
    text: str
    name: str


def is_plain(path: Path) -> bool:
    return path.suffix.lower() not in (*reading.SUFFIXES, ".conllu", *UNREADABLE)


@dataclass
class Reader:
    """Reads the files of one run, and gives each text a name of its own."""

    scheme: str | None
    features: Sequence[str]
    ignore: Sequence[str]
    labels: Sequence[str]  # the model's
    _names: Counter[str] = field(default_factory=Counter)
    _seen: dict[int, Path] = field(default_factory=dict)

    def plain(self, path: Path, text: str) -> PlainText:
        return PlainText(str(path), text, unique_name(path.stem, self._names))

    def __call__(self, path: Path) -> Iterator[Document | PlainText]:
        if is_plain(path):
            yield self.plain(path, read_text(path))
            return
        documents = reading.read(path, self.scheme, self.features, self.ignore)
        known = {str(label).upper() for label in self.labels}
        known = known if known - {*schemes.GRANULARITY} else {*schemes.GRANULARITY}
        rows = (row for each in documents if each.parse for row in each.rows.values())
        if others := {str(row.get("relation") or "").upper() for row in rows} - known - _NO_LABELS:
            log.warning("%s: the model lacks %r, so its answers are only in `predicted`", path, min(others).lower())
        for each in reading.in_one_form(documents, self._seen):
            each.id = unique_name(each.id, self._names) if each.parse else each.id
            each.has_other_labels = bool(others)
            yield each


def own_nodes(network: "Network") -> list[str]:
    """Those that a table's columns gave it."""
    nodes = network.network_.states_
    return [node for node in nodes if source_of(node) == OWN_NODES and node not in (network.extra or ())]


@dataclass
class Labeller:
    """Turns what files hold into records."""

    network: "Network"
    mode: str | None = None
    granularity: "Known" = None

    def annotate(self, item: PlainText) -> Annotation:
        return annotate(self.network, item.text, self.mode, item.name)

    def __call__(self, items: list[Any]) -> list[Any]:
        records = [
            {"file": item.source, "document": item.name} | record
            for item in items
            if isinstance(item, PlainText)
            for record in self.annotate(item).records()
        ]
        documents = [item for item in items if isinstance(item, Document)]
        for document, own in zip(documents, link_records(self.network, documents, self.granularity), strict=True):
            rows: Iterable[dict[str, Any]] = own
            if document.parse is None:
                rows = (document.rows[each["line"]] | {name: each[name] for name in _OF_FEATURES} for each in own)
            elif document.rows:
                rows = _as_rows(document, own)
            elif not document.source.lower().endswith(".rels"):  # whose rows come back as they were
                rows = with_unlinked(document, own)
            records += [{"file": document.source} | each for each in rows]
        return records


@dataclass
class CorpusLines:
    """A corpus run's tagging step, giving each document's lines of a `.rels` or `.rsd` file in place of records."""

    labeller: Labeller
    format: str
    named: bool  # whether there are several files

    def __call__(self, items: list[Any]) -> list[Any]:
        labeller = self.labeller
        documents = [labeller.annotate(item).document for item in items if isinstance(item, PlainText)]
        read = [item for item in items if isinstance(item, Document)]
        for given, each in zip(read, labeller.network.labelled(read, labeller.granularity), strict=True):
            if given.rows:  # a table keeps its labels
                pairs = zip(each.links, given.relations, strict=True)
                fills = given.scheme or not given.has_other_labels
                each.links = [link if fills and not own else replace(link, relation=own) for link, own in pairs]
            documents.append(each)
        named = self.named or any(each.id != Path(each.source).stem for each in read)
        return [{"lines": written(each, self.format, named)} for each in documents]
