"""Score `annotate`: a corpus's text goes in as plain text, and the clauses and relations that come out are checked."""

from collections.abc import Collection
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.core.parallel import imap
from pgm_narr.evaluation import f1, ratio
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.relations.documents import Document, known_relations, runs
from pgm_narr.relations.formats.conllu import marked_beginnings
from pgm_narr.relations.formats.reading import read
from pgm_narr.relations.formats.rels import parses_of
from pgm_narr.relations.network import Network
from pgm_narr.relations.study.tasks import ScoreTables


def evaluate_text(
    network: Network,
    path: PathLike,
    jobs: int = 1,
    scheduler: str | None = None,
    features: Collection[str] = (),
    ignore: Collection[str] = (),
) -> ScoreTables:
    """Gold boundaries are the segment marks of a `.rels` file's `.conllu` or, where there are none, the clauses'."""
    beside = parses_of(path)
    marks = (
        marked_beginnings(read_decoded(beside), str(beside))
        if Path(path).suffix.lower() == ".rels" and beside.is_file()
        else {}
    )
    documents = [
        document
        for document in read(path, network.scheme_, features, ignore)
        if document.parse and any(known_relations(document))
    ]
    if not documents:
        raise InputError(f"{path}: no document has text and a known relation to score against")
    items = [(document, marks.get(document.id)) for document in documents]
    counts = list(imap(partial(_counts, network), items, jobs, scheduler))
    columns = {name: np.array([each[name] for each in counts]).T for name in counts[0]}
    return ScoreTables(
        {
            "From plain text": [
                {"score": name} | (f1 if len(sums) == 3 else ratio)(*sums)._asdict() | {"gold": int(sums[-1].sum())}
                for name, sums in columns.items()
            ]
        }
    )


def _counts(network: Network, item: tuple[Document, list[int] | None]) -> dict[str, tuple[int, ...]]:
    document, marks = item
    assert document.parse is not None
    words = document.parse.words
    clauses = network.annotate(document.parse.text)
    at = {clause.start: clause for clause in clauses}
    gold = {words[index].start for index in marks or [i for unit in document.units for i, _ in runs(unit)]}
    sentences = {words[sentence.start].start for sentence in document.parse.sentences}

    def overlap(found: set[int], true: set[int]) -> tuple[int, int, int]:
        return len(found & true), len(found), len(true)

    links = [link for link, relation in zip(document.links, known_relations(document), strict=True) if relation]
    links = [link for link in links if link.partner_known]
    found = [(link, at[words[link.second[0]].start]) for link in links if words[link.second[0]].start in at]
    labelled = [clause.relation == link.relation for link, clause in found]
    attached = [
        clause.partner is not None and clauses[clause.partner].start == words[link.first[0]].start
        for link, clause in found
    ]
    starts = [clause.start for clause in clauses if not clause.resumes]
    previous = {later: earlier for earlier, later in pairwise(starts)}
    adjacent = [previous.get(clause.start) == words[link.first[0]].start for link, clause in found]

    def with_relation(partners: list[bool]) -> tuple[int, int]:
        return sum(map(all, zip(labelled, partners, strict=True))), len(links)

    return {
        "clause boundaries, F1": overlap(set(at), gold),
        "boundaries within sentences, F1": overlap(set(at) - sentences, gold - sentences),
        "gold links with the right start": (len(found), len(links)),
        "... and the right partner": (sum(attached), len(links)),
        "... and the right relation": (sum(labelled), len(links)),
        "... and both": with_relation(attached),
        "baseline, the previous clause: the right partner": (sum(adjacent), len(links)),
        "baseline, the previous clause: both": with_relation(adjacent),
    }
