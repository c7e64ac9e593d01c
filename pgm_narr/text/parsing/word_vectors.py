"""A vector for each word of a parse, as an encoder reads it among its neighbouring sentences."""

from collections.abc import Iterator

import numpy as np

from pgm_narr.core.parallel import batches
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.words import Parse, Word
from pgm_narr.text.sentences import plain

_PASSAGE_CHARACTERS = 850  # about as much as fits one of the encoder's windows
_LEAD_IN_WORDS = 20  # from before the passage, so that its first sentence has a context too
_PASSAGES_AT_ONCE = 32


def word_vectors(encoder: Encoder, parse: Parse) -> np.ndarray:
    """Words × dimensions, in half precision."""
    vectors = np.zeros((len(parse.words), encoder.dimensions), np.float16)
    for batch in batches(_passages(parse), _PASSAGES_AT_ONCE):
        written = [_written(parse.words[max(0, words.start - _LEAD_IN_WORDS) : words.stop]) for words in batch]
        for words, (_, spans), tokens in zip(batch, written, encoder.tokens(text for text, _ in written), strict=True):
            starts, ends = np.array(spans[-len(words) :]).T
            overlap = (tokens.spans[:, 1] > starts[:, None]) & (tokens.spans[:, 0] < ends[:, None])
            shares = overlap.astype(np.float32) / np.maximum(overlap.sum(axis=1, keepdims=True, dtype=np.float32), 1)
            vectors[words.start : words.stop] = shares @ tokens.vectors
    return vectors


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
            text += "\n" if word.paragraph != previous.paragraph else " " * (word.start > previous.end)
        if word.speaker and (previous is None or word.speaker != previous.speaker):
            text += f"{word.speaker}: "
        spans.append((len(text), len(text) + len(word.form)))
        text += plain(word.form)
    return text, spans
