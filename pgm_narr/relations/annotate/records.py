"""Predictions as plain records, for DataFrames and the command line."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pgm_narr.io.files import read_decoded
from pgm_narr.relations.annotate.explanation import verdicts
from pgm_narr.relations.documents import Document
from pgm_narr.relations.evidence import OWN_NODES, source_of
from pgm_narr.relations.formats import reading

if TYPE_CHECKING:
    from pgm_narr.relations.network import Given, Network


def link_records(network: "Network", documents: list[Document], granularity: "Given" = None) -> list[dict[str, Any]]:
    links = [(document, link) for document in documents for link in document.links]
    return [
        {"document": document.id, "line": link.line}
        | verdict._asdict()
        | {"gold": link.relation, "partner_text": document.text(link.first), "text": document.text(link.second)}
        for (document, link), verdict in zip(links, verdicts(network, documents, granularity), strict=True)
    ]


class PlainText(NamedTuple):
    source: str
    text: str


def is_plain(path: Path) -> bool:
    return path.suffix.lower() not in (*reading.SUFFIXES, ".conllu", ".xls", ".ods")


@dataclass
class Labeller:
    """Reads files, and turns what they hold into records."""

    network: "Network"
    scheme: str | None = None
    mode: str | None = None
    granularity: "Given" = None
    ignore: tuple[str, ...] = ()

    def read(self, path: Path) -> list[Document] | list[PlainText]:
        if is_plain(path):
            return [PlainText(str(path), read_decoded(path))]
        own_nodes = [
            node
            for node in self.network.network_.states_
            if source_of(node) == OWN_NODES and node not in (self.network.extra or ())
        ]
        return reading.read(path, self.scheme, own_nodes, self.ignore)

    def __call__(self, items: list[Any]) -> list[Any]:
        texts = [item for item in items if isinstance(item, PlainText)]
        documents = [item for item in items if isinstance(item, Document)]
        records = [
            {"file": source} | record
            for source, text in texts
            for record in self.network.annotate(text, self.mode).records()
        ]
        sources = (document.source for document in documents for _ in document.links)
        rows = link_records(self.network, documents, self.granularity)
        return records + [{"file": source} | row for source, row in zip(sources, rows, strict=True)]
