"""The eight SDRT relations, their groupings, and how corpora's labels map to them."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache

from pgm_narr.core.errors import InputError, unknown

START = "START"
GRANULARITY = {
    "BACKGROUND": "positive",
    "ELABORATION": "positive",
    "EXPLANATION": "positive",
    "CONSEQUENCE": "negative",
    "RESULT": "negative",
    "ALTERNATION": "maintained",
    "CONTINUATION": "maintained",
    "NARRATION": "maintained",
}
RELATIONS = tuple(GRANULARITY)
COORDINATION = {name: "subordinating" if GRANULARITY[name] == "positive" else "coordinating" for name in RELATIONS}
GROUPINGS = {"granularity": GRANULARITY, "coordination": COORDINATION}
SCHEMES = ("sdrt8",)

MODE_OF_GENRE = {
    "fiction": "narrative",
    "news": "report",
    "whow": "description",
    "academic": "information",
    "essay": "argument",
}

DROPPED = ""
DIRECTIONS = ("1<2", "1>2")
_BY_DIRECTION = {
    "context-background": ("BACKGROUND", "BACKGROUND"),
    "context-circumstance": ("BACKGROUND", "BACKGROUND"),
    "elaboration-additional": ("ELABORATION", DROPPED),
    "elaboration-attribute": ("ELABORATION", DROPPED),
    "restatement-partial": ("ELABORATION", DROPPED),
    "mode-means": ("ELABORATION", DROPPED),
    "mode-manner": ("ELABORATION", DROPPED),
    "causal-cause": ("EXPLANATION", "RESULT"),
    "explanation-justify": ("EXPLANATION", "RESULT"),
    "causal-result": ("RESULT", "EXPLANATION"),
    "contingency-condition": (DROPPED, "CONSEQUENCE"),
    "joint-disjunction": ("ALTERNATION", "ALTERNATION"),
    "joint-list": ("CONTINUATION", "CONTINUATION"),
    "joint-sequence": ("NARRATION", "NARRATION"),
    "conditional": ("CONSEQUENCE", "CONSEQUENCE"),  # STAC's name for it
} | {name.lower(): (name, name) for name in RELATIONS}


def to_sdrt8(label: str | None, direction: str | None, place: str) -> str | None:
    """A corpus's label as one of the eight relations; DROPPED if it has no counterpart, None if that is unknown."""
    if label is None:
        return None
    if label.lower() not in _BY_DIRECTION:
        if _is_misspelt(label.lower()):
            raise unknown("relation", label, _BY_DIRECTION, place)
        return DROPPED
    backward, forward = _BY_DIRECTION[label.lower()]
    if direction is None and backward != forward:
        return None
    return forward if direction == "1>2" else backward


@lru_cache(maxsize=1000)
def _is_misspelt(label: str) -> bool:
    return label != "condition" and bool(get_close_matches(label[:100], _BY_DIRECTION, cutoff=0.88))


def genre_of(name: str) -> str | None:
    """The second part of a name such as `GUM_news_iodine`."""
    parts = name.split("_")
    return parts[1] if len(parts) > 2 else None


def mode_of(name: str) -> str | None:
    genre = genre_of(name)
    return MODE_OF_GENRE.get(genre or "", genre)


def ordered(relations: Sequence[str]) -> list[str]:
    """All eight, if these are among them; otherwise these, sorted."""
    return list(RELATIONS) if set(relations) <= set(RELATIONS) else sorted(set(relations))


def groups_of(grouping: str | Mapping[str, str] | None, relations: Sequence[str]) -> dict[str, str]:
    """Each relation's group. A named grouping is of the eight relations, so other labels get none."""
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
