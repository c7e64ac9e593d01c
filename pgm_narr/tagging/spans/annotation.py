"""What `Tagger.annotate` returns."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError
from pgm_narr.tagging.corrections import Corrections
from pgm_narr.tagging.scheme import Scheme, in_moves
from pgm_narr.tagging.story import Range

if TYPE_CHECKING:
    import pandas as pd

    from pgm_narr.graph import FactorGraph


@dataclass(frozen=True, slots=True)
class Span:
    """A label and where it is told. `start`, `end` and `anchor` count characters of the text that was given."""

    start: int
    end: int
    anchor: int  # the word that best shows the label
    label: str
    probability: float  # that this label is told in the anchor's sentence
    runners_up: dict[str, float] = field(hash=False)  # the next likeliest labels there
    text: str
    move: int = 1  # within its tale
    tale: int = 1  # within the text
    title: str = ""  # the tale's
    symbol: str = ""
    name: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class TaggedTale:
    """One tale of a text, and the factor graph behind its spans."""

    title: str
    start: int
    end: int
    sentences: list[Range]
    probabilities: np.ndarray  # sentences × the scheme's labels
    graph: "FactorGraph"
    phrases: list[Range]  # the characters of each of the graph's positions
    labels: list[str]  # as they were chosen

    def __repr__(self) -> str:
        return f"TaggedTale({self.title!r}, {len(self.sentences)} sentences)"


class Annotation(list[Span], Displayed):
    """The spans found in a text, in its order. `left_out` has the extents that belong to no tale."""

    def __init__(
        self,
        spans: Iterable[Span] = (),
        text: str = "",
        tales: Iterable[TaggedTale] = (),
        scheme: Scheme | None = None,
        left_out: Sequence[Any] = (),
        corrections: Corrections | None = None,
    ) -> None:
        super().__init__(spans)
        self.text, self.tales, self.left_out = text, list(tales), list(left_out)
        self.scheme: Any = scheme
        self.corrections = corrections or Corrections()  # what was given, with the user's subtypes and columns

    @property
    def labels(self) -> list[str]:
        return [span.label for span in self]

    @property
    def formula(self) -> str:
        """The labels' symbols, with `|` between moves and a line to each tale."""
        lines = {
            number: in_moves((span.move, span.symbol or span.label) for span in tale)
            for number, tale in groupby(self, lambda span: span.tale)
        }
        return "\n".join(lines.get(number, "") for number in range(1, max([len(self.tales), *lines]) + 1))

    def explain(self, tale: int = 1) -> "pd.DataFrame":
        """What each factor gave to each phrase's label, beside the phrase."""
        if not 1 <= tale <= len(self.tales):
            raise InputError(f"there is no tale {tale}: this text has {len(self.tales)}, numbered from 1")
        chosen = self.tales[tale - 1]
        frame = chosen.graph.explain(chosen.labels)
        frame.insert(0, "text", [*(self.text[start:end] for start, end in chosen.phrases), ""])
        return frame

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self), columns=[each.name for each in fields(Span)])

    def __repr__(self) -> str:
        shown = self.formula.replace("\n", " / ")
        return f"Annotation({len(self)} spans: {shown[:200]}{'...' * (len(shown) > 200)})"
