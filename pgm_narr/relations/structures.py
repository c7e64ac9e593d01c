"""Turn rows of node values into a fitted Bayesian network."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np

from pgm_narr.bayesnet import BayesianNetwork, naive_bayes, tree_augmented
from pgm_narr.bayesnet.rows import is_missing, seen_states
from pgm_narr.bayesnet.structure import Edges, edge_list
from pgm_narr.core.errors import InputError, unknown

RELATION, GROUP = "relation", "granularity"
STRUCTURES = ("default", "naive_bayes", "tree_augmented")
Columns = dict[str, list[Any]]

_BINS = 5
_OTHER_PARENTS = {  # besides the relation
    "clause_type": (GROUP, "attachment"),
    "tense": (GROUP, "subject"),
    "aspect": ("tense",),
    "event_class": ("tense",),
    "marker": ("clause_type",),
    "subject": ("attachment",),
    "distance": ("attachment",),
    "speaker": ("distance",),
    "partner_clause_type": ("attachment",),
    "partner_tense": ("tense",),
    "partner_event_class": ("partner_tense",),
    "partner_marker": ("marker",),
}


def find_bins(columns: Columns) -> dict[str, list[float]]:
    """For each column of many numbers, the edges that cut it into equally filled ranges."""
    edges = {}
    for node, column in columns.items():
        values = [value for value in column if not is_missing(value)]
        if all(isinstance(value, Real) for value in values) and (
            len(set(values)) > 2 * _BINS or not all(float(value).is_integer() for value in values)
        ):
            edges[node] = sorted({float(f"{edge:.6g}") for edge in np.quantile(values, np.arange(1, _BINS) / _BINS)})
    return edges


def binned(columns: Mapping[str, Any], bins: Mapping[str, Sequence[float]]) -> Columns:
    """The columns, with numbers replaced by the names of their ranges."""
    result = dict(columns)
    for node in bins.keys() & columns.keys():
        edges = bins[node]
        names = [f"below {edges[0]:g}", *(f"{a:g} to {b:g}" for a, b in pairwise(edges)), f"from {edges[-1]:g}"]
        result[node] = [
            names[bisect_right(edges, value)] if isinstance(value, Real) and not is_missing(value) else value
            for value in columns[node]
        ]
    return result


def fit_network(
    structure: Any, rows: Columns, labels: Sequence[str], groups: Mapping[str, str], pseudocount: float
) -> BayesianNetwork:
    """`rows` include the gold relation and its group. The one fixes the other, so that table is not smoothed."""
    features = {node: column for node, column in rows.items() if node not in (RELATION, GROUP)}
    states: dict[str, Any] = {RELATION: list(labels)}
    tables = {}
    if groups:
        names = states[GROUP] = list(dict.fromkeys(groups.values()))
        tables[GROUP] = np.array([[groups[label] == name for name in names] for label in labels], float)
    states |= {node: seen_states(column) for node, column in features.items()}
    edges = _edges(structure, {RELATION: rows[RELATION]} | features, list(states))
    if groups:
        if any(child == GROUP and parent != RELATION for parent, child in edges):
            raise InputError("the relation fixes its granularity, so that node can have no other parent")
        edges = [(RELATION, GROUP), *edges]
    return BayesianNetwork(edge_list(edges), states, tables, pseudocount).fit(rows)


def _edges(structure: Any, rows: Columns, nodes: list[str]) -> Edges:
    if not isinstance(structure, str):
        for node in structure_nodes(structure):
            if node not in nodes:
                raise unknown("node", node, nodes, "structure")
        return edge_list(structure)
    if structure not in STRUCTURES:
        raise unknown("structure", structure, STRUCTURES)
    if structure == "tree_augmented":
        return tree_augmented(rows, RELATION)
    others = _OTHER_PARENTS if structure == "default" else {}
    return naive_bayes(RELATION, rows) + [(up, node) for node in rows for up in others.get(node, ()) if up in nodes]


def structure_nodes(structure: Any) -> list[str]:
    return list(dict.fromkeys(node for edge in edge_list(structure) for node in edge))
