"""How decoders are run and judged in `compare`: the errors of the search are told from those of the model."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import LimitError, SearchFailed, Unsupported
from pgm_narr.evaluation.metrics import accuracy

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph

ALGORITHMS = (*(("beam", {"width": width}) for width in (1, 10, 100, 1_000, 10_000)), "exact")
_TOLERANCE = 1e-9  # relative: the same scores added in another order


class Attempt(NamedTuple):
    labels: list[Any]
    score: float
    optimal: bool = False
    seconds: float = math.nan
    nodes: float = math.nan
    width: int | None = None
    note: str = ""  # why there is no answer


def attempt(graph: "FactorGraph", method: Any, options: Mapping[str, Any]) -> Attempt:
    started = time.perf_counter()
    try:
        result = graph.decode(method, **options)
    except (SearchFailed, Unsupported, LimitError) as error:
        return Attempt([None] * graph.length, -math.inf, seconds=time.perf_counter() - started, note=str(error))
    seconds, stats = time.perf_counter() - started, result.stats
    score = graph.score(result.labels)  # a decoder under test may misreport its own
    return Attempt(
        list(result.labels), score, result.optimal, seconds, stats.get("nodes", math.nan), stats.get("width")
    )


def _falls_short(score: float, best: float) -> bool:
    return score == -math.inf or score < best - _TOLERANCE * max(1.0, abs(best))


def judged(own: Attempt, rivals: list[Attempt], gold: Sequence[Any] | None) -> dict[str, Any]:
    best = max(rival.score for rival in rivals)
    missed = _falls_short(own.score, best)
    record = {
        "width": own.width,
        "seconds": own.seconds,
        "nodes": own.nodes,
        "score": own.score,
        "score_gap": math.nan if own.note else best - own.score if missed else 0.0,
        "search_error": missed,
        "proved": own.optimal and not missed,
        "optimum_known": rivals[0].optimal,
        "labels": own.labels,
        "note": own.note,
    }
    if gold is not None:
        hits = [truth == guess for truth, guess in zip(gold, own.labels, strict=True) if truth is not None]
        record |= {"model_error": not missed and not all(hits), "accuracy": float(np.mean(hits)) if hits else math.nan}
    return record


def summary(rows: list[dict[str, Any]], gold: Sequence[Sequence[Any]] | None) -> dict[str, Any]:
    answered = [row for row in rows if not row["note"]]
    nodes = [row["nodes"] for row in rows if not math.isnan(row["nodes"])]
    record = {
        "decoder": rows[0]["decoder"],
        "width": answered[0]["width"] if answered else None,
        "seconds": sum(row["seconds"] for row in rows),
        "nodes": sum(nodes) if nodes else None,
        "score_gap": float(np.mean([row["score_gap"] for row in answered])) if answered else math.nan,
        "search_errors": sum(row["search_error"] for row in rows),
    }
    if gold is not None:
        record["model_errors"] = sum(row["model_error"] for row in rows)
        record |= accuracy(gold, [row["labels"] for row in rows]).columns("accuracy")
    return record | {
        "proved": sum(row["proved"] for row in rows),
        "failed": len(rows) - len(answered),
        "graphs": len(rows),
        "optimum_known": sum(row["optimum_known"] for row in rows),
        "note": next((row["note"] for row in rows if row["note"]), ""),
    }
