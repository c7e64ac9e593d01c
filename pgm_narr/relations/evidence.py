"""The sources of evidence on the relation, and the weights that keep what they share from counting twice."""

from collections.abc import Callable, Mapping
from itertools import compress
from typing import NamedTuple

import numpy as np

from pgm_narr.bayesnet import BayesianNetwork
from pgm_narr.core.folds import make_folds
from pgm_narr.relations.features.nodes import NODES
from pgm_narr.relations.structures import GROUP, RELATION, Columns

NETWORK, OWN_NODES, CONTEXT = "network", "own nodes", "context"
SourceScores = dict[str, np.ndarray]  # by source: links × labels

_INNER_FOLDS = 5
_HELD_OUT_LINKS = 600  # enough to learn a few weights from


class LinkEvidence(NamedTuple):
    """What is known of a number of links."""

    columns: Columns  # the nodes' values
    scores: SourceScores
    weights: dict[str, np.ndarray]  # by source: links × 1

    def total(self, *sources: str) -> np.ndarray:
        """The weighted log scores of these sources, or of all."""
        return np.sum([self.weights[name] * self.scores[name] for name in sources or self.scores], axis=0)

    def blended(self, name: str, scores: np.ndarray, share: float) -> "LinkEvidence":
        """With a further source that takes this share of the weight."""
        lighter = {source: (1 - share) * weights for source, weights in self.weights.items()}
        return LinkEvidence(self.columns, self.scores | {name: scores}, lighter | {name: np.full((1, 1), share)})

    @property
    def of_network(self) -> np.ndarray:
        """The Bayesian network's own log posterior."""
        return self.scores[NETWORK] + self.scores.get(OWN_NODES, 0.0)

    @property
    def classifiers(self) -> list[str]:
        return [name for name in self.scores if name not in (NETWORK, OWN_NODES)]


def source_of(node: str) -> str:
    return NETWORK if node in (RELATION, GROUP, *NODES) else OWN_NODES


def network_scores(network: BayesianNetwork, columns: Columns, count: int, method: str = "exact") -> SourceScores:
    """The classifiers see all that the built-in nodes do, but not a user's own: those get a weight to themselves."""

    def logs(observed: Columns) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(network.posterior(RELATION, observed | {RELATION: [None] * count}, method=method))

    scores = {NETWORK: logs({node: column for node, column in columns.items() if source_of(node) == NETWORK})}
    if OWN_NODES in map(source_of, columns):
        scores[OWN_NODES] = log_ratio(logs(columns), scores[NETWORK])
    return scores


def log_ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """0 where both are impossible."""
    return np.subtract(top, bottom, out=np.zeros(top.shape), where=bottom > -np.inf)


def kept_rows(columns: Columns, kept: np.ndarray) -> Columns:
    return {node: list(compress(column, kept.tolist())) for node, column in columns.items()}


def learn_source_weights(
    network: BayesianNetwork,
    rows: Columns,
    owners: np.ndarray,
    classify: Callable[[np.ndarray], Mapping[str, np.ndarray]],
) -> dict[str, float]:
    """By conditional likelihood, on links that no source was fitted on. `rows` include the gold relation.

    `owners` numbers each link's document. `classify(held)` fits on the other links, and scores the held ones.
    """
    from pgm_narr.factors import Unary
    from pgm_narr.graph import FactorGraph
    from pgm_narr.model.learning import learn_weights

    graphs, truths = [], []
    for held in _held_out(owners):
        refitted = BayesianNetwork(**network.get_params()).fit(kept_rows(rows, ~held))
        observed = kept_rows(rows, held)
        truths.append(observed.pop(RELATION))
        observed.pop(GROUP, None)
        scores = network_scores(refitted, observed, len(truths[-1])) | dict(classify(held))
        factors = [Unary(table, name=name, weight=1 / len(scores)) for name, table in scores.items()]
        graphs.append(FactorGraph(network.states_[RELATION], factors))
    return learn_weights(graphs, truths) if graphs else {}


def _held_out(owners: np.ndarray) -> list[np.ndarray]:
    """Inner folds of whole documents, or of stretches of a single one, until enough links are held out."""
    numbers = np.unique(owners, return_inverse=True)[1]
    items = numbers if numbers.any() else np.arange(len(owners))
    folds: list[np.ndarray] = []
    for fold in make_folds(items.max() + 1, _INNER_FOLDS, runs=not numbers.any()) if items.any() else ():
        if sum(map(np.sum, folds)) < _HELD_OUT_LINKS:
            folds.append(np.isin(items, fold.test))
    return folds
