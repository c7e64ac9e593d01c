"""The labels of a tale's phrases, the factors that give them their meaning, and a marked story's gold labels."""

from functools import cache
from typing import Any

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import Labels
from pgm_narr.experts import Expert
from pgm_narr.factors import Automaton, Factor, Global, Unary
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.phrases import Tale
from pgm_narr.tagging.story import Story
from pgm_narr.text.passages import NO_LABEL

NEW_MOVE = "new move: "
CONTINUE = "continue"  # a sentence carries on the function before it
NONE = "none"  # a sentence starts with no function
REST = "rest"  # a later phrase of a sentence, in which no function starts
RANK = {function: rank for rank, function in enumerate(FUNCTIONS)}
_OPENERS = FUNCTIONS[: RANK["a"] + 1]  # a move opens with its preparation, a villainy or a lack
ONSETS = (*FUNCTIONS, *(NEW_MOVE + function for function in _OPENERS))
LABELS = Labels((*ONSETS, CONTINUE, NONE, REST))
FUNCTION_OF = {label: label.removeprefix(NEW_MOVE) if label in ONSETS else None for label in map(str, LABELS)}
ONSET_RANKS = np.array([RANK[label.removeprefix(NEW_MOVE)] for label in ONSETS])
ONSETS_OF = {function: {label for label in ONSETS if FUNCTION_OF[label] == function} for function in FUNCTIONS}
NO_ONSET = {CONTINUE, NONE, REST}


def phrase_factor(part: Expert | Factor, columns: dict[str, Any], name: str, weight: float) -> Factor:
    """A user's factor or expert over the 34 functions, carried over to phrases. Where none starts, it gives 0."""
    factor = part.factor(part.column(columns)) if isinstance(part, Expert) else part
    if isinstance(factor, Unary) and factor.length != len(columns["text"]):
        raise InputError(f"{name}: a fixed table cannot follow the phrases of any text; make it an expert")
    if isinstance(part, Expert) and isinstance(factor, Unary) and _are_log_shares(factor.scores):
        # They say which function a phrase has, if any, and not whether it has one: so a uniform guess is worth 0.
        factor = Unary(factor.scores + np.log(len(FUNCTIONS)), labels=factor.labels, weight=factor.weight)
    factor = factor.replace(name=name, weight=weight * (factor.weight if isinstance(part, Expert) else 1.0))
    if factor.labels is None and not isinstance(factor, Global):
        columns_of = {label: RANK.get(function or "") for label, function in FUNCTION_OF.items()}
        return factor.aligned(Labels(FUNCTIONS)).lift(columns_of)
    return factor.lift(FUNCTION_OF)


def _are_log_shares(scores: np.ndarray) -> bool:
    return np.allclose(np.logaddexp.reduce(scores, axis=1), 0, atol=1e-4)


def onset_scores(scores: np.ndarray, name: str, weight: float) -> Unary:
    """The unary that gives these scores (phrases × functions) wherever a function starts."""
    table = np.zeros((len(scores), len(LABELS)))
    table[:, : len(ONSETS)] = scores[:, ONSET_RANKS]
    return Unary(table, name=name, weight=weight)


def sentence_layout(tale: Tale) -> Unary:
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


def onsets(story: Story) -> list[str | None]:
    """The segments' labels, with new moves marked. Without move numbers, each fresh misfortune opens one."""
    numbered = any(segment.move for segment in story.segments)
    labels: list[str | None] = []
    move, furthest = 0, -1
    for segment in story.segments:
        fresh = segment.move != move if numbered else segment.label in ("A", "a") and furthest > RANK["depart"]
        opens = fresh and segment.label in _OPENERS and any(labels)
        labels.append(f"{NEW_MOVE}{segment.label}" if opens else segment.label)
        move, furthest = segment.move, max(-1 if opens else furthest, RANK.get(segment.label or "", -1))
    return labels


def word_labels(tale: Tale, story: Story) -> np.ndarray:
    """The function that each word is marked with, in its first telling or a repetition. The shortest mark wins."""
    runs = [(run, each.label) for each in story.segments if each.label for run in each.marks + each.repeats]
    labels = np.full(len(tale.words), NO_LABEL)
    for (start, end), label in sorted(runs, key=lambda pair: pair[0][0] - pair[0][1]):
        labels[tale.word_numbers(start, end)] = RANK[label]
    return labels


def gold_phrases(tale: Tale, story: Story, evidence: np.ndarray) -> list[set[str]]:
    """The labels that each phrase may have. A function starts at that marked phrase for which `evidence` is best."""
    allowed = [NO_ONSET] * len(tale)
    for segment, onset in zip(story.segments, onsets(story), strict=True):
        words = np.concatenate([tale.word_numbers(*run) for run in segment.marks])
        free = [phrase for phrase in np.unique(tale.phrase_of(words)) if allowed[phrase] is NO_ONSET]
        if free and segment.label and onset:
            allowed[free[evidence[free, RANK[segment.label]].argmax()]] = {onset, segment.label}
    return allowed


def continued_sentences(tale: Tale, story: Story) -> tuple[np.ndarray, np.ndarray]:
    """The sentences that could carry on a function, and whether each does."""
    starts = np.array([start for start, _ in tale.sentences])
    told, marked = np.zeros(len(starts) + 1, bool), np.zeros(len(starts) + 1, bool)
    for segment in story.segments:
        first = np.searchsorted(starts, segment.marks[0][0], "right") - 1
        told[first : np.searchsorted(starts, segment.end or 0)] = marked[first] = True
    candidates = 1 + np.flatnonzero(told[: len(starts) - 1] & ~marked[1:-1])
    return candidates, told[candidates]
