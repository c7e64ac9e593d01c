"""Exact posteriors beside pomegranate, pgmpy and scikit-learn.

    python benchmarks/network.py [--rows 100000]

Times are CPU seconds on one thread. The network is the pretrained one, and the rows are drawn from it.
"""

import argparse
import logging
import os
import warnings

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))

import numpy as np
import pandas as pd
from engine import timed

from pgm_narr import relations
from pgm_narr.bayesnet import BayesianNetwork, naive_bayes

MISSING_SHARE = 0.3


def evidence(network: BayesianNetwork, rows: int, missing: float) -> np.ndarray:
    sample = network.sample(rows)
    hidden = np.random.default_rng(1).random(sample.shape) < missing
    return np.where(hidden | np.isin(list(network.states_), ["relation", "granularity"]), -1, sample)


def with_pomegranate(network: BayesianNetwork, rows: np.ndarray) -> tuple[np.ndarray, float]:
    import torch

    peer = network.to_pomegranate()
    peer._factor_graph.max_iter = 20  # its own default
    values = torch.from_numpy(rows)
    masked = torch.masked.MaskedTensor(values.clamp(min=0), mask=values >= 0)
    return timed(lambda: peer.predict_proba(masked)[0].numpy())


def with_pgmpy(network: BayesianNetwork, rows: np.ndarray) -> tuple[np.ndarray, float]:
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork

    peer = DiscreteBayesianNetwork(network.to_networkx())
    for node, table in network.tables_.items():
        size = table.shape[-1]
        peer.add_cpds(TabularCPD(node, size, table.reshape(-1, size).T, network.parents_[node], table.shape[:-1]))
    engine = VariableElimination(peer)

    def answer(row: list[int]) -> np.ndarray:
        seen = {node: state for node, state in zip(network.states_, row, strict=True) if state >= 0}
        return engine.query(["relation"], seen, show_progress=False).values

    return timed(lambda: np.array([answer(row) for row in rows.tolist()]))


def against_network_libraries(network: BayesianNetwork, name: str, count: int, pomegranate_rows: int) -> list[dict]:
    records = []
    for missing in (0.0, MISSING_SHARE):
        rows = evidence(network, count, missing)
        ours, seconds = timed(lambda rows=rows: network.posterior("relation", rows), repeats=3)
        for peer, run, sample in (("pomegranate", with_pomegranate, pomegranate_rows), ("pgmpy", with_pgmpy, 300)):
            theirs, peer_seconds = run(network, rows[:sample])
            error = np.abs(theirs - ours[:sample]).max()
            assert peer == "pomegranate" or error < 1e-9  # belief propagation is not exact on loops
            work = f"{name}, {missing:.0%} missing"
            peer_seconds *= count / len(theirs)
            records.append(
                {
                    "work": work,
                    "peer": peer,
                    "peer_rows": len(theirs),
                    "ours_s": seconds,
                    "peer_s": peer_seconds,
                    "error": error,
                }
            )
    return records


def against_scikit_learn(source: BayesianNetwork, nodes: list[str], count: int) -> tuple[BayesianNetwork, dict]:
    from sklearn.naive_bayes import CategoricalNB

    states = {node: source.states_[node] for node in ["relation", *nodes]}
    sample = source.sample(count)[:, [list(source.states_).index(node) for node in states]]
    network = BayesianNetwork(naive_bayes("relation", nodes), states).fit(sample)
    peer = CategoricalNB(class_prior=network.tables_["relation"], min_categories=[len(states[node]) for node in nodes])
    peer.fit(sample[:, 1:], sample[:, 0])
    sample[:, 0], features = -1, np.ascontiguousarray(sample[:, 1:])
    ours, seconds = timed(lambda: network.posterior("relation", sample), repeats=5)
    theirs, peer_seconds = timed(lambda: peer.predict_proba(features), repeats=5)
    error = np.abs(ours - theirs).max()
    assert error < 1e-9
    work = f"naive Bayes, {len(nodes)} features"
    return network, {
        "work": work,
        "peer": "CategoricalNB",
        "peer_rows": count,
        "ours_s": seconds,
        "peer_s": peer_seconds,
        "error": error,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("pgmpy").setLevel(logging.ERROR)

    network = relations.Network.pretrained("fast", scheme="sdrt8").network_
    features = [node for node in network.states_ if node not in ("relation", "granularity")]
    paper, small = against_scikit_learn(network, [n for n in relations.PAPER_NODES if n in features], arguments.rows)
    records = [small, against_scikit_learn(network, features, arguments.rows)[1]]
    records += against_network_libraries(paper, small["work"], arguments.rows, 10_000)
    records += against_network_libraries(network, f"default, {len(network.states_)} nodes", arguments.rows, 200)
    table = pd.DataFrame(records).eval("speed_up = peer_s / ours_s")
    print(f"P(relation | evidence) for {arguments.rows:,} rows; a peer's time is scaled up from its peer_rows")
    print(table.to_string(index=False, float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
