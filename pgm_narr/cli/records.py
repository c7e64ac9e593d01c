"""What `pgm-narr tag` reads from a file, and the records that it makes of it."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pgm_narr.cli.choices import stories_in
from pgm_narr.core.errors import InputError
from pgm_narr.io import tables
from pgm_narr.plot import tale_sections
from pgm_narr.tagging.corrections import Corrections, find_corrections
from pgm_narr.tagging.formats.annotations import stories_of, suggestion_rows, tale_title
from pgm_narr.tagging.formats.doccano import span_record
from pgm_narr.tagging.formats.marked import marked_text
from pgm_narr.tagging.marks import as_whole, holding, units_of
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.story import Story
from pgm_narr.text.books import describe_left_out
from pgm_narr.text.documents import read_text
from pgm_narr.text.language import NotEnglish

Record = dict[str, Any]
_SPAN_FIELDS = "start end anchor tale move label symbol name probability runners_up text".split()  # noqa: SIM905

log = logging.getLogger(__name__)


def is_labelled_file(path: Path) -> bool:
    """Whether the file holds stories in rows or with marks. Any other is plain text."""
    return path.suffix.lower() in (*tables.SUFFIXES, *tables.UNREADABLE, ".sty")


def plain_story(name: str, text: str, source: str) -> Story:
    if not text.strip():
        raise InputError(f"{source}: there is no text")
    return Story(name, [], source, text=text)


def read_for_tagging(path: Path, scheme: Scheme) -> Iterator[Story]:
    """A story without segments is a text to annotate, as are those of a table of sentences and of doccano's spans."""
    if not is_labelled_file(path):
        yield plain_story(path.stem, read_text(path), str(path))
        return
    for story in stories_in(path, scheme):
        yield story if story.text is None or path.suffix.lower() == ".sty" else replace(story, segments=[])


@dataclass
class TaleLabeller:
    """Turns stories into records, in the `form` of spans, sentences, marked, doccano, html or stories."""

    tagger: Any
    form: str = "spans"
    probabilities: bool = False
    annotating: Mapping[str, Any] = field(default_factory=dict)  # the options of `annotate`
    given: Sequence[Story] = ()
    needs_given: bool = False  # a text that none of the given stories is in is an error
    picks_preset: bool = False  # the user named no tagger

    def __call__(self, stories: list[Story]) -> list[Any]:
        try:
            return self._records(stories)
        except NotEnglish:
            if not self.picks_preset:
                raise
        if len(stories) > 1:
            return [record for story in stories for record in self([story])]
        log.info("%s: it is not in English, so the multilingual preset is used", stories[0].place())
        return replace(self, tagger=self._multilingual)._records(stories)

    @cached_property
    def _multilingual(self) -> Any:
        decoding = {"decoder": self.tagger.decoder, "decoder_options": self.tagger.decoder_options}
        return type(self.tagger).pretrained("multilingual", **decoding)

    def _records(self, stories: list[Story]) -> list[Any]:
        segmented = [story for story in stories if story.segments]
        results = iter(self._decode(segmented))
        return [
            record
            for story in stories
            for record in (self._segments(story, *next(results)) if story.segments else self._spans(story))
        ]

    def _decode(self, stories: list[Story]) -> list[tuple[Any, list[str | None] | None]]:
        """Each story's result, and the labels that were given for it."""
        if not self.given:
            return [(result, None) for result in (self.tagger.decode(stories) if stories else ())]
        fixed = list(map(self._given_labels, stories))
        return [(*self.tagger.decode([each], given=own), own) for each, own in zip(stories, fixed, strict=True)]

    def _given_labels(self, story: Story) -> list[str | None]:
        for other in self.given:
            if other.id == story.id and [each.text for each in other.segments] == [
                each.text for each in story.segments
            ]:
                return other.labels
        story = replace(story, text=None)
        rows = units_of(story)
        fixed = self._corrections(story, as_whole(story).text or "").given
        labels = {holding(rows, start, end)[0]: label for start, end, label in fixed}
        return [labels.get(row) for row in rows]

    def _segments(self, story: Story, result: Any, given: list[str | None] | None) -> Iterable[Record]:
        scheme = self.tagger.scheme_
        if self.form in ("marked", "doccano"):
            return self._stories([story.with_labels(result.labels)])
        chances: list[Record] = [{}] * len(story.segments)
        if self.probabilities or self.form != "spans":
            graph = self.tagger.compile(story)
            marginals = graph.posterior(given=given).marginals.tolist()
            chances = [_chances(graph.labels, *each) for each in zip(marginals, result.labels, strict=True)]
        records = []
        for index, (segment, label) in enumerate(zip(story.segments, result.labels, strict=True)):
            kept = given is not None and given[index] == segment.label == label
            record = {
                "file": story.source,
                "story": story.id,
                "segment": index + 1,
                "label": scheme.spell(label, segment.subtype, segment.negative) if kept else label,
                "symbol": scheme.symbols.get(label, ""),
                "name": scheme.names.get(label, ""),
                **chances[index],
                "optimal": result.optimal,
                "gold": segment.label,
                "text": segment.text,
            }
            if segment.text:  # the user's own columns go along; a table of numbers alone would only be copied
                theirs = {"focus": segment.focus or None, "position": segment.position, **segment.features}
                theirs = {key: value for key, value in theirs.items() if value is not None} | dict(segment.notes)
                record |= {key: value for key, value in theirs.items() if tables.fold(key) not in _RESULTS}
            records.append(record)
        if self.form == "html":
            records = [record | {"label": label} for record, label in zip(records, result.labels, strict=True)]
            return [tale_sections.of_segments(records, story.title or story.id, scheme)]
        return records

    def _corrections(self, story: Story, text: str) -> Corrections:
        corrections = find_corrections(text, self.given)
        if self.given and not corrections.stories and self.needs_given:
            raise InputError(f"{story.source}: none of the given stories is in it; tag the text that was corrected")
        return corrections

    def _annotate(self, story: Story) -> tuple[Any, Corrections]:
        text, is_plain = story.text or "", not is_labelled_file(Path(story.source))
        corrections = self._corrections(story, text)
        options = {**self.annotating, **({} if is_plain else {"one_tale": True, "titles": None})}
        annotation = self.tagger.annotate(text, given=corrections.given or None, **options)
        if left_out := describe_left_out(annotation.left_out):
            log.info("%s: left out: %s", story.source, left_out)
        if not annotation and is_plain:
            log.warning("%s: nothing is likely enough to report; a lower --threshold shows more", story.source)
        return annotation, corrections

    def _spans(self, story: Story) -> Iterable[Any]:
        annotation, corrections = self._annotate(story)
        corrections.remarks[:0] = story.remarks
        if self.form == "html":
            return tale_sections.of_spans(annotation, story.title or story.id)
        if self.form == "stories":
            return stories_of(annotation, story.id)
        if self.form in ("marked", "doccano"):
            tales = stories_of(annotation, story.id, corrections)
            return self._stories(replace(each, title=story.title or each.title, notes=story.notes) for each in tales)
        if self.form == "sentences":
            rows: Iterable[Record] = suggestion_rows(annotation, story.id, corrections)
        else:
            rows = (
                {"story": story.id, "title": tale_title(annotation, span.tale, story.id)}
                | {name: getattr(span, name) for name in _SPAN_FIELDS}
                for span in annotation
            )
        return ({"file": story.source} | row | {"title": story.title or row["title"]} for row in rows)

    def _stories(self, stories: Iterable[Story]) -> list[Record]:
        if self.form == "doccano":
            return [span_record(story, self.tagger.scheme_) for story in stories]
        return [{"marked": "".join(marked_text(stories, self.tagger.scheme_))}]


_RESULTS = {
    "file",
    "story",
    "segment",
    "label",
    "symbol",
    "name",
    "probability",
    "doubt",
    "runners up",
    "optimal",
    "gold",
    "text",
}


def _chances(labels: Sequence[str], marginals: list[float], label: str) -> Record:
    shares = dict(zip(labels, marginals, strict=True))
    probability = shares.pop(label)
    return {"probability": probability, "runners_up": dict(Counter(shares).most_common(3))}
