"""The labels of a tale's phrases, and the factors that give them their meaning."""

from functools import cache

import numpy as np

from pgm_narr.core.labels import Labels
from pgm_narr.factors import Automaton, Unary
from pgm_narr.propp.format1.phrases import PhrasedTale
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.tagging.story import NONE

NEW_MOVE = "new move: "
CONTINUE = "continue"  # a sentence carries on the function before it
REST = "rest"  # a later phrase of a sentence, in which no function starts
RANK = {function: rank for rank, function in enumerate(FUNCTIONS)}
_OPENERS = FUNCTIONS[: RANK["a"] + 1]  # a move opens with its preparation, a villainy or a lack
ONSETS = (*FUNCTIONS, *(NEW_MOVE + function for function in _OPENERS))
LABELS = Labels((*ONSETS, CONTINUE, NONE, REST))
FUNCTION_OF = {label: label.removeprefix(NEW_MOVE) if label in ONSETS else None for label in map(str, LABELS)}
ONSET_RANKS = np.array([RANK[label.removeprefix(NEW_MOVE)] for label in ONSETS])
ONSETS_OF = {function: {label for label in ONSETS if FUNCTION_OF[label] == function} for function in FUNCTIONS}
NO_ONSET = {CONTINUE, NONE, REST}


def onset_scores(scores: np.ndarray, name: str, weight: float) -> Unary:
    """The unary that gives these scores (phrases × functions) wherever a function starts."""
    table = np.zeros((len(scores), len(LABELS)))
    table[:, : len(ONSETS)] = scores[:, ONSET_RANKS]
    return Unary(table, name=name, weight=weight)


def sentence_layout(tale: PhrasedTale) -> Unary:
    """`continue` and `none` stand only at a sentence's start, and `rest` only after it."""
    table = np.zeros((len(tale), len(LABELS)))
    table[tale.opens_sentence, -1] = table[~tale.opens_sentence, -3:-1] = -np.inf
    return Unary(table, name="sentences")


@cache
def open_spans() -> Automaton:
    """Only a function that is still being told can be continued."""

    def step(is_open: bool, label: str) -> tuple[bool, float] | None:
        if label in (CONTINUE, REST):
            return (is_open, 0.0) if is_open or label == REST else None
        return label != NONE, 0.0

    return Automaton.from_step(LABELS, False, step, name="spans")


@cache
def moves() -> Automaton:
    """A new move needs an earlier one, and has a cost."""

    def step(begun: bool, label: str) -> tuple[bool, float] | None:
        if label.startswith(NEW_MOVE):
            return (True, -1.0) if begun else None
        return begun or label in ONSETS, 0.0

    return Automaton.from_step(LABELS, False, step, name="moves")


@cache
def fresh_misfortunes() -> Automaton:
    """Propp's definition of a move: once one misfortune is being answered, another belongs to a new move."""

    def step(stage: str, label: str) -> tuple[str, float] | None:
        stage, function = "calm" if label.startswith(NEW_MOVE) else stage, FUNCTION_OF[label]
        if function in ("A", "a"):
            return None if stage == "answered" else ("struck", 0.0)
        return "answered" if stage == "struck" and RANK.get(function or "", 0) > RANK["depart"] else stage, 0.0

    return Automaton.from_step(LABELS, "calm", step, name="fresh misfortunes")
