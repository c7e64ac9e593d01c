"""Run and train a `TokenScorer`'s modules."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from pgm_narr.core.devices import seeded
from pgm_narr.core.display import Progress
from pgm_narr.tagging.emission.head import Head, pool
from pgm_narr.tagging.emission.lessons import Lesson
from pgm_narr.tagging.emission.losses import lesson_loss
from pgm_narr.tagging.emission.scorer import AdaptedEncoder, TokenScorer
from pgm_narr.tagging.emission.scores import TokenScores
from pgm_narr.tagging.emission.tokens import Tokenised
from pgm_narr.text.adapters import Adapters
from pgm_narr.text.parsing.tuning import TunedEncoder
from pgm_narr.text.training import to_arrays, train
from pgm_narr.text.transformer import Transformer

_LOSS_SCALE = 100.0  # about the loss of a tale
_KEPT_RUNS = 128

TokenVectors = tuple[Tokenised, torch.Tensor]


@torch.no_grad()
def scores_of(scorer: TokenScorer, lesson: Lesson, features: bool, keep: bool) -> TokenScores:
    tokens, vectors = (_kept if keep else _encoded)(scorer.encoder, lesson.sentences)
    scored = _running_head(scorer)(vectors, tokens.sentence_of, lesson.given)
    wanted = scored.features if features else scored.features[:, :0].clone()
    odds, moves, own = (each.cpu().numpy() for each in (scored.tokens, scored.moves, wanted))
    return TokenScores(odds, tokens.firsts, tokens.spans, moves, own)


@torch.no_grad()
def loss_of(scorer: TokenScorer, lesson: Lesson) -> float:
    if lesson.given and not lesson.targets:
        return 0.0
    tokens, vectors = _kept(scorer.encoder, lesson.sentences)
    return float(lesson_loss(_running_head(scorer)(vectors, tokens.sentence_of, lesson.given), tokens, lesson))


@torch.no_grad()
def _encoded(encoder: AdaptedEncoder, sentences: tuple[str, ...]) -> TokenVectors:
    tokens = Tokenised(_adapted(encoder), sentences)
    return tokens, _adapted(encoder).in_context(tokens.ids, encoder.recipe.window)


_kept = lru_cache(maxsize=_KEPT_RUNS)(_encoded)


@lru_cache(maxsize=3)
def _adapted(encoder: AdaptedEncoder) -> Transformer:
    return TunedEncoder(encoder.recipe.encoder, encoder.adapters).transformer()


def _head(scorer: TokenScorer) -> Head:
    encoder = scorer.encoder.recipe.encoder
    with seeded(0):
        head = Head(encoder.dimensions, scorer.n_labels)
    if scorer.head:
        head.load_state_dict({name: torch.tensor(array) for name, array in scorer.head.items()})
    return head.to(encoder.transformer().model.device).eval()


_running_head = lru_cache(maxsize=8)(_head)


def trained(
    scorer: TokenScorer,
    steps: Sequence[Sequence[Lesson]],
    head_rate: float,
    adapter_share: float,
    checkpoint: Path | None,
    progress: Progress,
) -> TokenScorer:
    head, recipe = _head(scorer), scorer.encoder.recipe
    transformer = recipe.encoder.transformer()
    if not scorer.head:
        _prepare(head, scorer, [lesson for step in steps[:6] for lesson in step])
    adapters = _adapters(scorer.encoder) if adapter_share else None

    def afresh(sentences: tuple[str, ...]) -> TokenVectors:
        tokens = Tokenised(transformer, sentences)
        return tokens, transformer.in_context(tokens.ids, recipe.window, first_room=float(torch.rand(())))

    encode: Callable[[tuple[str, ...]], TokenVectors] = afresh
    if adapters is None:
        distinct = dict.fromkeys(lesson.sentences for step in steps for lesson in step)
        encode = {sentences: _kept(scorer.encoder, sentences) for sentences in distinct}.__getitem__

    def loss(step: Sequence[Lesson]) -> torch.Tensor:
        losses = []
        for lesson in step:
            tokens, vectors = encode(lesson.sentences)
            losses.append(lesson_loss(head(vectors, tokens.sentence_of, lesson.given), tokens, lesson))
        return torch.stack(losses).sum() / _LOSS_SCALE

    rates = ({} if adapters is None else {adapters: adapter_share * recipe.rate}) | {head: head_rate}
    with nullcontext() if adapters is None else adapters.attached(transformer.model):
        train(rates, steps, loss, checkpoint=checkpoint, progress=progress)
    encoder = scorer.encoder if adapters is None else replace(scorer.encoder, adapters=to_arrays(adapters))
    return replace(scorer, encoder=encoder, head=to_arrays(head))


def _adapters(encoder: AdaptedEncoder) -> Adapters:
    recipe, model = encoder.recipe, encoder.recipe.encoder.transformer().model
    with seeded(0):
        if encoder.adapters:
            return Adapters.from_arrays(encoder.adapters).to(model.device)
        return Adapters.of(model, recipe.frozen_layers, recipe.rank).to(model.device)


def _prepare(head: Head, scorer: TokenScorer, lessons: Sequence[Lesson]) -> None:
    samples = [_encoded(scorer.encoder, lesson.sentences[:40])[1] for lesson in lessons]
    targets = sum(target.sentence < 40 for lesson in lessons for target in lesson.targets)
    head.prepare(torch.cat(samples), (targets + 1) / scorer.n_labels / sum(map(len, samples)))


def target_vectors(encoder: AdaptedEncoder, lesson: Lesson) -> np.ndarray:
    """For each target, the mean vector of its own tokens beside that of its sentence's."""
    tokens, vectors = _kept(encoder, lesson.sentences)
    rows, owners = tokens.groups(lesson.targets)
    own = pool(vectors[rows].float(), owners, len(lesson.targets), "mean")
    whole = pool(vectors.float(), tokens.sentence_of, len(lesson.sentences), "mean")
    return torch.cat([own, whole[[each.sentence for each in lesson.targets]]], 1).cpu().numpy()
