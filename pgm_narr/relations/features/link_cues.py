"""Sparse cues from the words and syntax of two clauses. Each is named so that a person can read it."""

from collections.abc import Iterator

from pgm_narr.relations.documents import Document
from pgm_narr.relations.features.clause import Clause, clauses_of
from pgm_narr.relations.features.graph_cues import graph_cues
from pgm_narr.relations.features.nodes import bucket, pair_values
from pgm_narr.text.parsing.words import Parse

ANY_LINK = "any link"  # its weights are the intercepts
CONTENT = ("NOUN", "PROPN", "VERB", "ADJ", "NUM")
_LENGTHS = (1, 2, 3, 5, 8, 12, 18, 28)
_SHARES = (0, 0.01, 0.2, 0.4, 0.7)
_TIME_WORDS = frozenset(
    "january february march april may june july august september october november december monday tuesday wednesday "  # noqa: SIM905
    "thursday friday saturday sunday year month week day hour minute night morning evening today yesterday ago".split()
)


def link_cues(document: Document) -> Iterator[list[tuple[str, ...]]]:
    """Each link's cues in groups: a cue, then its copies for the settings in which it may mean something else.

    They are tuples, since so many lists would set off the garbage collector.
    """
    parse, clauses = document.parse, clauses_of(document)
    assert parse is not None
    own = {unit: clause_cues(parse, clause) for unit, clause in clauses.items()}
    layout = [] if parse.words and parse.words[-1].paragraph else ["one paragraph"]
    of_document = [*layout, f"mode: {document.mode}", ANY_LINK]
    for link, around in zip(document.links, graph_cues(document), strict=True):
        first, second = clauses[link.first], clauses[link.second]
        cues = [*own[link.second], *(f"partner's {cue}" for cue in own[link.first]), *pair_cues(parse, first, second)]
        where = "within a sentence" if first.head.sentence == second.head.sentence else "across sentences"
        where = "across speakers" if first.head.speaker != second.head.speaker else where
        words = [f"word: {word.lemma}" for word in second.words]
        words += [f"partner's word: {word.lemma}" for word in first.words]
        cues += of_document
        way = link.direction
        groups = [(cue, cue + where, cue + way) if way else (cue, cue + where) for cue in cues]
        yield [*groups, *((cue, f"{cue}{way}") for cue in around), *((word,) for word in dict.fromkeys(words))]


def clause_cues(parse: Parse, clause: Clause) -> list[str]:
    forms = [word.form.lower() for word in clause.words]
    tags = [word.tag for word in clause.words]
    head, sentence = clause.head, parse.sentences[clause.head.sentence]
    start, end = clause.unit[0], clause.unit[-1]
    cues = [
        *(f"opening: {' '.join(forms[:count])}" for count in (1, 2, 3)),
        *(f"opening tags: {' '.join(tags[:count])}" for count in (1, 2, 3)),
        *(f"ending: {' '.join(forms[-count:])}" for count in (1, 2)),
        f"head: {head.lemma}",
        f"head tag: {head.tag}",
        f"role: {head.role}",
        f"role and tag: {head.role} {head.tag}",
        f"role and marker: {head.role} {clause.marker}",
        f"governor: {parse.words[head.head].pos if head.head >= 0 else 'none'}",
        f"subject kind: {clause.subject_kind}",
        f"tense and aspect: {clause.tense} {clause.aspect}",
        f"length: {bucket(len(forms), _LENGTHS)}",
        f"whole sentence: {start == sentence.start} {end == sentence[-1]}",
        f"sentence opening: {parse.words[sentence.start].form.lower()}",
        f"sentence ending: {parse.words[sentence[-1]].form.lower()}",
        f"opens a paragraph: {start == 0 or parse.words[start - 1].paragraph != head.paragraph}",
        f"before: {parse.words[start - 1].form.lower() if start else ''}",
        f"after: {parse.words[end + 1].form.lower() if end + 1 < len(parse.words) else ''}",
        f"interrupted: {end - start + 1 > len(forms)}",
        f"names a time: {any(word.lemma in _TIME_WORDS or _is_year(word.form) for word in clause.words)}",
    ]
    for word in clause.dependents:
        cues.append(f"dependent: {word.role}")
        if word.base_role in ("mark", "cc", "advmod", "aux", "case", "discourse", "nsubj"):
            cues.append(f"{word.base_role}: {word.lemma}")
    return cues


def _is_year(form: str) -> bool:
    return len(form) == 4 and form.isdecimal() and form[0] in "12"


def pair_cues(parse: Parse, first: Clause, second: Clause) -> list[str]:
    values = pair_values(first, second)
    ours, theirs = ({word.lemma for word in clause.words if word.pos in CONTENT} for clause in (second, first))
    pairs = {
        "tenses": (first.tense, second.tense),
        "markers": (first.marker, second.marker),
        "event classes": (first.event_class, second.event_class),
        "subjects": (first.subject_kind, second.subject_kind),
        "roles": (first.head.role, second.head.role),
        "head tags": (first.head.tag, second.head.tag),
        "endings": (first.words[-1].tag, second.words[-1].tag),
        "opening words": (first.words[0].lemma, second.words[0].lemma),
        "attachment and marker": (values["attachment"], second.marker),
        "attachment and partner's marker": (values["attachment"], first.marker),
        "attachment and tense": (values["attachment"], second.tense),
    }
    return [
        *(f"{node.replace('_', ' ')}: {value}" for node, value in values.items()),
        *(f"{name}: {one}, {other}" for name, (one, other) in pairs.items()),
        f"same head: {first.head.lemma == second.head.lemma}",
        f"same opening: {first.words[0].lemma == second.words[0].lemma}",
        f"shared words: {bucket(len(ours & theirs), (0, 1, 2, 4))}",
        f"share of words repeated: {bucket(len(ours & theirs) / max(len(ours), 1), _SHARES)}",
        f"words between: {bucket(second.unit[0] - first.unit[-1] - 1, (0, 1, 5, 12, 30, 80, 200))}",
        f"sentences between: {bucket(second.head.sentence - first.head.sentence)}",
        f"paragraphs between: {bucket(second.head.paragraph - first.head.paragraph)}",
        f"length ratio: {bucket(len(second.unit) / len(first.unit), (0, 0.3, 0.7, 1.4, 3))}",
        *(_turn_cues(parse, first, second) if second.head.speaker else ()),
    ]


def _turn_cues(parse: Parse, first: Clause, second: Clause) -> list[str]:
    """Who speaks between the two clauses, and who is addressed."""
    earlier, later = sorted((first.head.sentence, second.head.sentence))
    between = [parse.words[each.start].speaker for each in parse.sentences[max(earlier + 1, later - 20) : later]]
    endings = first.words[-1].form == "?", second.words[-1].form == "?"

    def names(clause: Clause, other: Clause) -> bool:
        name = (other.head.speaker or "").lower()
        return any(len(word.form) > 2 and name.startswith(word.form.lower()) for word in clause.words)

    return [
        f"own turns between: {bucket(between.count(second.head.speaker), (0, 1, 2))}",
        f"partner's turns between: {bucket(between.count(first.head.speaker), (0, 1, 2))}",
        f"others speak between: {bool(set(between) - {first.head.speaker, second.head.speaker})}",
        f"questions: {endings}",
        f"opening after a question: {endings[0]} {second.words[0].lemma}",
        f"addressed by name: {names(first, second)} {names(second, first)}",
    ]
