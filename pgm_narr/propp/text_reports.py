"""The tables that `pgm-narr evaluate` and `pretrain` print for taggers that read text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core.estimator import clone
from pgm_narr.propp import reports
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.pretraining import Pretraining, without_focus
from pgm_narr.propp.reports import Report
from pgm_narr.propp.scoring import SpanEvaluation, calibration, evaluate_fitted_spans, evaluate_many_spans
from pgm_narr.propp.story import Story
from pgm_narr.propp.tagger import Tagger
from pgm_narr.propp.validation import Evaluation, evaluate_fitted, held_out_graphs, scored_indices

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph


def _ablations(tagger: Tagger, experts: Iterable[str]) -> dict[str, Tagger]:
    names = {expert: f"without {expert}" for expert in experts} | {"words": "never reads the text"}
    return {name: clone(tagger).set_params(without=[expert]) for expert, name in names.items()}


def segments_report(tagger: Tagger, stories: Sequence[Story], ablate: bool, *how: Any) -> Report:
    """Cross-validate on the segments' text, focus and position alone. `how` is the folds, jobs and scheduler."""
    stories = [replace(story, text=None) for story in stories]
    taggers = {f"{tagger.preset} preset": tagger}
    if ablate:
        taggers |= _ablations(tagger, ["correction", "knn", "position", "markov", "rules"])
        taggers["best sequence, not mbr"] = clone(tagger).set_params(decoder="auto", decoder_options=None)
        taggers["thesis preset"] = Tagger.thesis()
        taggers["thesis preset, no dialogue"] = Tagger.thesis(dialogue=False)
    sections = reports.report(taggers, stories, *how)
    return sections | {"Calibration": _segment_calibration(*held_out_graphs(tagger, stories, *how))}


def fitted_segments_report(tagger: Tagger, stories: Sequence[Story], **decoding: Any) -> Report:
    """Score a fitted tagger on the segments as given, and on their text alone."""
    scored = [stories[index] for index in scored_indices(stories)]
    sections = reports.fitted_report(tagger, scored, **decoding)
    sections["Scores"] = [{"input": "as given"} | row for row in sections["Scores"]]
    if tagger.features_ is None and any(segment.focus for story in scored for segment in story.segments):
        bare = reports.fitted_report(tagger, list(map(without_focus, scored)), **decoding)
        sections["Scores"] += [{"input": "no focus or position"} | row for row in bare["Scores"]]
    return sections | {"Calibration": _segment_calibration(scored, list(map(tagger.compile, scored)))}


def _segment_calibration(stories: Sequence[Story], graphs: "Sequence[FactorGraph]") -> list[dict[str, Any]]:
    """Of each labelled segment's likeliest function."""
    marginals = np.concatenate([graph.posterior().marginals for graph in graphs])
    gold = np.array([label or "" for story in stories for label in story.labels])
    right = np.array(FUNCTIONS)[marginals.argmax(axis=1)] == gold
    return calibration(marginals.max(axis=1)[gold != ""].tolist(), right[gold != ""].tolist())


def spans_report(tagger: Tagger, stories: Sequence[Story], ablate: bool, *how: Any) -> Report:
    """Cross-validate on whole tales. `how` is the folds, jobs and scheduler."""
    taggers = {f"{tagger.preset} preset": tagger}
    taggers |= (
        _ablations(tagger, ["correction", "context", "knn", "position", "markov", "rate", "crowding"]) if ablate else {}
    )
    return _span_sections(evaluate_many_spans(taggers, stories, *how))


def fitted_spans_report(tagger: Tagger, stories: Sequence[Story]) -> Report:
    return _span_sections({"as fitted": evaluate_fitted_spans(tagger, stories)})


def _span_sections(results: Mapping[str, SpanEvaluation]) -> Report:
    main = next(iter(results.values()))
    probabilities = [span.probability for spans in main.spans for span in spans]
    return {
        "Scores": [{"tagger": name} | result.summary() for name, result in results.items()],
        "Calibration": calibration(probabilities, [each for tale in main.right for each in tale]),
    }


def pretraining_report(pretraining: Pretraining) -> Report:
    """How the tales fared under the parts that were fitted without them."""
    folds = [(Tagger().with_parts(parts), stories) for parts, stories in pretraining.held_out]
    tales = [story for _, stories in folds for story in stories]
    segments = []
    for name, form in (("as given", list), ("no focus or position", lambda stories: map(without_focus, stories))):
        predicted = [each for tagger, stories in folds for each in evaluate_fitted(tagger, form(stories)).predicted]
        segments.append({"input": name} | Evaluation(tales, predicted).summary())
    spans = [each for tagger, stories in folds for each in evaluate_fitted_spans(tagger, stories).spans]
    return {"Held-out segments": segments, "Held-out whole tales": [SpanEvaluation(tales, spans).summary()]}
