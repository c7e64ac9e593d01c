"""What a page shows of a tale: its text cut at the spans, a timeline, and the table of functions."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, pairwise
from typing import Any

from pgm_narr.plot.pages import Section
from pgm_narr.tagging.formats.annotations import tale_title
from pgm_narr.tagging.marks import Mark, as_whole, marks_of
from pgm_narr.tagging.scheme import Scheme, in_moves
from pgm_narr.tagging.story import NONE, Story
from pgm_narr.text.books import describe_left_out

_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_WRAP = re.compile(r"(?<=\S)[ \t\r]*+\n(?=[ \t]*+\S)")
_WORD = re.compile(r"[\w'’-]*")
_SPAN_FIELDS = ("start", "end", "anchor", "label", "symbol", "probability", "runners_up", "move")


def of_spans(annotation: Any, title: str) -> list[Section]:
    """A section for each tale in the text."""
    text = _unwrapped(annotation.text)
    spans = {
        tale: [{name: getattr(span, name) for name in _SPAN_FIELDS} for span in group]
        for tale, group in groupby(annotation, lambda span: span.tale)
    }
    sections = [
        _section(annotation.scheme, text, tale.start, tale.end, spans.get(number, []))
        | {"title": tale_title(annotation, number, title)}
        for number, tale in enumerate(annotation.tales, 1)
    ]
    if sections:
        sections[-1]["left_out"] = describe_left_out(annotation.left_out, text)
    return sections


def of_segments(records: Iterable[Mapping[str, Any]], title: str, scheme: Scheme) -> Section:
    """Given segments, one to a line."""
    lines, spans, start = [], [], 0
    for record in records:
        lines.append(" ".join(record["text"].split()) or f"Segment {record['segment']}")
        spans.append({**record, "start": start, "end": start + len(lines[-1]), "move": 1})
        start += len(lines[-1]) + 1
    told = [span for span in spans if span["label"] != NONE]
    return _section(scheme, "\n".join(lines), 0, start - 1, told) | {"title": title}


def of_story(story: Story, scheme: Scheme) -> Section:
    """A labelled story, with its subtypes and repetitions."""

    def span(mark: Mark) -> dict[str, Any]:
        return mark._asdict() | {"symbol": scheme.symbol(mark) + (" again" if mark.again else "")}

    story = as_whole(story) if all(segment.text.strip() for segment in story.segments) else Story("", [])
    text = _unwrapped(story.text or "")
    spans = [span(mark) for mark in marks_of(story) if mark.label in scheme.names and not mark.continued]
    return _section(scheme, text, 0, len(text), spans)


def _unwrapped(text: str) -> str:
    """Where blank lines part the paragraphs, a single line end only wraps a line. Offsets stay as they are."""
    return _WRAP.sub(lambda found: " " * len(found[0]), text) if _BLANK_LINE.search(text) else text


def _section(scheme: Scheme, text: str, start: int, end: int, spans: list[dict[str, Any]]) -> Section:
    rows = list(_rows(scheme, text, start, end, spans))
    lanes: list[dict[str, Any]] = [
        _named(scheme, label) | {"rows": own}
        for label in scheme.labels
        if (own := [index for index, row in enumerate(rows) if row["label"] == label])
    ]
    return {
        "template": "tale.html",
        "key": f"{zlib.crc32(text[start:end].encode(errors='replace')):x}",  # keeps links apart in a notebook
        "formula": in_moves((row["move"], row["symbol"]) for row in rows),
        "rows": rows,
        "rest": text[spans[-1]["end"] : end].rstrip() if spans else text[start:end].strip(),
        "lanes": lanes,
        "groups": {group: lane["colour"] for lane in lanes if (group := scheme.groups[lane["label"]])},
        "kind": scheme.kind,
        "left_out": "",
    }


def _named(scheme: Scheme, label: str) -> dict[str, Any]:
    symbol, name = scheme.symbols.get(label, label), scheme.names.get(label, label)
    return {
        "label": label,
        "symbol": symbol,
        "name": "" if name == symbol else name,
        "colour": scheme.colours.get(label),
    }


def _rows(scheme: Scheme, text: str, start: int, end: int, spans: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Each span, with the plain text that leads up to it. Of spans on the same words, the last shows them."""
    done = start
    for span, following in pairwise([*spans, {"start": end}]):
        first, last = span["start"], min(span["end"], following["start"])
        word = _WORD.match(text, span["anchor"], last) if first <= span.get("anchor", -1) < last else None
        stressed = word.span() if word else (last, last)
        named = _named(scheme, span["label"])
        yield named | {
            "symbol": span.get("symbol") or named["symbol"],
            "lead": text[done:first].lstrip() if done == start else text[done:first],
            "parts": [text[first : stressed[0]], text[stressed[0] : stressed[1]], text[stressed[1] : last]],
            "quote": text[first : min(span["end"], first + 200)],
            "left": round(100 * (first - start) / (end - start), 2),
            "width": round(100 * (span["end"] - first) / (end - start), 2),
            "move": span["move"],
            "probability": span.get("probability"),
            "runners_up": [
                _named(scheme, other) | {"probability": share} for other, share in span.get("runners_up", {}).items()
            ],
            "gold": span.get("gold") and _named(scheme, span["gold"]),
        }
        done = last
