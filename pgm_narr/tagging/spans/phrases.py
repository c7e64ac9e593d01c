"""A tale's positions. A sentence is one phrase, unless several labels are likely in it: then each gets its own."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from pgm_narr.core.errors import InputError
from pgm_narr.tagging.emission.lessons import Target, targets_of
from pgm_narr.tagging.emission.scores import TokenScores
from pgm_narr.tagging.story import Range
from pgm_narr.text.sentences import Sentence, split_words

_LIKELY = -2.5  # in log odds; below this a label shares its phrase
_ELSEWHERE = -6.0  # what a label loses away from the phrase of its anchor
_CLAUSE_BREAK = re.compile(r"""[;:,!?]"? |[；：，、！？]|--|(?<=\w) (?=(?:and|but|then|so|when|while|until|who) )""")


class Phrases:
    """Each label stands in each sentence at its anchor: the word that gives it most of its odds.

    `given` has characters of the text, each with a label's number or None for "no label".
    """

    def __init__(
        self,
        sentences: Sequence[Sentence],
        scores: TokenScores,
        odds: np.ndarray,
        anchors: np.ndarray,
        given: Iterable[tuple[int, int, int | None]] = (),
    ) -> None:
        self.sentences, self.anchors = sentences, anchors.copy()
        self.required, self.banned = np.zeros(odds.shape, bool), np.zeros(odds.shape, bool)
        together: dict[tuple[int, int, int], list[int]] = {}  # the labels of the same words, in the user's order
        for start, end, label in given:
            targets = targets_of(sentences, [(start, end)])
            if not targets and label is not None:
                raise InputError(f"given: characters {start} to {end} are in no sentence")
            self._ban(targets, anchors)
            if label is not None:
                together.setdefault((self._require(targets, label, scores), start, end), []).append(label)
        strengths = np.where(self.required, np.inf, np.where(self.banned, -np.inf, odds))
        cuts = [[0] for _ in sentences]
        for number in np.flatnonzero((strengths > _LIKELY).sum(axis=1) > 1).tolist():
            cuts[number] += self._cuts(number, strengths[number])
        for (number, *_), labels in together.items():
            distinct = list(dict.fromkeys(labels))
            self.anchors[number, distinct] = np.sort(self.anchors[number, distinct])
        sizes = [len(own) for own in cuts]
        self.firsts = np.cumsum([0, *sizes[:-1]])  # each sentence's first phrase
        self.sentence_of = np.repeat(np.arange(len(sizes)), sizes)
        self.targets = [
            Target(number, (run,))
            for number, own in enumerate(cuts)
            for run in pairwise([*own, len(sentences[number].text)])
        ]
        starts = np.array([target.runs[0][0] for target in self.targets])
        passed = np.add.reduceat(starts[:, None] <= self.anchors[self.sentence_of], self.firsts, dtype=int)
        self.homes = self.firsts[:, None] + passed - 1  # sentences × labels: the phrase of each anchor

    def _ban(self, targets: list[Target], anchors: np.ndarray) -> None:
        for target in targets:
            (start, end), own = target.runs[0], anchors[target.sentence]
            self.banned[target.sentence] |= ((start <= own) & (own < end)) | self._is_whole(target)

    def _require(self, targets: list[Target], label: int, scores: TokenScores) -> int:
        """Anchor the label at its best token among these, and return that sentence's number."""
        tokens = np.concatenate([scores.under(target) for target in targets])
        best = tokens[scores.odds[tokens, label].argmax()]
        number = bisect_right(scores.firsts, best) - 1
        self.required[number, label], self.anchors[number, label] = True, scores.spans[best, 0]
        return number

    def _is_whole(self, target: Target) -> bool:
        (start, end), text = target.runs[0], self.sentences[target.sentence].text
        return not split_words(text[:start] + text[end:])

    def _cuts(self, number: int, strengths: np.ndarray) -> list[int]:
        """Give each likely label a word of its own, the likeliest first, and cut between those words."""
        text, anchors = self.sentences[number].text, self.anchors[number]
        words = [start for start, _ in split_words(text)]
        if self.required[number].sum() > len(words):
            raise InputError(f"given: {text!r:.60} has more labels than words")
        owners: dict[int, int] = {}
        for label in np.argsort(-strengths, kind="stable")[: min((strengths > _LIKELY).sum(), len(words))].tolist():
            wanted = float(max(bisect_right(words, anchors[label]) - 1, 0))
            if wanted in owners:  # then the scheme's order says on which side it goes
                wanted += 0.25 if label > owners[int(wanted)] else -0.25
            word = int(np.argmin([np.inf if each in owners else abs(each - wanted) for each in range(len(words))]))
            owners[word], anchors[label] = label, words[word]
        places = sorted(words[word] for word in owners)
        breaks = [[each.end() for each in _CLAUSE_BREAK.finditer(text, before + 1)] for before in places[:-1]]
        return [
            max((at for at in own if at <= place), default=place) for own, place in zip(breaks, places[1:], strict=True)
        ]

    def __len__(self) -> int:
        return len(self.targets)

    def at_home(self, values: np.ndarray, elsewhere: np.ndarray | float) -> np.ndarray:
        """Phrases × labels, from sentences × labels: `values` at each label's anchor, and `elsewhere` in the rest."""
        table = np.broadcast_to(elsewhere, values.shape)[self.sentence_of].astype(float)
        table[self.homes, np.arange(values.shape[1])] = values
        return table

    def spread(self, odds: np.ndarray) -> np.ndarray:
        """The phrases' log odds, from their sentences'."""
        return self.at_home(odds, np.minimum(odds, 0) + _ELSEWHERE)

    def evidence(self) -> np.ndarray:
        """Phrases × (labels, then none): 0 for what `given` allows, and -inf for the rest."""
        forbidden = np.where(self.banned | self.required, -np.inf, 0.0)
        table = np.pad(forbidden[self.sentence_of], ((0, 0), (0, 1)))
        sentences, labels = np.nonzero(self.required)
        table[self.homes[sentences, labels]] = -np.inf
        table[self.homes[sentences, labels], labels] = 0.0
        return table

    @cached_property
    def texts(self) -> list[str]:
        """In their canonical form."""
        return [self.sentences[each.sentence].text[slice(*each.runs[0])].strip() for each in self.targets]

    @cached_property
    def extents(self) -> list[Range]:
        """In characters of the text that was given."""
        extents = []
        for target in self.targets:
            sentence, (start, end) = self.sentences[target.sentence], target.runs[0]
            last = len(sentence.text[:end].rstrip()) - 1
            after = sentence.end if end == len(sentence.text) else int(sentence.places[last]) + 1
            extents.append((int(sentence.places[start]), after))
        return extents

    def anchor(self, phrase: int, label: int) -> int:
        """The first character of the word that shows the label in this phrase, in the text that was given."""
        number, ((start, end),) = self.targets[phrase][:2]
        sentence = self.sentences[number]
        words = [first for first, _ in split_words(sentence.text, start, end)] or [start]
        return int(sentence.places[words[max(bisect_right(words, self.anchors[number, label]) - 1, 0)]])
