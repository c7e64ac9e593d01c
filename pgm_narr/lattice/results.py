"""What inference returns."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core.display import Displayed
from pgm_narr.core.labels import Label

if TYPE_CHECKING:
    import pandas


@dataclass(slots=True, repr=False)
class Decoding(Displayed):
    """A label sequence and its score. No sequence scores above `upper_bound`; `optimal` is true only if proved."""

    labels: list[Label]
    score: float
    upper_bound: float = math.inf
    optimal: bool = False
    stats: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def gap(self) -> float:
        """How much better the best sequence could be."""
        return self.upper_bound - self.score

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame({"label": self.labels}).rename_axis("position")

    def __repr__(self) -> str:
        shown = " ".join(map(str, self.labels[:20])) + (" ..." if len(self.labels) > 20 else "")
        proof = "optimal" if self.optimal else f"upper_bound={self.upper_bound:.4f}"
        return f"Decoding([{shown}], score={self.score:.4f}, {proof})"


@dataclass(repr=False, eq=False)
class Posterior(Displayed):
    """The distribution over sequences. An estimate has `exact=False`, and says how far off it may be.

    An error that is unknown is inf, and a quantity that the algorithm does not estimate is NaN.
    """

    labels: tuple[Label, ...]
    marginals: np.ndarray  # positions × labels
    log_partition: float
    entropy: float
    exact: bool = True
    standard_error: float = 0.0  # the largest among the marginals
    log_partition_error: float = 0.0
    effective_sample_size: float = math.inf
    stats: dict[str, Any] = field(default_factory=dict)

    def to_frame(self) -> "pandas.DataFrame":
        import pandas

        columns = pandas.Index(self.labels, tupleize_cols=False)
        return pandas.DataFrame(self.marginals, columns=columns).rename_axis("position")

    def __repr__(self) -> str:
        error = "error unknown" if math.isinf(self.standard_error) else f"standard_error={self.standard_error:.2g}"
        quality = "exact" if self.exact else error
        size = "{} positions × {} labels".format(*self.marginals.shape)
        return f"Posterior({size}, log_partition={self.log_partition:.4f}, entropy={self.entropy:.4f}, {quality})"


class Samples(list[list[Label]]):
    """Label lists drawn from the posterior: exactly, or from weighted particles of this effective size."""

    def __init__(self, samples: Iterable[list[Label]] = (), effective_sample_size: float = math.inf) -> None:
        super().__init__(samples)
        self.effective_sample_size = effective_sample_size
        self.exact = math.isinf(effective_sample_size)
