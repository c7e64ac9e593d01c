"""The thesis's protocol: each story is left out in turn, beside two baselines."""

from collections.abc import Mapping, Sequence
from typing import Any

from pgm_narr.propp.scheme import SCHEME
from pgm_narr.propp.thesis.published import ALL_FOUR, published_accuracy, thesis_ablation
from pgm_narr.tagging.scoring.baselines import baselines_of
from pgm_narr.tagging.scoring.reports import Tables, score_rows
from pgm_narr.tagging.scoring.validation import evaluate_many, held_out_graphs
from pgm_narr.tagging.story import Story

__all__ = ["baselines", "evaluate_many", "held_out_graphs", "thesis_report"]


def baselines() -> dict[str, Any]:
    return baselines_of(SCHEME)


def thesis_report(
    scenarios: Mapping[str, Sequence[Story]],
    ablate: bool = False,
    folds: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **params: Any,
) -> Tables:
    """The thesis's table 4.12, or its last row, beside the published figures. `params` go to `Tagger.thesis`."""
    taggers = {name: each for name, each in thesis_ablation(**params).items() if ablate or name == ALL_FOUR}
    sections: Tables = {}
    for scenario, stories in scenarios.items():
        results = evaluate_many(taggers | baselines(), stories, folds, jobs, scheduler)
        sections[f"Scenario: {scenario}"] = [
            {"tagger": row["tagger"], "published": published_accuracy(row["tagger"], scenario)} | row
            for row in score_rows(results, results[ALL_FOUR])
        ]
        if not ablate:
            sections[f"By function: {scenario}"] = results[ALL_FOUR].per_function()
    return sections
