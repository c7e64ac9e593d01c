"""Pretrained text encoders: a vector for each token, and for each text the mean of its tokens'."""

import os
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.estimator import Estimator
from pgm_narr.io.migrations import migration
from pgm_narr.text import hub

if TYPE_CHECKING:
    from pgm_narr.text.transformer import Transformer

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
PRECISIONS = ("float32", "bfloat16", "auto")
CACHE_BYTES = 200_000_000  # for each encoder, beyond what training has kept
_WANTS_QUERY_PREFIX = re.compile(r"\be5-(small|base|large)")


class Tokens(NamedTuple):
    """One text's tokens. The encoder's own start and end marks have empty spans."""

    spans: NDArray[np.int32]  # tokens × (start, end), in characters
    vectors: NDArray[np.float32]  # tokens × dimensions

    def mean(self) -> NDArray[np.float32]:
        return self.vectors.mean(axis=0)


class Encoder(Estimator, saved_as="text.Encoder"):
    """A Hugging Face encoder, by hub name or folder. It is saved as its name and revision, and loads on first use.

    `layer` is the hidden layer that is read, from 1, or -1 for the last; the layers above it are never run.
    `precision="auto"` takes bfloat16 where the machine is quick at it. `prefix` goes before every text; by default
    only the E5 models get one, as their cards ask. Results are cached for the process, so folds and copies of a model
    encode each text once. A GPU is used if there is one, unless $PGM_NARR_DEVICE names a device.
    """

    def __init__(
        self,
        name: str = SMALL_ENCODER,
        revision: str | None = None,
        layer: int = -1,
        precision: str = "float32",
        prefix: str | None = None,
    ) -> None:
        self.name, self.revision, self.layer = name, revision, layer
        self.precision, self.prefix = precision, prefix

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Texts × dimensions: mean-pooled sentence vectors of length 1."""
        means = [tokens.mean() for tokens in self.tokens(texts)]
        vectors = np.array(means, np.float32).reshape(len(means), self.dimensions)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def tokens(self, texts: Iterable[str], keep: bool = False) -> list[Tokens]:
        """The contextual vectors of each text's tokens. They are shared with the cache, and read-only.

        With `keep`, the cache grows to hold them all, for the other folds that will ask too.
        """
        if isinstance(texts, str):
            raise InputError("expected a list of texts, not one text; put a single text in a list")
        return _cache_of(self.transformer()).tokens(list(texts), keep)

    @property
    def dimensions(self) -> int:
        return int(self.transformer().model.config.hidden_size)

    def pinned(self) -> "Encoder":
        """This encoder at the revision now in use, so that a saved model always gets the same weights."""
        name = os.fspath(self.name)
        return Encoder(name, hub.locate(name, self.revision)[1], self.layer, self.precision, self._prefix())

    def transformer(self) -> "Transformer":
        """The loaded model, which every equal encoder shares."""
        if self.precision not in PRECISIONS:
            raise unknown("precision", self.precision, PRECISIONS)
        folder, _ = hub.locate(os.fspath(self.name), self.revision)
        from pgm_narr.text.transformer import load_transformer

        return load_transformer(folder, self.layer, self.precision, self._prefix())

    def _prefix(self) -> str:
        if self.prefix is not None:
            return self.prefix
        return "query: " if _WANTS_QUERY_PREFIX.search(os.fspath(self.name)) else ""


EncoderLike = Encoder | str | os.PathLike[str]


def as_encoder(encoder: EncoderLike, precision: str = "float32") -> Encoder:
    return encoder if isinstance(encoder, Encoder) else Encoder(os.fspath(encoder), precision=precision)


class _TokenCache:
    """The texts that a transformer encoded last."""

    def __init__(self, transformer: "Transformer") -> None:
        self.transformer = transformer
        self.held: OrderedDict[str, Tokens] = OrderedDict()
        self.held_bytes, self.retained_bytes = 0, 0

    def tokens(self, texts: list[str], keep: bool) -> list[Tokens]:
        found = {text: self.held[text] for text in texts if text in self.held}
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(new, self._encode(new), strict=True))
            self.held_bytes += sum(found[text].vectors.nbytes for text in new)
        for text, tokens in found.items():
            self.held[text] = tokens
            self.held.move_to_end(text)
        self.retained_bytes = max(self.retained_bytes, self.held_bytes if keep else 0)
        while self.held_bytes > CACHE_BYTES + self.retained_bytes:
            self.held_bytes -= self.held.popitem(last=False)[1].vectors.nbytes
        return [found[text] for text in texts]

    def _encode(self, texts: list[str]) -> Iterator[Tokens]:
        import torch

        transformer = self.transformer
        pieces = transformer.pieces(texts)
        windows = [transformer.cut(each.ids) for each in pieces]
        with torch.no_grad():
            states = iter(transformer.states([window for own in windows for window in own]))
        before, after = [(0, 0)] * len(transformer.opening), [(0, 0)] * len(transformer.closing)
        for each, own in zip(pieces, windows, strict=True):
            remaining = iter(each.spans)
            spans = [span for window in own for span in (*before, *islice(remaining, len(window)), *after)]
            vectors = np.concatenate([rows.float().cpu().numpy() for rows in islice(states, len(own))])
            vectors.flags.writeable = False
            yield Tokens(np.array(spans, np.int32).reshape(-1, 2), vectors)


_cache_of = lru_cache(maxsize=4)(_TokenCache)


@migration("text.Encoder", format=1)
def _without_prefix(state: dict[str, Any]) -> Encoder:
    return Encoder.from_state(state | {"prefix": ""})
