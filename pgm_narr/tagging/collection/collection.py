"""Tales side by side: their formulas, what recurs in them, and which are alike."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core import checks, limits
from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.files import PathLike, replacing_text
from pgm_narr.tagging.collection import sequences
from pgm_narr.tagging.collection.latex import formula_table
from pgm_narr.tagging.formats.annotations import labelled_stories
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.spans.annotation import Annotation
from pgm_narr.tagging.story import NONE, Story

if TYPE_CHECKING:
    import pandas as pd

_LONGEST_RUN = 4


class Collection(Displayed):
    """Labelled stories, or what `annotate` found in a book. Tales are numbered from 1, and tables are DataFrames.

    Give stories their `scheme`, such as `propp.SCHEME`, for its symbols and order. Without one, the order is that of
    the labels' mean places in these stories.
    """

    def __init__(self, tales: Iterable[Story] | Annotation, scheme: Scheme | None = None) -> None:
        scheme = scheme or getattr(tales, "scheme", None)
        if not (stories := labelled_stories(tales)):
            raise InputError("a collection takes labelled stories, and there are none")
        limits.check("COLLECTION_TALES", len(stories), f"a collection of {len(stories):,} tales")
        self.scheme = scheme or Scheme.of(stories)
        self.stories = [self.scheme.relabel(story) for story in stories]
        self.titles = _titles(self.stories)
        told = ([each for each in story.segments if each.label not in (None, NONE)] for story in self.stories)
        self.moves = [[list(move) for _, move in groupby(own, lambda each: each.move)] for own in told]
        rank: dict[Any, int] = {label: index for index, label in enumerate(self.scheme.labels)}
        self._ranks = [[[rank[each.label] for each in move] for move in tale] for tale in self.moves]
        self._flat = [[each for move in tale for each in move] for tale in self._ranks]
        self._fits = list(map(sequences.order_fit, self._ranks))

    def __len__(self) -> int:
        return len(self.stories)

    def tales(self) -> "pd.DataFrame":
        """Each tale's formula, with `|` between moves. `order` is the share of its functions in the scheme's order."""
        rows = []
        for index, (story, moves) in enumerate(zip(self.stories, self.moves, strict=True)):
            counts, fit = (sum(map(len, moves)), len({move[0].move for move in moves})), self._fits[index]
            rows.append((index + 1, self.titles[index], *counts, fit, self.scheme.notation(story.segments)))
        return _frame(rows, "tale title functions moves order formula")

    def counts(self) -> "pd.DataFrame":
        """Tales × labels: how often each is told."""
        import pandas as pd

        table = [np.bincount(np.array(own, int), minlength=len(self.scheme.labels)) for own in self._flat]
        return pd.DataFrame(table, index=self.titles, columns=list(self.scheme.labels))

    def sequences(self, top: int = 10) -> "pd.DataFrame":
        """The `top` runs of 2, 3 and 4 labels that most tales have. `lift` is their count over what chance gives."""
        rows, least = [], min(2, len(self))
        for length in range(2, _LONGEST_RUN + 1):
            found = sorted(sequences.label_runs(self._ranks, length), key=lambda row: (-row[1], -row[3], row[0]))
            for run, tales, times, lift in found[: checks.whole(top, "top")]:
                labels = [self.scheme.labels[each] for each in run]
                names = " → ".join(self.scheme.names[label] for label in labels)
                rows += [(self.scheme.formula(labels), length, tales, times, lift, names)] if tales >= least else []
        return _frame(rows, "sequence length tales times lift names")

    @cached_property
    def _similarities(self) -> np.ndarray:
        return sequences.similarities(self._flat)

    def similarity(self) -> "pd.DataFrame":
        """Tales × tales: the share of their functions that line up in order, from 0 to 1."""
        import pandas as pd

        return pd.DataFrame(self._similarities, index=self.titles, columns=self.titles, copy=True)

    def nearest(self, top: int = 3) -> "pd.DataFrame":
        """Each tale's `top` nearest tales, and the functions that they share in order."""
        rows = []
        for index, shares in enumerate(self._similarities):
            ranked = np.argsort(-shares, kind="stable")[: checks.whole(top, "top") + 1].tolist()
            for rank, other in enumerate([each for each in ranked if each != index and shares[each] > 0][:top], 1):
                columns = sequences.aligned(self._flat[index], self._flat[other])
                shared = self.scheme.formula(self.scheme.labels[a] for a, b in columns if a is not None and a == b)
                rows.append((index + 1, self.titles[index], rank, other + 1, self.titles[other], shares[other], shared))
        return _frame(rows, "tale title rank other other_title similarity shared")

    def align(self, first: int | str, second: int | str) -> "pd.DataFrame":
        """Two tales' formulas, one above the other, by their numbers or titles."""
        import pandas as pd

        indices = [self._index(first), self._index(second)]
        columns = sequences.aligned(*(self._flat[index] for index in indices))
        symbols = [
            ["" if each is None else self.scheme.symbols[self.scheme.labels[each]] for each in pair] for pair in columns
        ]
        return pd.DataFrame(symbols, columns=[self.titles[index] for index in indices]).T

    def _index(self, tale: int | str) -> int:
        if tale in self.titles:
            return self.titles.index(str(tale))
        if isinstance(tale, int | np.integer) and 1 <= tale <= len(self):
            return int(tale) - 1
        raise unknown("tale", tale, self.titles)

    def linkage(self) -> np.ndarray:
        """SciPy's tree of the tales, by average linkage on 1 - similarity. `pn.plot.dendrogram` draws it."""
        from scipy.cluster import hierarchy
        from scipy.spatial.distance import squareform

        if len(self) < 2:
            raise InputError("a tree needs at least two tales")
        return hierarchy.linkage(squareform(1 - self._similarities, checks=False), "average")

    def leaves(self) -> list[int]:
        """The tales' indices, from 0, as they stand in the tree."""
        from scipy.cluster import hierarchy

        return hierarchy.leaves_list(self.linkage()).tolist()

    def tree(self) -> "pd.DataFrame":
        """The tree as a table: each step joins two tales, or the groups that earlier steps made."""
        names = [*self.titles, *(f"step {step}" for step in range(1, len(self)))]
        rows = [
            (step, names[int(first)], names[int(second)], 1 - distance, int(size))
            for step, (first, second, distance, size) in enumerate(self.linkage().tolist(), 1)
        ]
        return _frame(rows, "step first second similarity tales")

    def to_latex(self, path: PathLike | None = None) -> str:
        """The table of formulas; with `path`, it is also saved."""
        table = formula_table(zip(self.titles, self.moves, self._fits, strict=True), self.scheme)
        if path is not None:
            with replacing_text(path) as stream:
                stream.write(table)
        return table

    def __repr__(self) -> str:
        return f"Collection({len(self)} tales, {sum(map(len, self._flat))} functions)"


def _titles(stories: list[Story]) -> list[str]:
    """Variants often share a title, and are then told apart by their numbers."""
    titles = [story.title or story.id for story in stories]
    uses = Counter(titles)
    return [title if uses[title] == 1 else f"{title} ({number})" for number, title in enumerate(titles, 1)]


def _frame(rows: list[Any], columns: str) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=columns.split())
