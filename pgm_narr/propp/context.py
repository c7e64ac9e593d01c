"""What a phrase's surroundings say of its function: whether it is spoken, and what the phrases around it look like."""

from collections.abc import Iterable

import numpy as np

from pgm_narr.propp.phrases import Tale
from pgm_narr.text.passages import Lesson, Passages, Standardiser
from pgm_narr.text.scorer import WordScorer

_REACH, _DECAY = 12, 0.75  # phrases on each side; how much less each counts than the one before
_ODDS_SCALE = 4.0  # brings log odds to about the size of the other signs
_PENALTY, _STEPS = 10.0, 40


def signs(tale: Tale, odds: np.ndarray) -> Passages:
    """A passage for each phrase: its own log odds and cues stand as the word, its neighbours' as the sentence."""
    looks = np.exp((odds - np.logaddexp.reduce(odds, axis=1, keepdims=True, initial=0.0)) / 2)
    before, after = np.zeros_like(looks), np.zeros_like(looks)
    for distance in range(1, _REACH + 1):
        before[distance:] = np.maximum(before[distance:], looks[:-distance] * _DECAY ** (distance - 1))
        after[:-distance] = np.maximum(after[:-distance], looks[distance:] * _DECAY ** (distance - 1))
    spoken = tale.spoken()
    cues = [spoken, np.append(0, spoken[:-1]), np.append(spoken[1:], 0), tale.sentence_of == 0]
    around = np.hstack([before, after]).astype(np.float32)
    own = np.zeros_like(around)
    own[:, : odds.shape[1] + len(cues)] = np.column_stack([odds / _ODDS_SCALE, *cues])
    return Passages(own, around, np.arange(len(tale)), np.arange(len(tale)))


def taught_context(words: WordScorer, tales: Iterable[tuple[Tale, Lesson]]) -> WordScorer:
    """A scorer of `signs`, learned from tales that `words` never saw. Its prior gives back a phrase's own odds."""
    lessons = [
        Lesson(signs(tale, words.log_odds(each.passages)), np.maximum.reduceat(each.labels, tale.first_words), True)
        for tale, each in tales
    ]
    inputs = 4 * len(words.bias)
    weights = _ODDS_SCALE * np.eye(inputs, len(words.bias), dtype=np.float32)
    prior = WordScorer(Standardiser(np.zeros(inputs), np.ones(inputs)), weights, np.zeros_like(words.bias))
    return prior.taught(lessons, _PENALTY, _STEPS)
