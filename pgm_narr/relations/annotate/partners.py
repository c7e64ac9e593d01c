"""Give clauses their partners, where a text or a table does not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import log_softmax

from pgm_narr.relations.annotate.frontier import choose_partners
from pgm_narr.relations.annotate.linker import Linker
from pgm_narr.relations.bundled import linker_for
from pgm_narr.relations.documents import Document, Unit, as_documents, cached
from pgm_narr.text.parsing.words import LIST_ITEM, Parse

_TOLD = 30.0  # the log odds of what the user or a list's numbering says; finite, since it may break the frontier


def choose(
    linker: Linker,
    parse: Parse,
    units: Sequence[Unit],
    words: np.ndarray,
    scheme: str | None,
    known: Mapping[int, int] = {},
) -> tuple[list[int], np.ndarray]:
    """For each clause but the first, its partner, and the log probabilities of the linker's labels for that link.

    A candidate scores as its likeliest relation does, so the two are chosen together. `known` has the user's partners.
    """
    if len(units) < 2:
        return [], np.zeros((0, len(linker.labels_)))
    joint = linker.scores(parse, units, words, scheme or "sdrt")[1:]
    scores = joint.max(axis=2).astype(float)
    for number, partner in {**_next_items(parse, units), **known}.items():
        if 0 < number - partner <= scores.shape[1]:
            scores[number - 1, number - 1 - partner] += _TOLD
    partners, rows = choose_partners(scores), np.arange(len(scores))
    return partners, log_softmax(joint[rows, rows - partners].astype(float), axis=1)


def _next_items(parse: Parse, units: Sequence[Unit]) -> dict[int, int]:
    """Each numbered item of a list is joined to the item before it."""
    partners, latest = {}, dict[int, int]()
    for number, unit in enumerate(units):
        word = parse.words[unit[0]]
        if word.tag == LIST_ITEM and (digits := word.form.strip("().")).isdecimal():
            if int(digits) - 1 in latest:
                partners[number] = latest.pop(int(digits) - 1)
            latest[int(digits)] = number
    return partners


def with_partners(documents: Iterable[Document], encoder: Any, scheme: str | None = None) -> list[Document]:
    """The documents with a partner chosen for each link that has none. No link's relation is read."""
    return [
        each if all(link.partner_known for link in each.links) else _linked(each, linker_for(encoder), scheme)
        for each in as_documents(documents)
    ]


def _linked(document: Document, linker: Linker, scheme: str | None) -> Document:
    parse, units, scheme = document.parse, document.units, scheme or document.scheme
    assert parse is not None
    number_of = {unit: number for number, unit in enumerate(units)}
    known = {number_of[link.second]: number_of[link.first] for link in document.links if link.partner_known}

    def compute(document: Document) -> tuple[dict[int, int], dict]:
        partners, _ = choose(linker, parse, units, linker.word_vectors(parse), scheme, known)
        return dict(enumerate(partners, 1)), {}

    partners, features = cached(document, ("partners", bool(linker.encoder_), scheme, tuple(known)), compute)
    links = [
        link if link.partner_known else replace(link, first=units[partners[number_of[link.second]]], partner_known=True)
        for link in document.links
    ]
    linked = replace(document, links=links)
    linked.cache = features  # so that folds extract them once
    return linked
