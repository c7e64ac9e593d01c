"""A loaded encoder: from text to token numbers, and from windows of those to vectors."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch

from pgm_narr.core.devices import default_device
from pgm_narr.text import hub

WINDOW_TOKENS = 256  # a longer text is encoded window by window, so none of it is dropped
_BATCH_TOKENS = {"cpu": 1024}  # what stays in a processor's cache; other devices take more
_LENGTH_STEP = 8  # each new shape costs a compilation, so lengths are rounded up
_TRAINING_LENGTH_STEP = 32  # a backward pass has several times as many shapes


class Pieces(NamedTuple):
    """A text's tokens."""

    ids: list[int]
    spans: list[tuple[int, int]]  # in characters


class Transformer:
    """`opening` and `closing` are the tokens that the model expects around every window."""

    def __init__(self, tokenizer: Any, model: Any, prefix: str) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # "<s>" in a tale is text
        self.tokenizer, self.model = tokenizer, model
        marked = tokenizer.encode("a")
        own = [index for index, special in enumerate(marked.special_tokens_mask) if not special]
        self.opening = marked.ids[: own[0]] + self.pieces([prefix.rstrip()])[0].ids
        self.closing = marked.ids[own[-1] + 1 :]
        positions = getattr(model.config, "max_position_embeddings", np.inf) - 2  # RoBERTa's first two are padding's
        self.room = int(min(WINDOW_TOKENS, positions)) - len(self.opening) - len(self.closing)

    def pieces(self, texts: list[str]) -> list[Pieces]:
        return [Pieces(each.ids, each.offsets) for each in self.tokenizer.encode_batch(texts, add_special_tokens=False)]

    def states(self, windows: Sequence[list[int]]) -> list[torch.Tensor]:
        """Each window's vectors, those of its opening and closing too."""
        marked = [self.opening + window + self.closing for window in windows]
        device, padding = self.model.device, getattr(self.model.config, "pad_token_id", None) or 0
        states: dict[int, torch.Tensor] = {}
        for width, batch in self._batches([len(window) for window in marked], torch.is_grad_enabled()):
            ids = torch.tensor([marked[index] + [padding] * (width - len(marked[index])) for index in batch])
            mask = torch.arange(width) < torch.tensor([len(marked[index]) for index in batch])[:, None]
            hidden = self.model(input_ids=ids.to(device), attention_mask=mask.to(device)).last_hidden_state
            states |= {index: rows[: len(marked[index])] for index, rows in zip(batch, hidden, strict=True)}
        return [states[index] for index in range(len(windows))]

    def in_context(
        self, sentences: Sequence[list[int]], window: int = WINDOW_TOKENS, first_room: float = 1.0
    ) -> torch.Tensor:
        """Tokens × dimensions for running text, read in windows of whole sentences.

        `first_room` is the share of the first window that is filled; training varies it, to move every cut.
        """
        windows: list[list[int]] = [[]]
        room = min(self.room, window - len(self.opening) - len(self.closing))
        for sentence in sentences:
            for part in self.cut(sentence):
                if windows[-1] and len(windows[-1]) + len(part) > room * (1 if len(windows) > 1 else first_room):
                    windows.append([])
                windows[-1] += part
        first = len(self.opening)
        pairs = zip(self.states(windows), windows, strict=True)
        return torch.cat([rows[first : first + len(ids)] for rows, ids in pairs])

    def cut(self, ids: list[int]) -> list[list[int]]:
        """The tokens in runs that each fit a window."""
        return [ids[start : start + self.room] for start in range(0, max(len(ids), 1), self.room)]

    def _batches(self, lengths: list[int], training: bool) -> Iterator[tuple[int, list[int]]]:
        """Groups of windows, each with the width that they are padded to."""
        longest = self.room + len(self.opening) + len(self.closing)
        step = _TRAINING_LENGTH_STEP if training else _LENGTH_STEP
        widths = [min(-(-max(length, 1) // step) * step, longest) for length in lengths]
        for width, group in groupby(sorted(range(len(widths)), key=widths.__getitem__), widths.__getitem__):
            indices, size = list(group), _BATCH_TOKENS.get(self.model.device.type, 16_384) // width
            for start in range(0, len(indices), size):
                yield width, indices[start : start + size]


@lru_cache(maxsize=4)
def load_transformer(folder: str, layer: int, precision: str, prefix: str) -> Transformer:
    device = torch.device(default_device())
    dtype = fastest_type(device) if precision == "auto" else getattr(torch, precision)
    tokenizer, model = hub.load(folder, layer, dtype)
    return Transformer(tokenizer, model.to(device).eval().requires_grad_(False), prefix)


def fastest_type(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware has instructions for it; anywhere else it is emulated, and slow."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32
