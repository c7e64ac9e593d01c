r"""Tales in plain text with their functions marked in place: `The witch {A: carried off} the boy.`

A mark holds what `read_marks` takes, such as `{H again: fought}`, and the user's own columns, as `coder = Ann`. Marks
may nest; one that crosses another has a number: `{A @1: one {B: two{@1} three}`. A line that starts with `+ ` carries
on the function marked last. Lines that start with `#` are comments, but for `# move`, `# story: name`, which starts
another story, and `# key: value` above the text. A backslash makes the sign after it plain.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, groupby
from pathlib import Path
from typing import NamedTuple

from pgm_narr.core.errors import InputError
from pgm_narr.tagging.marks import Mark, as_whole, marked_story, marks_of, read_marks, spell_mark
from pgm_narr.tagging.scheme import Spellings
from pgm_narr.tagging.story import Range, Remark, Story
from pgm_narr.text.documents import read_text

_OPENING = r"\{(?P<labels>(?:\\.|\[[^{}\[\]\n]*+\]|[^{}:\n])++):\s*+"
_PIECE = re.compile(
    rf"^(?P<comment>\#.*\n?)|^(?P<carry>\+\ )|\\(?P<escaped>[{{}}#+\\])|{_OPENING}|(?P<brace>\{{@\d+\}}|[{{}}])",
    re.MULTILINE,
)
_ITEM = re.compile(r"(?:\\.|\[[^\[\]]*+\]|[^;])++")
_OWN_COLUMN = re.compile(r"((?:\\.|[^\[=])++)(?<=\s)=\s(.*)")
_CROSSES = re.compile(r"\s(@\d+)$")
_STORY = re.compile(r"^#[^\S\n]*story:(.*)\n?", re.MULTILINE | re.IGNORECASE)
_MOVE = re.compile(r"#\s*move(?:\s+([1-9]\d{0,3}))?\s*", re.IGNORECASE)
_NOTE = re.compile(r"#((?:\\.|[^:\n]){1,100}+):(.*)\n?")
_IN_TEXT, _IN_LABEL, _IN_COLUMN, _IN_NOTE = r"(?m)[{}\\]|^#|^\+(?= |$)", r"[{}\\:=@\n]", r"[{}\\:=@\n;\[]", r"[\\\n]"
_MOST_CHARACTERS_TO_A_MARK = 3_000


class _Open(NamedTuple):
    """A mark that waits for its closing brace."""

    start: int
    marks: range  # their numbers
    notes: dict[str, str]
    closer: str
    place: str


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


def _escaped(signs: str, text: object) -> str:
    return re.sub(signs, lambda sign: r"\n" if sign[0] == "\n" else "\\" + sign[0], _unix(str(text)))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([^\w\s]|n)", lambda sign: "\n" if sign[1] == "n" else sign[1], text.strip())


def _parse(content: str, name: str, scheme: Spellings, source: str, line: int) -> Story:
    text, position, move = "", 0, 0
    marks: list[Mark] = []
    remarks: list[Remark] = []
    opened: list[_Open] = []
    notes: dict[str, str] = {}
    for found in _PIECE.finditer(content):
        piece = content[position : found.start()] + (found["escaped"] or "")
        text += piece
        position, line = found.end(), line + piece.count("\n")
        place = f"{source or name}, line {line}"
        line += found[0].count("\n")
        if found["labels"]:
            labels, own, closer = _read_opening(found["labels"])
            new = read_marks(labels, len(text), len(text), scheme, place)
            opened.append(_Open(len(text), range(len(marks), len(marks) + len(new)), own, closer, place))
            for mark in new:
                move = move if mark.move is None else mark.move
                marks.append(mark._replace(move=move))
        elif found["brace"]:
            end = len(text) - len(piece) + len(piece.rstrip())
            closed = next((each for each in reversed(opened) if each.closer == found["brace"]), None)
            if not closed or closed.start >= end or not (closed.marks or closed.notes):
                raise _stray_brace(place)
            opened.remove(closed)
            remarks += [Remark(closed.start, end, closed.notes)] if closed.notes else []
            for index in closed.marks:
                marks[index] = marks[index]._replace(end=end)
        elif found["carry"]:
            if marks and marks[-1].label and not marks[-1].again:
                marks.append(Mark(len(text), len(text) + 1, marks[-1].label, continued=True))
        elif found["comment"] and (numbered := _MOVE.fullmatch(found[0])):
            move = int(numbered[1]) - 1 if numbered[1] else move + bool(marks)
        elif found["comment"] and not text and (note := _NOTE.fullmatch(found[0])):
            notes[_unescaped(note[1])] = _unescaped(note[2])
    if opened:
        raise _stray_brace(opened[-1].place)
    fields = {"source": source, "title": notes.pop("title", ""), "notes": notes}
    remarks.sort(key=lambda remark: remark.start)
    return marked_story(name, text + content[position:], marks, None, remarks=tuple(remarks), **fields)


def _read_opening(opening: str) -> tuple[str, dict[str, str], str]:
    """Its labels, the user's own columns, and what closes it."""
    opening, *crosses = _CROSSES.split(opening)
    items = [(item, _OWN_COLUMN.fullmatch(item)) for item in _ITEM.findall(opening)]
    labels = "; ".join(_unescaped(item) for item, own in items if not own)
    notes = {_unescaped(own[1]): _unescaped(own[2]) for _, own in items if own}
    return labels, notes, "{" + crosses[0] + "}" if crosses else "}"


def _stray_brace(place: str) -> InputError:
    return InputError(
        rf"{place}: a brace that is not part of a mark such as {{A: carried off}}; write \{{ for a plain one"
    )


def marked_text(stories: Iterable[Story], scheme: Spellings) -> Iterator[str]:
    """The file that holds these stories, piece by piece."""
    for story in map(as_whole, stories):
        yield f"# story: {' '.join(story.id.split())}\n"
        for key, value in {**({"title": story.title} if story.title else {}), **story.notes}.items():
            yield f"# {_escaped(_IN_COLUMN, key)}: {_escaped(_IN_NOTE, value)}\n"
        yield from _with_marks(story.text or "", _openings(story, scheme))
        yield "\n\n"


def _openings(story: Story, scheme: Spellings) -> list[tuple[Range, str]]:
    """What stands before each colon, with the characters that it speaks of."""
    items = [
        (remark[:2], f"{_escaped(_IN_COLUMN, key)} = {_escaped(_IN_COLUMN, value)}")
        for remark in story.remarks
        for key, value in remark.notes.items()
    ]
    move = 0
    for mark in marks_of(story):
        spelling = _escaped(_IN_LABEL, spell_mark(mark, scheme))
        if mark.move is not None and mark.move != move:
            spelling, move = f"{spelling} move {mark.move + 1}", mark.move
        items.append((mark[:2], spelling))
    items.sort(key=lambda item: item[0][0])
    return [(run, "; ".join(item for _, item in own)) for run, own in groupby(items, lambda item: item[0])]


def _with_marks(text: str, openings: list[tuple[Range, str]]) -> list[str]:
    pieces: list[str] = []
    opened: list[tuple[int, int]] = []  # each open mark's end and its piece, the innermost last
    done, numbers = 0, count(1)
    for (start, end), opening in [*openings, ((len(text), len(text)), "")]:
        for last, piece in sorted((each for each in opened if each[0] <= start), key=lambda each: (each[0], -each[1])):
            closer = "}"
            if opened[-1] != (last, piece):
                number = next(numbers)
                pieces[piece], closer = f"{pieces[piece]} @{number}", f"{{@{number}}}"
            opened.remove((last, piece))
            pieces += [_escaped(_IN_TEXT, text[done:last]), closer]
            done = last
        pieces.append(_escaped(_IN_TEXT, text[done:start]))
        done = start
        if opening:
            opened.append((end, len(pieces)))
            pieces += ["{" + opening, ": "]
    return pieces
