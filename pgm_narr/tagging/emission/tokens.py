"""A lesson's sentences as an encoder's tokens."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from pgm_narr.tagging.emission.lessons import Target
from pgm_narr.tagging.emission.scores import tokens_under
from pgm_narr.text.transformer import Transformer

_BLANK = "something"  # stands in for a sentence in which the encoder finds no token


class Tokenised:
    """Every sentence has at least one token."""

    def __init__(self, transformer: Transformer, sentences: Sequence[str]) -> None:
        # With a space before it, a sentence's first word is cut as it would be in running text.
        pieces = transformer.pieces([f" {sentence}" for sentence in sentences])
        pieces = [each if each.ids else transformer.pieces([_BLANK])[0] for each in pieces]
        self.ids = [each.ids for each in pieces]
        sizes = [len(ids) for ids in self.ids]
        self.firsts = np.cumsum([0, *sizes])
        self.sentence_of = torch.from_numpy(np.repeat(np.arange(len(sizes)), sizes)).to(transformer.model.device)
        flat = np.fromiter(chain.from_iterable(span for each in pieces for span in each.spans), np.int64)
        self.spans = np.maximum(flat.reshape(-1, 2) - 1, 0)  # characters of each token's own sentence

    def groups(self, targets: Sequence[Target]) -> tuple[torch.Tensor, torch.Tensor]:
        """The targets' tokens end to end, and the number of each one's target."""
        rows = [tokens_under(target, self.firsts, self.spans) for target in targets]
        owners = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
        device = self.sentence_of.device
        return torch.from_numpy(np.concatenate(rows)).to(device), torch.from_numpy(owners).to(device)
