"""The few things in a text that a reader can check, and which of the many overlapping cues tell of each."""

from functools import cache

from pgm_narr.relations.features.clause import Clause
from pgm_narr.relations.features.nodes import pair_values

PARTNERS = "partner's "
WORD_TOPICS = ("marker", "head", PARTNERS + "marker", PARTNERS + "head")  # of the words whose vectors are credited
_CUES = {
    "marker": "marker, opening, role and marker, mark, cc, advmod, case, discourse, attachment and marker, markers",
    "tense": "tense, aspect, tense and aspect, head tag, aux, tenses, head tags, attachment and tense",
    "head": "head, event class, event classes",
    "subject": "subject, subject kind, nsubj, subjects",
    "syntax": "attachment, clause type, role, role and tag, roles, governor, opening tags",
    "distance": "distance, words between, sentences between, paragraphs between, opens a paragraph",
    "ending": "ending, endings",
    "word": "word",
    "speaker": "speaker",
}
_TOPICS = {cue: topic for topic, cues in _CUES.items() for cue in cues.split(", ")}
_ATTACHMENTS = {
    "acl": "modifies a noun",
    "advcl": "adverbial clause",
    "appos": "apposition",
    "ccomp": "complement clause",
    "conj": "coordinated clause",
    "csubj": "subject clause",
    "none": "separate sentences",
    "none, nested": "separate sentences",
    "parataxis": "juxtaposed clause",
    "relative": "relative clause",
    "siblings": "both depend on one word",
    "xcomp": "open complement",
}


@cache
def topic_of(cue: str) -> str | None:
    """For a cue's name without its value; None if it is of no use to a reader."""
    cue = cue.replace("partner ", PARTNERS)
    topic = _TOPICS.get(cue.removeprefix(PARTNERS))
    if topic and cue.startswith(PARTNERS) and topic not in ("syntax", "distance"):
        return PARTNERS + topic
    return topic


def topic_names(first: Clause, second: Clause) -> dict[str, str]:
    """Each topic as it is shown for this link, such as "marker: because"."""
    values = pair_values(first, second)
    attachment = values["attachment"].removeprefix("partner is ")
    whose = "" if attachment == values["attachment"] else PARTNERS
    names = {"syntax": f"{whose}syntax: {_ATTACHMENTS.get(attachment, attachment)}"}
    names["distance"] = f"distance: {values['distance']}"
    for owner, clause in (("", second), (PARTNERS, first)):
        opening = " ".join(word.form for word in clause.words[:2])
        aspect = "" if clause.aspect in ("simple", "none") else f" {clause.aspect}"
        own = {
            "marker": f"opening: {opening}" if clause.marker == "none" else f"marker: {clause.marker}",
            "tense": f"tense: {clause.tense}{aspect}",
            "head": f"head: {clause.head.form}",
            "subject": f"subject: {clause.subject.form if clause.subject else 'none'}",
            "ending": f"ending: {clause.words[-1].form}",
        }
        names |= {owner + topic: owner + name for topic, name in own.items()}
    if whose and second.marker == "none" and first.marker != "none":
        names["marker"] = names[PARTNERS + "marker"]  # after "Although...,", that is what the opening's vector holds
    return names
