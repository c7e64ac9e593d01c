"""A document: its parse, and the links between its clauses."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, TypeVar

from pgm_narr.core.errors import InputError
from pgm_narr.text.parsing.words import Parse

Unit = tuple[int, ...]  # a clause's words, ascending; it may have gaps
Value = TypeVar("Value")


@dataclass(frozen=True)
class Link:
    """One row: the relation that joins the `second` clause to its partner, the `first`. None means unknown."""

    first: Unit = ()
    second: Unit = ()
    relation: str | None = None
    direction: str | None = None  # "1<2" or "1>2"
    features: dict[str, Hashable] = field(default_factory=dict)  # nodes' values, given and not read off the parse
    granularity: str | None = None  # as a table supplies it; a model reads it only when asked to
    masked: bool = False  # the corpus hides its words
    line: int = 0
    partner_known: bool = True  # if not, `first` is the clause before, until a model chooses the partner


@dataclass(eq=False)
class Document:
    """`parse` is None for a document from a table of features. `units` are all its clauses, linked or not."""

    id: str
    links: list[Link]
    parse: Parse | None = None
    mode: str | None = None
    units: list[Unit] = field(default_factory=list)
    scheme: str | None = None
    source: str = ""
    word_numbers: list[int] | None = None  # as its file counts the words, where that is not 1, 2, 3 and so on
    clause_numbers: list[int | str] | None = None  # what its table calls the units
    rows: dict[int, dict[str, Any]] = field(default_factory=dict)  # its table's cells, by line and column
    has_other_labels: bool = False  # than the model that tags its table, whose guesses must not mix with them
    cache: dict[Hashable, Any] = field(default_factory=dict, init=False)  # so that folds extract its features once

    @property
    def relations(self) -> list[str | None]:
        return [link.relation for link in self.links]

    def text(self, unit: Unit) -> str:
        """A clause's words, with an ellipsis for each gap."""
        if self.parse is None or not unit:
            return ""
        words = self.parse.words
        return " … ".join(self.parse.text[words[first].start : words[last].end] for first, last in runs(unit))

    @property
    def identity(self) -> tuple[str, str]:
        """Its name and text, however a file spaces that. Two tables of features may well name their documents alike."""
        return self.id, "".join(self.parse.text.split()) if self.parse else self.source

    def __repr__(self) -> str:
        return f"Document({self.id!r}, {len(self.links)} links)"


def cached(document: Document, key: Hashable, compute: Callable[[Document], Value]) -> Value:
    """`compute(document)`, kept on the document for as long as its links stay the same."""
    inputs = [document.parse, document.mode, *((link.first, link.second, link.direction) for link in document.links)]
    if document.cache.get("inputs") != inputs:
        document.cache.clear()
        document.cache["inputs"] = inputs
    if key not in document.cache:
        document.cache[key] = compute(document)
    return document.cache[key]


def as_documents(documents: Iterable[Document]) -> list[Document]:
    found = list(documents) if isinstance(documents, Iterable) and not isinstance(documents, str) else [None]
    if not all(isinstance(document, Document) for document in found):
        raise InputError("expected a list of documents, as relations.read gives; for plain text, use annotate")
    return found  # type: ignore[return-value]


def known_relations(document: Document) -> list[str | None]:
    """The relations that may be learned from or scored: None for a masked row."""
    return [None if link.masked else link.relation for link in document.links]


def nearest_partners(links: list[Link]) -> list[Link]:
    """For each second clause, the link whose first clause starts latest."""
    nearest: dict[Unit, Link] = {}
    for link in links:
        if link.first[0] > nearest.setdefault(link.second, link).first[0]:
            nearest[link.second] = link
    return [link for link in links if nearest[link.second] is link]


def arrow(link: Link) -> tuple[Unit, Unit]:
    """The clause that the link's arrow leaves, and the one that it points at."""
    return (link.first, link.second) if link.direction == "1>2" else (link.second, link.first)


def join_resumed(units: Sequence[Unit], resumed: dict[int, int]) -> list[Unit]:
    """For each piece, its whole clause. `resumed` gives, for a later piece, an earlier one of the same clause."""
    openings, words = list(range(len(units))), [list(unit) for unit in units]
    for later, earlier in sorted(resumed.items()):
        openings[later] = openings[earlier]
        words[openings[later]] += units[later]
    return [tuple(words[opening]) for opening in openings]


def runs(unit: Unit) -> list[tuple[int, int]]:
    """The first and last word of each unbroken part of a clause."""
    gaps = [(before, after) for before, after in pairwise(unit) if after != before + 1]
    return list(zip([unit[0], *(after for _, after in gaps)], [*(before for before, _ in gaps), unit[-1]], strict=True))


def by_document(documents: list[Document], values: Any) -> list[Any]:
    """Cut a list or array that has one item for each link."""
    ends = accumulate((len(document.links) for document in documents), initial=0)
    return [values[start:end] for start, end in pairwise(ends)]
