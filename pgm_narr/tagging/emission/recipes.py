"""The presets' encoders, and how each is trained."""

from dataclasses import dataclass

from pgm_narr.core.errors import unknown
from pgm_narr.core.estimator import Saveable
from pgm_narr.text.encoder import SMALL_ENCODER, Encoder


@dataclass(frozen=True, eq=False)
class Recipe(Saveable, saved_as="tagging.Recipe"):
    encoder: Encoder
    window: int = 256  # tokens that are read together
    frozen_layers: int = 0
    rank: int = 16
    rate: float = 7e-4  # the adapters' peak learning rate
    english_only: bool = False


RECIPES = {
    "default": Recipe(Encoder("FacebookAI/roberta-base", layer=10, precision="auto"), 256, 4, english_only=True),
    "fast": Recipe(Encoder(SMALL_ENCODER, precision="auto"), 128, 0, 32, 1.5e-3, english_only=True),
    # The lowest layers are where languages differ, and only English tales would train them.
    "multilingual": Recipe(
        Encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", layer=10, precision="auto"),
        128,
        3,
        32,
        1.2e-3,
    ),
}

# Propp's default leaves out two layers for speed. A user's own labels are fewer, and gain by them.
_FOR_OWN_SCHEMES = {"default": Recipe(Encoder("FacebookAI/roberta-base", precision="auto"), 256, 6, english_only=True)}


def recipe_of(preset: str, own_scheme: bool = False) -> Recipe:
    if preset not in RECIPES:
        raise unknown("preset", preset, RECIPES)
    return (RECIPES | _FOR_OWN_SCHEMES if own_scheme else RECIPES)[preset]
