"""Rebuild the bundled models: python -m pgm_narr.relations.pretraining DATA/disrpt/eng.erst.gum_train.rels"""

import sys
from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike
from pgm_narr.relations import schemes
from pgm_narr.relations.annotate.partners import PartnerChooser
from pgm_narr.relations.bundled import FOLDER
from pgm_narr.relations.classifiers import DEFAULT_ENCODER, resolve_encoder
from pgm_narr.relations.documents import Document, Unit
from pgm_narr.relations.formats.rels import nearest_partners, read_rels
from pgm_narr.relations.network import Network
from pgm_narr.text.parsing.clauses import ClauseSplitter
from pgm_narr.text.parsing.dependencies import parse_text
from pgm_narr.text.parsing.words import Parse

GENRES = ("academic", "bio", "court", "interview", "news", "voyage")  # those under CC BY or CC BY-SA


def reparsed(document: Document, parse: Parse) -> Document:
    """The document's clauses and links, carried over to another parse of its text. Plain text has no mode."""
    assert document.parse is not None
    starts = [word.start for word in document.parse.words]
    words_of = defaultdict(list)
    for index, word in enumerate(parse.words):
        words_of[bisect_right(starts, word.start) - 1].append(index)
    moved: dict[Unit, Unit] = {unit: tuple(i for old in unit for i in words_of[old]) for unit in document.units}
    links = [replace(link, first=moved[link.first], second=moved[link.second]) for link in document.links]
    links = [link for link in links if link.first and link.second]
    return Document(document.id, links, parse, None, sorted(filter(None, moved.values())), document.scheme)


def rebuild(path: PathLike, folder: Path = FOLDER, encoder: str = DEFAULT_ENCODER) -> None:
    """Fit everything on spaCy's parses of GUM's text, since that is what `annotate` meets."""
    every, eight = (
        [document for document in read_rels(path, scheme) if schemes.genre_of(document.id) in GENRES]
        for scheme in (None, "sdrt8")
    )
    if not every:
        raise InputError(f"{path}: no documents of the genres {', '.join(GENRES)}")
    parses = [parse_text(document.parse.text) for document in every if document.parse]
    every, eight = ([reparsed(*pair) for pair in zip(group, parses, strict=True)] for group in (every, eight))
    units = [document.units for document in every]
    partners = [
        {link.second: link.first for link in [*nearest_partners(general.links), *specific.links]}
        for general, specific in zip(every, eight, strict=True)
    ]
    splitter = ClauseSplitter(resolve_encoder(encoder)).fit(parses, units)
    fitted = {
        "splitter": splitter,
        "partners": PartnerChooser().fit(parses, units, partners),
        "default": Network(encoder=encoder).fit(eight),
        "fast": Network.fast().fit(eight),
    }
    for name, model in fitted.items():
        storage.save(model, folder / f"{name}.pgm")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rebuild(sys.argv[1])
