"""Race decoders, or marginal algorithms, on the same graphs."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.parallel import imap
from pgm_narr.evaluation import decoder_race, marginal_race

if TYPE_CHECKING:
    import pandas

    from pgm_narr.graph import FactorGraph

QUERIES = ("decode", "marginals")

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


class _Race:
    """Runs the reference, then every entrant. Each process first loads their kernels on one small graph."""

    def __init__(self, query: str, entrants: list[Decoder], time_limit: float, warm_up: "FactorGraph") -> None:
        self.query, self.entrants, self.time_limit, self.cold = query, entrants, time_limit, [warm_up]

    def __call__(self, graph: "FactorGraph") -> list[Any]:
        attempt: Callable[..., Any] = decoder_race.attempt
        reference: Decoder = "auto", {"time_limit": self.time_limit}
        if self.query == "marginals":
            attempt, reference = marginal_race.attempt, marginal_race.reference(graph)
        while self.cold:
            small = self.cold.pop()
            for entrant in self.entrants:
                attempt(small, *entrant)
        # A copy for each, or one would gain from tables that another left on the lattice.
        return [attempt(graph.with_factors(), *each) for each in (reference, *self.entrants)]


def compare_records(
    graphs: Iterable["FactorGraph"],
    decoders: Any = None,
    gold: Gold | None = None,
    *,
    query: str = "decode",
    per_graph: bool = False,
    time_limit: float = 10.0,
    jobs: int = 1,
    scheduler: str | None = None,
) -> list[dict[str, Any]]:
    """The rows of `compare`, without pandas."""
    from pgm_narr.graph import FactorGraph

    graphs = [graphs] if isinstance(graphs, FactorGraph) else list(graphs)
    if query not in QUERIES:
        raise unknown("query", query, QUERIES)
    judge: Any = marginal_race if query == "marginals" else decoder_race
    titled, kind = (
        _titled(judge.ALGORITHMS if decoders is None else decoders),
        "decoder" if query == "decode" else "algorithm",
    )
    if not graphs or not titled or not all(isinstance(graph, FactorGraph) for graph in graphs):
        raise InputError(f"compare needs factor graphs, such as model.compile(x) gives, and at least one {kind}")
    if gold is not None:
        if [len(labels) for labels in gold] != [graph.length for graph in graphs]:
            raise InputError("gold needs one list of labels for each graph, with one label or None for each position")
        for number, (graph, labels) in enumerate(zip(graphs, gold, strict=True)):
            for label in set(labels) - {None}:
                graph.labels.find(label, f"gold labels of graph {number}")
    race = _Race(
        query, list(titled.values()), time_limit, min(graphs, key=lambda graph: (graph.length < 3, graph.length))
    )
    attempts = list(imap(race, graphs, jobs, scheduler))
    records: list[dict[str, Any]] = []
    for column, title in enumerate(titled, 1):
        rows = [
            {kind: title, "graph": number} | judge.judged(each[column], each, None if gold is None else gold[number])
            for number, each in enumerate(attempts)
        ]
        records += rows if per_graph else [judge.summary(rows, gold)]
    return records


def compare(
    graphs: Iterable["FactorGraph"], decoders: Any = None, gold: Gold | None = None, **options: Any
) -> "pandas.DataFrame":
    """One row for each decoder: its total time and nodes, mean score gap, errors and, given `gold` labels, accuracy.

    `decoders` lists what `parse_decoder` takes, or maps titles to them; by default, beams of 1 to 10,000 and `exact`.
    A graph is a search error if the answer scores below the best known, or if there is none (`failed`; `note` says
    why). It is a model error if the answer is a best one and still differs from the gold labels. The best score comes
    from an exact search of at most `time_limit` seconds a graph; `optimum_known` counts where that finished.

    With `query="marginals"` they are marginal algorithms, by default `particles`, `bp`, `mean_field` and `gibbs`. A
    graph's error is that of its worst marginal, against the exact posterior or else a long run of particles, whose own
    `reference_error` is given.

    `per_graph=True` gives a row for each decoder and graph. `jobs` and `scheduler` share the graphs out.
    """
    import pandas

    return pandas.DataFrame(compare_records(graphs, decoders, gold, **options))
