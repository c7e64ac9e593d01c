"""What `pgm-narr tag` reads from a file, and the records that it makes of it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import InputError, PgmNarrError
from pgm_narr.io import tables
from pgm_narr.io.files import read_decoded
from pgm_narr.propp.functions import FUNCTIONS, NAMES, SYMBOLS
from pgm_narr.propp.reading import iter_stories
from pgm_narr.propp.tagger import Tagger
from pgm_narr.tagging.story import Story

log = logging.getLogger(__name__)


def has_segments(path: Path) -> bool:
    """Whether the file gives the segments. Any other is a plain tale, in which the tagger finds them."""
    return path.suffix.lower() in (*tables.SUFFIXES, *tables.UNREADABLE, ".sty")


def plain_story(name: str, text: str, source: str) -> Story:
    if not text.strip():
        raise InputError(f"{source}: there is no text")
    return Story(name, [], source, text=text)


def read_for_tagging(path: Path) -> Iterator[Story]:
    if has_segments(path):
        yield from iter_stories(path)
    else:
        yield plain_story(path.stem, read_decoded(path), str(path))


@dataclass
class Labeller:
    """Turns stories into records: one for each given segment, or for each span found in a plain tale."""

    tagger: Tagger
    decoder: Any = None
    decoder_options: Mapping[str, Any] = field(default_factory=dict)
    probabilities: bool = False
    threshold: float | None = None
    progress: Callable[[list[Any]], Iterable[Any]] = field(default_factory=lambda: iter)  # wraps a book's tales

    def __call__(self, stories: list[Story]) -> list[Mapping[str, Any]]:
        segmented = [story for story in stories if story.segments]
        try:
            results = iter(self.tagger.decode(segmented, self.decoder, **self.decoder_options) if segmented else ())
        except PgmNarrError as error:
            if len(segmented) == 1:  # the engine knows a story only by its number in the batch
                error.args = (str(error).replace("story 0:", f"{segmented[0].place()}:", 1),)
            raise
        return [
            record
            for story in stories
            for record in (self._segments(story, next(results)) if story.segments else self._spans(story))
        ]

    def _segments(self, story: Story, result: Any) -> Iterator[dict[str, Any]]:
        marginals = self.tagger.compile(story).posterior().marginals if self.probabilities else None
        for index, (segment, label) in enumerate(zip(story.segments, result.labels, strict=True)):
            yield {
                "file": story.source,
                "story": story.id,
                "segment": index + 1,
                "label": label,
                "symbol": SYMBOLS[label],
                "name": NAMES[label],
                **({} if marginals is None else _chances(marginals[index], label)),
                "optimal": result.optimal,
                "gold": segment.label,
                "text": segment.text,
            }

    def annotate(self, story: Story) -> Any:
        annotation = self.tagger.annotate(story.text or "", self.threshold, self.progress)
        if not annotation:
            log.warning("%s: no function is likely enough to report; a lower --threshold shows more", story.source)
        return annotation

    def _spans(self, story: Story) -> Iterator[dict[str, Any]]:
        for span in self.annotate(story):
            yield {
                "file": story.source,
                "story": story.id,
                "start": span.start,
                "end": span.end,
                "anchor": span.anchor,
                "tale": span.tale,
                "move": span.move,
                "label": span.label,
                "symbol": SYMBOLS[span.label],
                "name": NAMES[span.label],
                "probability": span.probability,
                "runners_up": span.runners_up,
                "text": span.text,
            }


def _chances(marginals: Any, label: str) -> dict[str, Any]:
    shares = dict(zip(FUNCTIONS, marginals.tolist(), strict=True))
    probability = shares.pop(label)
    return {"probability": probability, "runners_up": dict(Counter(shares).most_common(3))}
