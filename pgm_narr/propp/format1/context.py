"""What a phrase's surroundings say of its function: whether it is spoken, and what the phrases around it look like."""

import numpy as np

from pgm_narr.propp.format1.passages import Passages
from pgm_narr.propp.format1.phrases import PhrasedTale

_REACH, _DECAY = 12, 0.75  # phrases on each side; how much less each counts than the one before
_ODDS_SCALE = 4.0  # brings log odds to about the size of the other signs


def signs(tale: PhrasedTale, odds: np.ndarray) -> Passages:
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
