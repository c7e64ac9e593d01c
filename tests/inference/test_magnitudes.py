"""Scores of mixed sizes, up to the limit, against exact fractions."""

import math
import os
import subprocess
import sys

import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr.testing import all_scores, check_decoder, check_queries, random_graph

EXACT = {"auto", "viterbi", "exact", "astar", "ilp", "enumerate"}


@pytest.mark.parametrize("name", pn.DECODERS)
def test_decoder(name):
    quick = {"gibbs": {"sweeps": 5}, "bp": {"rounds": 5}}.get(name, {})
    check_decoder(name, exact=name in EXACT, huge=True, cases=80, **quick)


def test_queries():
    for seed in range(150):
        graph = random_graph(seed, huge=True)
        check_queries(graph, all_scores(graph, unrounded=True), f"graph {seed}")


@pytest.mark.parametrize("masked", [0, 5])
def test_a_wholly_masked_position_leaves_the_others_alone(masked):
    rows = np.tile([-2.0, 0, -1], (6, 1))
    rows[masked] = -1e30
    graph, others = pn.FactorGraph("abc", [pn.Unary(rows)]), np.arange(6) != masked
    model = pn.ProductOfExperts("abc", [pn.Scores()])
    assert len(graph.sample(20)) == 20
    for marginals in graph.posterior().marginals, model.predict_marginals([rows[:0], rows])[1]:
        assert marginals[others] == pytest.approx(np.tile(np.exp([-2, 0, -1]) / np.exp([-2, 0, -1]).sum(), (5, 1)))
    for labels in graph.decode().labels, model.predict([rows])[0]:
        assert set(np.array(labels)[others]) == {"b"}


def test_a_penalty_that_must_be_paid():
    graph = pn.FactorGraph("ab", [pn.Unary([[0, -1], [0, -1]]), pn.at_least("b", 3, penalty=1e20)])
    assert graph.posterior().marginals.tolist() == [[0, 1], [0, 1]]


def test_a_large_graph_claims_nothing_that_rounding_hides():
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(size=(19, 30)), np.full(30, -1e30)])
    graph = pn.FactorGraph(range(30), [pn.Unary(rows), pn.Counts(random.normal(size=(30, 4)))])
    assert not graph.decode("exact", node_limit=10_000).optimal
    assert graph.posterior(particles=80).standard_error == math.inf


@pytest.mark.parametrize(
    "make",
    [
        lambda: pn.Unary([[0, -1e300]]),
        lambda: pn.Unary([[0, 1]], weight=1e300),
        lambda: pn.FactorGraph("a", [pn.Global(lambda labels: -1e308)], 1).decode(),
    ],
)
def test_sizes_whose_sums_could_overflow_are_refused(make):
    with pytest.raises(pn.InputError, match=r"1e\+100"):
        make()


CHECKED_RUN = """
import pgm_narr as pn
from pgm_narr.testing import *
for huge in False, True:
    for name in "exact", "beam", "dual", "bp", "gibbs":
        check_decoder(name, huge=huge, cases=30, **{"gibbs": {"sweeps": 2}, "bp": {"rounds": 2}}.get(name, {}))
    for name, options in ("particles", {"particles": 16}), ("bp", {}), ("mean_field", {}):
        check_posterior(name, huge=huge, cases=30, **options)
    for seed in range(40):
        graph = random_graph(seed, huge=huge)
        check_queries(graph, all_scores(graph, unrounded=True))
wide = pn.FactorGraph(range(70), [pn.Table([0, 2], [range(70)] * 70), pn.Counts([[0, 1, 0]] * 70)], 201)
wide.decode("beam", width=2000)
pn.FactorGraph(wide.labels, wide.factors[:1], 201).decode()
"""


def test_no_kernel_reads_past_an_array(tmp_path):
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_OPT": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", CHECKED_RUN], env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
