"""Tales in plain text with their functions marked in place: `The witch {A: carried off} the boy.`

`{code again: words}` marks a repetition. A line that starts with `+ ` carries on the function marked last. A line
`# move` starts a new move, and any other line that starts with `#` is a comment.
"""

import re
from bisect import bisect_right
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import read_text
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import Segment, Story
from pgm_narr.text.sentences import Range, split_sentences

_MARK = re.compile(r"\{([^{}:\n]{1,60}):\s*+([^{}]*[^{}\s])\s*+\}")
_PIECE = re.compile(
    rf"^(?P<comment>\#.*\n?)|^(?P<carry>\+\ )|(?P<mark>{_MARK.pattern})|(?P<brace>[{{}}])", re.MULTILINE
)


def read_marked(path: Path, scheme: Spellings) -> list[Story]:
    return [parse_marked(read_text(path), path.stem, scheme, str(path))]


def parse_marked(content: str, name: str, scheme: Spellings, source: str = "") -> Story:
    """The tale without its marks, and a segment for each function. Text with no mark is kept as it is."""
    if not _MARK.search(content):
        return Story(name, [], source, text=content)
    content = content.replace("\r\n", "\n").replace("\r", "\n")
    pieces: list[str] = []
    segments: list[Segment] = []
    latest: dict[str, Segment] = {}
    carried: Segment | None = None
    length = position = move = 0
    line = 1
    for found in _PIECE.finditer(content):
        pieces.append(content[position : found.start()])
        length, position = length + len(pieces[-1]), found.end()
        line += pieces[-1].count("\n")
        place = f"{source or name}, line {line}"
        line += found[0].count("\n")
        if found["brace"]:
            raise InputError(f"{place}: a brace that is not part of a mark such as {{A: carried off}}")
        if found["comment"]:
            move += found[0].lower().split() == ["#", "move"] and bool(segments)
        elif found["carry"]:
            if carried:
                carried.end = length + 1
        else:
            spelling, words = found[4].strip(), found[5]
            label = scheme.parse(spelling.removesuffix(" again"), place)
            marked = (length, length + len(words))
            if spelling.endswith(" again") and label in latest:
                latest[label].repeats += (marked,)
                carried = None
            else:
                segments.append(Segment("", label, " ".join(words.split()), marks=(marked,), move=move, end=marked[1]))
                carried = latest[label] = segments[-1]
            pieces.append(words)
            length = marked[1]
    text = "".join([*pieces, content[position:]])
    _fill_in_sentences(text, segments)
    return Story(name, segments, source, text=text)


def _fill_in_sentences(text: str, segments: list[Segment]) -> None:
    sentences = split_sentences(text) or [(0, len(text))]
    starts = [start for start, _ in sentences]

    def holding(start: int, end: int) -> list[Range]:
        first, last = (max(bisect_right(starts, place) - 1, 0) for place in (start, end - 1))
        return sentences[first : last + 1]

    for segment in segments:
        start, end = segment.marks[0]
        segment.text = " ".join(word for first, last in holding(start, end) for word in text[first:last].split())
        segment.position = start / len(text)
        segment.instances = tuple(sorted({each for run in segment.marks + segment.repeats for each in holding(*run)}))
        segment.end = holding(start, segment.end or end)[-1][1]
