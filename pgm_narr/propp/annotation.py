"""What `Tagger.annotate` returns."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, fields
from itertools import groupby
from typing import TYPE_CHECKING

from pgm_narr.core.display import Displayed
from pgm_narr.propp.functions import NAMES, SYMBOLS
from pgm_narr.propp.scheme import formula

if TYPE_CHECKING:
    import pandas as pd

    from pgm_narr.graph import FactorGraph


@dataclass(frozen=True, slots=True)
class Span:
    """A function and where it is told. `start`, `end` and `anchor` count characters of the text that was given."""

    start: int
    end: int
    anchor: int  # the word that best shows the function
    label: str
    probability: float  # that this function is told in the anchor's sentence
    runners_up: dict[str, float] = field(hash=False)  # the next likeliest functions there
    text: str
    move: int = 1  # within its tale
    tale: int = 1  # within the text

    @property
    def symbol(self) -> str:
        return SYMBOLS[self.label]

    @property
    def name(self) -> str:
        return NAMES[self.label]


@dataclass(frozen=True, repr=False)
class TaleGraph:
    """The factor graph behind one tale's spans: each position's characters, and the labels that were chosen."""

    graph: "FactorGraph"
    phrases: list[tuple[int, int]]
    labels: list[str]


class Annotation(list[Span], Displayed):
    """The spans found in a text, in its order."""

    def __init__(self, spans: Iterable[Span] = (), text: str = "", tales: Iterable[TaleGraph] = ()) -> None:
        super().__init__(spans)
        self.text, self.tales = text, list(tales)

    @property
    def labels(self) -> list[str]:
        return [span.label for span in self]

    @property
    def formula(self) -> str:
        """Propp's notation, with `|` between moves and a line to each tale."""
        return "\n".join(
            " | ".join(formula(span.label for span in move) for _, move in groupby(tale, lambda span: span.move))
            for _, tale in groupby(self, lambda span: span.tale)
        )

    def explain(self, tale: int = 1) -> "pd.DataFrame":
        """What each factor gave to each phrase's label, beside the phrase."""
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
