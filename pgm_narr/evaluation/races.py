"""How `compare` judges decoders and marginal algorithms: a record for each graph, and a summary of them."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import LimitError, SearchFailed, Unsupported
from pgm_narr.evaluation.metrics import Grouped, accuracy

if TYPE_CHECKING:
    from pgm_narr.graph import FactorGraph

_TOLERANCE = 1e-9  # relative: the same scores added in another order
_REFERENCE_PARTICLES, _REFERENCE_CELLS = 160_000, 50_000_000

Entrant = tuple[Any, dict[str, Any]]  # an algorithm and its options
Ruling = dict[str, Any]


class Attempt(NamedTuple):
    found: Any  # a `Decoding` or a `Posterior`; None if there is no answer
    seconds: float
    note: str = ""  # why there is none


def _timed(query: Callable[..., Any], entrant: Entrant) -> Attempt:
    started = time.perf_counter()
    try:
        return Attempt(query(entrant[0], **entrant[1]), time.perf_counter() - started)
    except (SearchFailed, Unsupported, LimitError) as error:
        return Attempt(None, time.perf_counter() - started, str(error))


class DecoderRace:
    """The errors of the search are told from those of the model."""

    kind = "decoder"
    usual = (*(("beam", {"width": width}) for width in (1, 10, 100, 1_000, 10_000)), "exact")

    def reference(self, graph: "FactorGraph", time_limit: float) -> Entrant:
        return "auto", {"time_limit": time_limit}

    def attempt(self, graph: "FactorGraph", entrant: Entrant) -> Attempt:
        return _timed(graph.decode, entrant)

    def judge(self, graph: "FactorGraph", attempts: list[Attempt], gold: Sequence[Any] | None) -> list[Ruling]:
        """Of all attempts but the first, which is the reference."""
        scores = [graph.score(found.labels) if found else -math.inf for found, _, _ in attempts]  # one may misreport
        best, reference, verdicts = max(scores), attempts[0].found, []
        for (found, seconds, note), score in zip(attempts[1:], scores[1:], strict=True):
            missed = score == -math.inf or score < best - _TOLERANCE * max(1.0, abs(best))
            labels, stats = (list(found.labels), found.stats) if found else ([None] * graph.length, {})
            verdict = {
                "width": stats.get("width"),
                "seconds": seconds,
                "nodes": stats.get("nodes", math.nan),
                "score": score,
                "score_gap": math.nan if note else best - score if missed else 0.0,
                "search_error": missed,
                "proved": not missed and found.optimal,
                "optimum_known": bool(reference and reference.optimal),
                "labels": labels,
                "note": note,
            }
            if gold is not None:
                hits = [truth == guess for truth, guess in zip(gold, labels, strict=True) if truth is not None]
                verdict |= {"model_error": not missed and not all(hits), "accuracy": _mean(hits)}
            verdicts.append(verdict)
        return verdicts

    def summary(self, rows: list[Ruling], gold: Grouped | None) -> Ruling:
        nodes = [row["nodes"] for row in rows if not math.isnan(row["nodes"])]
        return {
            "width": next(iter(_answered(rows, "width")), None),
            "seconds": sum(row["seconds"] for row in rows),
            "nodes": sum(nodes) if nodes else None,
            "score_gap": _mean(_answered(rows, "score_gap")),
            "search_errors": sum(row["search_error"] for row in rows),
            **({} if gold is None else {"model_errors": sum(row["model_error"] for row in rows)}),
            **_accuracy(rows, gold),
            "proved": sum(row["proved"] for row in rows),
            **_failures(rows, optimum_known=sum(row["optimum_known"] for row in rows)),
        }


class MarginalRace:
    """A graph's error is that of its worst marginal."""

    kind = "algorithm"
    usual = ("particles", "bp", "mean_field", "gibbs")

    def reference(self, graph: "FactorGraph", time_limit: float) -> Entrant:
        """Exact where that is cheap. Its seed is not the default, so that it shares no luck with an entrant."""
        return "auto", {"particles": min(_REFERENCE_PARTICLES, _REFERENCE_CELLS // max(graph.length, 1)), "seed": 1}

    def attempt(self, graph: "FactorGraph", entrant: Entrant) -> Attempt:
        return _timed(graph.posterior, entrant)

    def judge(self, graph: "FactorGraph", attempts: list[Attempt], gold: Sequence[Any] | None) -> list[Ruling]:
        truth, _, why_not = attempts[0]
        return [
            {
                "seconds": seconds,
                "marginal_error": _distance(found, truth, "marginals"),
                "log_partition_error": _distance(found, truth, "log_partition"),
                "stated_error": found.standard_error if found else math.nan,
                "reference_error": truth.standard_error if truth else math.inf,
                "labels": graph.labels.names(found.marginals.argmax(axis=1)) if found else [None] * graph.length,
                "note": note or (why_not and f"no reference: {why_not}"),
            }
            for found, seconds, note in attempts[1:]
        ]

    def summary(self, rows: list[Ruling], gold: Grouped | None) -> Ruling:
        return {
            "seconds": sum(row["seconds"] for row in rows),
            "marginal_error": _mean(_answered(rows, "marginal_error")),
            "worst_error": max(_answered(rows, "marginal_error"), default=math.nan),
            "log_partition_error": _mean(_answered(rows, "log_partition_error")),
            "stated_error": _mean(_answered(rows, "stated_error")),
            **_accuracy(rows, gold),
            **_failures(rows, reference_error=max(row["reference_error"] for row in rows)),
        }


def _distance(found: Any, truth: Any, name: str) -> float:
    errors = np.abs(getattr(found, name) - getattr(truth, name)) if found and truth else math.nan
    return float(np.max(errors, initial=0))


def _answered(rows: list[Ruling], column: str) -> list[Any]:
    return [row[column] for row in rows if not row["note"]]


def _mean(values: list[Any]) -> float:
    return float(np.mean(values)) if values else math.nan


def _accuracy(rows: list[Ruling], gold: Grouped | None) -> Ruling:
    return {} if gold is None else accuracy(gold, [row["labels"] for row in rows]).columns("accuracy")


def _failures(rows: list[Ruling], **of_the_reference: Any) -> Ruling:
    notes = [row["note"] for row in rows if row["note"]]
    return {"failed": len(notes), "graphs": len(rows), **of_the_reference, "note": notes[0] if notes else ""}
