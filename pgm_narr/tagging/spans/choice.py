"""Choose a tale's labels on its graph, and make spans of them."""

from collections.abc import Iterator, Mapping
from dataclasses import astuple
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from pgm_narr.factors import Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.spans.annotation import Span, TaggedTale
from pgm_narr.tagging.spans.calibration import Calibration
from pgm_narr.tagging.spans.phrases import Phrases
from pgm_narr.tagging.story import NONE
from pgm_narr.text.books import Tale

RUNNERS_UP = 3
_OPENS_MOVE = -1.6  # the least log odds
_SHORTEST_MOVE = 3  # spans


class Request(NamedTuple):
    """One tale to be tagged."""

    text: str
    tale: Tale
    number: int = 1
    given: tuple[tuple[int, int, str], ...] = ()
    threshold: float | None = None
    decoder: Any = None  # None for the labels with the highest expected F1
    decoder_options: Mapping[str, Any] = {}


class Prepared(NamedTuple):
    """A tale's graph, with what is needed to read its answers."""

    graph: FactorGraph
    phrases: Phrases
    moves: np.ndarray

    def marginals(self) -> tuple[np.ndarray, np.ndarray]:
        """By phrase, and by sentence; without NONE."""
        by_phrase = self.graph.posterior().marginals[:, :-1]
        return by_phrase, np.maximum.reduceat(by_phrase, self.phrases.firsts)


def tagged(
    request: Request, prepared: Prepared, scheme: Scheme, calibration: Calibration
) -> tuple[list[Span], TaggedTale]:
    graph, phrases, _ = prepared
    by_phrase, by_sentence = prepared.marginals()
    probabilities = calibration.probabilities(by_sentence)
    threshold = calibration.threshold if request.threshold is None else request.threshold
    if request.decoder is None:
        is_best = by_phrase == by_sentence[phrases.sentence_of]
        labels = most_gain(graph, np.where(is_best, probabilities[phrases.sentence_of] - threshold, -2.0))
    else:
        # The best sequence has only what is likelier than not, unless each label is paid the difference.
        bounded = min(max(threshold, 1e-6), 1 - 1e-6)
        paid = np.full(by_phrase.shape, np.log((1 - bounded) / bounded))
        graph = graph.with_factors(Unary(np.pad(paid, ((0, 0), (0, 1))), name="threshold"))
        labels = graph.decode(request.decoder, **request.decoder_options).labels
    sentences = [(each.start, each.end) for each in phrases.sentences]
    title, start, end = astuple(request.tale)
    tale = TaggedTale(title, start, end, sentences, probabilities, graph, phrases.extents, list(labels))
    return list(_spans(request, prepared, tale, scheme)), tale


def most_gain(graph: FactorGraph, gains: np.ndarray) -> list[Any]:
    """The allowed labels whose gains add up to most. `gains` lacks the last columns, which gain nothing."""
    lattice = graph.compile()
    table = np.pad(gains, ((0, 0), (0, len(graph.labels) - gains.shape[1])))
    path = table.argmax(axis=1)
    if lattice.score(path) > -np.inf:
        return graph.labels.names(path)
    return FactorGraph(graph.labels, [Unary(table), *lattice.hard_parts()]).decode().labels


def span_at(
    request: Request, scheme: Scheme, places: tuple[int, int, int], label: str, chances: np.ndarray, move: int
) -> Span:
    """The span with this start, end and anchor. `chances` are its sentence's, by label."""
    ranked = {scheme.labels[each]: float(chances[each]) for each in np.argsort(-chances)[: RUNNERS_UP + 1]}
    runners_up = dict([pair for pair in ranked.items() if pair[0] != label][:RUNNERS_UP])
    probability, text = float(chances[scheme.labels.index(label)]), request.text[places[0] : places[1]]
    where = move, request.number, request.tale.title
    return Span(*places, label, probability, runners_up, text, *where, scheme.symbols[label], scheme.names[label])


def _spans(request: Request, prepared: Prepared, tale: TaggedTale, scheme: Scheme) -> Iterator[Span]:
    """The spans of a sentence fill it, and never overlap."""
    phrases = prepared.phrases
    told = [phrase for phrase, label in enumerate(tale.labels) if label != NONE]
    move, ranks = 1, list[int]()  # the places in the scheme's order of this move's labels
    for sentence, group in groupby(told, phrases.sentence_of.__getitem__):
        own = [next(run) for _, run in groupby(group, tale.labels.__getitem__)]
        new = [scheme.labels.index(tale.labels[phrase]) for phrase in own]
        goes_back = len(ranks) >= _SHORTEST_MOVE and min(new) < max(ranks)
        if goes_back and prepared.moves[sentence] > _OPENS_MOVE:
            move, ranks = move + 1, []
        ranks += new
        starts = [tale.sentences[sentence][0], *(tale.phrases[phrase][0] for phrase in own[1:])]
        ends = [*(tale.phrases[phrase - 1][1] for phrase in own[1:]), tale.sentences[sentence][1]]
        for phrase, start, end in zip(own, starts, ends, strict=True):
            label = tale.labels[phrase]
            anchor = phrases.anchor(phrase, scheme.labels.index(label))
            yield span_at(request, scheme, (start, end, anchor), label, tale.probabilities[sentence], move)
