"""The tables that `pgm-narr evaluate` prints for given segments, as titled lists of records."""

from collections.abc import Mapping, Sequence
from typing import Any

from pgm_narr.evaluation import paired_test
from pgm_narr.propp.published import ALL_FOUR, published_accuracy, thesis_ablation
from pgm_narr.propp.story import Story
from pgm_narr.propp.tagger import Tagger
from pgm_narr.propp.validation import Evaluation, baselines, evaluate_many, scored_indices

Report = dict[str, list[dict[str, Any]]]


def _scores(results: Mapping[str, Evaluation], main: Evaluation) -> list[dict[str, Any]]:
    """`p_value` is that of a row's difference from the main tagger."""
    return [
        {"tagger": name}
        | result.summary()
        | {"p_value": None if result is main else paired_test(main.gold, main.predicted, result.predicted).p_value}
        for name, result in results.items()
    ]


def report(
    taggers: Mapping[str, Any],
    stories: Sequence[Story],
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
) -> Report:
    """Cross-validate the taggers and the baselines on the same folds. The first tagger is the main one."""
    results = evaluate_many({**taggers, **baselines()}, stories, folds, jobs, scheduler)
    main = next(iter(results.values()))
    return {"Scores": _scores(results, main), "By function": main.per_function()}


def fitted_report(tagger: Tagger, stories: Sequence[Story], decoder: Any = None, decoder_options: Any = None) -> Report:
    scored = [stories[index] for index in scored_indices(stories)]
    results = tagger.decode(scored, decoder, **(decoder_options or {}))
    main = Evaluation(scored, [result.labels for result in results])
    return {"Scores": [main.summary()], "By function": main.per_function()}


def thesis_report(
    scenarios: Mapping[str, Sequence[Story]],
    ablate: bool = False,
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **params: Any,
) -> Report:
    """The thesis's table 4.12, or its last row, beside the published figures. `params` go to `Tagger.thesis`."""
    taggers = {name: each for name, each in thesis_ablation(**params).items() if ablate or name == ALL_FOUR}
    sections: Report = {}
    for scenario, stories in scenarios.items():
        results = evaluate_many(taggers | baselines(), stories, folds, jobs, scheduler)
        sections[f"Scenario: {scenario}"] = [
            {"tagger": row["tagger"], "published": published_accuracy(row["tagger"], scenario)} | row
            for row in _scores(results, results[ALL_FOUR])
        ]
        if not ablate:
            sections[f"By function: {scenario}"] = results[ALL_FOUR].per_function()
    return sections
