"""Where EM starts when the emissions have no parameters yet: a guess at each position's share in each label."""

import warnings
from collections.abc import Iterator

import numpy as np

_SAMPLE = 5_000  # rows from which clusters are found
_DOUBT = 0.01  # the share that a row keeps outside its cluster, since EM never revives a probability of 0


def starts(features: np.ndarray, guide: np.ndarray, known: np.ndarray, count: int, seed: int) -> Iterator[np.ndarray]:
    """`count` tables of positions × labels. `guide` is the posterior under the known labels and fixed factors alone.

    Each start clusters the rows anew, and gives each cluster the label that the guide expects there. If the guide says
    anything, the first start follows the guide itself, and the clusters only break its ties.
    """
    from scipy.optimize import linear_sum_assignment

    random, n_labels = np.random.default_rng(seed), guide.shape[1]
    if known.any():  # a few known labels must not drown among the holes
        guide = guide * np.where(known, 1.0, min(1.0, n_labels / max(np.sum(~known), 1)))[:, None]
    spread = features.std(axis=0)
    points = (features - features.mean(axis=0)) / np.where(spread > 0, spread, 1.0)
    for number in range(count):
        members = np.eye(n_labels)[_clusters(points, n_labels, random)]
        _, label_of = linear_sum_assignment(members.T @ guide, maximize=True)
        members = members[:, np.argsort(label_of)]
        if number == 0 and np.ptp(guide, axis=1).max() > 1e-9:
            yield guide * (1 + members)
        else:
            shares = (members + _DOUBT / n_labels) * (guide > 0)
            yield shares / shares.sum(axis=1, keepdims=True)


def _clusters(points: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    sample = points[random.permutation(len(points))[:_SAMPLE]]
    means = KMeans(min(count, len(sample)), n_init=1, max_iter=20, random_state=random.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct rows than labels
        return means.fit(sample).predict(points)
