"""The network's nodes, and their values for each link of a document."""

from bisect import bisect_right
from typing import Any

from pgm_narr.relations.documents import Document, cached
from pgm_narr.relations.features.clause import Clause, clauses_of

Values = dict[str, Any]  # by node

PAPER_NODES = ("clause_type", "tense", "aspect", "event_class", "sequence", "mode")
NODES = (
    *PAPER_NODES,
    "marker",
    "subject",
    "attachment",
    "distance",
    "speaker",
    "direction",
    "partner_clause_type",
    "partner_tense",
    "partner_event_class",
    "partner_marker",
)
_DISTANCES = (0, 1, 2, 3, 5, 9, 20)


def node_values(document: Document) -> list[Values]:
    """For each link, what the parse shows, overridden by the link's own features. `sequence` runs from 0 to 1."""
    parsed = cached(document, "nodes", _parsed_values)
    return [row | link.features for row, link in zip(parsed, document.links, strict=True)]


def _parsed_values(document: Document) -> list[Values]:
    if document.parse is None:
        return [{"mode": document.mode} for _ in document.links]
    clauses, length = clauses_of(document), len(document.parse.words)
    return [
        pair_values(clauses[link.first], clauses[link.second])
        | {"sequence": link.second[0] / length, "mode": document.mode, "direction": link.direction}
        for link in document.links
    ]


def pair_values(first: Clause, second: Clause) -> Values:
    return {
        "clause_type": second.clause_type,
        "tense": second.tense,
        "aspect": second.aspect,
        "event_class": second.event_class,
        "marker": second.marker,
        "subject": _subject(first, second),
        "partner_clause_type": first.clause_type,
        "partner_tense": first.tense,
        "partner_event_class": first.event_class,
        "partner_marker": first.marker,
        "attachment": _attachment(first, second),
        "distance": _distance(first, second),
        "speaker": second.head.speaker and ("same" if first.head.speaker == second.head.speaker else "other"),
    }


def _subject(first: Clause, second: Clause) -> str:
    same = first.subject and second.subject and first.subject.lemma == second.subject.lemma
    return "same" if same else second.subject_kind


def _attachment(first: Clause, second: Clause) -> str:
    """How the syntax joins the two clauses."""
    if first.head.sentence != second.head.sentence:
        return "none" if first.head.head < 0 and second.head.head < 0 else "none, nested"
    if second.head.head in first.unit:
        return "relative" if second.head.role.endswith("relcl") else second.head.base_role
    if first.head.head in second.unit:
        return f"partner is {first.head.base_role}"
    return "siblings" if first.head.head == second.head.head else "indirect"


def _distance(first: Clause, second: Clause) -> str:
    sentences = abs(second.head.sentence - first.head.sentence)
    if sentences == 0:
        return "adjacent" if second.unit[0] - 1 in first.unit else "same sentence"
    paragraph = "same paragraph" if first.head.paragraph == second.head.paragraph else "other paragraph"
    return f"{bucket(sentences, (1, 2, 4, 10))}+ sentences, {paragraph}"


def bucket(number: float, floors: tuple[float, ...] = _DISTANCES) -> float:
    """The highest floor that the number reaches; the lowest if it reaches none."""
    return floors[max(bisect_right(floors, number) - 1, 0)]
