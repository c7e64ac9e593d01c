"""Cues from a document's other links, for corpora that give each link's direction and so a whole graph."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator

from pgm_narr.relations.documents import Document, Unit, arrow
from pgm_narr.relations.features.clause import Clause, clauses_of
from pgm_narr.relations.features.nodes import bucket
from pgm_narr.text.parsing.words import Parse

_FEW = (0, 1, 2, 4)
_WORDS = (0, 1, 3, 6, 12, 25, 50, 100, 250)


def graph_cues(document: Document) -> Iterator[list[str]]:
    """For each link; none for one without a direction. No link's relation is read."""
    clauses = clauses_of(document)
    sources, targets = defaultdict[Unit, list[Unit]](list), defaultdict[Unit, list[Unit]](list)
    for source, target in sorted(arrow(link) for link in document.links if link.direction):
        sources[target].append(source)
        targets[source].append(target)
    assert document.parse is not None
    spans = spans_of(document)
    for link in document.links:
        if not link.direction:
            yield []
            continue
        source, target = arrow(link)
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
        cues += _span_cues(document.parse, spans[source], spans[target], source, target)
        for name, numbers in (("nearer", nearer), ("farther", farther)):
            if numbers:
                ours, theirs = (_outline(document.parse, spans[unit]) for unit in (source, siblings[numbers[0]]))
                cues += [f"{name} sibling's span: {theirs}", f"{name} sibling's span alike: {ours == theirs}"]
        for name, unit in (("source", source), ("target", target)):
            for below in sources[unit][:4]:
                if below != source:
                    cues.append(f"under the {name}: {below < unit} {clauses[below].head.role} {clauses[below].marker}")
        yield cues


def spans_of(document: Document) -> dict[Unit, range]:
    """For each clause, the words from the first to the last of all the clauses whose arrows lead to it."""
    spans = {unit: range(unit[0], unit[-1] + 1) for unit in clauses_of(document)}
    above = dict(reversed([arrow(link) for link in document.links if link.direction]))
    waiting = Counter(above.values())
    ready = [unit for unit in above if not waiting[unit]]
    for unit in ready:  # from the leaves up; the list grows
        target = above[unit]
        spans[target] = range(min(spans[unit].start, spans[target].start), max(spans[unit].stop, spans[target].stop))
        waiting[target] -= 1
        if not waiting[target] and target in above:
            ready.append(target)
    return spans


def _outline(parse: Parse, span: range) -> str:
    """The largest units that a span opens and closes."""

    def border(index: int) -> str:
        if not 0 < index < len(parse.words):
            return "text"
        before, after = parse.words[index - 1 : index + 1]
        return "paragraph" if before.paragraph != after.paragraph else "sentence" * (before.sentence != after.sentence)

    return f"{border(span.start)}, {border(span.stop)}"


def _span_cues(parse: Parse, own: range, other: range, source: Unit, target: Unit) -> list[str]:
    words = parse.words
    first, last = words[own.start], words[own[-1]]
    opening = [word.form.lower() for word in words[own.start : own.start + 2]]
    size = bucket(last.sentence - first.sentence)
    gap = own.start - target[-1] if source > target else target[0] - own[-1]
    return [
        f"span's words: {bucket(len(own), _WORDS)}",
        f"span's sentences: {size}",
        f"span's paragraphs: {bucket(last.paragraph - first.paragraph, _FEW)}",
        f"span's borders: {_outline(parse, own)}",
        f"span's borders and size: {_outline(parse, own)} {size} {gap <= 1}",
        f"span opens with: {opening[0]}",
        f"span opens with: {' '.join(opening)}",
        f"span ends with: {last.form.lower()}",
        f"span's gap: {bucket(gap - 1, _WORDS)}",
        f"span's share: {bucket(10 * len(own) / len(other), (0, 1, 2, 4, 6, 8))}",
        f"span reaches the end: {own.stop == other.stop} {own.start == other.start}",
        f"whole span: {_outline(parse, other)}",
        f"whole span opens with: {words[other.start].form.lower()}",
    ]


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
