"""Race decoders, or marginal algorithms, on the same graphs."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.parallel import imap
from pgm_narr.evaluation.metrics import Grouped
from pgm_narr.evaluation.races import DecoderRace, Entrant, MarginalRace, Ruling

if TYPE_CHECKING:
    import pandas

    from pgm_narr.graph import FactorGraph

_RACES: dict[str, DecoderRace | MarginalRace] = {"decode": DecoderRace(), "marginals": MarginalRace()}


def parse_decoder(spec: Any) -> Entrant:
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


def _titled(decoders: Any) -> dict[str, Entrant]:
    if isinstance(decoders, Mapping):
        return {title: parse_decoder(spec) for title, spec in decoders.items()}
    from pgm_narr.graph import unique_names

    parsed = list(map(parse_decoder, [decoders] if isinstance(decoders, str) or callable(decoders) else decoders))
    return dict(zip(unique_names(_title(*decoder) for decoder in parsed), parsed, strict=True))


def _title(method: Any, options: Mapping[str, Any]) -> str:
    name = method if isinstance(method, str) else getattr(method, "__name__", type(method).__name__)
    return name + (f"({', '.join(f'{key}={value}' for key, value in options.items())})" if options else "")


def _run(race: Any, entrants: list[Entrant], time_limit: float, cold: list["FactorGraph"], case: Any) -> list[Ruling]:
    """The reference, then every entrant. Each process first loads their kernels on the `cold` graph."""
    while cold:
        small = cold.pop()
        for entrant in entrants:
            race.attempt(small, entrant)
    graph, gold = case
    # A copy for each, or one would gain from tables that another left on the lattice.
    attempts = [race.attempt(graph.with_factors(), each) for each in (race.reference(graph, time_limit), *entrants)]
    return race.judge(graph, attempts, gold)


def compare_records(
    graphs: Iterable["FactorGraph"],
    decoders: Any = None,
    gold: Grouped | None = None,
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
    if query not in _RACES:
        raise unknown("query", query, _RACES)
    race = _RACES[query]
    titled, kind = _titled(race.usual if decoders is None else decoders), race.kind
    if not graphs or not titled or not all(isinstance(graph, FactorGraph) for graph in graphs):
        raise InputError(f"compare needs factor graphs, such as model.compile(x) gives, and at least one {kind}")
    if gold is not None:
        if [len(labels) for labels in gold] != [graph.length for graph in graphs]:
            raise InputError("gold needs one list of labels for each graph, with one label or None for each position")
        for number, (graph, labels) in enumerate(zip(graphs, gold, strict=True)):
            for label in set(labels) - {None}:
                graph.labels.find(label, f"gold labels of graph {number}")
    cold = [min(graphs, key=lambda graph: (graph.length < 3, graph.length))]
    cases = zip(graphs, [None] * len(graphs) if gold is None else gold, strict=True)
    verdicts = imap(partial(_run, race, list(titled.values()), time_limit, cold), cases, jobs, scheduler)
    records: list[dict[str, Any]] = []
    for title, own in zip(titled, zip(*verdicts, strict=True), strict=True):
        rows = [{kind: title, "graph": number} | verdict for number, verdict in enumerate(own)]
        records += rows if per_graph else [{kind: title} | race.summary(rows, gold)]
    return records


def compare(
    graphs: Iterable["FactorGraph"], decoders: Any = None, gold: Grouped | None = None, **options: Any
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
