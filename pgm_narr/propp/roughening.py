"""Make bundled tales less tidy. They were written to show many functions, mostly in order, amid bland padding.

Weights and probabilities that were tuned on them as they are would trust the order, and the words, too much.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgm_narr.propp.format1.sentences import Range, split_sentences
from pgm_narr.tagging.story import Story

_LEFT_OUT = 0.25  # the share of functions that go unlabelled
_SWAPPED = 0.08  # the share that change places with the next
_MOST_PADDING = 1.5  # sentences added for each of the tale's own
_MARKED_PADDING = 0.15  # the share of those that tell a function, in the tale that they come from


def thinned(story: Story, random: np.random.Generator) -> Story:
    """The story with some of its functions left unlabelled."""
    kept = [segment for segment in story.segments if random.random() > _LEFT_OUT]
    return replace(story, segments=kept or story.segments)


def disordered(story: Story, random: np.random.Generator) -> Story:
    """The story's segments alone, with some neighbours swapped."""
    segments = list(story.segments)
    for index in np.flatnonzero(random.random(len(segments) - 1) < _SWAPPED):
        segments[index : index + 2] = segments[index + 1], segments[index]
    return replace(story, segments=segments, text=None)


def padded(story: Story, others: Sequence[Story], random: np.random.Generator) -> Story:
    """The whole tale with unlabelled sentences of other tales strewn between its own."""
    text = story.text or ""
    sentences = split_sentences(text)
    counts = random.poisson(random.uniform(0, _MOST_PADDING), len(sentences))
    fillers = ["".join(f"\n\n{_stray_sentence(others, random)}\n\n" for _ in range(count)) for count in counts]
    ends = [end for _, end in sentences]
    shifts = np.cumsum([0, *map(len, fillers)])

    def moved(runs: tuple[Range, ...]) -> tuple[Range, ...]:
        by = shifts[np.searchsorted(ends, [start for start, _ in runs], "right")].tolist()
        return tuple((start + shift, end + shift) for (start, end), shift in zip(runs, by, strict=True))

    segments = [
        replace(each, marks=moved(each.marks), instances=moved(each.instances), repeats=moved(each.repeats), end=None)
        for each in story.segments
    ]
    pieces = (text[start:end] + filler for start, end, filler in zip([0, *ends], ends, fillers, strict=False))
    return replace(story, segments=segments, text="".join(pieces))


def _stray_sentence(stories: Sequence[Story], random: np.random.Generator) -> str:
    story = stories[int(random.integers(len(stories)))]
    marked = sorted({sentence for segment in story.segments for sentence in segment.instances})
    unmarked = [sentence for sentence in split_sentences(story.text or "") if sentence not in marked]
    pool = marked if random.random() < _MARKED_PADDING else unmarked or marked
    start, end = pool[random.integers(len(pool))]
    return (story.text or "")[start:end]
