"""How marginal algorithms are run and judged in `compare`."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import LimitError, SearchFailed, Unsupported
from pgm_narr.evaluation.metrics import accuracy

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph
    from pgm_narr.lattice import Posterior

ALGORITHMS = ("particles", "bp", "mean_field", "gibbs")
_REFERENCE_PARTICLES, _REFERENCE_CELLS = 160_000, 50_000_000


class Attempt(NamedTuple):
    found: "Posterior | None"
    seconds: float
    length: int
    note: str = ""  # why there is no answer


def reference(graph: "FactorGraph") -> tuple[str, dict[str, Any]]:
    """Exact where that is cheap. Its seed is not the default, so that it shares no luck with an entrant."""
    return "auto", {"particles": min(_REFERENCE_PARTICLES, _REFERENCE_CELLS // max(graph.length, 1)), "seed": 1}


def attempt(graph: "FactorGraph", method: Any, options: Mapping[str, Any]) -> Attempt:
    started = time.perf_counter()
    try:
        return Attempt(graph.posterior(method, **options), time.perf_counter() - started, graph.length)
    except (SearchFailed, Unsupported, LimitError) as error:
        return Attempt(None, time.perf_counter() - started, graph.length, str(error))


def judged(own: Attempt, rivals: list[Attempt], gold: Sequence[Any] | None) -> dict[str, Any]:
    """The first of the `rivals` is the reference."""
    found, truth = own.found, rivals[0].found
    record: dict[str, Any] = {"seconds": own.seconds, "marginal_error": math.nan, "log_partition_error": math.nan}
    if found and truth:
        record["marginal_error"] = float(np.abs(found.marginals - truth.marginals).max(initial=0))
        record["log_partition_error"] = abs(found.log_partition - truth.log_partition)
    record |= {
        "stated_error": found.standard_error if found else math.nan,
        "reference_error": truth.standard_error if truth else math.inf,
        "labels": [found.labels[each] for each in found.marginals.argmax(axis=1)] if found else [None] * own.length,
        "note": own.note or (rivals[0].note and f"no reference: {rivals[0].note}"),
    }
    return record


def summary(rows: list[dict[str, Any]], gold: Sequence[Sequence[Any]] | None) -> dict[str, Any]:
    answered = [row for row in rows if not row["note"]]

    def over_graphs(column: str, pool: Any = np.mean) -> float:
        return float(pool([row[column] for row in answered])) if answered else math.nan

    record = {
        "algorithm": rows[0]["algorithm"],
        "seconds": sum(row["seconds"] for row in rows),
        "marginal_error": over_graphs("marginal_error"),
        "worst_error": over_graphs("marginal_error", np.max),
        "log_partition_error": over_graphs("log_partition_error"),
        "stated_error": over_graphs("stated_error"),
    }
    if gold is not None:
        record |= accuracy(gold, [row["labels"] for row in rows]).columns("accuracy")
    return record | {
        "failed": len(rows) - len(answered),
        "graphs": len(rows),
        "reference_error": max(row["reference_error"] for row in rows),
        "note": next((row["note"] for row in rows if row["note"]), ""),
    }
