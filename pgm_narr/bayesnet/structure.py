"""Ready-made and learned structures, as lists of (parent, child) edges."""

from collections.abc import Iterable
from itertools import combinations
from typing import Any

import numpy as np

from pgm_narr.bayesnet.rows import as_columns, seen_states, state_numbers
from pgm_narr.core.errors import InputError, unknown

Edges = list[tuple[str, str]]


def edge_list(structure: Any) -> Edges:
    """The edges of a `networkx.DiGraph`, or of any iterable of pairs."""
    if hasattr(structure, "is_directed") and not structure.is_directed():
        raise InputError("a network's structure must be directed: use networkx.DiGraph")
    edges = list(structure.edges() if hasattr(structure, "edges") else structure)
    if not all(isinstance(edge, tuple | list) and len(edge) == 2 for edge in edges):
        raise InputError(f"a structure is a networkx.DiGraph or a list of (parent, child) pairs, not {structure!r:.80}")
    return list(dict.fromkeys((parent, child) for parent, child in edges))


def naive_bayes(root: str, features: Iterable[str]) -> Edges:
    return [(root, feature) for feature in features if feature != root]


def tree_augmented(rows: Any, root: str) -> Edges:
    """Naive Bayes plus the tree over the other columns with the most mutual information given `root` (Chow and Liu)."""
    import networkx as nx

    columns, _ = as_columns(rows)
    if root not in columns:
        raise unknown("node", root, columns)
    numbers = {name: state_numbers(column, seen_states(column)) for name, column in columns.items()}
    features = [name for name in columns if name != root]
    complete = nx.Graph()
    complete.add_nodes_from(features)
    for one, other in combinations(features, 2):
        complete.add_edge(one, other, weight=_conditional_information(numbers[one], numbers[other], numbers[root]))
    tree = list(nx.bfs_edges(nx.maximum_spanning_tree(complete), features[0])) if features else []
    return naive_bayes(root, features) + tree


def _conditional_information(one: np.ndarray, other: np.ndarray, given: np.ndarray) -> float:
    """I(one; other | given), over the rows that have all three."""
    complete = (one >= 0) & (other >= 0) & (given >= 0)
    if not complete.any():
        return 0.0

    def entropy(*columns: np.ndarray) -> float:
        cells = np.ravel_multi_index([each[complete] for each in columns], [each.max() + 1 for each in columns])
        shares = np.unique(cells, return_counts=True)[1] / len(cells)
        return float(-shares @ np.log(shares))

    return entropy(one, given) + entropy(other, given) - entropy(one, other, given) - entropy(given)
