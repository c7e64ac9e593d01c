"""What a page shows of a text's relations: a row for each clause, and an arc to it from its partner."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

from pgm_narr.plot.pages import Section
from pgm_narr.relations import GRANULARITY, Annotation
from pgm_narr.relations.annotate.records import Labeller, PlainText

_STYLES = 3


@dataclass
class Sections:
    """A corpus run's tagging step, giving sections in place of records."""

    labeller: Labeller

    def __call__(self, items: list[Any]) -> list[Any]:
        return [
            _section(self.labeller([item]), Path(item.source).stem)
            if isinstance(item, PlainText)
            else of_links(self.labeller([item]), item.id)
            for item in items
        ]


def of_clauses(annotation: Annotation, title: str) -> Section:
    return _section(annotation.records(), title)


def of_links(records: Iterable[Mapping[str, Any]], title: str) -> Section:
    """A document's clauses in order. One with several links has a row for each, as has a link with no text."""
    entries: list[tuple[int, Mapping[str, Any]]] = []
    texts = {}
    for record in records:
        if record["clause"] is None:
            entries.append((len(entries), {**record, "text": f"Line {record['line']}"}))
        else:
            entries.append((record["clause"], record))
            texts[record["partner"]] = record["partner_text"]
    for number in texts.keys() - {None, *(number for number, _ in entries)}:
        entries.append((number, {"text": texts[number], "relation": None, "partner": None}))
    entries.sort(key=itemgetter(0))
    row_of = {number: row for row, (number, _) in reversed(list(enumerate(entries)))}
    return _section([{**entry, "partner": row_of.get(entry["partner"])} for _, entry in entries], title)


def _section(clauses: list[Any], title: str) -> Section:
    found = {clause["granularity"] for clause in clauses if clause.get("granularity")}
    usual = list(dict.fromkeys(GRANULARITY.values()))  # these keep their styles from one text to the next
    groups = usual if found <= set(usual) else sorted(found)
    styles = {group: index % _STYLES for index, group in enumerate(groups) if group in found}
    blank = dict.fromkeys(["partner", "resumes", "granularity", "gold"])
    rows: list[dict[str, Any]] = [
        blank | dict(clause) | {"style": styles.get(clause.get("granularity"), "x")} for clause in clauses
    ]
    levels = _levels([row["partner"] for row in rows])
    for row, level in zip(rows, levels, strict=True):
        row["level"] = level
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
