"""What a tagger found, as stories that can be saved, corrected and compared."""

from collections.abc import Iterator
from typing import Any

from pgm_narr.tagging.corrections import Corrections
from pgm_narr.tagging.formats.columns import tale_name
from pgm_narr.tagging.formats.sentence_tables import sentence_rows
from pgm_narr.tagging.marks import Mark, holding, marked_story
from pgm_narr.tagging.spans.annotation import Annotation, TaggedTale
from pgm_narr.tagging.story import NONE, Range, Story, as_stories

_LEAST_RUNNER_UP = 0.05


def stories_of(annotation: Annotation, name: str = "tale", by_sentence: bool = False) -> list[Story]:
    """A whole story for each tale. The user's own marks take the place of the spans that they fixed.

    `by_sentence` widens each span to the sentence of its anchor.
    """
    marks: dict[int, list[Mark]] = {}
    for span in annotation:
        sentences = holding(annotation.tales[span.tale - 1].sentences, span.anchor, span.anchor + 1)
        start, end = sentences[0] if by_sentence else (span.start, span.end)
        marks.setdefault(span.tale, []).append(Mark(start, end, span.label, move=span.move - 1))
    return [
        _story(annotation.text, tale, marks.get(number, []), tale_name(name, number), annotation.corrections)
        for number, tale in enumerate(annotation.tales, 1)
    ]


def labelled_stories(given: Any, name: str = "tale") -> list[Story]:
    if isinstance(given, Annotation):
        return stories_of(given, name)
    return as_stories(given, "expected a list of labelled stories, as `read` gives them, or what `annotate` gives")


def tale_title(annotation: Annotation, number: int, name: str) -> str:
    """A tale without a title goes by the name of its file, and its number if there are several."""
    return annotation.tales[number - 1].title or (name if len(annotation.tales) == 1 else f"{name} {number}".strip())


def _story(text: str, tale: TaggedTale, spans: list[Mark], name: str, corrections: Corrections) -> Story:
    def inside(runs: list[Any]) -> list[Any]:
        return [
            each._replace(start=each.start - tale.start, end=min(each.end, tale.end) - tale.start)
            for each in runs
            if tale.start <= each.start < tale.end
        ]

    sentences = _sentences(tale)
    found = inside(spans)
    own = inside(corrections.marks)
    fixed = {run for mark in own if mark.label and not mark.continued for run in holding(sentences, *mark[:2])}
    free = [mark for mark in found if fixed.isdisjoint(holding(sentences, *mark[:2]))]
    moves = {mark.move for mark in own} - {None}
    if moves - {0} or (moves and len(free) < len(found) / 2):  # the user has numbered the moves
        free = [mark._replace(move=None) for mark in free]
    else:
        own = [
            mark._replace(move=max((each.move or 0 for each in found if each.start < mark.end), default=0))
            for mark in own
        ]
    marks = free + [mark for mark in own if mark.label]
    noted = [each.notes for each in corrections.notes if each.start < tale.end and tale.start < each.end]
    notes = {key: value for each in noted for key, value in each.items()}
    fields = {"title": tale.title, "remarks": tuple(inside(corrections.remarks)), "notes": notes}
    return marked_story(name, text[tale.start : tale.end], marks, sentences, **fields)


def _sentences(tale: TaggedTale) -> list[Range]:
    return [(start - tale.start, end - tale.start) for start, end in tale.sentences]


def suggestion_rows(annotation: Annotation, name: str) -> Iterator[dict[str, Any]]:
    """The table of sentences, with what the tagger thinks of each.

    `doubt` is the chance that the least sure of its choices there, for a label or against one, is wrong.
    """
    scheme = annotation.scheme
    for number, story in enumerate(stories_of(annotation, name, by_sentence=True), 1):
        tale = annotation.tales[number - 1]
        sentences = _sentences(tale)
        chances = dict(zip(sentences, tale.probabilities.tolist(), strict=True))
        for (start, end), row, marks in sentence_rows(story, scheme, sentences):
            shares = dict(zip(scheme.labels, chances[holding(sentences, start, end)[0]], strict=True))
            chosen = [shares.pop(label) for label in dict.fromkeys(mark.label for mark in marks) if label in shares]
            others = sorted(shares.items(), key=lambda each: -each[1])[:3]
            yield row | {
                "title": tale_title(annotation, number, name),
                "suggested": row["label"] if row["label"] != NONE else "",
                "probability": round(min(chosen), 3) if chosen else None,
                "doubt": round(max([0, *(1 - share for share in chosen), *shares.values()]), 3),
                "runners_up": {label: share for label, share in others if share >= _LEAST_RUNNER_UP},
            }
