"""Propp's functions as a scheme."""

from dataclasses import dataclass
from functools import cached_property

from pgm_narr.factors import Factor
from pgm_narr.propp.functions import FUNCTIONS, NAMES, SYMBOLS, find_variant
from pgm_narr.propp.rules import rules
from pgm_narr.tagging import story
from pgm_narr.tagging.scheme import Scheme, Variant

_PHASES = {  # by the function that opens each
    "alpha": "Preparation",
    "A": "Complication",
    "D": "Donor",
    "H": "Struggle",
    "return": "Return",
    "o": "Recognition",
}


class ProppScheme(Scheme, saved_as="propp.Scheme"):
    """It reads the spellings that corpora use, and writes subtypes as Propp did: `A1`, `Eneg`."""

    kind = "function"

    def __init__(self) -> None:
        groups, phase = {}, ""
        for function in FUNCTIONS:
            groups[function] = phase = _PHASES.get(function, phase)
        super().__init__(FUNCTIONS, NAMES, SYMBOLS, groups=groups, title="Propp's functions")

    @cached_property
    def rules(self) -> tuple[Factor, ...]:
        return (rules(),)

    def _find(self, spelling: str) -> Variant | None:
        return find_variant(spelling)

    def spell(self, label: str, subtype: str = "", negative: bool = False) -> str:
        ending = "neg" if negative else ""
        for spelling in (label + subtype + ending, subtype + ending):
            if find_variant(spelling) == (label, subtype, negative):
                return spelling
        return super().spell(label, subtype, negative)


SCHEME = ProppScheme()
parse_label, formula = SCHEME.parse, SCHEME.formula


@dataclass(slots=True, eq=False)
class Segment(story.Segment):
    """`label` is a function's code, or None if unknown; any spelling of it may be passed."""

    def __post_init__(self) -> None:
        if self.label is not None and self.label not in SYMBOLS:
            self.label, subtype, negative = SCHEME.variant(self.label)
            self.subtype, self.negative = self.subtype or subtype, self.negative or negative
