"""Decoding problems for the benchmarks: the `.npz` cases of a data folder, or others drawn like them."""

from pathlib import Path

import numpy as np

import pgm_narr as pn
from pgm_narr import propp


def case_model(case, counts=True):
    """The thesis's product, from a case's tables."""
    labels = propp.FUNCTIONS
    next_state = np.tile(np.arange(len(labels)), (len(labels) + 1, 1))
    chain = pn.Automaton(next_state, case["markov"], start=len(labels), name="markov")
    rules = pn.Automaton(case["rule_next"], case["rule_weight"], name="rules")
    return pn.ProductOfExperts(labels, [pn.Scores(), chain, rules, *([pn.Counts(case["counts"])] if counts else [])])


def load_cases(folder, pattern):
    cases = {path.stem: dict(np.load(path)) for path in sorted(Path(folder).glob(f"{pattern}.npz"))}
    if not cases:
        raise SystemExit(f"{folder} has no {pattern}.npz")
    return cases


def drawn_cases(tales, length, count, seed=0):
    """Long stories of real segments from several tales: half as whole tales end to end, half shuffled."""
    random, tales = np.random.default_rng(seed), list(tales.values())
    cases = {}
    for number in range(count):
        rows = np.concatenate([tales[each]["unary"] for each in random.permutation(len(tales))])
        rows = random.permutation(rows) if number % 2 else rows
        cases[f"drawn-{length}-{number}"] = tales[random.integers(len(tales))] | {"unary": rows[:length]}
    return cases
