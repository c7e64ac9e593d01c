"""Markov chains over labels."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import HOLE, Label, Labels
from pgm_narr.experts.expert import Expert, Targets, smoothed_logs
from pgm_narr.factors import Automaton
from pgm_narr.factors.algebra import check_size


class MarkovChain(Expert, saved_as="MarkovChain"):
    """P(label | the `order` labels before) = (count + pseudocount) / (total + pseudocount × labels); no end state.

    State 0 is the start; then come the histories of one label, of two, and so on. Steps beside a hole are not counted.

    `prior` (states × labels, probabilities) spreads each state's pseudocounts in its proportions instead of evenly, as
    another chain's `probabilities` might. It is also the chain from which EM starts.
    """

    reads_input = False

    def __init__(
        self,
        order: int = 1,
        pseudocount: float = 0.1,
        *,
        prior: Any = None,
        at_leaves: bool = False,
        name: str = "markov",
        weight: float = 1.0,
    ) -> None:
        self.order, self.pseudocount, self.at_leaves = order, pseudocount, at_leaves
        self.prior, self.name, self.weight = prior, name, weight

    def next_state(self) -> np.ndarray:
        """States × labels."""
        n_labels, order = len(self.labels_), checks.whole(self.order, f"{self.title}: order", least=0)
        limits.check("AUTOMATON_STATES", order, f"{self.title}: order {order}")
        n_states = sum(n_labels**size for size in range(min(order, 64) + 1))
        check_size(n_states, n_labels, repr(self.title), "lower its order")
        starts = np.cumsum([0, *(n_labels**size for size in range(order + 1))])
        rows = []
        for size in range(order + 1):
            longer = min(size + 1, order)
            rows.append(starts[longer] + np.arange(n_labels ** (size + 1)).reshape(-1, n_labels) % n_labels**longer)
        return np.concatenate(rows)

    def fit(self, X: Sequence[Any], y: Targets, labels: Iterable[Label] | None = None) -> Self:
        self.fit_counts(self.count_steps(self._encode(y, labels)))
        return self

    def count_steps(self, paths: Sequence[np.ndarray]) -> np.ndarray:
        """States × labels, from lists of label numbers."""
        next_state = self.next_state()
        counts = np.zeros(next_state.shape)
        for path in paths:
            state, unsure = 0, 0
            for label in path.tolist():
                if label != HOLE and not unsure:
                    counts[state, label] += 1
                unsure = self.order if label == HOLE else max(unsure - 1, 0)
                state = next_state[state, label]
        return counts

    def fit_counts(self, counts: np.ndarray) -> None:
        """Learn from how often each state is followed by each label, in whole or expected numbers."""
        prior = self._prior(counts.shape)
        counts = counts + self._pseudocounts(prior)
        counts = np.where(counts.any(axis=1, keepdims=True), counts, prior)
        self.automaton_ = Automaton(self.next_state(), smoothed_logs(counts, 0), labels=self.labels_)

    def log_prior(self) -> float:
        """What the smoothing adds to the log likelihood that `fit_counts` maximises."""
        pseudocounts = self._pseudocounts(self._prior(self.automaton_.weights.shape))
        return float(pseudocounts[pseudocounts > 0] @ self.automaton_.weights[pseudocounts > 0])

    def _pseudocounts(self, prior: np.ndarray) -> np.ndarray:
        return checks.nonnegative(self.pseudocount, f"{self.title}: pseudocount") * prior

    def _prior(self, shape: tuple[int, ...]) -> np.ndarray:
        """Scaled so that each row has a mean of 1."""
        if self.prior is None:
            return np.ones(shape)
        prior = checks.numbers(self.prior, f"{self.title}: prior", ("states", "labels"))
        if prior.shape != shape:
            raise InputError(f"{self.title}: prior has shape {prior.shape}, not {shape}; its first row is the start")
        if not (prior >= 0).all() or not np.allclose(prior.sum(axis=1), 1, atol=1e-4):
            raise InputError(f"{self.title}: each row of prior must hold probabilities that sum to 1")
        return prior / prior.mean(axis=1, keepdims=True)

    @property
    def probabilities(self) -> np.ndarray:
        """States × labels."""
        self.check_fitted()
        return np.exp(self.automaton_.weights)

    def factor(self, x: Any = None) -> Automaton:
        self.check_fitted()
        return self.automaton_.replace(name=self.title, at_leaves=self.at_leaves)

    def to_pomegranate(self) -> Any:
        """The fitted chain as pomegranate's `MarkovChain`, over label numbers."""
        import torch
        from pomegranate import distributions, markov_chain

        n_labels, shares = len(self.labels_), torch.tensor(self.probabilities)
        first, *later = shares.split([n_labels**size for size in range(self.order + 1)])
        tables = [table.reshape((n_labels,) * size) for size, table in enumerate(later, 2)]
        conditionals = [distributions.ConditionalCategorical([table]) for table in tables]
        return markov_chain.MarkovChain([distributions.Categorical(first), *conditionals])

    @classmethod
    def from_pomegranate(cls, chain: Any, labels: Iterable[Label], **options: Any) -> Self:
        """A fitted chain with the tables of pomegranate's. Use its `factor()` in a model to keep them from a refit."""
        expert = cls(order=len(chain.distributions) - 1, **options)
        expert.labels_ = Labels(labels)
        tables = [each.probs[0].detach().double().numpy() for each in chain.distributions]
        if any(set(table.shape) != {len(expert.labels_)} for table in tables):
            raise InputError(
                f"the chain's tables have shapes {[table.shape for table in tables]}, not {len(expert.labels_)} labels"
            )
        with np.errstate(divide="ignore"):
            weights = np.log(np.concatenate([table.reshape(-1, len(expert.labels_)) for table in tables]))
        expert.automaton_ = Automaton(expert.next_state(), weights, labels=expert.labels_)
        return expert
