"""Parsed text in one form, whether it came from CoNLL-U or from spaCy."""

from dataclasses import dataclass, field
from functools import cached_property

LIST_ITEM = "LS"  # the tag of an item's number


@dataclass(slots=True)
class Word:
    """One syntactic word. `head` indexes the document's words, and is -1 for a root."""

    form: str
    lemma: str  # in lower case
    pos: str  # universal part of speech
    tag: str  # Penn Treebank tag
    head: int
    role: str  # Universal Dependencies relation
    start: int  # characters into the document's text
    end: int
    sentence: int = 0
    paragraph: int = 0
    speaker: str | None = None
    joined: bool = False  # in print it follows the word before it with no space

    @property
    def base_role(self) -> str:
        return self.role.partition(":")[0]


@dataclass(eq=False)
class Parse:
    """A document's text and its words."""

    text: str = ""
    words: list[Word] = field(default_factory=list)

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.words]
        for index, word in enumerate(self.words):
            if word.head >= 0:
                children[word.head].append(index)
        return children

    @cached_property
    def sentences(self) -> list[range]:
        """The words of each sentence."""
        starts = [i for i, word in enumerate(self.words) if i == 0 or word.sentence != self.words[i - 1].sentence]
        return [range(start, end) for start, end in zip(starts, [*starts[1:], len(self.words)], strict=False)]

    @cached_property
    def top_down(self) -> list[int]:
        """The words, each after its head. A word on a cycle is never reached."""
        order = [index for index, word in enumerate(self.words) if word.head < 0]
        for index in order:
            order.extend(self.children[index])
        return order

    @cached_property
    def depths(self) -> list[int]:
        depths = [0] * len(self.words)
        for index in self.top_down:
            for child in self.children[index]:
                depths[child] = depths[index] + 1
        return depths

    @cached_property
    def extents(self) -> list[tuple[int, int]]:
        """The first and last word under each word, punctuation aside."""
        extents = [(index, index) for index in range(len(self.words))]
        for index in reversed(self.top_down):
            word = self.words[index]
            if word.head >= 0 and word.role != "punct":
                (first, last), (low, high) = extents[index], extents[word.head]
                extents[word.head] = (min(first, low), max(last, high))
        return extents

    def __repr__(self) -> str:
        return f"Parse({len(self.words)} words)"
