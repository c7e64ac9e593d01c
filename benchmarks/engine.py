"""The engine beside its peers: processor time on one thread, through the public calls, if the answers agree.

Usage: python benchmarks/engine.py DATA/decoding [beam chain lattice solvers long marginals]
"""

from timing import timed

# isort: split

import resource
import sys

import engine_peers as peers
import numpy as np
from decoding_cases import case_model, drawn_cases, load_cases

import pgm_narr as pn

SOLVER_SECONDS = 20


def race(job, ours, rivals, repeats=7):
    """`rivals` maps a name to its work and to a test that its answer agrees with ours."""
    ours()
    answer, seconds = timed(ours, 3 * repeats)
    print(f"{job}: {seconds * 1e3:.1f} ms")
    for name, (work, agrees) in rivals.items():
        theirs, first = timed(work)
        assert agrees(answer, theirs), f"{name} disagrees on {job}"
        taken = first if first > 1 else min(first, timed(work, repeats)[1])
        print(f"    {name}: {taken * 1e3:.1f} ms, {taken / seconds:.1f} times ours", flush=True)


def all_of(works):
    return lambda: [work() for work in works]


def decoding(cases, method, counts=True):
    pairs = [(case_model(case, counts), case["unary"]) for case in cases.values()]
    return lambda: [model.compile(unary).decode(method).score for model, unary in pairs]


def lattices(cases):
    return [case_model(case, counts=False).compile(case["unary"]).compile() for case in cases.values()]


def beam(folder):
    tales = load_cases(folder, "tale-*")
    for name, cases in ("15 tales", tales), ("10 drawn stories of 12", drawn_cases(tales, 12, 10)):
        baseline = all_of(list(map(peers.numpy_beam, lattices(cases), [case["counts"] for case in cases.values()])))
        race(f"beam of 10,000, {name}", decoding(cases, "beam"), {"NumPy beam": (baseline, np.allclose)}, 4)
        no_worse = lambda ours, theirs: (np.array(ours) > np.array(theirs) - 1e-9).all()  # noqa: E731
        race(f"proved optimum, {name}", decoding(cases, "exact"), {"NumPy beam": (baseline, no_worse)}, 4)


def chain(_):
    random = np.random.default_rng(0)
    start, transitions = random.dirichlet(np.ones(34)), random.dirichlet(np.ones(34), 34)
    automaton = pn.Automaton(np.tile(np.arange(34), (35, 1)), np.log(np.vstack([transitions, start])), start=34)
    model = pn.ProductOfExperts(range(34), [pn.Scores(), automaton])

    def same(ours, theirs):
        return np.allclose(np.concatenate(ours), np.concatenate(theirs), atol=1e-6)

    for name, lengths in ("1,000 stories of 5 to 20", random.integers(5, 21, 1000)), ("one story of 10,000", [10_000]):
        stories = [np.log(random.dirichlet(np.ones(34), length)) for length in lengths]
        for job, ours in ("viterbi", model.predict), ("marginals", model.predict_marginals):
            rivals = {
                peer: (getattr(peers, f"{peer}_{job}")(start, transitions, stories), same)
                for peer in ("hmmlearn", "pomegranate", "torchcrf")
            }
            race(f"{job}, {name}", lambda ours=ours, stories=stories: ours(stories), rivals)


def lattice(folder):
    tales = load_cases(folder, "tale-*")
    openfst = all_of(list(map(peers.openfst_best, lattices(tales))))
    race(
        "best path on 819 states, 15 tales",
        decoding(tales, "viterbi", counts=False),
        {"OpenFst": (openfst, np.allclose)},
        3,
    )


def solvers(folder):
    """A solver that is stopped counts as if it had finished then, which favours it."""
    ratios = []
    for name, case in load_cases(folder, "tale-*").items():
        ours = decoding({name: case}, "exact")
        (score,), seconds = timed(ours, 10)
        graph = case_model(case).compile(case["unary"])

        def highs(graph=graph):
            try:
                found = graph.decode("ilp", time_limit=SOLVER_SECONDS)
            except pn.SearchFailed:
                return None
            return found.score if found.optimal else None

        results = [timed(highs), timed(peers.toulbar2_best(case, SOLVER_SECONDS))]
        assert all(answer is None or abs(answer - score) < 1e-3 for answer, _ in results), (name, score, results)
        ratios.append(min(taken for _, taken in results) / seconds)
        shown = [f"{taken:.2f} s{' (stopped)' * (answer is None)}" for answer, taken in results]
        print(f"{name}: ours {seconds * 1e3:.2f} ms, HiGHS {shown[0]}, toulbar2 {shown[1]}", flush=True)
    print(f"proved optimum with counts: {np.exp(np.log(ratios).mean()):.0f} times the faster solver (geometric mean)")


def long(folder):
    tales = load_cases(folder, "tale-*")
    decoding(load_cases(folder, "long-30-2"), "exact")()
    for length in 20, 24, 30, 40, 60, 100:
        cases = (load_cases(folder, f"long-{length}-*") if length < 100 else {}) | drawn_cases(
            tales, length, 12, length
        )
        graphs = [case_model(case).compile(case["unary"]) for case in cases.values()]
        found = [timed(lambda graph=graph: graph.decode("exact", time_limit=10)) for graph in graphs]
        gains = np.array(
            [best.score - graph.decode("beam").score for graph, (best, _) in zip(graphs, found, strict=True)]
        )
        assert gains.min() > -1e-9
        seconds = [taken for _, taken in found]
        print(
            f"{length} segments: {sum(best.optimal for best, _ in found)} of {len(found)} proved; median "
            f"{np.median(seconds):.2f} s, longest {max(seconds):.2f} s; "
            f"largest gap {max(best.gap for best, _ in found):.2f}; "
            f"the beam of 10,000 misses {(gains > 1e-9).sum()}",
            flush=True,
        )
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB")


def marginals(folder):
    rows = []
    for case in load_cases(folder, "tale-*").values():
        graph = case_model(case).compile(case["unary"])
        long_run = graph.posterior(particles=1_000_000, seed=1)
        found, seconds = timed(graph.posterior)
        rows.append(
            [np.abs(found.marginals - long_run.marginals).max(), found.standard_error, long_run.standard_error, seconds]
        )
    for name, column in zip(
        ("largest error", "stated error", "long run's error", "seconds"), np.array(rows).T, strict=True
    ):
        print(f"marginals with counts, {name}: median {np.median(column):.4f}, worst {column.max():.4f}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    sections = {section.__name__: section for section in (beam, chain, lattice, solvers, long, marginals)}
    for chosen in sys.argv[2:] or sections:
        sections[chosen](sys.argv[1])
