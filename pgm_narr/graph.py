"""`FactorGraph`: the front door to inference."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr import inference
from pgm_narr.core import checks
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors import Factor, Pairwise, Unary
from pgm_narr.factors.immutable import Immutable
from pgm_narr.io.files import PathLike
from pgm_narr.lattice import Backbone, Decoding, Lattice, Posterior, Samples, export

if TYPE_CHECKING:
    import networkx
    import pandas

Given = Mapping[int, Any] | Sequence[Any]


class FactorGraph(Displayed, Immutable):
    """A distribution over the label sequences of one story: a score is the weighted sum of the factors' log scores.

    If no unary or pairwise factor fixes the length, every query but `score` and `explain` needs `length`. They all
    take `given`, as in `given()`.
    """

    _instead = "with_factors(...) makes a new graph"

    def __init__(
        self,
        labels: Iterable[Label],
        factors: Iterable[Factor],
        length: int | None = None,
        *,
        backbone: Backbone | None = None,
    ) -> None:
        self.labels = Labels(labels)
        self._supplied = list(factors) if isinstance(factors, Iterable) else [factors]
        for number, factor in enumerate(self._supplied):
            if not isinstance(factor, Factor):
                raise InputError(
                    f"factor {number} is a {type(factor).__name__}, not one of the six factor shapes; "
                    "an expert belongs in a ProductOfExperts"
                )
        shared = Backbone.of(self.labels, self._supplied, backbone)
        aligned = [shared.aligned(factor) for factor in self._supplied]
        if len({factor.name for factor in aligned}) < len(aligned):
            named = zip(aligned, unique_names(factor.name for factor in aligned), strict=True)
            aligned = [factor if name == factor.name else factor.replace(name=name) for factor, name in named]
        self.factors = tuple(aligned)
        self._length, self._backbone = _common_length(self.factors, length), shared
        self._lattice = None if self._length is None else Lattice(self.labels, self.factors, self._length, shared)

    @property
    def length(self) -> int:
        return self.compile().length

    def compile(self) -> Lattice:
        if self._lattice is None:
            raise InputError("no unary or pairwise factor fixes the number of positions: pass length=")
        return self._lattice

    def with_factors(self, *factors: Factor) -> "FactorGraph":
        """A graph with these factors as well."""
        return FactorGraph(self.labels, [*self._supplied, *factors], self._length, backbone=self._backbone)

    def given(self, fixed: Given | None) -> "FactorGraph":
        """The graph with some labels fixed: `{position: label}`, or a whole list with None for the free positions.

        A list or set of labels at a position allows any of them.
        """
        if fixed is None:
            return self
        if not isinstance(fixed, Mapping):
            self._check_length(fixed)
            fixed = dict(enumerate(fixed))
        evidence = np.zeros((self.length, len(self.labels)))
        for position, allowed in fixed.items():
            if not isinstance(position, int | np.integer) or not -self.length <= position < self.length:
                raise InputError(f"given: position {position!r} is not in a story of length {self.length}")
            if allowed is not None:
                names = allowed if isinstance(allowed, list | set | frozenset) else [allowed]
                columns = [self.labels.find(name, f"given, position {position}") for name in names]
                evidence[position, np.setdiff1d(np.arange(len(self.labels)), columns)] = -np.inf
        return self.with_factors(Unary(evidence, name="given"))

    def _check_length(self, labels: Sequence[Label]) -> None:
        if len(labels) != self.length:
            raise InputError(f"got {len(labels)} labels for a story of length {self.length}")

    def _with_path(self, labels: Sequence[Label]) -> tuple[Lattice, np.ndarray]:
        path = self.labels.indices(labels)
        if self._lattice is None:
            return Lattice(self.labels, self.factors, len(path), self._backbone), path
        self._check_length(path.tolist())
        return self._lattice, path

    def score(self, labels: Sequence[Label]) -> float:
        lattice, path = self._with_path(labels)
        return lattice.score(path)

    def explain(self, labels: Sequence[Label] | None = None) -> "pandas.DataFrame":
        """What each factor gave to `labels` (by default the best sequence), weighted; the cells add up to the score.

        There is a row for each (position, label). The last row, "whole", has final weights, counts and global factors.
        """
        import pandas

        _, path = self._with_path(self.decode().labels if labels is None else labels)
        cells = {
            factor.name: factor.weight * factor.contributions(path) if factor.weight else np.zeros(len(path) + 1)
            for factor in self.factors
        }
        rows = [*enumerate(self.labels.names(path)), ("whole", "")]
        return pandas.DataFrame(cells, index=pandas.MultiIndex.from_tuples(rows, names=["position", "label"]))

    def decode(self, method: inference.Method = "auto", *, given: Given | None = None, **options: Any) -> Decoding:
        """The best sequence, by a decoder's name or by any function from a `Lattice` to a result."""
        return inference.run(method, self.given(given).compile(), **options)

    def top_k(self, k: int, *, given: Given | None = None, **limits: Any) -> list[Decoding]:
        """The `k` best sequences, exactly: distinct, best first, and no more than exist."""
        return inference.top_k(self.given(given).compile(), k, **limits)

    def posterior(self, method: inference.Method = "auto", *, given: Given | None = None, **options: Any) -> Posterior:
        """Marginals, log Z and entropy, by an algorithm's name or by any function from a `Lattice` to marginals.

        By default they are exact where that is cheap, and else estimated from `particles`.
        """
        return inference.posterior(self.given(given).compile(), method, **options)

    def sample(self, n: int = 1, seed: int | None = 0, *, given: Given | None = None, **options: Any) -> Samples:
        return inference.sample(self.given(given).compile(), n, seed, **options)

    def to_networkx(self) -> "networkx.Graph":
        """Positions (integers) and factors (with `shape` and `weight`), joined where a factor reads a position.

        A factor's node is its name. One that is a sum over positions or neighbours, as unary and pairwise factors and
        first-order chains are, has a node `(name, position)` for each term instead.
        """
        return export.to_networkx(self.labels, self.factors, self.length)

    def to_uai(self, path: PathLike) -> None:
        """Write a Markov network in UAI's format; to a path that ends in .LG, with logs for its values.

        Variable t is position t. The states of automata and counters are further variables, after those.
        """
        export.write_uai(self.compile(), path)

    def to_pgmpy(self) -> Any:
        """A Markov network whose variables `y0`, `y1`, ... are the positions, with the labels as their states."""
        return export.to_pgmpy(self.compile())

    def __repr__(self) -> str:
        names = ", ".join(factor.name for factor in self.factors)
        length = "any" if self._length is None else self._length
        return f"FactorGraph({length} positions × {len(self.labels)} labels; {names})"


def unique_names(wanted: Iterable[str]) -> list[str]:
    """The names in order, with repeats numbered: unary, unary_2."""
    taken: dict[str, None] = {}
    numbers: dict[str, int] = {}
    for name in wanted:
        candidate = name
        while candidate in taken:
            numbers[name] = numbers.get(name, 1) + 1
            candidate = f"{name}_{numbers[name]}"
        taken[candidate] = None
    return list(taken)


def _common_length(factors: Sequence[Factor], length: int | None) -> int | None:
    sized = [factor for factor in factors if factor.length is not None]
    sized.sort(key=lambda factor: isinstance(factor, Pairwise))  # no edges could mean no positions, or one
    if length is None and not sized:
        return None
    origin = f"{sized[0].name!r} has" if length is None else "the story has"
    length = checks.whole(sized[0].length if length is None else length, "length", least=0, limit="STORY_LENGTH")
    for factor in sized:
        if factor.length != (max(length, 1) if isinstance(factor, Pairwise) else length):
            raise InputError(
                f"{factor.name}: its table has the shape for {factor.length} positions, but {origin} {length}"
            )
    return length
