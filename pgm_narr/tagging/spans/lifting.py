"""Carry a model of labelled segments over to plain text, in which most phrases have no label.

A phrase without one scores 0, and is passed over by every automaton and count.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgm_narr.core.labels import Label
from pgm_narr.experts import KNN, Classifier, MarkovChain
from pgm_narr.factors import Automaton, Factor, Global, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.model import ProductOfExperts
from pgm_narr.tagging.story import NONE
from pgm_narr.text.experts import Descriptions, Encoded


def with_none(model: ProductOfExperts, columns: Mapping[str, Any]) -> FactorGraph:
    """The model's graph, with NONE as one more label."""
    graph, parts = model.compile(columns), model.named_experts
    mapping: dict[Label, Label | None] = {label: label for label in graph.labels} | {NONE: None}
    factors, source = [], None
    for factor in graph.factors:
        source = parts.get(factor.name, source)  # an expert's later factors follow its first, under numbered names
        factors.append(lifted(factor, source, list(graph.labels), mapping))
    return FactorGraph(mapping, factors, graph.length)


def lifted(factor: Factor, source: Any, labels: list[Label], mapping: Mapping[Label, Label | None]) -> Factor:
    """A factor over `labels`, from this expert if any, over the finer labels of `mapping`."""
    if _gives_shares(source):
        factor = _raised(factor, float(np.log(len(labels))))
    if factor.labels is None and not isinstance(factor, Global):
        return factor.lift({fine: None if label is None else labels.index(label) for fine, label in mapping.items()})
    return factor.lift(mapping)


def _gives_shares(source: Any) -> bool:
    """Such an expert says which label a phrase has, and not whether it has one: so a uniform guess is worth 0."""
    if isinstance(source, Encoded):
        return _gives_shares(source.expert)
    return getattr(source, "gives_shares", isinstance(source, KNN | Classifier | MarkovChain | Descriptions))


def _raised(factor: Factor, amount: float) -> Factor:
    if isinstance(factor, Unary):
        return Unary(factor.scores + amount, labels=factor.labels, name=factor.name, weight=factor.weight)
    if isinstance(factor, Automaton):
        return Automaton.from_state(factor.to_state() | {"weights": factor.weights + amount})
    return factor
