"""Short stories over three labels, with a fourth that never occurs."""

import numpy as np

import pgm_narr as pn

LABELS = ["a", "b", "c", "never"]


def stories(count=12, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    paths = [np.sort(random.integers(3, size=random.integers(2, 7))) for _ in range(count)]
    X = [np.eye(3)[path] + random.normal(0, noise, (len(path), 3)) for path in paths]
    return X, [[LABELS[each] for each in path] for path in paths]


def fitted(*experts, **options):
    return pn.ProductOfExperts(LABELS, experts or [pn.KNN(), pn.MarkovChain(), pn.Cardinality()], **options).fit(
        *stories()
    )
