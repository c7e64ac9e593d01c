"""What corrected stories say of the text that they came from."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pgm_narr.tagging.marks import Mark, as_whole, marks_of
from pgm_narr.tagging.placing import Letters, Placed, place
from pgm_narr.tagging.story import Range, Remark, Story

log = logging.getLogger(__name__)


@dataclass
class Corrections:
    """What the user's stories say of a text, in its characters."""

    marks: list[Mark] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)  # each story's own, over its extent
    stories: dict[int, list[Range]] = field(default_factory=dict)  # where each one lies, by its index


def find_corrections(text: str, stories: Sequence[Story]) -> Corrections:
    """Stories of other texts may be among them. Where two label the same words, the later one holds."""
    letters, found = Letters(text), Corrections()
    for index, story in enumerate(stories):
        whole = as_whole(story)
        marks, remarks = marks_of(whole), list(whole.remarks)
        if whole.text == text:
            found.stories[index] = [(0, len(text))]
        elif placed := place(story, whole, letters):
            found.stories[index], marks = placed.extents, list(_moved(marks, placed, whole))
            remarks = [Remark(*run, each.notes) for each in remarks if (run := placed.find(*each[:2]))]
        else:
            continue
        noted = {each[:2]: each for each in found.remarks}
        found.remarks += [each for each in remarks if noted.get(each[:2]) != each]
        found.marks = _not_replaced(found.marks, marks, story) + marks
    found.notes = [Remark(runs[0][0], runs[-1][1], stories[index].notes) for index, runs in found.stories.items()]
    return found


def _moved(marks: list[Mark], placed: Placed, whole: Story) -> Iterator[Mark]:
    for mark in marks:
        if run := placed.find(mark.start, mark.end):
            yield mark._replace(start=run[0], end=run[1])
        elif mark.label:
            words = placed.own.text[mark.start : mark.end]
            log.warning("%s: %.60r is not in the text, so its label is not kept", whole.place(), words)


def _not_replaced(earlier: list[Mark], later: list[Mark], story: Story) -> list[Mark]:
    kept, changed = [], 0
    for mark in earlier:
        labels = {each.label for each in later if each.start < mark.end and mark.start < each.end} - {None}
        kept += [] if labels else [mark]
        changed += bool(labels and mark.label and mark.label not in labels)
    if changed:
        log.warning("%s: its labels replace %d that an earlier given file has there", story.place(), changed)
    return kept


def shares_found(text: str, stories: Sequence[Story]) -> list[float]:
    """How much of each story is in the text: 0 if it is absent."""
    letters, pairs = Letters(text), zip(stories, map(as_whole, stories), strict=True)
    return [
        1.0 if whole.text == text else placed.share if (placed := place(story, whole, letters)) else 0.0
        for story, whole in pairs
    ]
