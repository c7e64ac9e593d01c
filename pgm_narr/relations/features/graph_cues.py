"""Cues from a document's other links, for corpora that give each link's direction and so a whole graph."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from pgm_narr.relations.documents import Document, Link, Unit
from pgm_narr.relations.features.clause import Clause
from pgm_narr.relations.features.nodes import bucket, clauses_of

_FEW = (0, 1, 2, 4)


def _ends(link: Link) -> tuple[Unit, Unit]:
    """The clause that the arrow leaves, and the one that it points at."""
    return (link.first, link.second) if link.direction == "1>2" else (link.second, link.first)


def graph_cues(document: Document) -> Iterator[list[str]]:
    """For each link; none for one without a direction. No link's relation is read."""
    clauses = clauses_of(document)
    sources, targets = defaultdict[Unit, list[Unit]](list), defaultdict[Unit, list[Unit]](list)
    for source, target in sorted(_ends(link) for link in document.links if link.direction):
        sources[target].append(source)
        targets[source].append(target)
    for link in document.links:
        if not link.direction:
            yield []
            continue
        source, target = _ends(link)
        own, siblings = clauses[source], sources[target]
        low, high, middle = bisect_left(siblings, source), bisect_right(siblings, source), bisect_left(siblings, target)
        if source < target:
            nearer, farther = range(high, middle), range(low)[::-1]
        else:
            nearer, farther = range(middle, low)[::-1], range(high, len(siblings))
        cues = [
            f"arrows in: {_sides(link.second, sources)}",
            f"arrows out: {_sides(link.second, targets)}",
            f"partner's arrows in: {_sides(link.first, sources)}",
            f"partner's arrows out: {_sides(link.first, targets)}",
            f"linked twice: {high - low > 1}",
        ]
        for name, numbers in (("nearer", nearer), ("farther", farther)):
            cues.append(f"{name} siblings: {bucket(len(numbers))}")
            cues += _sibling_cues(name, clauses[siblings[numbers[0]]], own) if numbers else []
        for unit in targets[target][:1]:
            above = clauses[unit].head
            same = above.sentence == clauses[target].head.sentence, above.speaker == own.head.speaker
            cues.append(f"next arrow: {unit < target} {same}")
        for unit in [each for each in targets[link.second] + sources[link.second] if each > link.second][:1]:
            speakers = [clauses[unit].head.speaker == clauses[each].head.speaker for each in (link.first, link.second)]
            cues += [f"followed by: {clauses[unit].words[0].lemma}", f"followed by speaker: {speakers}"]
        yield cues


def _sides(unit: Unit, linked: dict[Unit, list[Unit]]) -> str:
    before = bisect_left(linked[unit], unit)
    return f"{bucket(before, _FEW)} before, {bucket(len(linked[unit]) - before, _FEW)} after"


def _sibling_cues(name: str, sibling: Clause, own: Clause) -> list[str]:
    alike = (
        sibling.tense == own.tense,
        sibling.subject_kind == own.subject_kind,
        sibling.words[0].lemma == own.words[0].lemma,
    )
    apart = bucket(abs(sibling.head.sentence - own.head.sentence), _FEW)
    return [
        f"{name} sibling's marker: {sibling.marker}",
        f"{name} sibling alike: {alike}",
        f"{name} sibling's place: {apart} {sibling.head.role == own.head.role}",
    ]
