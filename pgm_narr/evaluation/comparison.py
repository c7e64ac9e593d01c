"""Race decoders on the same graphs, and tell the errors of the search from those of the model."""

import json
import math
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_narr.core.errors import InputError, LimitError, SearchFailed, Unsupported
from pgm_narr.core.parallel import imap
from pgm_narr.evaluation.metrics import accuracy

if TYPE_CHECKING:
    import pandas

    from pgm_narr.graph import FactorGraph

BEAM_WIDTHS = (1, 10, 100, 1_000, 10_000)
_TOLERANCE = 1e-9  # relative: the same scores added in another order

Decoder = tuple[Any, dict[str, Any]]
Gold = Sequence[Sequence[Any]]


def parse_decoder(spec: Any) -> Decoder:
    """A decoder and its options, from a name, a function, `(either, options)`, or text: "beam:width=100,merge"."""
    if isinstance(spec, tuple | list) and len(spec) == 2 and isinstance(spec[1], Mapping):
        method, options = parse_decoder(spec[0])
        return method, options | dict(spec[1])
    if isinstance(spec, partial) and not spec.args:
        return spec.func, dict(spec.keywords)
    if callable(spec):
        return spec, {}
    if not isinstance(spec, str):
        raise InputError(f"a decoder is a name, a function, or one of them with a dict of options, not {spec!r:.100}")
    name, _, listed = spec.partition(":")
    pairs = (option.partition("=") for option in listed.split(",") if option.strip())
    return name.strip(), {key.strip().replace("-", "_"): _value(text) if sign else True for key, sign, text in pairs}


def _value(text: str) -> Any:
    for convert in (int, float, json.loads):
        with suppress(ValueError, RecursionError):
            return convert(text.lower().replace("none", "null"))
    return text.strip()


def _titled(decoders: Any) -> dict[str, Decoder]:
    if decoders is None:
        decoders = [*(("beam", {"width": width}) for width in BEAM_WIDTHS), "exact"]
    if isinstance(decoders, Mapping):
        return {title: parse_decoder(spec) for title, spec in decoders.items()}
    from pgm_narr.graph import unique_names

    parsed = [
        parse_decoder(spec) for spec in ([decoders] if isinstance(decoders, str) or callable(decoders) else decoders)
    ]
    return dict(zip(unique_names(_title(*decoder) for decoder in parsed), parsed, strict=True))


def _title(method: Any, options: Mapping[str, Any]) -> str:
    name = method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
    return name + (f"({', '.join(f'{key}={value}' for key, value in options.items())})" if options else "")


class _Attempt(NamedTuple):
    labels: list[Any]
    score: float
    optimal: bool = False
    seconds: float = math.nan
    nodes: float = math.nan
    width: int | None = None
    note: str = ""  # why there is no answer


def _attempt(graph: "FactorGraph", method: Any, options: Mapping[str, Any]) -> _Attempt:
    fresh = graph.with_factors()  # or one decoder would gain from tables that another left on the lattice
    started = time.perf_counter()
    try:
        result = fresh.decode(method, **options)
    except (SearchFailed, Unsupported, LimitError) as error:
        return _Attempt([None] * graph.length, -math.inf, seconds=time.perf_counter() - started, note=str(error))
    seconds, stats = time.perf_counter() - started, result.stats
    score = graph.score(result.labels)  # a decoder under test may misreport its own
    return _Attempt(
        list(result.labels), score, result.optimal, seconds, stats.get("nodes", math.nan), stats.get("width")
    )


class _Race:
    """Runs the reference search, then every decoder. Each process first loads its kernels on one small graph."""

    def __init__(self, decoders: list[Decoder], time_limit: float, warm_up: "FactorGraph") -> None:
        self.decoders = [("auto", {"time_limit": time_limit}), *decoders]
        self.cold = [warm_up]

    def __call__(self, graph: "FactorGraph") -> list[_Attempt]:
        graphs, self.cold = [*self.cold, graph], []
        return [[_attempt(each, *decoder) for decoder in self.decoders] for each in graphs][-1]


def _falls_short(score: float, best: float) -> bool:
    return score == -math.inf or score < best - _TOLERANCE * max(1.0, abs(best))


def compare_records(
    graphs: Iterable["FactorGraph"],
    decoders: Any = None,
    gold: Gold | None = None,
    *,
    per_graph: bool = False,
    time_limit: float = 10.0,
    jobs: int = 1,
    scheduler: str | None = None,
) -> list[dict[str, Any]]:
    """The rows of `compare`, without pandas."""
    from pgm_narr.graph import FactorGraph

    graphs = [graphs] if isinstance(graphs, FactorGraph) else list(graphs)
    titled = _titled(decoders)
    if not graphs or not titled or not all(isinstance(graph, FactorGraph) for graph in graphs):
        raise InputError("compare needs factor graphs, such as model.compile(x) gives, and at least one decoder")
    if gold is not None:
        if [len(labels) for labels in gold] != [graph.length for graph in graphs]:
            raise InputError("gold needs one list of labels for each graph, with one label or None for each position")
        for number, (graph, labels) in enumerate(zip(graphs, gold, strict=True)):
            for label in set(labels) - {None}:
                graph.labels.find(label, f"gold labels of graph {number}")
    race = _Race(list(titled.values()), time_limit, min(graphs, key=lambda graph: (graph.length < 3, graph.length)))
    attempts = list(imap(race, graphs, jobs, scheduler))
    records: list[dict[str, Any]] = []
    for column, title in enumerate(titled, 1):
        rows = [
            {"decoder": title, "graph": number} | _judged(each[column], each, None if gold is None else gold[number])
            for number, each in enumerate(attempts)
        ]
        records += rows if per_graph else [_summary(rows, gold)]
    return records


def _judged(attempt: _Attempt, rivals: list[_Attempt], gold: Sequence[Any] | None) -> dict[str, Any]:
    best = max(rival.score for rival in rivals)
    missed = _falls_short(attempt.score, best)
    record = {
        "width": attempt.width,
        "seconds": attempt.seconds,
        "nodes": attempt.nodes,
        "score": attempt.score,
        "score_gap": math.nan if attempt.note else best - attempt.score if missed else 0.0,
        "search_error": missed,
        "proved": attempt.optimal and not missed,
        "optimum_known": rivals[0].optimal,
        "labels": attempt.labels,
        "note": attempt.note,
    }
    if gold is not None:
        hits = [truth == guess for truth, guess in zip(gold, attempt.labels, strict=True) if truth is not None]
        record |= {"model_error": not missed and not all(hits), "accuracy": float(np.mean(hits)) if hits else math.nan}
    return record


def _summary(rows: list[dict[str, Any]], gold: Gold | None) -> dict[str, Any]:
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


def compare(
    graphs: Iterable["FactorGraph"], decoders: Any = None, gold: Gold | None = None, **options: Any
) -> "pandas.DataFrame":
    """One row for each decoder: its total time and nodes, mean score gap, errors and, given `gold` labels, accuracy.

    `decoders` lists what `parse_decoder` takes, or maps titles to them; by default, beams of 1 to 10,000 and `exact`.
    A graph is a search error if the answer scores below the best known, or if there is none (`failed`; `note` says
    why). It is a model error if the answer is a best one and still differs from the gold labels. The best score comes
    from an exact search of at most `time_limit` seconds a graph; `optimum_known` counts where that finished.

    `per_graph=True` gives a row for each decoder and graph. `jobs` and `scheduler` share the graphs out.
    """
    import pandas

    return pandas.DataFrame(compare_records(graphs, decoders, gold, **options))
