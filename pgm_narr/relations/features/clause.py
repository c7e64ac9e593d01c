"""What a clause's parse says about it: its head, type, tense, aspect, event class and marker."""

from dataclasses import dataclass

from pgm_narr.relations.documents import Document, Unit, cached
from pgm_narr.relations.features import lexicon
from pgm_narr.text.parsing.words import Parse, Word

_EMBEDDED = ("acl", "amod", "appos", "ccomp", "conj", "csubj", "dep", "nmod", "xcomp")
_INDEPENDENT = ("root", "conj", "parataxis", "list")
_TENSE_OF_TAG = {"VBD": "past", "VBP": "present", "VBZ": "present", "VBG": "gerund", "VBN": "participle"}
_SUBJECT_PRONOUNS = ("i", "we", "you", "he", "she", "it", "they", "this", "that", "there")


@dataclass(slots=True)
class Clause:
    unit: Unit
    words: list[Word]
    head_index: int
    head: Word
    dependents: list[Word]  # of the head, in the clause
    subject: Word | None
    clause_type: str
    tense: str
    aspect: str
    event_class: str
    marker: str

    @property
    def subject_kind(self) -> str:
        if self.subject is None:
            return "none"
        return self.subject.lemma if self.subject.lemma in _SUBJECT_PRONOUNS else self.subject.pos.lower()


def clauses_of(document: Document) -> dict[Unit, Clause]:
    """Those that its links join, in order."""

    def compute(document: Document) -> dict[Unit, Clause]:
        units = sorted({unit for link in document.links for unit in (link.first, link.second)})
        return {unit: describe(document.parse, unit) for unit in units} if document.parse else {}

    return cached(document, "clauses", compute)


def describe(parse: Parse, unit: Unit) -> Clause:
    words, inside = parse.words, set(unit)
    index = min(unit, key=lambda at: (words[at].role == "punct", parse.depths[at]))
    head, own = words[index], [words[at] for at in unit]
    dependents = [words[child] for child in parse.children[index] if child in inside]
    subject = next((word for word in dependents if word.base_role in ("nsubj", "csubj", "expl")), None)
    verbs = _verb_group(parse, index)
    return Clause(
        unit=unit,
        words=own,
        head_index=index,
        head=head,
        dependents=dependents,
        subject=subject,
        clause_type=_clause_type(head, dependents),
        tense=_tense(verbs, dependents, subject),
        aspect=_aspect(verbs),
        event_class=lexicon.EVENT_CLASS.get(verbs[-1].lemma, "occurrence") if verbs else "none",
        marker=_marker(own, dependents),
    )


def _verb_group(parse: Parse, index: int) -> list[Word]:
    """The auxiliaries and the verb, in order. A bare conjunct shares the auxiliaries of the first."""

    def helpers(at: int) -> list[Word]:
        return [parse.words[child] for child in parse.children[at] if parse.words[child].base_role in ("aux", "cop")]

    head, group = parse.words[index], helpers(index)
    if not group and head.role == "conj" and head.head >= 0 and head.tag in ("VB", "VBN", "VBG"):
        group = helpers(head.head)
    return [*group, head] if head.pos in ("VERB", "AUX") and not any(w.role == "cop" for w in group) else group


def _tense(verbs: list[Word], dependents: list[Word], subject: Word | None) -> str:
    if not verbs:
        return "none"
    if verbs[0].lemma in ("will", "shall"):
        return "future"
    if verbs[0].tag == "MD":
        return "modal"
    if verbs[0].tag in _TENSE_OF_TAG:
        return _TENSE_OF_TAG[verbs[0].tag]
    if any(word.lemma == "to" and word.role == "mark" for word in dependents):
        return "infinitive"
    return "present" if subject else "imperative"


def _aspect(verbs: list[Word]) -> str:
    perfect = any(word.lemma == "have" for word in verbs[:-1])
    progressive = any(word.tag == "VBG" for word in verbs[1:])
    names = ["perfect"] * perfect + ["progressive"] * progressive
    return " ".join(names) or ("simple" if verbs else "none")


def _marker(words: list[Word], dependents: list[Word]) -> str:
    opening = [word.form.lower() for word in words[:8] if word.pos != "PUNCT"]
    conjunction = opening.pop(0) if opening[:1] in (["and"], ["but"], ["or"]) else None
    for phrase in (f"{conjunction} {' '.join(opening[:1])}", " ".join(opening[:3]), " ".join(opening[:2])):
        if phrase in lexicon.PHRASAL_MARKERS:
            return phrase
    if conjunction in ("but", "or"):
        return conjunction
    if opening and opening[0] in lexicon.OPENING_MARKERS:
        return opening[0]
    adverbs = (word.lemma for word in dependents if word.role == "advmod" and word.lemma in lexicon.ADVERB_MARKERS)
    return next(adverbs, conjunction or ("(" if words[0].form in ("(", "[") else "none"))


def _clause_type(head: Word, dependents: list[Word]) -> str:
    """Marked: it has a conjunction. Embedded: it is inside another phrase, as a conjunct or a relative clause is."""
    kind = "independent" if head.base_role in _INDEPENDENT else "dependent"
    marked = any(word.role in ("mark", "cc") for word in dependents)
    return kind + ", marked" * marked + ", embedded" * (head.base_role in _EMBEDDED)
