"""From plain text to clauses, each with its partner, relation and granularity."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from pgm_narr.core.display import Displayed
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.relations import bundled, schemes
from pgm_narr.relations.annotate.explanation import Verdict, verdicts
from pgm_narr.relations.annotate.partners import choose
from pgm_narr.relations.documents import Document, Link, Unit, join_resumed
from pgm_narr.relations.evidence import CONTEXT
from pgm_narr.relations.features.inputs import part_vectors
from pgm_narr.relations.formats.cuts import check_english
from pgm_narr.text.books import describe_left_out
from pgm_narr.text.books.gutenberg import split_books
from pgm_narr.text.parsing.clauses import Piece
from pgm_narr.text.parsing.dependencies import parse_text
from pgm_narr.text.parsing.tuning import identity
from pgm_narr.text.parsing.words import Parse
from pgm_narr.text.typography.asides import Extent, find_asides

if TYPE_CHECKING:
    import pandas as pd

    from pgm_narr.relations.network import Network

_CUT_THRESHOLD = 0.4  # a missed cut loses more links than a needless one
log = logging.getLogger(__name__)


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
    paragraph: int = 0


class Annotation(list[LabelledClause], Displayed):
    """A text's clauses, in order. `document` has the same links, as `fit` and `relations.write` take them."""

    def __init__(
        self,
        clauses: Iterable[LabelledClause] = (),
        text: str = "",
        document: Document | None = None,
        left_out: Iterable[Extent] = (),
    ) -> None:
        super().__init__(clauses)
        self.text, self.document, self.left_out = text, document or Document("text", [], Parse(text)), list(left_out)

    def records(self) -> list[dict[str, Any]]:
        return [{"clause": number} | vars(clause) for number, clause in enumerate(self)]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.records(), columns=["clause", *LabelledClause.__dataclass_fields__]).astype(
            {"partner": "Int64"}
        )

    def __repr__(self) -> str:
        shown = " ".join(clause.relation for clause in self[:6])
        return f"Annotation({len(self)} clauses: {shown}{' ...' * (len(self) > 6)})"


def annotate(network: "Network", text: str, mode: str | None = None, name: str = "text") -> Annotation:
    _check(network, text, mode)
    prose, left_out = _without_licence(text)
    check_english(prose, name)
    if left_out:
        log.warning("%s: left out %s", name, describe_left_out(left_out, text))
    parse, linker = parse_text(prose), bundled.linker_for(network.encoder_)
    words = linker.word_vectors(parse)
    pieces = linker.splitter_.split(parse, words, _CUT_THRESHOLD)
    if not pieces:
        return Annotation([], text, Document(name, [], parse), left_out)
    resumed = {number: piece.resumes for number, piece in enumerate(pieces) if piece.resumes is not None}
    whole = join_resumed([tuple(piece.words) for piece in pieces], resumed)
    openings = [number for number in range(len(pieces)) if number not in resumed]
    units = [whole[number] for number in openings]

    partners, context = choose(linker, parse, units, words, network.scheme_)
    links = [Link(units[partner], unit) for partner, unit in zip(partners, units[1:], strict=True)]
    unit_of = {word: unit for unit in units for word in unit}
    judged = [_for_main_clause(parse, link, unit_of) for link in links]
    document = Document(name, judged, parse, mode, units, network.scheme_)
    if links and network.encoder_ and linker.encoder_ and identity(network.encoder_) == identity(linker.encoder_):
        part_vectors(document, network.encoder_, words)  # kept on the document, so that the text is encoded once
    evidence = network.evidence([document])
    if CONTEXT in network.weights_:
        columns = [linker.labels_.index(label) for label in network.labels_]
        evidence = evidence.blended(CONTEXT, context[:, columns], network.weights_[CONTEXT])
    found = list(verdicts(network, [document], evidence))

    fields: dict[int, dict[str, Any]] = {0: {}}
    for number, partner, verdict in zip(openings[1:], partners, found, strict=True):
        fields[number] = {"partner": openings[partner]} | verdict._asdict()
    for number, earlier in resumed.items():
        fields[number] = {"partner": earlier, "resumes": True} | _resumption(network, pieces[number])._asdict()
    clauses = []
    for number, piece in enumerate(pieces):
        first, end = parse.words[piece.words.start], parse.words[piece.words[-1]].end
        clauses.append(
            LabelledClause(first.start, end, text[first.start : end], **fields[number], paragraph=first.paragraph)
        )
    labelled = [replace(link, relation=verdict.relation) for link, verdict in zip(links, found, strict=True)]
    return Annotation(clauses, text, replace(document, links=labelled), left_out)


def _check(network: "Network", text: str, mode: str | None) -> None:
    network.check_fitted()
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}; pn.text.read_text(path) reads a file")
    modes = list(dict.fromkeys([*schemes.MODE_OF_GENRE.values(), *network.network_.states_.get("mode", ())]))
    if mode is not None and mode not in modes:
        raise unknown("mode", mode, modes)


def _without_licence(text: str) -> tuple[str, list[Extent]]:
    """The text with blank lines over Project Gutenberg's own words; and those, with the captions and footnotes."""
    left_out = [each for each in split_books(text) if each.kind not in ("book", "text")]
    left_out, prose = [each for each in left_out if text[each.start : each.end].strip()], text
    for start, end, _ in left_out:
        prose = prose[:start] + "\n" * (end - start) + prose[end:]
    return prose, sorted(left_out + [aside for aside in find_asides(prose) if aside.kind != "mark"])


def _for_main_clause(parse: Parse, link: Link, unit_of: dict[int, Unit]) -> Link:
    """In "When it rained, we left" the first clause has the sentence's link to the text before, but not its sense."""
    words, last = parse.words, link.second[-1]
    if words[link.first[0]].sentence != words[last].sentence:
        for index in link.second:
            if words[index].role == "advcl" and words[index].head > last:
                return replace(link, second=unit_of.get(words[index].head, link.second))
    return link


def _resumption(network: "Network", piece: Piece) -> Verdict:
    relation = next((label for label in network.labels_ if str(label).upper() == "CONTINUATION"), schemes.SAME_UNIT)
    evidence = [("resumes an interrupted clause", piece.probability)]
    return Verdict(relation, network.groups_.get(relation), piece.probability, [], evidence)
