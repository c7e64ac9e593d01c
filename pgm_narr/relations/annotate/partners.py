"""Give clauses their partners, where a text or a table does not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from pgm_narr.relations import schemes
from pgm_narr.relations.annotate.frontier import KINDS, choose_partners
from pgm_narr.relations.annotate.linker import Linker
from pgm_narr.relations.documents import Document, Unit
from pgm_narr.relations.features.clause import describe
from pgm_narr.relations.features.nodes import cached
from pgm_narr.text.parsing.words import LIST_ITEM, Parse

_TOLD = 30.0  # the log odds of what the user or a list's numbering says; finite, since it may break the frontier


class Choice(NamedTuple):
    partner: int
    kind: str
    relations: np.ndarray  # the linker's log probabilities of its labels, given this partner


def choose(
    linker: Linker,
    parse: Parse,
    units: Sequence[Unit],
    words: np.ndarray,
    scheme: str | None,
    frontier: str = "series",
    known: Mapping[int, int] = {},
) -> list[Choice]:
    """For each clause but the first. `known` has the partners that the user gives."""
    if len(units) < 2:
        return []
    joint = linker.scores(parse, [describe(parse, unit) for unit in units], words, scheme or "sdrt")[1:]
    kinds = np.array([schemes.COORDINATION[label] for label in linker.labels_])
    shares = np.exp(joint) @ (kinds[:, None] == np.array(KINDS)).astype(np.float32)
    scores = np.where(joint[..., :1] > -np.inf, np.log(shares + 1e-30), -np.inf).astype(float)
    for number, partner in {**_next_items(parse, units), **known}.items():
        if 0 < number - partner <= scores.shape[1]:
            scores[number - 1, number - 1 - partner] += _TOLD
    chosen = choose_partners(scores, frontier)
    picked = joint[np.arange(len(chosen)), [row - partner for row, (partner, _) in enumerate(chosen)]]
    picked -= logsumexp(picked, axis=1, keepdims=True)
    return [Choice(*each, relations) for each, relations in zip(chosen, picked, strict=True)]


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


def with_partners(document: Document, linker: Linker, scheme: str | None) -> Document:
    """The document with a partner chosen for each link that has none. No link's relation is read."""
    parse, number_of = document.parse, {unit: number for number, unit in enumerate(document.units)}
    assert parse is not None
    known = {number_of[link.second]: number_of[link.first] for link in document.links if link.partner_known}

    def compute(document: Document) -> tuple[list[Choice], dict]:
        return choose(linker, parse, document.units, linker.word_vectors(parse), scheme, known=known), {}

    choices, features = cached(document, ("partners", bool(linker.encoder_), scheme, tuple(known)), compute)
    links = [
        link
        if link.partner_known
        else replace(link, first=document.units[choices[number_of[link.second] - 1].partner], partner_known=True)
        for link in document.links
    ]
    linked = replace(document, links=links)
    linked.cache = features  # so that folds extract them once
    return linked
