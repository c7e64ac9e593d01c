"""Stories as sequences of segments, each of which realises one function."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from struct import Struct
from typing import Any, NamedTuple

from pgm_narr.core.errors import InputError
from pgm_narr.text.sentences import Range

NONE = "none"  # the label for "no function here", where None is "not known"

_DOUBLE = Struct("d")
_NOT_STORIES = "a tagger takes a list of stories, such as read(path) gives; annotate takes plain text"


class FeatureRow(Mapping[str, float]):
    """A table row's features, as packed doubles. Rows share `columns`: a corpus is far smaller than in dicts."""

    __slots__ = ("_columns", "_values")

    def __init__(self, columns: dict[str, int], values: bytes) -> None:
        self._columns, self._values = columns, values

    def __getitem__(self, name: str) -> float:
        return _DOUBLE.unpack_from(self._values, 8 * self._columns[name])[0]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return FeatureRow, (self._columns, self._values)


@dataclass(slots=True, eq=False)
class Segment:
    """A stretch of a story with one `label`, which is None if it is not known."""

    text: str = ""
    label: str | None = None
    focus: str = ""  # the words that best show the function
    position: float | None = None  # from 0 to 1 in the tale
    features: Mapping[str, float] = field(default_factory=dict)
    notes: Mapping[str, str] = field(default_factory=dict)  # a table's other columns; no built-in expert reads them
    marks: tuple[Range, ...] = ()  # where the focus lies in `Story.text`
    instances: tuple[Range, ...] = ()  # the sentences of `Story.text` that tell it, repetitions included
    move: int = 0
    repeats: tuple[Range, ...] = ()  # the marked words of its repetitions
    end: int | None = None  # where its first telling ends, if the file says so
    subtype: str = ""  # the 1 of A1
    negative: bool = False  # the function fails, or its opposite happens
    repeat_forms: tuple[tuple[str, bool], ...] = ()  # each repetition's subtype, and whether it is negative

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Segment) and _SEGMENT_VALUES(self) == _SEGMENT_VALUES(other)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Three times as fast as the default for slots, when a corpus is sent to other processes."""
        return (Segment, _SEGMENT_VALUES(self)) if type(self) is Segment else object.__reduce_ex__(self, protocol)


_SEGMENT_VALUES = attrgetter(*(each.name for each in fields(Segment)))


class Remark(NamedTuple):
    """What the user's own columns say of a sentence of a whole story."""

    start: int
    end: int
    notes: Mapping[str, str]


@dataclass(repr=False)
class Story:
    """Either given segments, or a whole `text` with a segment for each function that is marked in it.

    In a whole story unmarked text has no function, unless it is `unknown`, and no segment's label is NONE.
    """

    id: str
    segments: list[Segment]
    source: str = field(default="", compare=False)  # the file that it was read from
    train_only: bool = False  # cross-validation trains on it and never scores it
    text: str | None = None  # the whole tale, where the file has it
    title: str = ""
    cleared: tuple[Range, ...] = ()  # text that the user says has no function
    unknown: tuple[Range, ...] = ()  # text of which nothing is known
    remarks: tuple[Remark, ...] = ()
    notes: Mapping[str, Any] = field(default_factory=dict)  # what the file says of the story as a whole
    numbers: Mapping[Range, float] = field(default_factory=dict, compare=False)  # of its sentences, in a sheet

    @property
    def labels(self) -> list[str | None]:
        return [segment.label for segment in self.segments]

    @property
    def is_whole(self) -> bool:
        """Whether it has its whole text, and the place and label of every function in it."""
        return bool(self.text) and all(each.marks and each.instances and each.label for each in self.segments)

    def positions(self) -> list[float]:
        """Each segment's place in the tale, from 0 to 1. If none is given, its place among the segments stands in."""
        given = [segment.position for segment in self.segments]
        return [(index + 0.5) / len(given) if each is None else each for index, each in enumerate(given)]

    def with_labels(self, labels: Sequence[str | None]) -> "Story":
        """The story with these labels. The story itself is left as it is."""
        segments = list(self.segments)
        for index, (segment, label) in enumerate(zip(self.segments, labels, strict=True)):
            if label != segment.label:
                segments[index] = replace(segment, label=label, subtype="", negative=False)
        return replace(self, segments=segments)

    def place(self, index: int | None = None) -> str:
        """Where the story, or its segment at this index, is: for messages."""
        parts = (self.source, f"story {self.id!r}", "" if index is None else f"segment {index + 1}")
        return ", ".join(filter(None, parts))

    def __repr__(self) -> str:
        return f"Story({self.id!r}, {len(self.segments)} segments)"


def as_stories(stories: Iterable[Story], refusal: str = _NOT_STORIES) -> list[Story]:
    found = list(stories) if isinstance(stories, Iterable) and not isinstance(stories, str) else None
    if found is None or not all(isinstance(story, Story) for story in found):
        raise InputError(refusal)
    return found


def whole_tales(stories: Iterable[Story]) -> list[Story]:
    """The stories, each of which must be whole."""
    stories = list(stories)
    for story in stories:
        if not story.is_whole:
            raise InputError(f"{story.place()}: this needs whole tales with marked functions, as in .sty or .txt")
    return stories
