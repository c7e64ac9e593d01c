"""A format 1 tagger's encoders and span finder, behind the calls of a `TextModel`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from pgm_narr.core.errors import Unsupported
from pgm_narr.core.estimator import Saveable
from pgm_narr.experts import Expert
from pgm_narr.factors import Factor
from pgm_narr.model import ProductOfExperts
from pgm_narr.propp.format1.finder import SpanFinder
from pgm_narr.propp.format1.passages import segment_passages
from pgm_narr.propp.format1.phrase_labels import FUNCTION_OF
from pgm_narr.propp.format1.phrases import PhrasedTale, phrased_parts
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.tagging.spans.annotation import Span, TaggedTale
from pgm_narr.tagging.spans.choice import Request
from pgm_narr.tagging.spans.lifting import lifted
from pgm_narr.tagging.story import Segment, Story
from pgm_narr.tagging.text_model import OwnColumns
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.language import require_english


@dataclass(eq=False, repr=False)
class Format1TextModel(Saveable, saved_as="propp.Format1TextModel"):
    encoders: list[Encoder]
    finder: SpanFinder
    built_in: list[str]  # the model's other experts are the user's
    segments_may_be_none: ClassVar[bool] = False

    def columns(self, story: Story, wanted: Collection[str]) -> dict[str, Any]:
        return {"passages": segment_passages(self.encoders, story.segments)}

    def prepare(self, *_: Any) -> Any:
        raise Unsupported("a tagger of model format 1 cannot do this; fit it again")

    def tag(self, request: Request, model: ProductOfExperts, own_columns: OwnColumns) -> tuple[list[Span], TaggedTale]:
        """A long tale is tagged in parts, and its graph is the first one's."""
        if request.given:
            self.prepare()
        text, start, end = request.text, request.tale.start, request.tale.end
        if all("multilingual" not in each.name and "xlm" not in each.name for each in self.encoders):
            require_english(text[start:end], "the text")
        spans: list[Span] = []
        parts = []
        for tale in phrased_parts(text, start, end):
            extra = self._users_factors(tale, model, own_columns)
            move = spans[-1].move if spans else 1
            own, part = self.finder.find(request, tale, tale.passages(self.encoders), extra, move)
            spans += own
            parts.append(part)
        every = [sentence for part in parts for sentence in part.sentences]
        return spans, replace(
            parts[0], sentences=every, probabilities=np.vstack([each.probabilities for each in parts])
        )

    def _users_factors(self, tale: PhrasedTale, model: ProductOfExperts, own_columns: OwnColumns) -> list[Factor]:
        parts = {name: part for name, part in model.named_experts.items() if name not in self.built_in}
        if not parts:
            return []
        segments = [
            Segment(tale.text[slice(*run)], position=at) for run, at in zip(tale.phrases, tale.positions, strict=True)
        ]
        columns, factors = own_columns(Story("", segments)), []
        for name, part in parts.items():
            factor: Any = part.factor(part.column(columns)) if isinstance(part, Expert) else part.replace(weight=1.0)
            weighted = factor.replace(name=name, weight=factor.weight * model.weights_[name])
            factors.append(lifted(weighted, part, list(FUNCTIONS), FUNCTION_OF))
        return factors
