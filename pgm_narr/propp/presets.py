"""The taggers that read text: their encoders, their pretrained files, and the experts that carry on from those."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import unknown
from pgm_narr.io import storage
from pgm_narr.propp.adaptation import OWN_VOTES, PENALTY, STEPS
from pgm_narr.propp.finder import SpanFinder
from pgm_narr.propp.pretraining import Parts, pretrain
from pgm_narr.propp.priors import Position, Succession
from pgm_narr.text.encoder import SMALL_ENCODER, Encoder
from pgm_narr.text.exemplars import Neighbours
from pgm_narr.text.experts import Correction, Words

ENCODERS = {
    "default": (
        Encoder("FacebookAI/roberta-base", layer=8),
        Encoder("sentence-transformers/all-mpnet-base-v2", layer=6),
    ),
    "fast": (Encoder(SMALL_ENCODER, layer=4),),
}
TEXT_EXPERTS = ("words", "correction", "knn", "context", "position", "markov", "rules", "rate", "crowding")
_NEED_WORDS = ("correction", "knn", "context", "crowding")


def pretrained_file(preset: str) -> Path:
    if preset not in ENCODERS:
        raise unknown("pretrained tagger", preset, ENCODERS)
    return Path(__file__).with_name("pretrained") / f"{preset}.pgm"


def read_pretrained(preset: str) -> Any:
    return storage.read(pretrained_file(preset))


def prior_parts(preset: str, encoders: Sequence[Encoder] | None) -> Parts:
    """What a tagger knows before the user's stories. Other encoders than a preset's learn the bundled corpus first."""
    if encoders is None:
        tagger = read_pretrained(preset)
        return Parts(tagger.encoders_, tagger.model_, tagger.finder_)
    return _pretrained_for(tuple((each.name, each.revision, each.layer) for each in encoders))


@cache
def _pretrained_for(encoders: tuple[tuple[str, str | None, int], ...]) -> Parts:
    return pretrain([Encoder(*each) for each in encoders]).parts


def left_out(without: Collection[str]) -> set[str]:
    """The named experts, and those that depend on them."""
    names = {without} if isinstance(without, str) else set(without)
    for name in names.difference(TEXT_EXPERTS):
        raise unknown("expert", name, TEXT_EXPERTS, "without")
    return names.union(_NEED_WORDS) if "words" in names else names


def segment_experts(prior: Parts, without: set[str]) -> list[Any]:
    """Unfitted experts for given segments, each starting from its pretrained tables and weight."""
    fitted: dict[str, Any] = prior.model.named_experts
    weights = prior.model.weights_
    experts = {
        "words": Words(fitted["words"].scorer, fitted["words"].base_rates, weight=weights["words"]),
        "correction": Correction(fitted["words"].scorer, PENALTY, STEPS, weight=weights["words"]),
        "knn": Neighbours(fitted["knn"].exemplars_, OWN_VOTES, weight=weights["knn"]),
        "position": Position(fitted["position"].shares_, weight=weights["position"]),
        "markov": Succession(fitted["markov"].shares_, weight=weights["markov"]),
        "rules": fitted["rules"].replace(weight=weights["rules"]),
    }
    return [expert for name, expert in experts.items() if name not in without]


def span_finder(prior: Parts, without: set[str]) -> SpanFinder:
    """The pretrained finder, ready to be corrected. Two experts learn that change, so each starts at half weight."""
    weights = prior.finder.weights | dict.fromkeys(("correction", "context"), prior.finder.weights["words"] / 2)
    return replace(prior.finder, weights={name: weight for name, weight in weights.items() if name not in without})
