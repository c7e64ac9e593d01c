"""Story Workbench `.sty` files, as in the ProppLearner corpus.

Their character offsets are not to be trusted, so the tale is rebuilt from its tokens.
"""

import re
from pathlib import Path
from xml.etree import ElementTree

from pgm_narr.core.errors import InputError
from pgm_narr.io.files import read_bytes
from pgm_narr.tagging.scheme import Spellings, Variant
from pgm_narr.tagging.story import Segment, Story
from pgm_narr.text.sentences import Range

_TOKENS, _SENTENCES = "edu.mit.parsing.token", "edu.mit.parsing.sentence"
_FUNCTIONS = "edu.mit.semantics.rep.function"
_TREEBANK = {"``": '"', "''": '"', "`": "'", "-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]"}
_OPENERS = ("``", "`", "-LRB-", "-LSB-")
_CLOSES_UP = re.compile(r"[,.;:!?%]+|''?|'(?:s|ll|ve|m|re|d)|n't|-R[RS]B-", re.IGNORECASE)


def read_sty(path: Path, scheme: Spellings) -> list[Story]:
    return [parse_sty(read_bytes(path), path.stem, scheme, str(path))]


def parse_sty(content: bytes, name: str, scheme: Spellings, source: str) -> Story:
    """One segment for each function that is told in the text, from its first such instance, in text order."""
    layers = _layers(content, source)
    tale = _Tale(layers[_TOKENS], layers[_SENTENCES], source)
    segments = []
    for identifier, description in layers.get(_FUNCTIONS, ()):
        place = f"{source}, function {identifier}"
        label, *instances = description.split("|")
        told = [tale.tokens(each.partition(":")[2], place) for each in instances if each.strip().startswith("ACTUAL:")]
        if told:
            segments.append(tale.segment(scheme.variant(label, place), told))
    return Story(name, sorted(segments, key=lambda segment: segment.marks[0][0]), source, text=tale.text)


def _layers(content: bytes, source: str) -> dict[str, list[tuple[str, str]]]:
    """Each annotation layer's (id, text) entries."""
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:  # the last two: a wrong declared encoding
        raise InputError(f"{source}: not a Story Workbench file ({error})") from error
    layers = {
        layer.get("id", ""): [(entry.get("id", ""), (entry.text or "").strip()) for entry in layer.iter("desc")]
        for layer in root.iter("rep")
    }
    for needed in (_TOKENS, _SENTENCES):
        if not layers.get(needed):
            raise InputError(f"{source}: it has no layer {needed!r}; save it from Story Workbench with that layer")
    return layers


class _Tale:
    """The plain tale, with the place and the sentence of each token."""

    def __init__(self, tokens: list[tuple[str, str]], sentences: list[tuple[str, str]], source: str) -> None:
        self.number = {identifier: number for number, (identifier, _) in enumerate(tokens)}
        self.forms = [form for _, form in tokens]
        self.text, self.places = _joined(self.forms)
        self.sentence_of = dict(enumerate(self.places))  # a token outside every sentence stands alone
        for identifier, members in sentences:
            numbers = self.tokens(members, f"{source}, sentence {identifier}")
            self.sentence_of |= dict.fromkeys(numbers, (self.places[numbers[0]][0], self.places[numbers[-1]][1]))

    def tokens(self, listed: str, place: str) -> list[int]:
        try:
            return sorted({self.number[identifier.strip()] for identifier in re.split("[~,]", listed)})
        except KeyError as error:
            raise InputError(f"{place}: there is no token {error.args[0]!r:.50}") from error

    def segment(self, variant: Variant, instances: list[list[int]]) -> Segment:
        first, *later = instances
        return Segment(
            " ".join(self.text[start:end] for start, end in self._sentences(first)),
            variant.label,
            focus=_joined([self.forms[number] for number in first])[0],
            position=first[0] / len(self.forms),
            marks=self._runs(first),
            instances=self._sentences([number for instance in instances for number in instance]),
            repeats=tuple(run for instance in later for run in self._runs(instance)),
            subtype=variant.subtype,
            negative=variant.negative,
        )

    def _sentences(self, numbers: list[int]) -> tuple[Range, ...]:
        return tuple(sorted({self.sentence_of[number] for number in numbers}))

    def _runs(self, numbers: list[int]) -> tuple[Range, ...]:
        members = set(numbers)
        starts = [self.places[number][0] for number in numbers if number - 1 not in members]
        ends = [self.places[number][1] for number in numbers if number + 1 not in members]
        return tuple(zip(starts, ends, strict=True))


def _joined(forms: list[str]) -> tuple[str, list[Range]]:
    """Treebank tokens as ordinary text, and each one's place in it."""
    pieces: list[str] = []
    places, length = [], 0
    for previous, form in zip([_OPENERS[0], *forms], forms, strict=False):
        gap = "" if previous in _OPENERS or _CLOSES_UP.fullmatch(form) else " "
        pieces.append(gap + _TREEBANK.get(form, form))
        places.append((length + len(gap), length + len(pieces[-1])))
        length = places[-1][1]
    return "".join(pieces), places
