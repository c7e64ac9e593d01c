"""Tables, and "each label at most once", beside general solvers: one thread, one run, after checking the answers.

Usage: python benchmarks/beyond_the_chain.py DATA/decoding [thesis thesis_peers chain once]

`thesis_peers` is `thesis` with both solvers, which take up to 40 s for each of its graphs.
"""

from timing import timed

# isort: split

import sys
import tempfile
from pathlib import Path

import numpy as np
from decoding_cases import case_model, drawn_cases, load_cases
from engine import SOLVER_SECONDS

import pgm_narr as pn

LENGTH, LABELS, TABLES = 30, 34, 10


def with_tables(folder, graph_of):
    """The folder's four stories of 30 segments, and four drawn like them, each with its own normal pair tables."""
    cases = load_cases(folder, "long-30-*") | drawn_cases(load_cases(folder, "tale-*"), LENGTH, 4, seed=2)
    random = np.random.default_rng(100)
    for name, case in cases.items():
        pairs = [random.choice(LENGTH, 2, replace=False) for _ in range(TABLES)]
        yield (
            name,
            graph_of(case).with_factors(*(pn.Table(pair, random.normal(size=(LABELS, LABELS))) for pair in pairs)),
        )


def ours(graph, method="auto", repeats=1):
    best, seconds = timed(lambda: graph.with_factors().decode(method), repeats)
    assert best.optimal
    return best.score, seconds


def toulbar2(graph, repeats=1):
    """Its score, or None if it was stopped, and the time of its search alone."""
    import pytoulbar2

    runs = []
    with tempfile.TemporaryDirectory() as folder:
        graph.to_uai(path := Path(folder, "graph.uai"))
        for _ in range(repeats):
            network = pytoulbar2.CFN(resolution=6, verbose=-1)
            network.Read(str(path))
            runs.append(timed(lambda network=network: network.Solve(timeLimit=SOLVER_SECONDS)))
    solved, seconds = runs[0][0], min(taken for _, taken in runs)
    if not solved or network.Option.limited:
        return None, SOLVER_SECONDS
    return graph.score(graph.labels.names(np.array(solved[0][: graph.length]))), seconds


def highs(graph):
    try:
        best, seconds = timed(lambda: graph.decode("ilp", time_limit=SOLVER_SECONDS))
    except pn.SearchFailed:
        return None, SOLVER_SECONDS
    return (best.score, seconds) if best.optimal else (None, SOLVER_SECONDS)


def race(name, own, rivals):
    """A solver that is stopped counts as if it had finished then, which favours it."""
    assert all(score is None or abs(score - own[0]) < 1e-3 for score, _ in rivals.values()), (name, own, rivals)
    shown = [f"{peer} {'stopped' if score is None else f'{taken:.4f} s'}" for peer, (score, taken) in rivals.items()]
    print(f"{name}: ours {own[1]:.4f} s", *shown, sep=", ", flush=True)
    return min((taken for _, taken in rivals.values()), default=SOLVER_SECONDS) / own[1]


def conclude(job, ratios):
    print(f"{job}: {np.exp(np.log(ratios).mean()):.1f} times as fast (geometric mean); at least {min(ratios):.1f}")


def thesis(folder, solvers=()):
    graphs = dict(with_tables(folder, lambda case: case_model(case).compile(case["unary"])))
    next(iter(graphs.values())).decode(node_limit=100_000)
    ratios = [
        race(name, ours(graph), {each.__name__: each(graph) for each in solvers}) for name, graph in graphs.items()
    ]
    conclude(f"the thesis's product with tables, against {'the faster solver' if solvers else 'the cap'}", ratios)


def thesis_peers(folder):
    thesis(folder, (toulbar2, highs))


def chain(folder):
    def plain(case):
        return pn.FactorGraph(range(LABELS), [pn.Unary(case["unary"]), case_model(case).experts[1]])

    graphs = with_tables(folder, plain)
    conclude(
        "a chain with tables",
        [race(name, ours(each, repeats=7), {"toulbar2": toulbar2(each, 3)}) for name, each in graphs],
    )


def once(_):
    random, ratios = np.random.default_rng(0), []
    pn.FactorGraph("a", [], 1).decode("ilp")
    for length in 40, 100, 200:
        tables = {"drawn": random.normal(size=(length, length)), "rank one": np.outer(*random.normal(size=(2, length)))}
        for kind, scores in tables.items():
            graph = pn.FactorGraph(range(length), [pn.Unary(scores), pn.Counts([[0, 0, -np.inf]] * length)])
            ratios.append(race(f"{length} positions, {kind}", ours(graph, repeats=3), {"ilp": highs(graph)}))
    conclude("each label at most once", ratios)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    sections = {section.__name__: section for section in (thesis, thesis_peers, chain, once)}
    for chosen in sys.argv[2:] or ("thesis", "chain", "once"):
        sections[chosen](sys.argv[1])
