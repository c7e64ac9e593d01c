"""Rebuild the bundled models: python -m pgm_narr.relations.pretraining DATA/disrpt/eng.erst.gum_train.rels"""

import sys
from bisect import bisect_right
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import PathLike
from pgm_narr.relations import bundled, schemes
from pgm_narr.relations.annotate.linker import Linker
from pgm_narr.relations.classifiers import DEFAULT_ENCODER, EMBEDDINGS
from pgm_narr.relations.documents import Document, Link, Unit
from pgm_narr.relations.evidence import CONTEXT, NETWORK
from pgm_narr.relations.formats.rels import read_rels
from pgm_narr.relations.network import Network
from pgm_narr.text.encoder import Encoder
from pgm_narr.text.parsing.dependencies import parse_text
from pgm_narr.text.parsing.words import Parse

ENCODER = Encoder(DEFAULT_ENCODER, layer=7, precision="auto")  # tuned, seven layers do the work of more
_CONTEXT_SHARE = 0.4  # of the weight; the network and its classifier have the rest
# The tuned encoder has seen every document that `fit` could hold out, so these were chosen on other genres.
_TUNED_WEIGHTS = {NETWORK: 0.04, EMBEDDINGS: 0.7}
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


def inherited_links(document: Document) -> list[Link]:
    """Links for the clauses that RST joins only to what follows them.

    In "When it rained, we left" the second clause has the sentence's link to the text before. The first gets it too.
    """
    backward = defaultdict[Unit, list[Link]](list)
    for link in document.links:
        backward[link.second].append(link)
    nucleus_of = {link.first: link.second for link in document.links if link.direction == "1>2"}
    links = []
    for unit in nucleus_of.keys() - backward.keys():
        above, found = unit, list[Link]()
        while not found and nucleus_of.get(above, ()) > above:
            above = nucleus_of[above]
            found = [link for link in backward.get(above, ()) if link.first < unit]
        links += [replace(max(found, key=lambda link: link.first), second=unit)] if found else []
    return sorted(links, key=lambda link: link.second)


def training_documents(path: PathLike) -> list[list[Document]]:
    """Each text under each scheme, on spaCy's parse of it, since that is what `annotate` meets."""
    found = []
    for gold in read_rels(path, original_labels=True):
        if gold.parse and schemes.genre_of(gold.id) in GENRES:
            labelled = reparsed(gold, parse_text(gold.parse.text))
            found.append([replace(labelled, links=labelled.links + inherited_links(labelled)) for _ in schemes.SCHEMES])
    if not found:
        raise InputError(f"{path}: no documents of the genres {', '.join(GENRES)}")
    for scheme, documents in zip(schemes.SCHEMES, zip(*found, strict=True), strict=True):
        schemes.apply_scheme(documents, scheme, rst=True)
    return found


def fit_networks(documents: list[list[Document]], linker: Linker) -> dict[str, Network]:
    """One for each scheme, over the linker's encoder."""
    encoder, networks = linker.encoder_, {}
    for scheme, labelled in zip(schemes.SCHEMES, zip(*documents, strict=True), strict=True):
        network = networks[scheme] = Network(encoder=encoder, words=not encoder).fit(labelled)
        network.weights_[CONTEXT] = _CONTEXT_SHARE
        if encoder and network.classifiers_:
            network.weights_ |= _TUNED_WEIGHTS
            del network.classifiers_.views_[1:], network.classifiers_.vector_models_[1:]  # to keep the file small
    return networks


def rebuild(path: PathLike, folder: Path = bundled.FOLDER, encoder: Encoder = ENCODER) -> None:
    documents = training_documents(path)
    for preset, own in zip(bundled.PRESETS, (encoder, None), strict=True):
        linker = Linker(own).fit(documents)
        bundled.save(linker, preset, None, folder)
        for scheme, network in fit_networks(documents, linker).items():
            bundled.save(network, preset, scheme, folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    rebuild(sys.argv[1])
