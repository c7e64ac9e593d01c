"""The paper's classifiers. Each takes training columns, their labels and test columns, and gives the test labels."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from pgm_narr.bayesnet import BayesianNetwork, naive_bayes
from pgm_narr.bayesnet.rows import is_missing, seen_states, state_numbers
from pgm_narr.relations.structures import Columns, binned, find_bins

Baseline = Callable[[Columns, list[str], Columns], list]
GIVEN = "given group"  # a column that is always there, and is constant where the task gives none
_BLEND = 0.2  # Weka's default
_LEVELS = 100  # of a numeric feature, for K*
_PAIRS_AT_ONCE = 2_000_000


def majority(train: Columns, labels: list[str], test: Columns) -> list[str]:
    """The commonest label of each given group."""
    commonest = {
        group: label for (group, label), _ in Counter(zip(train[GIVEN], labels, strict=True)).most_common()[::-1]
    }
    return [commonest.get(group, labels[0]) for group in test[GIVEN]]


def bayes(train: Columns, labels: list[str], test: Columns) -> list:
    bins = find_bins(train)
    network = BayesianNetwork(naive_bayes("", train)).fit(binned(train, bins) | {"": labels})
    return network.most_probable("", binned(test, bins))


def decision_tree(train: Columns, labels: list[str], test: Columns) -> list[str]:
    """scikit-learn's tree, by information gain, stands in for Weka's J48."""
    from sklearn.tree import DecisionTreeClassifier

    numeric = find_bins(train)
    states = {node: seen_states(column) for node, column in train.items()}

    def matrix(columns: Columns) -> np.ndarray:
        return np.column_stack(
            [
                _floats(columns[node])
                if node in numeric
                else state_numbers(columns[node], states[node])[:, None] == np.arange(len(states[node]))
                for node in train
            ]
        )

    tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=max(2, len(labels) // 200), random_state=0)
    return tree.fit(matrix(train), labels).predict(matrix(test)).tolist()


def k_star(train: Columns, labels: list[str], test: Columns) -> list:
    """Cleary and Trigg's K*: each training row votes with the probability that the test row turns into it."""
    names, numeric = seen_states(labels), find_bins(train)
    votes = state_numbers(labels, names)[:, None] == np.arange(len(names))
    features = [_transformations(train[node], test[node], node in numeric) for node in train]
    best = []
    for rows in np.array_split(np.arange(len(test[GIVEN])), 1 + len(test[GIVEN]) * len(labels) // _PAIRS_AT_ONCE):
        logs = np.zeros((len(rows), len(labels)))
        for table, starts, ends in features:
            logs += table[starts[rows]][:, ends]
        best += (np.exp(logs - logs.max(axis=1, keepdims=True)) @ votes).argmax(axis=1).tolist()
    return [names[number] for number in best]


def _floats(column: list) -> np.ndarray:
    return np.array([np.nan if is_missing(value) or isinstance(value, str) else value for value in column], float)


def _transformations(train: list, test: list, numeric: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Log P(training value | test value) with a last row and column for missing, and both sides' value numbers."""
    if numeric:
        known = _floats(train)
        low, width = np.nanmin(known), max(np.nanmax(known) - np.nanmin(known), 1e-12)
        ends, starts = (
            np.nan_to_num(np.clip(np.rint((side - low) / width * _LEVELS), 0, _LEVELS), nan=-1).astype(int)
            for side in (known, _floats(test))
        )
        distances = np.abs(np.arange(_LEVELS + 1)[:, None] - np.arange(_LEVELS + 1))
    else:
        states = seen_states(train)
        ends, starts = state_numbers(train, states), state_numbers(test, states)
        distances = 1 - np.eye(len(states))
    counts = np.bincount(ends[ends >= 0], minlength=len(distances))
    shares = _blended(distances, counts)
    table = np.column_stack([shares, shares @ counts / counts.sum()])
    return np.log(np.vstack([np.maximum(table, 1e-300), np.ones(table.shape[1])])), starts, ends


def _blended(distances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each test value, spread the kernel until it reaches its nearest rows and `_BLEND` of the others."""
    gaps = np.maximum(distances - np.where(counts > 0, distances, np.inf).min(axis=1, keepdims=True), 0)
    nearest = (gaps == 0) @ counts
    wanted = nearest + _BLEND * (counts.sum() - nearest)
    low, high = np.zeros(len(counts)), np.ones(len(counts))
    for _ in range(40):
        decay = (low + high) / 2
        shares = decay[:, None] ** gaps
        too_wide = (shares @ counts) ** 2 / (shares**2 @ counts) > wanted
        low, high = np.where(too_wide, low, decay), np.where(too_wide, decay, high)
    return shares


BASELINES: dict[str, Baseline] = {
    "naive Bayes": bayes,
    "decision tree": decision_tree,
    "K*": k_star,
    "majority": majority,
}
