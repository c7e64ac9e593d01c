"""The tables that `pgm-narr pretrain` prints."""

from pgm_narr.propp.pretraining import Pretraining, without_focus
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.propp.tagger import Tagger
from pgm_narr.tagging.scoring import Evaluation, SpanEvaluation, evaluate_fitted, evaluate_fitted_spans
from pgm_narr.tagging.scoring.reports import Tables


def pretraining_report(pretraining: Pretraining) -> Tables:
    """How the tales fared under the parts that were fitted without them."""
    folds = [(Tagger().with_parts(parts), stories) for parts, stories in pretraining.held_out]
    tales = [story for _, stories in folds for story in stories]
    segments = []
    for name, form in (("as given", list), ("no focus or position", lambda stories: map(without_focus, stories))):
        predicted = [each for tagger, stories in folds for each in evaluate_fitted(tagger, form(stories)).predicted]
        segments.append({"input": name} | Evaluation(tales, predicted, SCHEME).summary())
    spans = [each for tagger, stories in folds for each in evaluate_fitted_spans(tagger, stories).spans]
    return {"Held-out segments": segments, "Held-out whole tales": [SpanEvaluation(tales, spans).summary()]}
