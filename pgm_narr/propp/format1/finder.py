"""Finds functions in plain text: one factor graph over the phrases of each tale."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from pgm_narr.core.estimator import Saveable
from pgm_narr.factors import Factor, Unary
from pgm_narr.graph import FactorGraph
from pgm_narr.propp.format1 import phrase_labels
from pgm_narr.propp.format1.candidates import Peaks
from pgm_narr.propp.format1.experts import Position, Succession
from pgm_narr.propp.format1.passages import Passages
from pgm_narr.propp.format1.phrase_labels import CONTINUE, FUNCTION_OF, LABELS, NEW_MOVE, ONSETS, RANK, onset_scores
from pgm_narr.propp.format1.phrases import PhrasedTale
from pgm_narr.propp.format1.scorer import Exemplars, WordScorer
from pgm_narr.propp.functions import FUNCTIONS
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.tagging.spans.annotation import Span, TaggedTale
from pgm_narr.tagging.spans.choice import Request, span_at
from pgm_narr.tagging.story import NONE

_REACH, _DECAY = 12, 0.75  # phrases on each side; how much less each counts than the one before
_ODDS_SCALE = 4.0  # brings log odds to about the size of the other signs


class _Signs(NamedTuple):
    """What the finder takes from a tale's words."""

    odds: np.ndarray  # phrases × functions, in logs, by the pretrained scorer
    corrected_odds: np.ndarray
    odds_in_context: np.ndarray
    neighbours: np.ndarray  # the log share of each function among the nearest exemplars
    word_scores: np.ndarray  # words × functions, corrected
    continuation: np.ndarray  # sentences × the signs that one carries on from the last


@dataclass(eq=False, repr=False)
class SpanFinder(Saveable, saved_as="propp.SpanFinder"):
    """The fitted parts of `Tagger.annotate`. `weights` has one entry for each factor that is in use."""

    scorer: WordScorer
    base_odds: np.ndarray  # each function's log odds at a phrase of the training tales
    functions_per_tale: float
    exemplars: Exemplars
    position: Position
    markov: Succession
    continuation: np.ndarray  # coefficients of `_Signs.continuation`
    weights: dict[str, float]
    calibration: np.ndarray  # coefficients of `Peaks.probabilities`
    threshold: float  # the least probability that is reported
    corrected: WordScorer | None = None  # the scorer after it has learned the user's stories
    context: WordScorer | None = None  # of `_surroundings`, learned from the user's whole tales

    def read(self, tale: PhrasedTale, passages: Passages) -> _Signs:
        word_scores = self.scorer.word_scores(passages)
        neighbours = self.exemplars.log_shares(passages, word_scores)
        odds = corrected_odds = passages.log_sums(word_scores)
        if self.corrected is not None:
            word_scores = word_scores + self.corrected.change_from(self.scorer, passages)
            corrected_odds = passages.log_sums(word_scores)
        totals = np.logaddexp.reduceat(odds, np.flatnonzero(tale.opens_sentence))
        strength = np.logaddexp.reduce(totals, axis=1)
        meanings = self.scorer.standardiser.applied(passages.sentences), np.exp((totals - strength[:, None]) / 2)
        signs = [np.ones(len(totals)), tale.sentence_cues(), *map(_cosine_with_previous, meanings), expit(strength)]
        odds_in_context = odds if self.context is None else self.context.log_odds(_surroundings(tale, odds))
        return _Signs(odds, corrected_odds, odds_in_context, neighbours, word_scores, np.column_stack(signs))

    def graph(self, tale: PhrasedTale, evidence: _Signs, extra: Iterable[Factor] = ()) -> FactorGraph:
        """The tale's graph over `phrase_labels.LABELS`."""
        odds = evidence.odds
        claimed = expit(np.logaddexp.reduce(odds, axis=1)).sum()
        scores = {
            "words": odds - self.base_odds,
            "knn": evidence.neighbours + np.log(len(FUNCTIONS)),
            "position": self.position.score_rows(tale.positions),
            # A longer tale has more padding, not more functions; and where many phrases look like one, each is less so.
            "rate": np.full(odds.shape, np.log(min(self.functions_per_tale / len(tale), 0.4))),
            "crowding": np.full(odds.shape, -np.log1p(claimed / self.functions_per_tale)),
        }
        if self.corrected is not None:
            scores["correction"] = evidence.corrected_odds - odds
        if self.context is not None:
            scores["context"] = evidence.odds_in_context - odds
        continues = np.zeros((len(tale), len(LABELS)))
        continues[tale.opens_sentence, LABELS.index(CONTINUE)] = evidence.continuation @ self.continuation
        factors = [
            *(onset_scores(table, name, self.weights[name]) for name, table in scores.items() if name in self.weights),
            Unary(continues, name="continuation", weight=self.weights["continuation"]),
            phrase_labels.sentence_layout(tale),
            *self._automata,
            *extra,
        ]
        return FactorGraph(LABELS, factors)

    @cached_property
    def _automata(self) -> list[Factor]:
        markov = self.markov.factor().lift({label: label if label in ONSETS else None for label in LABELS})
        return [
            markov.replace(weight=self.weights.get("markov", 0.0)),
            phrase_labels.moves().replace(weight=self.weights["moves"]),
            phrase_labels.open_spans(),
        ]

    def find(
        self, request: Request, tale: PhrasedTale, passages: Passages, extra: Sequence[Factor], move: int
    ) -> tuple[list[Span], TaggedTale]:
        """The spans with the highest expected F1 that the factors allow, from this move on."""
        evidence = self.read(tale, passages)
        graph = self.graph(tale, evidence, extra)
        candidates = Peaks.of(tale, graph)
        probabilities = candidates.probabilities(self.calibration)
        threshold = self.threshold if request.threshold is None else request.threshold
        labels = candidates.best_labels(graph, probabilities - threshold)
        spans = []
        for phrase, start, end in _extents(tale, labels):
            function = str(FUNCTION_OF[labels[phrase]])
            move += labels[phrase].startswith(NEW_MOVE)
            first = tale.first_words[phrase]
            scores = evidence.word_scores[first : first + tale.sizes[phrase], RANK[function]]
            anchor = tale.words[first + scores.argmax(), 0]
            chances = probabilities[tale.sentence_of[phrase]]
            spans.append(span_at(request, SCHEME, (start, end, int(anchor)), function, chances, move))
        title, start, end = astuple(request.tale)
        return spans, TaggedTale(title, start, end, tale.sentences, probabilities, graph, tale.phrases, labels)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


def _surroundings(tale: PhrasedTale, odds: np.ndarray) -> Passages:
    """A passage for each phrase: its own log odds and cues stand as the word, its neighbours' as the sentence."""
    looks = np.exp((odds - np.logaddexp.reduce(odds, axis=1, keepdims=True, initial=0.0)) / 2)
    before, after = np.zeros_like(looks), np.zeros_like(looks)
    for distance in range(1, _REACH + 1):
        before[distance:] = np.maximum(before[distance:], looks[:-distance] * _DECAY ** (distance - 1))
        after[:-distance] = np.maximum(after[:-distance], looks[distance:] * _DECAY ** (distance - 1))
    spoken = tale.spoken()
    cues = [spoken, np.append(0, spoken[:-1]), np.append(spoken[1:], 0), tale.sentence_of == 0]
    around = np.hstack([before, after]).astype(np.float32)
    own = np.zeros_like(around)
    own[:, : odds.shape[1] + len(cues)] = np.column_stack([odds / _ODDS_SCALE, *cues])
    return Passages(own, around, np.arange(len(tale)), np.arange(len(tale)))


def _cosine_with_previous(rows: np.ndarray) -> np.ndarray:
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return np.append(0.0, (unit[1:] * unit[:-1]).sum(axis=1))


def _extents(tale: PhrasedTale, labels: list[str]) -> list[list[int]]:
    """Each onset's phrase, and its span's first and last character. Spans fill whole sentences, and never overlap."""
    extents: list[list[int]] = []
    is_open = False
    for phrase, (label, (start, end)) in enumerate(zip(labels, tale.phrases, strict=True)):
        sentence = tale.sentence_of[phrase]
        if label in ONSETS:
            if not extents or tale.sentence_of[extents[-1][0]] != sentence:  # the first onset in its sentence
                start = tale.sentences[sentence][0]
                if extents and extents[-1][2] > start:
                    extents[-1][2] = tale.sentences[sentence - 1][1]
            extents.append([phrase, start, end])
        is_open = label in ONSETS or (is_open and label != NONE)
        if is_open:
            extents[-1][2] = end
    return extents
