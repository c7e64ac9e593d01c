"""A discrete Bayesian network: named nodes, declared states, smoothed tables and exact queries."""

import math
from collections.abc import Hashable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pgm_narr.bayesnet import elimination
from pgm_narr.bayesnet.rows import States, as_columns, check_states, encode, is_missing, seen_states, typed_values
from pgm_narr.bayesnet.structure import edge_list
from pgm_narr.core import checks, limits
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import Infeasible, InputError, unknown
from pgm_narr.core.estimator import Estimator
from pgm_narr.io.files import PathLike

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

METHODS = ("exact", "pomegranate")
UNSEEN = ("auto", "error", "unobserved")


class BayesianNetwork(Estimator, Displayed, saved_as="bayesnet.BayesianNetwork"):
    """`structure` is a `networkx.DiGraph` or a list of (parent, child) pairs.

    `states` declares the nodes' states; for a node that it leaves out, `fit` takes those in the data. `tables` gives
    the tables that are not to be learned: one axis for each parent, in the order of their edges, then the node's own.
    With every table given there is nothing to fit. Every count in a learned table gets `pseudocount`.
    """

    states_: dict[str, list[Hashable]]
    parents_: dict[str, list[str]]
    tables_: dict[str, np.ndarray]

    def __init__(
        self,
        structure: Any = (),
        states: States | None = None,
        tables: Mapping[str, Any] | None = None,
        pseudocount: float = 1.0,
    ) -> None:
        self.structure = structure
        self.states = states
        self.tables = tables
        self.pseudocount = pseudocount

    def fit(self, rows: Any, y: None = None) -> Self:
        """Count. A row counts towards each table whose nodes it has values for."""
        checks.nonnegative(self.pseudocount, "pseudocount")
        columns = {} if isinstance(rows, np.ndarray) else as_columns(rows)[0]
        edges, given = edge_list(self.structure), self.tables or {}
        states = self._states(edges, columns)
        parents = _parents(edges, states)
        for node in given:
            if node not in states:
                raise unknown("node", node, states, "tables")
        numbers, count = encode(rows, states)
        tables = {}
        for node in states:
            family = [*parents[node], node]
            shape = tuple(len(states[member]) for member in family)
            limits.check("NETWORK_TABLE_CELLS", math.prod(shape), f"the table of {node!r}", "give it fewer parents")
            if node in given:
                tables[node] = _checked_table(node, given[node], shape)
            else:
                values = np.array([numbers.get(member, np.full(count, -1)) for member in family])
                cells = np.ravel_multi_index(tuple(values[:, (values >= 0).all(axis=0)]), shape)
                tables[node] = self._smoothed(np.bincount(cells, minlength=math.prod(shape)).reshape(shape))
        self.states_, self.parents_, self.tables_ = states, parents, tables
        return self

    def _states(self, edges: list[tuple[str, str]], columns: dict[str, Any]) -> dict[str, list[Hashable]]:
        declared = self.states or {}
        nodes = [*declared, *getattr(self.structure, "nodes", ()), *(node for edge in edges for node in edge)]
        states = {}
        for node in dict.fromkeys(nodes or columns):
            states[node] = list(declared[node]) if node in declared else seen_states(columns.get(node, ()))
            valid = set(states[node])
            if not valid or len(valid) < len(states[node]) or any(map(is_missing, valid)):
                raise InputError(f"node {node!r} needs distinct states: declare them, or give it values in the data")
        check_states(columns, declared)
        return states

    def _smoothed(self, counts: np.ndarray) -> np.ndarray:
        padded = counts + float(self.pseudocount)
        padded[padded.sum(axis=-1) == 0] = 1.0
        return padded / padded.sum(axis=-1, keepdims=True)

    def check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__() and self.states and set(self.states) <= set(self.tables or ()):
            self.fit([])
        super().check_fitted()

    def posterior(
        self,
        query: str | Sequence[str],
        evidence: Any = None,
        *,
        soft: Mapping[str, Any] | None = None,
        method: str = "exact",
        unseen: str = "auto",
    ) -> np.ndarray:
        """P(query | evidence) for each row: rows × states, or one axis of states for each node of a joint query.

        `evidence` is a DataFrame, a dict of columns, one row's dict, a list of those, or an integer array of state
        numbers. None, NaN, -1 in an array and an absent column mean unobserved. `unseen` says what a value that is no
        state means: an "error" that names the nearest states, or "unobserved". With "auto", a single typed value is an
        error, and one in a column of data is unobserved. `soft` gives nodes log likelihoods, rows × states.
        `method="pomegranate"` is that library's loopy belief propagation.
        """
        self.check_fitted()
        names = [query] if isinstance(query, str) else list(query)
        for name in [*names, *(soft or ())]:
            if name not in self.states_:
                raise unknown("node", name, self.states_)
        if not names or len(set(names)) < len(names):
            raise InputError(f"a query names one or more different nodes, not {names}")
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        self._check_unseen(evidence, unseen)
        scores = {node: np.atleast_2d(np.asarray(table, float)) for node, table in (soft or {}).items()}
        observed, rows = encode({} if evidence is None else evidence, self.states_)
        if rows == 1 and scores:
            rows = max(map(len, scores.values()))
            observed = {node: states.repeat(rows) for node, states in observed.items()}
        scores = {node: _checked_scores(node, table, (rows, len(self.states_[node]))) for node, table in scores.items()}
        if method == "exact":
            result = self._eliminate(names, observed, scores, rows)
        else:
            from pgm_narr.bayesnet.convert import belief_propagation

            result = belief_propagation(self, names, observed, scores, rows)
        impossible = np.isnan(result.T[(0,) * len(names)])
        if impossible.any():
            raise Infeasible(f"row {impossible.argmax()}: the network gives this evidence probability 0")
        return result

    def _check_unseen(self, evidence: Any, unseen: str) -> None:
        if unseen not in UNSEEN:
            raise unknown("value of unseen", unseen, UNSEEN)
        advice = "; unseen='unobserved' ignores such values"
        if unseen == "auto":
            check_states(typed_values(evidence), self.states_, advice)
        elif unseen == "error" and isinstance(evidence, np.ndarray):
            numbers = {node: range(-1, len(states)) for node, states in self.states_.items()}
            check_states(dict(zip(numbers, np.atleast_2d(evidence).T.tolist(), strict=False)), numbers, advice)
        elif unseen == "error" and evidence is not None:
            check_states(as_columns(evidence)[0], self.states_, advice)

    def _eliminate(
        self, query: list[str], observed: dict[str, np.ndarray], soft: dict[str, np.ndarray], rows: int
    ) -> np.ndarray:
        index = {node: number for number, node in enumerate(self.states_)}
        with np.errstate(divide="ignore"):
            log_tables = [np.log(self.tables_[node]) for node in index]
        return elimination.posterior(
            [tuple(index[member] for member in (*self.parents_[node], node)) for node in index],
            log_tables,
            [index[node] for node in query],
            {index[node]: states for node, states in observed.items()},
            {index[node]: scores for node, scores in soft.items()},
            rows,
        )

    def query(self, node: str, evidence: Any = None, *, unseen: str = "error", **options: Any) -> "pd.DataFrame":
        """`posterior` for one node, as a DataFrame with a column for each state. A mistyped state is an error."""
        import pandas as pd

        table = self.posterior(node, evidence, unseen=unseen, **options)
        index = evidence.index if isinstance(evidence, pd.DataFrame) and len(evidence) == len(table) else None
        return pd.DataFrame(table, index=index, columns=pd.Index(self.states_[node], name=node))

    def most_probable(
        self, node: str, evidence: Any = None, *, unseen: str = "unobserved", **options: Any
    ) -> list[Hashable]:
        """The node's most probable state in each row. This is prediction, so an unseen value is unobserved."""
        best = self.posterior(node, evidence, unseen=unseen, **options).argmax(axis=1)
        return [self.states_[node][number] for number in best.tolist()]

    def table(self, node: str) -> "pd.DataFrame":
        """A node's table, with a row for each combination of its parents' states."""
        import pandas as pd

        self.check_fitted()
        if node not in self.states_:
            raise unknown("node", node, self.states_)
        parents = self.parents_[node]
        index = pd.MultiIndex.from_product([self.states_[each] for each in parents], names=parents) if parents else None
        columns = pd.Index(self.states_[node], name=node)
        return pd.DataFrame(self.tables_[node].reshape(-1, len(columns)), index=index, columns=columns)

    def sample(self, count: int, seed: int = 0) -> np.ndarray:
        """Rows × nodes state numbers, drawn from the network."""
        self.check_fitted()
        checks.whole(count, "the number of samples", least=0, limit="SAMPLES")
        random, drawn = np.random.default_rng(seed), dict[str, np.ndarray]()
        for node in TopologicalSorter(self.parents_).static_order():
            bounds = self.tables_[node].cumsum(axis=-1)[tuple(drawn[parent] for parent in self.parents_[node])]
            drawn[node] = (random.random((count, 1)) * bounds[..., -1:] >= bounds).sum(axis=-1)
        return np.column_stack([drawn[node] for node in self.states_])

    def to_networkx(self) -> "nx.DiGraph":
        """The structure, with each node's `states`."""
        import networkx as nx

        self.check_fitted()
        graph = nx.DiGraph()
        graph.add_nodes_from((node, {"states": states}) for node, states in self.states_.items())
        graph.add_edges_from((parent, node) for node, parents in self.parents_.items() for parent in parents)
        return graph

    def to_pomegranate(self) -> Any:
        """pomegranate's `BayesianNetwork`; its columns are the nodes in the order of `states_`."""
        from pgm_narr.bayesnet.convert import to_pomegranate

        self.check_fitted()
        return to_pomegranate(self.parents_, self.tables_)

    @classmethod
    def from_pomegranate(cls, model: Any, states: States | None = None) -> Self:
        """`states` names the model's columns and their values, in order; by default x0, x1, ... and 0, 1, ..."""
        from pgm_narr.bayesnet.convert import read_pomegranate

        return cls(*read_pomegranate(model, states)).fit([])

    def save(self, path: PathLike) -> list[str]:
        from pgm_narr.io.storage import save

        self.check_fitted()
        return save(self, path)

    def to_state(self) -> dict[str, Any]:
        states = self.states
        if isolated := [node for node in getattr(self.structure, "nodes", ()) if not self.structure.degree(node)]:
            states = {node: self.states_[node] for node in [*(states or ()), *isolated]}
        return super().to_state() | {"structure": edge_list(self.structure), "states": states}


def _parents(edges: list[tuple[str, str]], nodes: States) -> dict[str, list[str]]:
    parents: dict[str, list[str]] = {node: [] for node in nodes}
    for parent, child in edges:
        parents[child].append(parent)
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        raise InputError(f"the structure has a cycle: {' -> '.join(map(str, error.args[1]))}") from error
    return parents


def _checked_table(node: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    table = np.array(values, dtype=float)
    if table.shape != shape:
        raise InputError(f"the table of {node!r} has shape {table.shape}; its parents' states and its own make {shape}")
    if not (table >= 0).all() or not np.allclose(table.sum(axis=-1), 1.0, atol=1e-4):
        raise InputError(f"the table of {node!r} must hold probabilities that sum to 1 along its last axis")
    return table / table.sum(axis=-1, keepdims=True)


def _checked_scores(node: str, scores: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    if scores.shape not in (shape, (1, shape[1])):
        raise InputError(f"soft evidence on {node!r} has shape {scores.shape}; rows × states is {shape}")
    if not (scores < np.inf).all():
        raise InputError(f"soft evidence on {node!r} holds NaN or +inf")
    return np.broadcast_to(scores, shape)
