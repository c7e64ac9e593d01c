"""A small network that scores words in context, trained with torch and run with NumPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pgm_narr.core.estimator import Saveable
from pgm_narr.text.passages import NO_LABEL, Lesson, Passages, Standardiser

_HIDDEN, _EPOCHS, _BATCH = 192, 10, 256  # units; passes; positions to a step
_INPUT_DROPOUT, _HIDDEN_DROPOUT = 0.5, 0.3
_LEARNING_RATE, _WEIGHT_DECAY = 2e-3, 0.3
_CONTEXT_SCALE = 0.5  # a sentence's vector is shared by its words, so it would otherwise be learned by heart
_GELU = 1.702  # x times the sigmoid of this multiple of x


@dataclass(eq=False, repr=False)
class WordNetwork(Saveable, saved_as="text.WordNetwork"):
    """One hidden layer over a word's standardised vector and its sentence's."""

    standardiser: Standardiser
    hidden: np.ndarray  # inputs × units, in half precision to keep the file small
    hidden_bias: np.ndarray
    output: np.ndarray  # units × labels
    bias: np.ndarray

    @cached_property
    def _first_layer(self) -> tuple[np.ndarray, np.ndarray]:
        return self.standardiser.folded(self.hidden.astype(np.float32), self.hidden_bias)

    def scores(self, passages: Passages) -> np.ndarray:
        """Words × labels."""
        units = passages.linear(*self._first_layer)
        return (units * (1 + np.tanh(_GELU / 2 * units)) / 2) @ self.output + self.bias


def train_network(lessons: Sequence[Lesson], standardiser: Standardiser, first_bias: np.ndarray) -> WordNetwork:
    """Maximise the same likelihood as `WordScorer.taught`, by seeded gradient steps under dropout."""
    import torch

    positions = _positions(lessons)
    width, random = len(standardiser.centre) // 2, np.random.default_rng(0)
    word_centre, sentence_centre = np.split(standardiser.centre, 2)
    word_scale, sentence_scale = np.split(standardiser.scale, 2)

    def kept(columns: int, rows: int, dropout: float) -> np.ndarray:
        return (random.random((rows, columns), np.float32) > dropout) * np.float32(1 / (1 - dropout))

    def drawn(rows: int, columns: int) -> torch.Tensor:
        return torch.tensor(random.uniform(-1, 1, (rows, columns)) / rows**0.5, dtype=torch.float32)

    own, context, output = drawn(width, _HIDDEN), drawn(width, _HIDDEN), drawn(_HIDDEN, len(first_bias))
    hidden_bias, bias = torch.zeros(_HIDDEN), torch.tensor(first_bias)
    parameters = [each.requires_grad_() for each in (own, context, output, hidden_bias, bias)]
    optimiser = torch.optim.AdamW(parameters, weight_decay=_WEIGHT_DECAY)
    steps = -(-len(positions) // _BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=_EPOCHS * steps)
    for _ in range(_EPOCHS):
        for batch in np.array_split(random.permutation(len(positions)), steps):
            words, sentences, labels, complete = zip(*(positions[number] for number in batch), strict=True)
            owner = np.repeat(np.arange(len(batch)), list(map(len, words)))
            inputs = np.concatenate(words)
            inputs -= word_centre
            inputs *= (kept(width, len(batch), _INPUT_DROPOUT) / word_scale)[owner]
            around = (np.array(sentences) - sentence_centre) * (_CONTEXT_SCALE / sentence_scale)
            around *= kept(width, len(batch), _INPUT_DROPOUT)
            units = torch.from_numpy(inputs) @ own + (torch.from_numpy(around) @ context + hidden_bias)[owner]
            units = units * torch.sigmoid(_GELU * units)
            units = units * torch.from_numpy(kept(_HIDDEN, len(batch), _HIDDEN_DROPOUT)[owner])
            odds = (units @ output + bias).clamp(-40, 40).exp()
            targets, groups = torch.from_numpy(np.concatenate(labels)), torch.from_numpy(owner)
            marked = odds.gather(1, targets.clamp(min=0)[:, None])[:, 0] * (targets != NO_LABEL)
            totals = torch.tensor(complete, dtype=torch.float32).index_add(0, groups, odds.sum(dim=1))
            right = torch.zeros(len(batch)).index_add(0, groups, marked)
            optimiser.zero_grad()
            ((totals.log().sum() - right[right > 0].log().sum()) / len(batch)).backward()
            optimiser.step()
            schedule.step()
    hidden = torch.cat([own, _CONTEXT_SCALE * context]).half()
    return WordNetwork(standardiser, *(each.detach().numpy() for each in (hidden, hidden_bias, output, bias)))


def _positions(lessons: Sequence[Lesson]) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]:
    """Each position that teaches something: its words, its first sentence, its labels, and if "no label" could be."""
    positions = []
    for lesson in lessons:
        passages = lesson.passages
        for start, size in zip(passages.starts, passages.sizes, strict=True):
            words = slice(start, start + size)
            if lesson.complete or (lesson.labels[words] != NO_LABEL).any():
                sentence = passages.sentences[passages.sentence_of[start]]
                positions.append((passages.words[words], sentence, lesson.labels[words], lesson.complete))
    return positions
