"""When a span that was found is right."""

from collections.abc import Iterable

from pgm_narr.tagging.story import Story


def matches(story: Story, found: Iterable[tuple[str, int]]) -> list[bool]:
    """Whether each (label, anchor) lies in a sentence that tells that function. Each gold function is matched once."""
    unmatched = [segment for segment in story.segments if segment.label]
    right = []
    for label, anchor in found:
        fitting = [
            number
            for number, segment in enumerate(unmatched)
            if segment.label == label and any(start <= anchor < end for start, end in segment.instances)
        ]
        right.append(bool(fitting))
        if fitting:
            del unmatched[fitting[0]]
    return right
