"""Input past a limit is refused before it costs much memory or time."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
import pgm_narr as pn

graph = pn.FactorGraph(range(34), [], 1000)
for attempt in (
    lambda: pn.FactorGraph(range(10**6), [], 1),
    lambda: pn.Automaton.from_step(range(34), 0, lambda state, label: (state * 34 + label, 0.0)),
    lambda: graph.with_factors(*(pn.at_most(label, 1) for label in range(34))).decode("viterbi"),
    lambda: pn.MarkovChain(order=9).fit([[0]], [[0]], range(34)),
    lambda: pn.at_most(0, 10**10),
    lambda: pn.pattern("a .{40}$"),
    lambda: pn.pattern("(a{9999}){9999}"),
    lambda: graph.decode("beam", width=10**10),
    lambda: graph.decode("beam", width=10**6),
    lambda: graph.top_k(10**10),
    lambda: graph.sample(10**6),
    lambda: graph.decode("enumerate"),
):
    try:
        attempt()
    except pn.LimitError as error:
        print(str(error).partition("pgm_narr.limits.")[2].partition(")")[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
def test_every_refusal_comes_within_caps():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    states, cells = "AUTOMATON_STATES", "LATTICE_CELLS"
    expected = ["LABELS", *[states] * 5, "PATTERN_SIZE", "BEAM_WIDTH", cells, "TOP_K", cells, "ENUMERATION"]
    assert done.stdout.split() == expected
