"""Propp's rules of order, as a weighted automaton."""

import math
from functools import cache
from typing import NamedTuple

from pgm_narr.core import checks
from pgm_narr.factors import Automaton
from pgm_narr.propp.functions import FUNCTIONS

_RANK = {function: rank for rank, function in enumerate(FUNCTIONS)}


class _State(NamedTuple):
    last: str | None = None  # the last valid function
    departed: bool = False
    pursued: bool = False

    def __repr__(self) -> str:
        return (self.last or "start") + ", away" * self.departed + ", pursued" * self.pursued


def _is_valid(state: _State, function: str) -> bool:
    if state.last is None:
        return _RANK[function] <= _RANK["a"]  # a tale opens with the preparation, a villainy or a lack
    if _RANK[function] <= _RANK[state.last]:  # functions keep their order, and none repeats
        return False
    return (function != "return" or state.departed) and (function != "Rs" or state.pursued)


def _after(state: _State, function: str) -> _State:
    """Each flag is cleared once the function that needs it is reached or passed."""
    departed = (state.departed or function == "depart") and _RANK[function] < _RANK["return"]
    pursued = (state.pursued or function == "Pr") and _RANK[function] < _RANK["Rs"]
    return _State(function, departed, pursued)


@cache
def _automaton(pseudocount: float) -> Automaton:
    @cache
    def total(state: _State) -> float:
        return sum(_is_valid(state, function) for function in FUNCTIONS) + pseudocount * len(FUNCTIONS)

    def step(state: _State, function: str) -> tuple[_State, float] | None:
        if _is_valid(state, function):
            return _after(state, function), math.log((1 + pseudocount) / total(state))
        return (state, math.log(pseudocount / total(state))) if pseudocount else None

    return Automaton.from_step(FUNCTIONS, _State(), step)


def rules(pseudocount: float = 0.1, *, at_leaves: bool = False, name: str = "rules", weight: float = 1.0) -> Automaton:
    """Valid functions share most of the probability and move the tale on; any other leaves it where it is.

    With `pseudocount=0` the rules are hard.
    """
    automaton = _automaton(checks.nonnegative(pseudocount, "pseudocount"))
    return automaton.replace(name=name, weight=weight, at_leaves=at_leaves)
