"""From plain text to clauses, each with its partner, relation and granularity."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import unknown
from pgm_narr.relations import bundled, schemes
from pgm_narr.relations.annotate.explanation import Verdict, verdicts
from pgm_narr.relations.classifiers import link_vectors
from pgm_narr.relations.documents import Document, Link, Unit
from pgm_narr.text.parsing.clauses import Piece
from pgm_narr.text.parsing.dependencies import parse_text
from pgm_narr.text.parsing.word_vectors import word_vectors

if TYPE_CHECKING:
    import pandas as pd

    from pgm_narr.relations.network import Network

SAME_UNIT = "SAME-UNIT"


@dataclass(frozen=True)
class LabelledClause:
    """`text[start:end]` of the user's text. `partner` is the number of the earlier clause that it is joined to.

    Where a clause is interrupted, its later part has `resumes` set and the earlier part as its partner.
    """

    start: int
    end: int
    text: str
    partner: int | None = None
    resumes: bool = False
    relation: str = schemes.START
    granularity: str | None = None
    probability: float = 1.0
    runners_up: list[tuple[str, float]] = field(default_factory=list)
    evidence: list[tuple[str, float]] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.relation


class Annotation(list[LabelledClause], Displayed):
    """A text's clauses, in order."""

    def __init__(self, clauses: Iterable[LabelledClause] = (), text: str = "") -> None:
        super().__init__(clauses)
        self.text = text

    def records(self) -> list[dict[str, Any]]:
        return [{"clause": number} | asdict(clause) for number, clause in enumerate(self)]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.records(), columns=["clause", *LabelledClause.__dataclass_fields__]).astype(
            {"partner": "Int64"}
        )

    def __repr__(self) -> str:
        shown = " ".join(clause.relation for clause in self[:6])
        return f"Annotation({len(self)} clauses: {shown}{' ...' * (len(self) > 6)})"


def annotate(network: "Network", text: str, mode: str | None = None) -> Annotation:
    network.check_fitted()
    modes = network.network_.states_.get("mode", ())
    if mode is not None and mode not in (valid := list(dict.fromkeys([*schemes.MODE_OF_GENRE.values(), *modes]))):
        raise unknown("mode", mode, valid)
    parse, encoder = parse_text(text), network.encoder_
    splitter, chooser = bundled.load_linkers()
    vectors = word_vectors(encoder, parse) if encoder and parse.words else None
    shared = encoder and splitter.encoder_ and encoder.get_params() == splitter.encoder_.get_params()
    pieces = splitter.split(parse, vectors if shared else None)
    if not pieces:
        return Annotation([], text)
    units, openings = _units(pieces)
    partners = chooser.choose(parse, units)
    links = [Link(units[partner], unit) for partner, unit in zip(partners, units[1:], strict=True)]
    document = Document("text", links, parse, mode, units)
    if encoder:
        link_vectors(document, encoder, vectors)  # kept on the document, so that the text is encoded once
    answers = dict(zip(openings[1:], zip(partners, verdicts(network, [document]), strict=True), strict=True))

    clauses = []
    for number, piece in enumerate(pieces):
        start, end = parse.words[piece.words.start].start, parse.words[piece.words[-1]].end
        fields: dict[str, Any] = {}
        if piece.resumes is not None:
            fields = {"partner": piece.resumes, "resumes": True} | _resumption(network, piece)._asdict()
        elif number:
            fields = {"partner": openings[answers[number][0]]} | answers[number][1]._asdict()
        clauses.append(LabelledClause(start, end, text[start:end], **fields))
    return Annotation(clauses, text)


def _units(pieces: list[Piece]) -> tuple[list[Unit], list[int]]:
    """Whole clauses, and the number of each one's first piece."""
    words: dict[int, Unit] = {}
    opening_of: list[int] = []
    for number, piece in enumerate(pieces):
        opening = number if piece.resumes is None else opening_of[piece.resumes]
        opening_of.append(opening)
        words[opening] = (*words.get(opening, ()), *piece.words)
    return list(words.values()), list(words)


def _resumption(network: "Network", piece: Piece) -> Verdict:
    relation = next((label for label in network.labels_ if str(label).upper() == "CONTINUATION"), SAME_UNIT)
    evidence = [("resumes an interrupted clause", piece.probability)]
    return Verdict(relation, network.groups_.get(relation), piece.probability, [], evidence)
