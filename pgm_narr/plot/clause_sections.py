"""What a page shows of a text's relations: a row for each clause, and an arc to it from its partner."""

from dataclasses import dataclass
from typing import Any

from pgm_narr.plot.pages import Section
from pgm_narr.relations import GRANULARITY, Annotation, Document
from pgm_narr.relations.annotate.records import Labeller, PlainText, link_records, with_unlinked

_STYLES = 3


@dataclass
class Sections:
    """A corpus run's tagging step, giving sections in place of records."""

    labeller: Labeller

    def __call__(self, items: list[Any]) -> list[Any]:
        return [self._of(item) for item in items]

    def _of(self, item: PlainText | Document) -> Section:
        if isinstance(item, PlainText):
            return of_clauses(self.labeller.annotate(item), item.name)
        (records,) = link_records(self.labeller.network, [item], self.labeller.granularity)
        return _section(with_unlinked(item, records), item.id)


def of_clauses(annotation: Annotation, title: str) -> Section:
    return _section(annotation.records(), title)


def _section(records: list[dict[str, Any]], title: str) -> Section:
    """A clause with several links has a row for each. A table of features has rows with no clause."""
    found = {record["granularity"] for record in records} - {None}
    usual = list(dict.fromkeys(GRANULARITY.values()))  # these keep their styles from one text to the next
    groups = usual if found <= set(usual) else sorted(found)
    styles = {group: index % _STYLES for index, group in enumerate(groups) if group in found}
    row_of = {record["clause"]: row for row, record in enumerate(records) if record["clause"] is not None}
    sources = [row_of.get(record["partner"]) for record in records]
    levels = _levels(sources)
    rows = [
        {"resumes": False, "gold": None, "source": source, "level": level}
        | {"style": styles.get(record["granularity"], "x")}
        | record
        for record, source, level in zip(records, sources, levels, strict=True)
    ]
    return {"template": "clauses.html", "title": title, "rows": rows, "styles": styles, "levels": max([1, *levels])}


def _levels(partners: list[int | None]) -> list[int]:
    """How far out each clause's arc runs: beyond every shorter arc that it passes."""
    levels, taken = [0] * len(partners), [0] * len(partners)  # `taken` is for the gap below each row
    arcs = [
        (row - partner, partner, row) for row, partner in enumerate(partners) if partner is not None and partner < row
    ]
    for length, partner, row in sorted(arcs):
        levels[row] = max(taken[partner:row]) + 1
        taken[partner:row] = [levels[row]] * length
    return levels
