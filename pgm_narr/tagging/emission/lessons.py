"""What the network reads and learns from: runs of sentences, and the words in them that show a label."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgm_narr.tagging.emission.focus import find_focus
from pgm_narr.tagging.story import NONE, Range, Story
from pgm_narr.text.sentences import Sentence, read_sentences
from pgm_narr.text.typography import canonical

LONGEST_RUN = 300  # sentences; few tales that the networks learned from are longer, and memory stays bounded


class Target(NamedTuple):
    """Characters of one sentence; none stands for all of it."""

    sentence: int
    runs: tuple[Range, ...] = ()
    label: int | None = None
    repeats: bool = False  # it tells the same event over again
    opens_move: bool = False


class Lesson(NamedTuple):
    """Sentences in their canonical form.

    They are `given` if each is a segment that has some label. If not, one has just its targets' labels, unless it is
    among the `holes`.
    """

    sentences: tuple[str, ...]
    targets: Sequence[Target] = ()
    given: bool = False
    holes: frozenset[int] = frozenset()

    @property
    def size(self) -> int:
        return sum(map(len, self.sentences))

    def parts(self) -> Iterator["Lesson"]:
        """The lesson in equal runs that the network takes in one go."""
        count = len(self.sentences)
        for first, last in pairwise(np.linspace(0, count, -(-count // LONGEST_RUN) + 1).astype(int).tolist()):
            own = [each for each in self.targets if first <= each.sentence < last]
            targets = [each._replace(sentence=each.sentence - first) for each in own]
            holes = frozenset(hole - first for hole in self.holes if first <= hole < last)
            yield Lesson(self.sentences[first:last], targets, self.given, holes)


def segment_targets(story: Story) -> tuple[tuple[str, ...], list[Target]]:
    """The segments' texts, and each one's focus. Neighbours that differ only in focus are read as one sentence."""
    sentences: list[str] = []
    targets = []
    for segment in story.segments:
        text = canonical(segment.text) or canonical(segment.focus)
        if not (segment.focus and sentences and sentences[-1] == text):
            sentences.append(text)
        targets.append(Target(len(sentences) - 1, find_focus(text, canonical(segment.focus))))
    return tuple(sentences), targets


def segment_lesson(story: Story, labels: Sequence[str], given: bool = True) -> Lesson:
    """Unless `given`, a segment may also have no label."""
    sentences, targets = segment_targets(story)
    pairs = list(zip(targets, story.labels, strict=True))
    labelled = [target._replace(label=labels.index(label)) for target, label in pairs if label and label != NONE]
    return Lesson(sentences, labelled, given, frozenset(target.sentence for target, label in pairs if label is None))


def whole_lesson(story: Story, labels: Sequence[str]) -> Lesson:
    sentences = read_sentences(story.text or "")
    targets, move = [], 0
    for segment in story.segments:
        label = labels.index(segment.label or "")
        for index, target in enumerate(
            [*targets_of(sentences, segment.marks), *targets_of(sentences, segment.repeats)]
        ):
            targets.append(
                target._replace(label=label, repeats=index > 0, opens_move=not index and segment.move > move)
            )
        move = max(move, segment.move)
    holes = frozenset(each.sentence for each in targets_of(sentences, story.unknown))
    return Lesson(tuple(each.text for each in sentences), targets, False, holes)


def targets_of(sentences: Sequence[Sentence], runs: Iterable[Range]) -> list[Target]:
    """A target for each sentence that these characters of the original text reach into."""
    found: dict[int, tuple[Range, ...]] = {}
    for start, end in runs:
        first = bisect_right(sentences, start, key=lambda each: each.end)
        for number in range(first, bisect_left(sentences, end, key=lambda each: each.start)):
            low, high = np.searchsorted(sentences[number].places, [start, end]).tolist()
            found[number] = (*found.get(number, ()), (low, high))
    return [Target(*each) for each in found.items()]


def schedule(lessons: Sequence[tuple[Lesson, float]], step_size: float) -> list[list[Lesson]]:
    """Each lesson about as often as it asks for, spread evenly over the run, in steps of so many characters."""
    random = np.random.default_rng(0)
    turns = [
        ((turn + random.random()) / times, part)
        for lesson, times in lessons
        for part in lesson.parts()
        for turn in range(math.ceil(times))
        if part.targets or not part.given
    ]
    steps: list[list[Lesson]] = []
    for _, part in sorted((turn for turn in turns if turn[0] < 1), key=lambda turn: turn[0]):
        if not steps or sum(each.size for each in steps[-1]) + part.size / 2 > step_size:
            steps.append([])
        steps[-1].append(part)
    return steps
