r"""Tales in plain text with their functions marked in place: `The witch {A: carried off} the boy.`

A mark holds what `read_marks` takes, such as `{H again: fought}`, and marks may nest. A line that starts with `+ `
carries on the function marked last. Lines that start with `#` are comments, but for `# move`, `# story: name`, which
starts another story, and `# key: value` above the text. `\{`, `\}`, `\#`, `\+` and `\\` are those characters.
"""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from pgm_narr.core.errors import InputError
from pgm_narr.tagging.marks import Mark, as_whole, marked_story, marks_of, read_marks, spell_mark
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import Story
from pgm_narr.text.documents import read_text

_OPENING = r"\{(?P<labels>(?:[^{}:\n\[]|\[[^\]\n]{0,200}\]){1,200}):\s*+"
_PIECE = re.compile(
    rf"^(?P<comment>\#.*\n?)|^(?P<carry>\+\ )|\\(?P<escaped>[{{}}#+\\])|{_OPENING}|(?P<brace>[{{}}])", re.MULTILINE
)
_STORY = re.compile(r"^# *story: *(.*)\n?", re.MULTILINE | re.IGNORECASE)
_MOVE = re.compile(r"#\s*move(?:\s+([1-9]\d{0,3}))?\s*", re.IGNORECASE)
_NOTE = re.compile(r"# *([^:\n]{1,60}): ?(.*)\n?")
_SPECIAL = re.compile(r"[{}\\]|^#|^\+(?= |$)", re.MULTILINE)
_MOST_CHARACTERS_TO_A_MARK = 3_000

log = logging.getLogger(__name__)


def read_marked(path: Path, scheme: Spellings) -> list[Story]:
    content = read_text(path)
    if not _STORY.search(unix := _unix(content)):
        return [parse_marked(content, path.stem, scheme, str(path))]
    before, *parts = _STORY.split(unix)
    stories = [_parse(before, path.stem, scheme, str(path), 1)]
    stories = stories if (stories[0].text or "").strip() else []
    line = before.count("\n") + 2
    for name, body in zip(parts[::2], parts[1::2], strict=True):
        stories.append(_parse(body.removesuffix("\n\n"), name.strip() or path.stem, scheme, str(path), line))
        line += body.count("\n") + 1
    return stories


def has_headed_stories(content: str) -> bool:
    """Whether it opens with `# story:`, as the marked text that we write does."""
    return bool(_STORY.match(content))


def is_marked(content: str, scheme: Spellings) -> bool:
    """Whether the text has marks: one of this scheme's, or too many to be an editor's notes in braces."""
    spellings = [found["labels"] for found in re.finditer(_OPENING, content)]
    for spelling in spellings:
        with suppress(InputError):
            return bool(read_marks(spelling, 0, 0, scheme, ""))
    return bool(_STORY.search(content)) or len(spellings) > len(content) / _MOST_CHARACTERS_TO_A_MARK


def parse_marked(content: str, name: str, scheme: Spellings, source: str = "") -> Story:
    """The tale without its marks, and a segment for each function. Text with no mark is kept as it is."""
    if not re.search(_OPENING, content):
        return Story(name, [], source, text=content)
    return _parse(_unix(content), name, scheme, source, 1)


def _unix(content: str) -> str:
    return content.replace("\r\n", "\n").replace("\r", "\n")


def _parse(content: str, name: str, scheme: Spellings, source: str, line: int) -> Story:
    pieces: list[str] = []
    marks: list[Mark] = []
    opened: list[tuple[range, str]] = []  # the marks that wait for their closing brace, and their place
    notes: dict[str, str] = {}
    length = position = move = 0
    for found in _PIECE.finditer(content):
        piece = content[position : found.start()] + (found["escaped"] or "")
        pieces.append(piece)
        length, position, line = length + len(piece), found.end(), line + piece.count("\n")
        place = f"{source or name}, line {line}"
        line += found[0].count("\n")
        if found["labels"]:
            new = read_marks(found["labels"], length, length, scheme, place)
            opened.append((range(len(marks), len(marks) + len(new)), place))
            for mark in new:
                move = move if mark.move is None else mark.move
                marks.append(mark._replace(move=move))
        elif found["brace"]:
            end = length - len(piece) + len(piece.rstrip())
            indices = opened.pop()[0] if opened and found["brace"] == "}" else None
            if not indices or marks[indices[0]].start >= end:
                raise _stray_brace(place)
            for index in indices:
                marks[index] = marks[index]._replace(end=end)
        elif found["carry"]:
            if marks and marks[-1].label and not marks[-1].again:
                marks.append(Mark(length, length + 1, marks[-1].label, continued=True))
        elif found["comment"] and (numbered := _MOVE.fullmatch(found[0])):
            move = int(numbered[1]) - 1 if numbered[1] else move + bool(marks)
        elif found["comment"] and not length and (note := _NOTE.fullmatch(found[0])):
            notes[note[1].strip()] = note[2].strip()
    if opened:
        raise _stray_brace(opened[-1][1])
    text = "".join([*pieces, content[position:]])
    return marked_story(name, text, marks, source=source, title=notes.pop("title", ""), notes=notes)


def _stray_brace(place: str) -> InputError:
    return InputError(
        rf"{place}: a brace that is not part of a mark such as {{A: carried off}}; write \{{ for a plain one"
    )


def marked_text(stories: Iterable[Story], scheme: Spellings) -> Iterator[str]:
    """The file that holds these stories, piece by piece."""
    for story in map(as_whole, stories):
        if story.remarks:
            log.warning("%s: marked text has no place for your own columns; a spreadsheet keeps them", story.place())
        header = {"story": story.id, **({"title": story.title} if story.title else {}), **story.notes}
        yield from (f"# {key}: {' '.join(str(value).split())}\n" for key, value in header.items())
        yield from _with_marks(story.text or "", marks_of(story), scheme)
        yield "\n\n"


def _with_marks(text: str, marks: list[Mark], scheme: Spellings) -> Iterator[str]:
    ends = [len(text)]  # of the open marks, the innermost last
    done = move = 0

    def until(place: int) -> str:
        nonlocal done
        piece, done = text[done:place], place
        return _SPECIAL.sub(r"\\\g<0>", _unix(piece))

    marks = sorted(marks, key=lambda mark: (mark.start, -mark.end))
    for (start, end), together in groupby(marks, lambda mark: (mark.start, mark.end)):
        while len(ends) > 1 and ends[-1] <= start:
            yield until(ends.pop()) + "}"
        spellings = []
        for mark in together:
            spellings.append(spell_mark(mark, scheme) + ("" if mark.move in (None, move) else f" move {mark.move + 1}"))  # type: ignore[operator]
            move = move if mark.move is None else mark.move
        yield until(start) + "{" + "; ".join(spellings) + ": "
        ends.append(min(end, ends[-1]))  # braces cannot cross
    while len(ends) > 1:
        yield until(ends.pop()) + "}"
    yield until(len(text))
