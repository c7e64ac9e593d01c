"""SDRT's relations, their groupings, and how corpora's labels map to them."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.relations.documents import Document, nearest_partners

log = logging.getLogger(__name__)

START = "START"
SAME_UNIT = "SAME-UNIT"  # the later part of an interrupted clause
_OF_THE_PAPER = {
    "BACKGROUND": "positive",
    "ELABORATION": "positive",
    "EXPLANATION": "positive",
    "CONSEQUENCE": "negative",
    "RESULT": "negative",
    "ALTERNATION": "maintained",
    "CONTINUATION": "maintained",
    "NARRATION": "maintained",
}
# The paper gives these no granularity. Ours is positive where SDRT subordinates, and maintained where it coordinates.
_FURTHER = {
    "ATTRIBUTION": "positive",
    "COMMENT": "positive",
    "CONDITION": "positive",
    "FRAME": "positive",
    "GOAL": "positive",
    "QUESTION-ANSWER": "positive",
    "CONTRAST": "maintained",
    "ACKNOWLEDGEMENT": "positive",
    "CLARIFICATION-QUESTION": "positive",
    "CORRECTION": "positive",
    "FLASHBACK": "positive",
    "QUESTION-ELABORATION": "positive",
    "PARALLEL": "maintained",
}
RELATIONS = tuple(_OF_THE_PAPER)
GRANULARITY = _OF_THE_PAPER | _FURTHER
COORDINATION = {name: "subordinating" if level == "positive" else "coordinating" for name, level in GRANULARITY.items()}
GROUPINGS = {"granularity": GRANULARITY, "coordination": COORDINATION}
SCHEMES = ("sdrt", "sdrt8")

MODE_OF_GENRE = {
    "fiction": "narrative",
    "news": "report",
    "whow": "description",
    "academic": "information",
    "essay": "argument",
}

DROPPED = ""
DIRECTIONS = ("1<2", "1>2")
# A corpus's label, and its relation under each direction. GUM's arrow leaves the satellite, and STAC's enters it.
# Brackets mark a counterpart that the eight-relation scheme drops, because it is looser or reads the other way.
_OF_GUM = {
    "adversative-antithesis": ("CONTRAST", "CONTRAST"),
    "adversative-concession": ("CONTRAST", "CONTRAST"),
    "adversative-contrast": ("CONTRAST", "CONTRAST"),
    "attribution-negative": ("ATTRIBUTION", "ATTRIBUTION"),
    "attribution-positive": ("ATTRIBUTION", "ATTRIBUTION"),
    "causal-cause": ("EXPLANATION", "RESULT"),
    "causal-result": ("RESULT", "EXPLANATION"),
    "context-background": ("BACKGROUND", "BACKGROUND"),
    "context-circumstance": ("BACKGROUND", "BACKGROUND"),
    "contingency-condition": ("CONDITION", "CONSEQUENCE"),
    "elaboration-additional": ("ELABORATION", "(ELABORATION)"),
    "elaboration-attribute": ("ELABORATION", "(ELABORATION)"),
    "evaluation-comment": ("COMMENT", "COMMENT"),
    "explanation-evidence": ("(EXPLANATION)", "(RESULT)"),
    "explanation-justify": ("EXPLANATION", "RESULT"),
    "explanation-motivation": ("(EXPLANATION)", "(RESULT)"),
    "joint-disjunction": ("ALTERNATION", "ALTERNATION"),
    "joint-list": ("CONTINUATION", "CONTINUATION"),
    "joint-other": ("(CONTINUATION)", "(CONTINUATION)"),
    "joint-sequence": ("NARRATION", "NARRATION"),
    "mode-manner": ("ELABORATION", "(ELABORATION)"),
    "mode-means": ("ELABORATION", "(ELABORATION)"),
    "organization-heading": ("FRAME", "FRAME"),
    "organization-phatic": ("COMMENT", "COMMENT"),
    "organization-preparation": ("FRAME", "FRAME"),
    "purpose-attribute": ("GOAL", "GOAL"),
    "purpose-goal": ("GOAL", "GOAL"),
    "restatement-partial": ("ELABORATION", "(ELABORATION)"),
    "restatement-repetition": ("(ELABORATION)", "(ELABORATION)"),
    "topic-question": ("QUESTION-ANSWER", "QUESTION-ANSWER"),
    "topic-solutionhood": ("(BACKGROUND)", "(BACKGROUND)"),
}
_OF_STAC = {
    "conditional": ("CONDITION", "CONSEQUENCE"),
    "elaboration": ("(ELABORATION)", "ELABORATION"),
    "explanation": ("RESULT", "EXPLANATION"),
    "narration": ("FLASHBACK", "NARRATION"),
    "result": ("EXPLANATION", "RESULT"),
    "q-elab": ("QUESTION-ELABORATION", "QUESTION-ELABORATION"),
    "question-answer-pair": ("QUESTION-ANSWER", "QUESTION-ANSWER"),
}
_COUNTERPARTS = _OF_GUM | _OF_STAC
# Classical RST's labels, as GUM's.
_OF_RST = {label.partition("-")[2]: label for label in _OF_GUM if not label.endswith(("other", "positive", "negative"))}
_OF_RST |= {
    "attribution": "attribution-positive",
    "conjunction": "joint-list",
    "e-elaboration": "elaboration-attribute",
    "elaboration": "elaboration-additional",
    "enablement": "purpose-goal",
    "evaluation": "evaluation-comment",
    "explanation": "causal-cause",
    "interpretation": "evaluation-comment",
    "joint": "joint-other",
    "otherwise": "joint-disjunction",
    "purpose": "purpose-goal",
    "reason": "causal-cause",
    "restatement": "restatement-partial",
    "summary": "restatement-partial",
    "unless": "contingency-condition",
}
_VARIANT = re.compile(r"^(non-?)?volitional-|-(s|n|mn)$")  # as in non-volitional-cause and evaluation-s
_NAMES = {name.lower(): name for name in GRANULARITY}
_SPELLINGS = tuple(_COUNTERPARTS | _NAMES)
_MULTINUCLEAR = ("joint", "adversative-contrast", "restatement-repetition", "same-unit")
_SHORTEST_SLIP = 6  # letters


def check_scheme(scheme: str | None, labels: Sequence[str] = ()) -> None:
    """It must be one of ours, and have these labels of a model's."""
    if scheme not in (None, *SCHEMES):
        raise unknown("scheme", scheme, SCHEMES)
    own = RELATIONS if scheme == "sdrt8" else GRANULARITY
    if scheme and (others := [label for label in labels if str(label).upper() not in own]):
        raise InputError(
            f"the model answers {others[0]}, which {scheme} lacks; train it with that scheme, or give none"
        )


def apply_scheme(documents: Sequence[Document], scheme: str, rst: bool) -> None:
    """Relabel the links, and keep each clause's nearest. Their directions go, which would give the label away."""
    dropped: Counter[str | None] = Counter()
    for document in documents:
        kept = []
        for link in document.links:
            place = f"{document.source}, line {link.line}"
            relation = counterpart(link.relation, link.direction, scheme, place, rst)
            if relation == DROPPED:
                dropped[link.relation] += 1
            else:
                kept.append(replace(link, relation=relation, direction=None))
        document.links, document.scheme = nearest_partners(kept), scheme
    if documents and scheme != "sdrt8":  # which is known to drop half of a text's links
        report_dropped(documents[0].source, dropped, scheme)


def report_dropped(source: str, dropped: Counter[str | None], scheme: str | None) -> None:
    if dropped:
        names = ", ".join(f"{name} ({count})" for name, count in dropped.most_common(10))
        log.warning("%s: left out links that have no counterpart in %s: %s", source, scheme, names)


def _key(label: str) -> str:
    return label.lower().replace("_", "-").replace(" ", "-")


def is_classical(label: str) -> bool:
    """Whether this is a name of classical RST's that SDRT does not share."""
    return _key(label) not in _SPELLINGS and _VARIANT.sub("", _key(label)) in _OF_RST


def counterpart(label: str | None, direction: str | None, scheme: str, place: str, rst: bool = False) -> str | None:
    """A corpus's label as one of the scheme's relations; DROPPED if it has none, and None if that is unknown.

    One of our own names means what it says if it is in capitals, or has no direction. With `rst`, a name that SDRT and
    RST share is read with RST's arrow.
    """
    if label is None:
        return None
    key = _key(label)
    if is_classical(label) or (rst and not label.isupper()):
        key = _OF_RST.get(_VARIANT.sub("", key), key)
    if key in _NAMES and (label.isupper() or direction is None or key not in _COUNTERPARTS):
        meanings = (_NAMES[key], _NAMES[key])
    elif key in _COUNTERPARTS:
        meanings = _COUNTERPARTS[key]
    elif _is_slip(key):
        raise unknown("relation", label, _SPELLINGS, place)
    else:
        return DROPPED
    backward, forward = (
        name.strip("()") if scheme == "sdrt" else name if name in RELATIONS else DROPPED for name in meanings
    )
    if direction is None and backward != forward:
        return forward if key == "conditional" else None
    return forward if direction == "1>2" else backward


@lru_cache(maxsize=1000)
def _is_slip(label: str) -> bool:
    """Whether one letter is missing, extra, wrong or out of place in a known label.

    Corpora have many labels that are merely like ours, such as `cause-result` and `elaboration-additional-e`.
    """
    from rapidfuzz.distance import OSA

    return any(len(known) >= _SHORTEST_SLIP and OSA.distance(label, known) == 1 for known in _SPELLINGS)


def is_multinuclear(label: str) -> bool:
    """Whether RST gives both sides of this relation, ours or a corpus's, the same standing."""
    key = label.lower()
    return GRANULARITY.get(label) == "maintained" or _OF_RST.get(key, key).startswith(_MULTINUCLEAR)


def genre_of(name: str) -> str | None:
    """The second part of a name such as `GUM_news_iodine`."""
    parts = name.split("_")
    return parts[1] if len(parts) > 2 else None


def mode_of(name: str) -> str | None:
    genre = genre_of(name)
    return MODE_OF_GENRE.get(genre or "", genre)


def gum_mode(name: str) -> str | None:
    """For the files that users name as they like: `interview_anna_2019` tells of no genre."""
    return mode_of(name) if name.startswith("GUM_") else None


def ordered(relations: Sequence[str]) -> list[str]:
    """The paper's eight and then the further ones that occur, if these are SDRT's; otherwise these, sorted."""
    found = set(relations)
    if found <= set(GRANULARITY):
        return [name for name in GRANULARITY if name in RELATIONS or name in found]
    return sorted(found)


def groups_of(grouping: str | Mapping[str, str] | None, relations: Sequence[str]) -> dict[str, str]:
    """Each relation's group. A named grouping is of SDRT's relations, so other labels get none."""
    if grouping is None:
        return {}
    if isinstance(grouping, str):
        if grouping not in GROUPINGS:
            raise unknown("grouping", grouping, GROUPINGS)
        named = GROUPINGS[grouping]
        groups = {name: named.get(str(name).upper(), "") for name in relations}
        return groups if all(groups.values()) else {}
    if missing := [name for name in relations if name not in grouping]:
        raise InputError(f"the grouping has no group for {', '.join(map(str, missing))}")
    return {name: grouping[name] for name in relations}
