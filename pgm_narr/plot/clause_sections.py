"""What a page shows of a text's relations: a row for each clause, and an arc to it from its partner."""

from dataclasses import dataclass
from pathlib import Path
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
        return [
            of_clauses(self.labeller.annotate(item), Path(item.source).stem)
            if isinstance(item, PlainText)
            else _of_links(link_records(self.labeller.network, [item], self.labeller.granularity)[0], item)
            for item in items
        ]


def of_clauses(annotation: Annotation, title: str) -> Section:
    return _section(annotation.records(), title)


def _of_links(records: list[dict[str, Any]], document: Document) -> Section:
    """A clause with several links has a row for each, as has a link with no text."""
    rows = with_unlinked(document, records)
    row_of = {each["clause"]: row for row, each in reversed(list(enumerate(rows))) if each["text"]}
    shown = [
        each | {"partner": row_of.get(each["partner"]), "text": each["text"] or f"Line {each['line']}"} for each in rows
    ]
    return _section(shown, document.id)


def _section(clauses: list[Any], title: str) -> Section:
    found = {clause["granularity"] for clause in clauses if clause["granularity"]}
    usual = list(dict.fromkeys(GRANULARITY.values()))  # these keep their styles from one text to the next
    groups = usual if found <= set(usual) else sorted(found)
    styles = {group: index % _STYLES for index, group in enumerate(groups) if group in found}
    levels = _levels([clause["partner"] for clause in clauses])
    rows = [
        {"resumes": False, "gold": None} | clause | {"style": styles.get(clause["granularity"], "x"), "level": level}
        for clause, level in zip(clauses, levels, strict=True)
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
