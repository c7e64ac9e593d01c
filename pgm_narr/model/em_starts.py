"""Where EM starts when the emissions have no parameters yet: a guess at each position's share in each label."""

import warnings

import numpy as np

_SAMPLE = 5_000  # rows from which clusters are found
_DOUBT = 0.01  # the share that a row keeps outside its cluster, since EM never revives a probability of 0


def matched(members: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Rows × groups as rows × labels: each group gets the label that the guide, a posterior, expects in its rows."""
    from scipy.optimize import linear_sum_assignment

    _, label_of = linear_sum_assignment(members.T @ guide, maximize=True)
    return members[:, np.argsort(label_of)] + _DOUBT / guide.shape[1]


def drawn_groups(codes: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows × groups. Categories have no distances to cluster by, so each draws its shares in the groups."""
    from scipy.special import softmax

    columns = (np.unique(column, return_inverse=True)[1] for column in codes.T)
    logs = sum(-random.gumbel(size=(column.max() + 1, count))[column] for column in columns)
    return softmax(logs, axis=1)


def clusters(features: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """Rows × groups, by k-means on the standardised features."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    spread = features.std(axis=0)
    points = (features - features.mean(axis=0)) / np.where(spread > 0, spread, 1.0)
    sample = points[random.permutation(len(points))[:_SAMPLE]]
    means = KMeans(min(count, len(sample)), n_init=1, max_iter=20, random_state=random.integers(2**31))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # fewer distinct rows than labels
        return np.eye(count)[means.fit(sample).predict(points)]
