"""The tables that `pgm-narr evaluate` prints, as titled lists of records. `how` is the folds, jobs and scheduler."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.evaluation import paired_test
from pgm_narr.tagging.scoring import validation
from pgm_narr.tagging.scoring.baselines import baselines_of
from pgm_narr.tagging.scoring.results import Evaluation, SpanEvaluation, calibration
from pgm_narr.tagging.story import Story, whole_tales

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph

Tables = dict[str, list[dict[str, Any]]]


def score_rows(results: Mapping[str, Evaluation], main: Evaluation) -> list[dict[str, Any]]:
    """`p_value` is that of a row's difference from the main tagger."""
    return [
        {"tagger": name}
        | result.summary()
        | {"p_value": None if result is main else paired_test(main.gold, main.predicted, result.predicted).p_value}
        for name, result in results.items()
    ]


def segments_report(taggers: Mapping[str, Any], stories: Sequence[Story], calibrated: bool, **how: Any) -> Tables:
    """Cross-validate the taggers and the baselines on the segments alone. The first tagger is the main one."""
    stories = [replace(story, text=None) for story in stories]
    name, tagger = next(iter(taggers.items()))
    scheme, ask_first = validation.scheme_of(tagger, stories), _labels_and_guesses if calibrated else None
    taggers = {**taggers, **baselines_of(scheme)}
    scored, answers = validation.held_out(validation.labels_of, taggers, stories, **how, ask_first=ask_first)
    answers[name], guesses = map(list, zip(*answers[name], strict=True)) if calibrated else (answers[name], [])
    results = {each: Evaluation(scored, predicted, scheme) for each, predicted in answers.items()}
    main = results[name]
    sections = {"Scores": score_rows(results, main), f"By {scheme.kind}": main.per_function()}
    return sections | ({"Calibration": _calibration(scored, guesses)} if calibrated else {})


def fitted_segments_report(tagger: Any, stories: Sequence[Story], calibrated: bool) -> Tables:
    """Score a fitted tagger on the segments as given and, if it reads text, on their text alone."""
    scored = validation.scored_stories(tagger, stories)
    forms = {"as given": scored}
    if calibrated and any(segment.focus for story in scored for segment in story.segments):
        forms["no focus or position"] = list(map(without_focus, scored))
    scheme = validation.scheme_of(tagger, scored)
    results = {name: Evaluation(scored, tagger.predict(form), scheme) for name, form in forms.items()}
    sections = {
        "Scores": [({"input": name} if calibrated else {}) | result.summary() for name, result in results.items()],
        f"By {scheme.kind}": results["as given"].per_function(),
    }
    if calibrated:
        sections["Calibration"] = _calibration(scored, list(map(_guesses, validation.graphs_of(tagger, scored))))
    return sections


def without_focus(story: Story) -> Story:
    return replace(story, segments=[replace(each, focus="", position=None) for each in story.segments], text=None)


def _guesses(graph: "FactorGraph") -> list[tuple[str, float]]:
    """Each segment's likeliest label, with its probability."""
    marginals = graph.posterior().marginals
    return [(graph.labels[np.argmax(row)], float(row.max())) for row in marginals]


def _labels_and_guesses(tagger: Any, stories: list[Story]) -> list[Any]:
    return list(zip(tagger.predict(stories), map(_guesses, validation.graphs_of(tagger, stories)), strict=True))


def _calibration(stories: Sequence[Story], guesses: Sequence[Any]) -> list[dict[str, Any]]:
    outcomes = [
        (probability, guess == label)
        for story, own in zip(stories, guesses, strict=True)
        for label, (guess, probability) in zip(story.labels, own, strict=True)
        if label
    ]
    return calibration([probability for probability, _ in outcomes], [right for _, right in outcomes])


def spans_report(taggers: Mapping[str, Any], stories: Sequence[Story], **how: Any) -> Tables:
    """Cross-validate on whole tales. The first tagger is the main one."""
    scored, found = validation.held_out(validation.spans_of, taggers, whole_tales(stories), **how)
    return _span_tables({name: SpanEvaluation(scored, spans) for name, spans in found.items()})


def fitted_spans_report(tagger: Any, stories: Sequence[Story]) -> Tables:
    return _span_tables({"as fitted": validation.evaluate_fitted_spans(tagger, stories)})


def _span_tables(results: Mapping[str, SpanEvaluation]) -> Tables:
    main = next(iter(results.values()))
    probabilities = [span.probability for spans in main.spans for span in spans]
    return {
        "Scores": [{"tagger": name} | result.summary() for name, result in results.items()],
        "Calibration": calibration(probabilities, [each for tale in main.right for each in tale]),
    }
