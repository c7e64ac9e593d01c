"""What a page shows of a tale: its text cut at the spans, a timeline, and the table of functions."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

from pgm_narr.plot.pages import Section
from pgm_narr.propp import FUNCTIONS, NAMES, SYMBOLS, Story
from pgm_narr.propp.records import Labeller
from pgm_narr.tagging.spans.annotation import Annotation

_PHASES = {  # by the function that opens each
    "alpha": "Preparation",
    "A": "Complication",
    "D": "Donor",
    "H": "Struggle",
    "return": "Return",
    "o": "Recognition",
}
_PHASE_OF = {
    function: sum(FUNCTIONS.index(first) <= rank for first in _PHASES) - 1 for rank, function in enumerate(FUNCTIONS)
}
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_WRAP = re.compile(r"(?<=\S)[ \t\r]*+\n(?=[ \t]*+\S)")
_WORD = re.compile(r"[\w'’-]*")


@dataclass
class Sections:
    """A corpus run's tagging step, giving sections in place of records."""

    labeller: Labeller

    def __call__(self, stories: list[Story]) -> list[Any]:
        return [section for story in stories for section in self._of(story)]

    def _of(self, story: Story) -> list[Section]:
        if story.segments:
            return [of_segments(replace(self.labeller, probabilities=True)([story]), story.id)]
        return of_spans(self.labeller.annotate(story), story.id)


def of_spans(annotation: Annotation, title: str) -> list[Section]:
    """A section for each tale in the text. Together they hold all of the text."""
    text = annotation.text
    if _BLANK_LINE.search(text):  # then a single line end only wraps a line; offsets must stay as they are
        text = _WRAP.sub(lambda found: " " * len(found[0]), text)
    cuts = [0, *(tale.phrases[-1][1] for tale in annotation.tales[:-1]), len(text)]  # a heading goes with what follows
    spans = {tale: list(map(asdict, group)) for tale, group in groupby(annotation, lambda span: span.tale)}
    return [
        _section(text, cuts[tale - 1], cuts[tale], spans.get(tale, []), _numbered(title, tale, len(cuts) - 1))
        for tale in range(1, len(cuts))
    ]


def _numbered(title: str, tale: int, tales: int) -> str:
    return title if tales == 1 else ", ".join(filter(None, [title, f"tale {tale} of {tales}"]))


def of_segments(records: Iterable[Mapping[str, Any]], title: str) -> Section:
    """Given segments, one to a line."""
    lines, spans, start = [], [], 0
    for record in records:
        lines.append(" ".join(record["text"].split()) or f"Segment {record['segment']}")
        spans.append({**record, "start": start, "end": start + len(lines[-1]), "anchor": None, "move": 1})
        start += len(lines[-1]) + 1
    return _section("\n".join(lines), 0, start - 1, spans, title)


def _section(text: str, start: int, end: int, spans: list[dict[str, Any]], title: str) -> Section:
    rows = list(_rows(text, start, end, spans))
    lanes: list[dict[str, Any]] = [
        _named(function) | {"rows": own}
        for function in FUNCTIONS
        if (own := [index for index, row in enumerate(rows) if row["label"] == function])
    ]
    return {
        "template": "tale.html",
        "key": f"{zlib.crc32(text[start:end].encode(errors='replace')):x}",  # keeps links apart in a notebook
        "title": title,
        "formula": " | ".join(
            " ".join(row["symbol"] for row in move) for _, move in groupby(rows, lambda row: row["move"])
        ),
        "rows": rows,
        "rest": text[spans[-1]["end"] : end].rstrip() if spans else text[start:end].strip(),
        "lanes": lanes,
        "phases": [[phase, list(_PHASES.values())[phase]] for phase in sorted({lane["phase"] for lane in lanes})],
    }


def _named(function: str) -> dict[str, Any]:
    return {"label": function, "symbol": SYMBOLS[function], "name": NAMES[function], "phase": _PHASE_OF[function]}


def _rows(text: str, start: int, end: int, spans: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each span, with the plain text that leads up to it."""
    done = start
    for span in spans:
        first, last, anchor = span["start"], span["end"], span["anchor"]
        word = None if anchor is None else _WORD.match(text, anchor, last)
        stressed = word.span() if word else (last, last)
        yield _named(span["label"]) | {
            "lead": text[done:first].lstrip() if done == start else text[done:first],
            "parts": [text[first : stressed[0]], text[stressed[0] : stressed[1]], text[stressed[1] : last]],
            "left": round(100 * (first - start) / (end - start), 2),
            "width": round(100 * (last - first) / (end - start), 2),
            "move": span["move"],
            "probability": span["probability"],
            "runners_up": [_named(other) | {"probability": share} for other, share in span["runners_up"].items()],
            "gold": span.get("gold") and _named(span["gold"]),
        }
        done = last
