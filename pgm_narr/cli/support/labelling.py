"""What `pgm-narr tag` reads from a file, and the records that it makes of it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from pgm_narr.cli.support.choices import stories_in
from pgm_narr.core.errors import InputError
from pgm_narr.io import tables
from pgm_narr.plot import tale_sections
from pgm_narr.tagging.corrections import find_corrections, shares_found
from pgm_narr.tagging.formats.annotations import stories_of, suggestion_rows, tale_title
from pgm_narr.tagging.formats.columns import beside
from pgm_narr.tagging.formats.doccano import span_record
from pgm_narr.tagging.formats.marked import has_headed_stories, marked_text
from pgm_narr.tagging.marks import as_whole, holding, units_of
from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.story import Remark, Segment, Story
from pgm_narr.text.books import describe_left_out
from pgm_narr.text.documents import read_text
from pgm_narr.text.language import NotEnglish

_SPAN_FIELDS = "start end anchor tale move label symbol name probability runners_up text".split()  # noqa: SIM905
_RESULTS = "file story segment label symbol name probability doubt runners_up optimal gold text".split()  # noqa: SIM905
_WHOLE_TEXT = ("marked", "doccano")

log = logging.getLogger(__name__)


def is_labelled_file(path: Path) -> bool:
    """Whether the file holds stories in rows or with marks. Any other is plain text."""
    return path.suffix.lower() in (*tables.SUFFIXES, *tables.UNREADABLE, ".sty")


def plain_story(name: str, text: str, source: str) -> Story:
    if not text.strip():
        raise InputError(f"{source}: there is no text")
    return Story(name, [], source, text=text)


def read_for_tagging(path: Path, name: str, scheme: Scheme) -> Iterator[Story]:
    """A story without segments is a text to annotate, as are the whole stories that `tag` wrote."""
    if not is_labelled_file(path) and not has_headed_stories(text := read_text(path)):
        yield plain_story(name, text, str(path))
        return
    for story in stories_in(path, scheme):
        yield story if story.text is None or path.suffix.lower() == ".sty" else replace(story, segments=[])


def share_out(given: Sequence[Story], inputs: Callable[[], Iterable[Story]]) -> dict[tuple[str, str], list[Story]]:
    """Each input's corrections, by its source and name. Variants are alike, so one goes only where it fits best."""
    fits: list[dict[tuple[str, str], tuple[float, bool]]] = [{} for _ in given]
    for by_name in True, False:  # one that is whole in its namesake is sought no further
        sought = [(each, own) for each, own in zip(given, fits, strict=True) if (1, True) not in own.values()]
        for story in inputs() if sought else ():
            pairs = [(each, own) for each, own in sought if _is_named_after(each, story) == by_name]
            shares = [0.0] * len(pairs)
            with suppress(InputError):  # segments without text
                text = as_whole(replace(story, text=None) if story.segments else story).text or ""
                shares = shares_found(text, [each for each, _ in pairs])
            for (each, own), share in zip(pairs, shares, strict=True):
                if share := max(share, _same_rows(each, story)):
                    own[story.source, story.id] = share, by_name
    missing = [repr(each.title or each.id) for each, own in zip(given, fits, strict=True) if not own]
    if len(missing) == len(given):
        raise InputError(
            f"{given[0].source}: none of the given stories is in what you tag; tag the text that was corrected"
        )
    if missing:
        names = ", ".join(missing[:5]) + (", ..." if len(missing) > 5 else "")
        log.warning("%d given stories are not in what you tag, so their labels are not used: %s", len(missing), names)
    shared: dict[tuple[str, str], list[Story]] = {}
    for each, own in zip(given, fits, strict=True):
        best = max(own.values(), default=None)
        for key in (key for key, fit in own.items() if fit == best):
            shared.setdefault(key, []).append(each)
    return shared


def _is_named_after(tale: Story, story: Story) -> bool:
    return story.id in (tale.id, tale.id.rstrip("0123456789").rstrip())


def _same_rows(first: Story, second: Story) -> bool:
    ours, theirs = ([each.text for each in story.segments] for story in (first, second))
    return bool(ours) and first.id == second.id and ours == theirs


@dataclass
class TaleLabeller:
    """Turns stories into records, in the `form` of spans, sentences, marked, doccano, html or stories."""

    tagger: Any
    form: str = "spans"
    probabilities: bool = False
    annotating: Mapping[str, Any] = field(default_factory=dict)  # the options of `annotate`
    given: Mapping[tuple[str, str], list[Story]] = field(default_factory=dict)  # from `share_out`
    picks_preset: bool = False  # the user named no tagger

    def __call__(self, stories: list[Story]) -> list[Any]:
        try:
            return self._records(stories)
        except NotEnglish:
            if not self.picks_preset:
                raise
        if len(stories) > 1:
            return [record for story in stories for record in self([story])]
        log.warning("%s: it is not in English, so the multilingual preset is used", stories[0].place())
        return replace(self, tagger=self._multilingual)._records(stories)

    @cached_property
    def _multilingual(self) -> Any:
        decoding = {"decoder": self.tagger.decoder, "decoder_options": self.tagger.decoder_options}
        return type(self.tagger).pretrained("multilingual", **decoding)

    def _records(self, stories: list[Story]) -> list[Any]:
        decoded = iter([] if self.given else self.tagger.decode([story for story in stories if story.segments]))
        records: list[Any] = []
        for story in stories:
            own = self._segments(story, next(decoded, None)) if story.segments else self._spans(story)
            records += [{"file": story.source, "row": row} for row in own] if self.form == "sentences" else own
        return records

    def _given_for(self, story: Story) -> list[Segment]:
        given = self.given.get((story.source, story.id), [])
        if same := next((other for other in reversed(given) if _same_rows(other, story)), None):
            return same.segments
        fixed, story = [Segment() for _ in story.segments], replace(story, text=None)
        with suppress(InputError):  # segments without text
            rows, found = units_of(story), find_corrections(as_whole(story).text or "", given)
            by_row = dict(zip(rows, fixed, strict=True))
            for mark in found.marks:
                own = by_row[holding(rows, mark.start, mark.end)[0]]
                own.label, own.subtype, own.negative = mark.label, mark.subtype, mark.negative
            for start, end, notes in found.remarks:
                by_row[holding(rows, start, end)[0]].notes = notes
        return fixed

    def _segments(self, story: Story, result: Any) -> Iterable[dict[str, Any]]:
        """`result` is None where the story must be decoded around what is given."""
        scheme, fixed = self.tagger.scheme_, self._given_for(story) if self.given else [Segment()] * len(story.segments)
        given = graph = None
        if result is None:
            graph = self.tagger.compile(story)  # it has NONE only if the tagger learned from segments without a label
            given = [each.label if each.label in graph.labels else None for each in fixed]
            result = self.tagger.decode([story], given=given)[0]
            result = replace(
                result, labels=[own.label or label for own, label in zip(fixed, result.labels, strict=True)]
            )
        if self.form in _WHOLE_TEXT:
            tagged = [
                replace(
                    each, label=label, subtype=own.subtype, negative=own.negative, notes={**each.notes, **own.notes}
                )
                for each, label, own in zip(story.segments, result.labels, fixed, strict=True)
            ]
            return self._stories([replace(story, segments=tagged)])
        chances: list[dict[str, Any]] = [{}] * len(story.segments)
        if self.probabilities or self.form != "spans":
            graph = graph or self.tagger.compile(story)
            marginals = graph.posterior(given=given).marginals.tolist()
            chances = [_chances(graph.labels, *each) for each in zip(marginals, result.labels, strict=True)]
        records = []
        placed = [name for name in ("focus", "position") if any(getattr(each, name) for each in story.segments)]
        for index, (segment, label, own) in enumerate(zip(story.segments, result.labels, fixed, strict=True)):
            record = {
                "file": story.source,
                "story": story.id,
                "segment": index + 1,
                "label": scheme.spell(label, own.subtype, own.negative) if own.label and self.form != "html" else label,
                "symbol": scheme.symbols.get(label, ""),
                "name": scheme.names.get(label, ""),
                **chances[index],
                "optimal": result.optimal,
                "gold": segment.label,
                "text": segment.text,
            }
            if segment.text and self.form != "html":  # a table of numbers alone would only be copied
                theirs = {name: getattr(segment, name) for name in placed}
                record |= beside(_RESULTS, {**theirs, **segment.features, **segment.notes, **own.notes})
            records.append(record)
        return [tale_sections.of_segments(records, story.title or story.id, scheme)] if self.form == "html" else records

    def _spans(self, story: Story) -> Iterable[Any]:
        text, is_plain = story.text or "", not is_labelled_file(Path(story.source))
        corrections = find_corrections(text, self.given.get((story.source, story.id), []))
        corrections.remarks[:0] = story.remarks
        corrections.notes[:0] = [Remark(0, len(text), story.notes)]
        options = {**self.annotating, **({} if is_plain else {"one_tale": True, "titles": None})}
        refusals: list[NotEnglish] = []

        def foreign(refusal: NotEnglish) -> Any:
            refusals.append(refusal)
            return self._multilingual

        annotation = self.tagger.annotate(
            text, given=corrections, foreign=foreign if self.picks_preset else None, **options
        )
        if refusals:
            counts = len(refusals), len(annotation.tales)
            log.warning("%s: not in English, so the multilingual preset is used: %d of %d tales", story.source, *counts)
        if left_out := describe_left_out(annotation.left_out, text):
            log.warning("%s: left out: %s", story.source, left_out)
        if not annotation and is_plain:
            log.warning("%s: nothing is likely enough to report; a lower --threshold shows more", story.source)
        if self.form == "html":
            return tale_sections.of_spans(annotation, story.title or story.id)
        if self.form == "stories":
            return stories_of(annotation, story.id)
        if self.form in _WHOLE_TEXT:
            return self._stories(
                replace(each, title=story.title or each.title) for each in stories_of(annotation, story.id)
            )
        if self.form == "sentences":
            return (row | {"title": story.title or row["title"]} for row in suggestion_rows(annotation, story.id))
        return (
            {
                "file": story.source,
                "story": story.id,
                "title": story.title or tale_title(annotation, span.tale, story.id),
            }
            | {name: getattr(span, name) for name in _SPAN_FIELDS}
            for span in annotation
        )

    def _stories(self, stories: Iterable[Story]) -> list[dict[str, Any]]:
        if self.form == "doccano":
            return [span_record(story, self.tagger.scheme_) for story in stories]
        return [{"marked": "".join(marked_text(stories, self.tagger.scheme_))}]


def _chances(labels: Sequence[str], marginals: list[float], label: str) -> dict[str, Any]:
    shares = dict(zip(labels, marginals, strict=True))
    probability = shares.pop(label, 1.0)
    return {"probability": probability, "runners_up": dict(Counter(shares).most_common(3))}
