"""The tagger of Propp's functions, with its presets."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

from pgm_narr import tagging
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.experts import KNN, Cardinality, MarkovChain
from pgm_narr.propp import pretraining
from pgm_narr.propp.rules import rules
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.propp.thesis.features import Features
from pgm_narr.tagging.emission.recipes import RECIPES
from pgm_narr.tagging.story import Story, as_stories
from pgm_narr.tagging.text_model import TextModel
from pgm_narr.text.encoder import EncoderLike

PREDICTORS = ("knn", "markov", "cardinality", "rules")


class Tagger(tagging.Tagger, saved_as="propp.Tagger"):
    """A `pn.tagging.Tagger` of Propp's functions.

    `fit` starts from the pretrained `preset` or, given another encoder, from what that learns of the bundled corpus.
    """

    fixed_scheme = SCHEME

    @classmethod
    def pretrained(cls, preset: str = "default", **params: Any) -> Self:
        """The "default", "fast" or "multilingual" tagger as it comes. `params` are the tagger's: `using=["rules"]`."""
        return cls(preset=preset, **params).with_text_model(pretraining.read_pretrained(preset))

    @classmethod
    def pretrain(cls, encoders: Sequence[EncoderLike] | str = "default", tales: Iterable[Story] | None = None) -> Self:
        """A tagger fitted from nothing, on a preset's encoder or your own.

        It learns from the bundled example sentences, and from the bundled tales or else these whole, marked `tales`.
        """
        is_preset = isinstance(encoders, str) and encoders in RECIPES
        tagger = cls(preset=str(encoders)) if is_preset else cls(encoders=encoders)
        corpus = pretraining.Corpus.of(None if tales is None else as_stories(tales))
        return tagger.with_text_model(pretraining.pretrain(tagger.recipe(), corpus))

    @classmethod
    def thesis(
        cls,
        predictors: Sequence[str] = PREDICTORS,
        rules_at_leaves: bool = False,
        features: Sequence[str] | None = None,
        select: int | None = None,
        dialogue: bool = True,
        **params: Any,
    ) -> Self:
        """The published system: k-NN, a Markov chain, cardinality and Propp's rules under a beam of 10,000.

        `features`, `select` and `dialogue` are those of `Features`. The rest are the tagger's: `decoder="exact"`.
        """
        experts = {
            "knn": KNN(k=5, on="features"),
            "markov": MarkovChain(),
            "cardinality": Cardinality(),
            "rules": rules(at_leaves=rules_at_leaves),
        }
        for name in predictors:
            if name not in experts:
                raise unknown("predictor", name, PREDICTORS)
        tagger = cls(
            [experts[name] for name in predictors], features=Features(features, select, dialogue), decoder="beam"
        )
        return tagger.set_params(**params)

    def _prior(self) -> TextModel:
        if self.scheme_ != SCHEME:
            raise InputError("propp.Tagger has Propp's scheme; pn.tagging.Tagger takes any other")
        if self.encoders is None:
            return pretraining.read_pretrained(self.preset)
        return pretraining.pretrained_on_bundled(self.recipe())

    def _pretrained_on(self) -> Sequence[int]:
        if self.experts is not None or hasattr(self, "text_model_"):
            return super()._pretrained_on()
        return pretraining.read_pretrained(self.preset).pretrained_on
