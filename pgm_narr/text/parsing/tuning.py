"""Tune an encoder's adapters on parsed documents, together with the modules that read their words' vectors."""

import copy
import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core.devices import seeded
from pgm_narr.core.errors import InputError
from pgm_narr.core.parallel import batches
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.word_vectors import Passage, passages_of, word_states
from pgm_narr.text.parsing.words import Parse

if TYPE_CHECKING:
    import torch

    from pgm_narr.text.transformer import Transformer

_RATE = 6e-4
_PASSAGES_A_STEP = 4


class TunedEncoder(Encoder, saved_as="text.TunedEncoder"):
    """An encoder with adapters of its own, which are saved with it."""

    def __init__(self, base: Encoder, adapters: Mapping[str, np.ndarray]) -> None:
        super().__init__(**base.get_params())
        self.base, self.adapters = base, adapters

    def pinned(self) -> "TunedEncoder":
        return self

    def transformer(self) -> "Transformer":
        return self._adapted

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(array.tobytes() for array in self.adapters.values())).hexdigest()

    @cached_property
    def _adapted(self) -> "Transformer":
        from pgm_narr.text.adapters import Adapters

        adapted = copy.copy(self.base.transformer())
        with seeded(0):  # so that the user's random numbers are left alone
            adapted.model = Adapters.from_arrays(self.adapters).to(adapted.model.device).merged(adapted.model)
        return adapted

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.base, self.adapters)

    def __repr__(self) -> str:
        return f"TunedEncoder({self.base!r})"


def identity(encoder: Encoder) -> tuple[Any, ...]:
    """Equal for two encoders that give the same vectors."""
    if isinstance(encoder, TunedEncoder):
        return (*identity(encoder.base), encoder.digest)
    return tuple(encoder.get_params().values())


def tune(
    encoder: Encoder,
    parses: Sequence[Parse],
    vectors: Sequence[np.ndarray],
    rates: "Mapping[torch.nn.Module, float]",
    loss: "Callable[[int, torch.Tensor, range], torch.Tensor]",
    passes: int,
    seed: int = 0,
) -> TunedEncoder:
    """A step encodes one stretch of a parse, and lowers `loss(the parse's number, its words' vectors, the stretch)`.

    The words outside the stretch keep their latest `vectors`, which start as the encoder's own and are overwritten.
    """
    import torch

    from pgm_narr.text.adapters import Adapters
    from pgm_narr.text.training import shuffled, to_arrays, train

    if isinstance(encoder, TunedEncoder):
        raise InputError("this encoder is tuned already: tune its `base`, or use it as it is")
    transformer = encoder.transformer()
    with seeded(seed):
        adapters = Adapters.of(transformer.model).to(transformer.model.device)
    stretches = [
        (number, passages)
        for number, parse in enumerate(parses)
        for passages in _even_batches(list(passages_of(transformer, parse)))
    ]

    def step(stretch: tuple[int, list[Passage]]) -> torch.Tensor:
        number, passages = stretch
        words, fresh = range(passages[0].words.start, passages[-1].words.stop), word_states(transformer, passages)
        vectors[number][words.start : words.stop] = fresh.detach().numpy()
        known = torch.from_numpy(vectors[number]).float()
        return loss(number, torch.cat([known[: words.start], fresh, known[words.stop :]]), words)

    with adapters.attached(transformer.model):
        train({adapters: _RATE, **rates}, shuffled(stretches, passes, seed), step)
    return TunedEncoder(encoder, to_arrays(adapters))


def _even_batches(passages: list[Passage]) -> list[list[Passage]]:
    count = max(1, round(len(passages) / _PASSAGES_A_STEP))
    return list(batches(passages, max(1, -(-len(passages) // count))))
