"""A vector for each word of a parse, as an encoder reads it among its neighbouring sentences."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgm_narr.core.parallel import batches
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.words import Parse, Word
from pgm_narr.text.sentences import plain

if TYPE_CHECKING:
    import torch

    from pgm_narr.text.transformer import Transformer

_PASSAGE_CHARACTERS = 850  # about as much as fits one of the encoder's windows
_LEAD_IN_WORDS = 20  # from before the passage, so that its first sentence has a context too
_PASSAGES_AT_ONCE = 32


class Passage(NamedTuple):
    """A run of words that the encoder reads at once."""

    words: range
    ids: list[int]  # of its tokens, with those of the lead-in
    tokens_of: list[range]  # for each word


def word_vectors(encoder: Encoder, parse: Parse) -> np.ndarray:
    """Words × dimensions, in half precision."""
    import torch

    transformer, vectors = encoder.transformer(), np.zeros((len(parse.words), encoder.dimensions), np.float16)
    for batch in batches(passages_of(transformer, parse), _PASSAGES_AT_ONCE):
        with torch.inference_mode():
            vectors[batch[0].words.start : batch[-1].words.stop] = word_states(transformer, batch).half().numpy()
    return vectors


def passages_of(transformer: "Transformer", parse: Parse) -> Iterator[Passage]:
    for words in _passages(parse):
        text, spans = _written(parse.words[max(0, words.start - _LEAD_IN_WORDS) : words.stop])
        ids, places = transformer.pieces([text])[0]
        (starts, ends), (first, last) = np.reshape(places, (-1, 2)).T, np.array(spans[-len(words) :]).T
        lows, highs = np.searchsorted(ends, first, side="right"), np.searchsorted(starts, last)
        yield Passage(words, ids, [range(low, high) for low, high in np.column_stack([lows, highs])])


def word_states(transformer: "Transformer", passages: Sequence[Passage]) -> "torch.Tensor":
    """The mean of each word's tokens, for these passages end to end. Gradients pass through it."""
    import torch

    windows = [transformer.cut(passage.ids) for passage in passages]
    states, first = iter(transformer.states([window for own in windows for window in own])), len(transformer.opening)
    parts = []
    for passage, own in zip(passages, windows, strict=True):
        pairs = zip(islice(states, len(own)), own, strict=True)
        tokens = torch.cat([rows[first : first + len(window)] for rows, window in pairs])
        parts.append(pooled(tokens.cpu().float(), passage.tokens_of))
    return torch.cat(parts)


def pooled(vectors: "torch.Tensor", bags: Sequence[Sequence[int]]) -> "torch.Tensor":
    """The mean of each bag of rows; zeros for an empty one."""
    import torch

    members = torch.tensor(list(chain.from_iterable(bags)), dtype=torch.long)
    offsets = torch.tensor(list(accumulate(map(len, bags), initial=0))[:-1], dtype=torch.long)
    return torch.nn.functional.embedding_bag(members, vectors, offsets, mode="mean")


def _passages(parse: Parse) -> Iterator[range]:
    """Runs of whole sentences; a sentence longer than a passage is cut."""
    start = size = 0
    for sentence in parse.sentences:
        for piece in batches(sentence, _PASSAGE_CHARACTERS // 4):
            length = sum(len(parse.words[index].form) + 1 for index in piece)
            if size and size + length > _PASSAGE_CHARACTERS:
                yield range(start, piece[0])
                start, size = piece[0], 0
            size += length
    if size:
        yield range(start, len(parse.words))


def _written(words: list[Word]) -> tuple[str, list[tuple[int, int]]]:
    """The words as one text, whatever the wrapping and quotes of the original, and the place of each in it."""
    text, spans = "", []
    for previous, word in zip([None, *words], words, strict=False):
        if previous is not None:
            text += "\n" if word.paragraph != previous.paragraph else " " * (not word.joined)
        if word.speaker and (previous is None or word.speaker != previous.speaker):
            text += f"{word.speaker}: "
        spans.append((len(text), len(text) + len(word.form)))
        text += plain(word.form)
    return text, spans
