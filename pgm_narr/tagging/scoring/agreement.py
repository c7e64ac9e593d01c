"""How far two labellings of the same stories agree, whoever made them and in whatever files."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr import evaluation
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.evaluation import Estimate
from pgm_narr.tagging.corrections import find_corrections
from pgm_narr.tagging.formats.annotations import labelled_stories
from pgm_narr.tagging.marks import Mark, as_whole, holding, marked_story, marks_of, units_of
from pgm_narr.tagging.spans.annotation import Annotation
from pgm_narr.tagging.story import NONE, Range, Segment, Story
from pgm_narr.text.sentences import split_words

if TYPE_CHECKING:
    import pandas as pd

Rule = Callable[[str, Segment, Segment], bool]

RULES: dict[str, Rule] = {  # when two functions of one label are the same, given the story's text
    "strict": lambda text, a, b: split_words(text, *a.marks[0]) == split_words(text, *b.marks[0]),
    "same sentence": lambda _, a, b: not _first_told(a).isdisjoint(_first_told(b)),
    "lenient": lambda _, a, b: not set(a.instances).isdisjoint(b.instances),
}

log = logging.getLogger(__name__)


def _first_told(segment: Segment) -> set[Range]:
    start, end = segment.marks[0]
    return {sentence for sentence in segment.instances if sentence[0] < end and start < sentence[1]}


@dataclass
class _Pair:
    """One story under both labellings, on one text. `sentences` are those that both have judged."""

    first: Story
    second: Story
    sentences: dict[Range, int]  # with their numbers

    def matched(self, rule: Rule, label: str | None = None) -> tuple[int, int, int]:
        """The most functions that can be paired one to one, and how many each labelling has."""
        from scipy.optimize import linear_sum_assignment

        ours, theirs = (
            [each for each in story.segments if label in (None, each.label)] for story in (self.first, self.second)
        )
        same = np.zeros((len(ours), len(theirs)), dtype=bool)
        for row, a in enumerate(ours):
            same[row] = [a.label == b.label and rule(self.first.text or "", a, b) for b in theirs]
        return int(same[linear_sum_assignment(same, maximize=True)].sum()), len(ours), len(theirs)

    def verdicts(self, story: Story) -> list[str]:
        """Each sentence's labels, as one category."""
        labels: dict[Range, set[str]] = {sentence: set() for sentence in self.sentences}
        for segment in story.segments:
            for sentence in filter(labels.__contains__, segment.instances):
                labels[sentence].add(str(segment.label))
        return ["; ".join(sorted(own)) or NONE for own in labels.values()]


class Agreement:
    """What `agree` gives. Its intervals resample whole stories."""

    def __init__(self, pairs: Sequence[_Pair]) -> None:
        self._pairs = pairs
        self._verdicts = [
            list(zip(each.verdicts(each.first), each.verdicts(each.second), strict=True)) for each in pairs
        ]

    def f1(self, rule: str = "lenient") -> Estimate:
        """Over functions, which agree on the same words (`strict`), `same sentence`, or any telling (`lenient`)."""
        if rule not in RULES:
            raise unknown("rule", rule, RULES)
        return evaluation.f1(*np.array([pair.matched(RULES[rule]) for pair in self._pairs]).T)

    @property
    def kappa(self) -> Estimate:
        """Cohen's, over sentences: a sentence's labels together are its category, and so is having none."""
        categories = {
            each: index for index, each in enumerate({v for own in self._verdicts for pair in own for v in pair})
        }
        counts = np.zeros((len(self._pairs), 3, len(categories)))  # the first's, the second's, and where they agree
        for own, verdicts in zip(counts, self._verdicts, strict=True):
            for ours, theirs in verdicts:
                own[[0, 1, 2], [categories[ours], categories[theirs], categories[ours]]] += (1, 1, ours == theirs)
        return evaluation.bootstrap(_kappa, counts)

    def scores(self) -> list[dict[str, Any]]:
        alike = [sum(ours == theirs for ours, theirs in own) for own in self._verdicts]
        estimates = {f"span F1, {rule}": self.f1(rule) for rule in RULES} | {
            "kappa, by sentence": self.kappa,
            "sentences labelled alike": evaluation.ratio(alike, list(map(len, self._verdicts))),
        }
        return [{"measure": name, **estimate._asdict()} for name, estimate in estimates.items()]

    def summary(self) -> dict[str, int]:
        return {
            "stories": len(self._pairs),
            "sentences": sum(map(len, self._verdicts)),
            "first": sum(len(pair.first.segments) for pair in self._pairs),
            "second": sum(len(pair.second.segments) for pair in self._pairs),
        }

    def per_label(self) -> list[dict[str, Any]]:
        """Each label's counts and lenient F1, the commonest first."""
        counts: dict[str | None, np.ndarray] = {}
        for pair in self._pairs:
            for label in dict.fromkeys([*pair.first.labels, *pair.second.labels]):
                counts[label] = counts.get(label, 0) + np.array(pair.matched(RULES["lenient"], label))
        rows: list[Any] = sorted(
            ((label, *each.tolist()) for label, each in counts.items()), key=lambda row: -sum(row[2:])
        )
        return [
            {"label": label, "first": ours, "second": theirs, "agreed": agreed, "f1": 2 * agreed / (ours + theirs)}
            for label, agreed, ours, theirs in rows
        ]

    def disagreements(self) -> list[dict[str, Any]]:
        """The sentences that are labelled differently, with their text."""
        return [
            {
                "story": pair.first.title or pair.first.id,
                "sentence": number,
                "first": ours,
                "second": theirs,
                "text": " ".join((pair.first.text or "")[start:end].split()),
            }
            for pair, verdicts in zip(self._pairs, self._verdicts, strict=True)
            for ((start, end), number), (ours, theirs) in zip(pair.sentences.items(), verdicts, strict=True)
            if ours != theirs
        ]

    def to_frame(self) -> "pd.DataFrame":
        """The disagreements."""
        import pandas as pd

        return pd.DataFrame(self.disagreements(), columns=["story", "sentence", "first", "second", "text"])

    def __repr__(self) -> str:
        return f"Agreement({len(self._pairs)} stories, lenient F1 {self.f1()}, kappa {self.kappa})"


def _kappa(sums: np.ndarray) -> np.ndarray:
    sentences, chance = sums[:, 0].sum(axis=1), (sums[:, 0] * sums[:, 1]).sum(axis=1)
    observed, possible = sentences * sums[:, 2].sum(axis=1) - chance, sentences**2 - chance
    return np.divide(observed, possible, out=np.full(len(sums), np.nan), where=possible > 0)


def agree(first: Iterable[Story] | Annotation, second: Iterable[Story] | Annotation) -> Agreement:
    """Stories are paired by their text. What only one side has, or either leaves unknown, is not compared."""
    first, left = labelled_stories(first), labelled_stories(second)
    pairs: dict[int, _Pair] = {}
    for by_name in (True, False):  # a namesake is likeliest, and tells apart stories that have one text
        for index, story in enumerate(first):
            for other in [] if index in pairs else left:
                if (other.id == story.id) == by_name and (pair := _pair(story, other)):
                    pairs[index] = pair
                    left = [each for each in left if each is not other]
                    break
    for side, stories in ("first", [each for at, each in enumerate(first) if at not in pairs]), ("second", left):
        if stories and pairs:
            names = ", ".join(repr(story.id) for story in stories[:5]) + (", ..." if len(stories) > 5 else "")
            log.warning("%d stories are in the %s labelling only, and are left out: %s", len(stories), side, names)
    if not (judged := [pairs[index] for index in sorted(pairs) if pairs[index].sentences]):
        raise InputError("the two labellings have no labelled text in common")
    return Agreement(judged)


def _pair(first: Story, second: Story) -> _Pair | None:
    """Both labellings on the text of one that has the whole story, if either has."""
    swapped = second.is_whole and not first.is_whole
    base, other = (second, first) if swapped else (first, second)
    whole, units = as_whole(base), units_of(base)
    text = whole.text or ""
    if not (found := find_corrections(text, [other])).stories:
        return None
    lists_all = base.is_whole and not other.is_whole  # given segments are all the functions of their story
    marks = [marks_of(whole), found.marks]
    judged = set(units) if lists_all else {unit for run in found.stories[0] for unit in holding(units, *run)}
    judged -= {unit for own in marks for mark in own if mark.label is None for unit in holding(units, *mark[:2])}

    def labelled(own: list[Mark]) -> Story:
        kept = [mark for mark in own if not judged.isdisjoint(holding(units, *mark[:2]))]
        return marked_story(first.id, text, kept, units, title=first.title or second.title)

    ours, theirs = map(labelled, marks[::-1] if swapped else marks)
    numbers = (
        [int(base.numbers[holding(rows, *unit)[0]]) for unit in units] if (rows := list(base.numbers)) else count(1)
    )
    return _Pair(ours, theirs, {unit: number for unit, number in zip(units, numbers, strict=False) if unit in judged})
