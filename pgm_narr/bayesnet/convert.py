"""To and from pomegranate's `BayesianNetwork`, and its belief propagation."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from pomegranate.bayesian_network import BayesianNetwork as Pomegranate
from pomegranate.distributions import Categorical, ConditionalCategorical
from scipy.special import softmax

from pgm_narr.bayesnet.rows import UNOBSERVED, States
from pgm_narr.bayesnet.structure import Edges
from pgm_narr.core.errors import InputError, Unsupported

if TYPE_CHECKING:
    from pgm_narr.bayesnet.bayesian_network import BayesianNetwork

_ROUNDS = 20  # pomegranate's default, too few to cross a long chain


def to_pomegranate(parents_of: dict[str, list[str]], tables: dict[str, np.ndarray]) -> Any:
    parts = {}
    for node, table in tables.items():
        probabilities = torch.tensor(table, dtype=torch.float32)
        parts[node] = ConditionalCategorical([probabilities]) if table.ndim > 1 else Categorical(probabilities[None])
    # pomegranate orders a table's axes as the edges are added
    edges = [(parts[parent], parts[node]) for node, parents in parents_of.items() for parent in parents]
    return Pomegranate(list(parts.values()), edges, max_iter=_ROUNDS + 2 * len(parts))


def read_pomegranate(model: Any, states: States | None) -> tuple[Edges, States, dict[str, np.ndarray]]:
    if not isinstance(model, Pomegranate) or not len(model.distributions):
        raise InputError("from_pomegranate needs a pomegranate BayesianNetwork that has its distributions")
    tables = [part.probs[0].detach().cpu().numpy() for part in model.distributions]
    states = states or {f"x{column}": range(table.shape[-1]) for column, table in enumerate(tables)}
    if len(states) != len(tables):
        raise InputError(f"states names {len(states)} nodes, and the model has {len(tables)}")
    name_of = dict(zip(model.distributions, states, strict=True))
    edges = [(name_of[parent], name_of[child]) for parent, child in model.edges]
    return edges, states, dict(zip(states, tables, strict=True))


def belief_propagation(
    network: "BayesianNetwork",
    query: list[str],
    observed: dict[str, np.ndarray],
    soft: dict[str, np.ndarray],
    rows: int,
) -> np.ndarray:
    """One node's approximate marginals; exact on a network without loops."""
    if len(query) > 1 or set(soft) - set(query):
        raise Unsupported(
            "method 'pomegranate' answers for one node, with soft evidence on that node only; use 'exact'"
        )
    size = len(network.states_[query[0]])
    if rows == 0:
        return np.empty((0, size))
    values = torch.from_numpy(
        np.column_stack([observed.get(node, np.full(rows, UNOBSERVED)) for node in network.states_])
    )
    model = to_pomegranate(network.parents_, {node: _widened(table) for node, table in network.tables_.items()})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The PyTorch API of MaskedTensors")
        evidence = torch.masked.MaskedTensor(values.clamp(min=0), mask=values >= 0)
        marginals = model.predict_proba(evidence)[list(network.states_).index(query[0])]
    with np.errstate(divide="ignore", invalid="ignore"):
        return softmax(np.log(marginals[:, :size].double().numpy()) + soft.get(query[0], 0.0), axis=1)


def _widened(table: np.ndarray) -> np.ndarray:
    """A node with one state crashes pomegranate's batches, so it gets a second that never occurs."""
    table = np.broadcast_to(table, [*(max(size, 2) for size in table.shape[:-1]), table.shape[-1]])
    return np.concatenate([table, np.zeros_like(table)], axis=-1) if table.shape[-1] == 1 else table
