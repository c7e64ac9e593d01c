"""All that a tagger knows of text, and the experts that it makes of that."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Any

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.core.estimator import Saveable
from pgm_narr.experts import KNN, Cardinality, Expert, MarkovChain, Scores
from pgm_narr.factors import Automaton, Unary
from pgm_narr.model import ProductOfExperts
from pgm_narr.tagging.emission.lessons import Lesson, Target, segment_targets
from pgm_narr.tagging.emission.probe import Probe
from pgm_narr.tagging.emission.scorer import TokenScorer
from pgm_narr.tagging.emission.scores import TokenScores
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.spans.annotation import Span, TaggedTale
from pgm_narr.tagging.spans.calibration import Calibration
from pgm_narr.tagging.spans.choice import Prepared, Request, tagged
from pgm_narr.tagging.spans.lifting import with_none
from pgm_narr.tagging.spans.phrases import Phrases
from pgm_narr.tagging.story import NONE, Segment, Story
from pgm_narr.text.experts import log_shares
from pgm_narr.text.language import require_english
from pgm_narr.text.sentences import read_sentences

WEIGHTS = {"words": 1.0, "correction": 1.0, "markov": 0.7, "knn": 0.2, "rules": 0.1, "cardinality": 0.1}
_NEIGHBOURS = 25
_PAIR_EXAMPLES = 20
_CERTAIN = 12.0  # in log odds
_NOT_LETTERS = re.compile(r"[\W_]+")

OwnColumns = Callable[[Story], dict[str, Any]]


@dataclass(frozen=True, eq=False, repr=False)
class TextModel(Saveable, saved_as="tagging.TextModel"):
    scheme: Scheme
    scorer: TokenScorer
    sequences: list[list[str | None]] = field(default_factory=list)  # the labels of each story that it learned from
    exemplars: np.ndarray | None = None  # the k-NN's points, and their labels
    exemplar_labels: list[str] = field(default_factory=list)
    corrections: dict[int, list[int]] = field(default_factory=dict)  # the labels of the user's own sentences
    calibration: Calibration = field(default_factory=Calibration)
    knows_none: bool = False  # it has seen text without a label
    segments_may_be_none: bool = False
    pretrained_on: tuple[int, ...] = ()  # the stories' fingerprints
    probe: Probe | None = None
    fitted_on: tuple[int, ...] = ()  # the same of the user's stories

    def experts(self, names: Collection[str]) -> list[Any]:
        """The named ones. Those that score positions find their tables among the columns."""
        labels = self.scheme.labels
        parts: dict[str, Callable[[], Sequence[Any]]] = {
            "words": lambda: [Scores(on="words")],
            "correction": lambda: [Scores(on="correction")] if self.corrections else [],
            "knn": lambda: [Scores(on="knn")],
            "markov": lambda: [self._chain()],
            "rules": lambda: self.scheme.rules,
            "cardinality": lambda: [Cardinality().fit(self.sequences, self.sequences, labels).factor()],
        }
        weights = WEIGHTS | ({"rules": 1.0} if self.scheme.patterns else {})
        if not self.pretrained_on:  # with many examples of each pair, the network learns the order itself
            weights["markov"] /= 1 + sum(map(len, self.sequences)) / (_PAIR_EXAMPLES * len(labels) ** 2)
        return [_named(part, name, weights[name]) for name in parts if name in names for part in parts[name]()]

    def _chain(self) -> Automaton:
        """How much likelier each label is after the last than anywhere: `words` already knows how common it is."""
        chain, anywhere = (
            MarkovChain(order, 0.5).fit(self.sequences, self.sequences, self.scheme.labels).factor() for order in (1, 0)
        )
        return Automaton(chain.next_state, chain.weights - anywhere.weights, labels=self.scheme.labels)

    @cached_property
    def _knn(self) -> KNN:
        if self.exemplars is None:
            raise InputError("this tagger kept no examples for 'knn': fit it with using=['knn']")
        return KNN(_NEIGHBOURS, metric="cosine").fit([self.exemplars], [self.exemplar_labels], self.scheme.labels)

    def _neighbours(self, scores: TokenScores, targets: Sequence[Target]) -> np.ndarray:
        return self._knn.score_rows(scores.vectors(targets)) + np.log(len(self.scheme.labels))

    def _shares(self, odds: np.ndarray, lesson: Lesson) -> np.ndarray:
        """Of targets that each have one label."""
        return log_shares(odds if self.probe is None else self.probe.beside(odds, lesson))

    def check_language(self, text: str, place: str) -> None:
        if self.scorer.encoder.recipe.english_only:
            require_english(text, place)

    def columns(self, story: Story, wanted: Collection[str]) -> dict[str, Any]:
        """The tables of a story's given segments."""
        nothing = np.zeros((len(story.segments), len(self.scheme.labels)))
        columns = dict.fromkeys(("words", "correction", "knn"), nothing)
        if story.segments and ("words" in wanted or "knn" in wanted):
            sentences, targets = segment_targets(story)
            self.check_language(" ".join(sentences), story.place())
            scores = self.scorer.read(
                Lesson(sentences, given=not self.segments_may_be_none), "knn" in wanted, keep=True
            )
            odds = scores.by_target(targets)
            columns["words"] = odds if self.segments_may_be_none else self._shares(odds, Lesson(sentences, targets))
            if "knn" in wanted:
                columns["knn"] = self._neighbours(scores, targets)
        return columns

    def prepare(self, request: Request, model: ProductOfExperts, own_columns: OwnColumns) -> Prepared:
        """A tale's graph: the model's own, over phrases, with NONE as one more label."""
        sentences = read_sentences(request.text, request.tale.start, request.tale.end)
        if not sentences:
            raise InputError("the text has no words")
        texts, wanted = tuple(each.text for each in sentences), model.named_experts
        self.check_language(" ".join(texts), f"tale {request.tale.title!r}" if request.tale.title else "the text")
        scores = self.scorer.read(Lesson(texts, given=not self.knows_none), "knn" in wanted)
        odds, anchors = scores.by_sentence()
        if "words" not in wanted:
            odds = np.full(odds.shape, np.log(np.exp(odds).clip(max=1).mean()))
        elif not self.knows_none:  # so every sentence has one label
            odds = self._shares(odds, Lesson(texts, list(map(Target, range(len(texts)))))) + _CERTAIN
        corrected = self._corrected(texts, odds) if "correction" in wanted else odds
        likely = corrected if self.knows_none and "words" in wanted else np.full(odds.shape, -np.inf)
        phrases = Phrases(sentences, scores, likely, anchors, _numbered(request, self.scheme))
        places = np.cumsum([len(text) + 1 for text in phrases.texts])
        middles = ((places + np.append(0, places[:-1])) / (2 * places[-1])).tolist()
        segments = [Segment(text, position=at) for text, at in zip(phrases.texts, middles, strict=True)]
        columns = own_columns(Story(request.tale.title, segments)) | {"words": phrases.spread(odds)}
        columns["correction"] = phrases.spread(corrected) - columns["words"]
        if "knn" in wanted:
            columns["knn"] = self._neighbours(scores, phrases.targets)
        graph = with_none(model, columns)
        if "words" not in wanted:
            graph = graph.with_factors(Unary(np.pad(columns["words"], ((0, 0), (0, 1))), name="rate"))
        if request.given:
            graph = graph.with_factors(Unary(phrases.evidence(), name="given"))
        return Prepared(graph, phrases, scores.moves if self.knows_none else np.full(len(texts), -np.inf))

    def tag(self, request: Request, model: ProductOfExperts, own_columns: OwnColumns) -> tuple[list[Span], TaggedTale]:
        return tagged(request, self.prepare(request, model, own_columns), self.scheme, self.calibration)

    def _corrected(self, sentences: Sequence[str], odds: np.ndarray) -> np.ndarray:
        """A sentence that the user labelled keeps those labels, where it is met again between the same neighbours."""
        corrected = odds.copy()
        for number, key in enumerate(sentence_keys(sentences)):
            if key in self.corrections:
                corrected[number] = np.minimum(odds[number], -_CERTAIN)
                corrected[number, self.corrections[key]] = _CERTAIN
        return corrected

    def __getstate__(self) -> dict[str, Any]:
        return self.to_state()


def fingerprint(text: str) -> int:
    """Of the letters and digits alone."""
    letters = _NOT_LETTERS.sub("", text).lower().encode(errors="ignore")
    return int.from_bytes(blake2b(letters, digest_size=6).digest())


def fingerprints(story: Story) -> list[int]:
    """Of its whole text, and of its segments alone."""
    return [fingerprint(text) for text in (story.text, " ".join(each.text for each in story.segments)) if text]


def sentence_keys(sentences: Sequence[str]) -> list[int]:
    return [
        fingerprint("".join(sentences[max(number - 1, 0) : number + 2]) + own) for number, own in enumerate(sentences)
    ]


def _named(part: Any, name: str, weight: float) -> Any:
    return (
        part.set_params(name=name, weight=weight)
        if isinstance(part, Expert)
        else part.replace(name=name, weight=weight)
    )


def _numbered(request: Request, scheme: Scheme) -> list[tuple[int, int, int | None]]:
    numbers: Mapping[str, int | None] = {NONE: None} | {label: number for number, label in enumerate(scheme.labels)}
    return [(start, end, numbers[label]) for start, end, label in request.given]
