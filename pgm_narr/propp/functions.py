"""Propp's 34 functions, and the ways in which corpora spell them."""

import re
import unicodedata
from functools import lru_cache

from pgm_narr.tagging.scheme import Variant

_INVENTORY = (  # code, symbol, name, other names in use
    ("alpha", "α", "Initial situation"),
    ("beta", "β", "Absentation", "Absence"),
    ("gamma", "γ", "Interdiction"),
    ("delta", "δ", "Violation", "Violation of interdiction"),
    ("epsilon", "ε", "Reconnaissance"),
    ("zeta", "ζ", "Delivery"),
    ("eta", "η", "Trickery"),
    ("theta", "θ", "Complicity"),
    ("lambda", "λ", "Deceit", "Preliminary misfortune"),
    ("A", "A", "Villainy"),
    ("a", "a", "Lack"),
    ("B", "B", "Mediation"),
    ("C", "C", "Beginning counteraction", "Counteraction"),
    ("depart", "↑", "Departure", "up"),
    ("D", "D", "First function of the donor", "First donor function", "Donor"),
    ("E", "E", "Hero's reaction", "The hero's reaction", "Reaction"),
    ("F", "F", "Receipt of a magical agent", "Provision or receipt of a magical agent", "Magical agent"),
    ("G", "G", "Transference, guidance", "Transference", "Guidance", "Spatial transference"),
    ("H", "H", "Struggle"),
    ("J", "J", "Branding"),
    ("I", "I", "Victory"),
    ("K", "K", "Liquidation"),
    ("return", "↓", "Return", "down"),
    ("Pr", "Pr", "Pursuit"),
    ("Rs", "Rs", "Rescue"),
    ("o", "o", "Unrecognised arrival", "Unrecognized arrival"),
    ("L", "L", "Unfounded claims"),
    ("M", "M", "Difficult task"),
    ("N", "N", "Solution"),
    ("Q", "Q", "Recognition"),
    ("Ex", "Ex", "Exposure"),
    ("T", "T", "Transfiguration"),
    ("U", "U", "Punishment"),
    ("W", "W", "Wedding"),
)
FUNCTIONS: tuple[str, ...] = tuple(row[0] for row in _INVENTORY)
SYMBOLS: dict[str, str] = {row[0]: row[1] for row in _INVENTORY}
NAMES: dict[str, str] = {row[0]: row[2] for row in _INVENTORY}

_LONGEST_LABEL = 100
_SUBTYPE = re.compile(r"(?:[\s_^,.*=+\-−–°\d]|neg|pos|contr|sub|\([ivx\d]+\))+$")
_NEGATIVE = re.compile(r"neg|[\-−–]$")
_SUBTYPES_BY_LETTER = ("d", "f", "w", "KF")
_ROMAN_VILLAINY = re.compile(r"A[\s_^]*(?=[ivx])x?(?:ix|iv|v?i{0,3})")  # only villainies are numbered in this way
_CODE_AND_NAME = re.compile(r"([^\s:(]+)[\s:(\-–—]+([^)]+)\)?")


def _fold(spelling: str) -> str:
    """Case separates A from a, and nothing else."""
    return spelling if spelling == "A" else " ".join(re.sub(r"[_,\-]", " ", spelling).replace("’", "'").lower().split())


_CODES = {_fold(spelling): row[0] for row in _INVENTORY for spelling in row} | {"KF": "K"}


@lru_cache(maxsize=4096)
def find_variant(spelling: str) -> Variant | None:
    """What a function's code, symbol, name or subtype stands for: `↑`, `Departure` and `up` all give `depart`."""
    if len(spelling) > _LONGEST_LABEL:
        return None
    spelling = unicodedata.normalize("NFKC", spelling).strip()
    bare = "A" if _ROMAN_VILLAINY.fullmatch(_SUBTYPE.sub("", spelling)) else _SUBTYPE.sub("", spelling)
    if code := _CODES.get(bare) or _CODES.get(_fold(bare)):
        subtype, negations = _NEGATIVE.subn("", spelling[len(bare) :])
        subtype = subtype.strip(" _^,.")
        return Variant(code, bare + subtype if bare in _SUBTYPES_BY_LETTER else subtype, bool(negations))
    if both := _CODE_AND_NAME.fullmatch(spelling):  # "A1 (villainy)"
        first, second = find_variant(both[1]), find_variant(both[2])
        return first if first and second and first.label == second.label else None
    return None
