"""A label scheme: the labels, how they are spelt and shown, and the rules of their order."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import cycle, groupby
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.estimator import Saveable
from pgm_narr.core.labels import Labels
from pgm_narr.io.files import PathLike, read_decoded
from pgm_narr.tagging.story import NONE, Segment, Story

if TYPE_CHECKING:
    from pgm_narr.factors import Factor

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555", "#56b4e9", "#882255")  # safe for all eyes

_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")
_BRACKETS = re.compile(r"(?P<label>[^\[\]]+)\[(?P<subtype>.*)\](?P<negative> ?neg)?", re.DOTALL)
_LABEL_KEYS = ("name", "symbol", "colour", "color", "group")
_RULE_KEYS = ("pattern", "forbid", "penalty", "match")


class Variant(NamedTuple):
    """A label with what a scholar may add to it. A tagger learns the label alone."""

    label: str
    subtype: str = ""
    negative: bool = False  # the function fails, or its opposite happens


class Spellings:
    """Reads labels where no scheme is given: any label is taken, as it was first spelt."""

    kind = "label"

    def __init__(self) -> None:
        self._first_spelt: dict[str, str] = {}

    def _find(self, spelling: str) -> Variant | None:
        if _BRACKETS.fullmatch(spelling):
            return None
        return Variant(self._first_spelt.setdefault(_fold(spelling), spelling))

    def _valid(self) -> Iterable[str]:
        return self._first_spelt.values()

    def variant(self, spelling: object, place: str = "") -> Variant:
        """The label with its subtype and negative form, which any scheme can write as `label[subtype] neg`."""
        if isinstance(spelling, str) and (text := spelling.strip()):
            if text.lower() == NONE:
                return Variant(NONE)
            if found := self._find(text):
                return found
            if (parts := _BRACKETS.fullmatch(text)) and (found := self._find(parts["label"].strip())):
                return Variant(found.label, parts["subtype"], found.negative or bool(parts["negative"]))
        raise unknown(self.kind, spelling, dict.fromkeys(self._valid()), place)

    def parse(self, spelling: object, place: str = "") -> str:
        """The label that this code, symbol, name or subtype stands for, or NONE."""
        return self.variant(spelling, place).label

    def spell(self, label: str, subtype: str = "", negative: bool = False) -> str:
        """What `variant` reads back."""
        return f"{label}[{subtype}]{' neg' if negative else ''}" if subtype or negative else label


class Scheme(Spellings, Saveable, saved_as="tagging.Scheme"):
    """The labels, in their usual order in a story. NONE, for text that has no function, is never among them.

    `names`, `symbols`, `colours` and `groups` go by label. Each of `patterns` is a rule over the labels that a story
    tells, as a dict of `pn.pattern`'s arguments: `{"pattern": "Coda .", "forbid": True, "penalty": 2}`.
    """

    def __init__(
        self,
        labels: Iterable[str],
        names: Mapping[str, str] | None = None,
        symbols: Mapping[str, str] | None = None,
        colours: Mapping[str, str] | None = None,
        groups: Mapping[str, str] | None = None,
        patterns: Sequence[Mapping[str, Any]] = (),
        title: str = "",
    ) -> None:
        self.labels: tuple[str, ...] = tuple(Labels(labels))
        for label in self.labels:
            if not isinstance(label, str) or not label.strip() or label.lower() == NONE:
                raise InputError(f"a scheme's labels are names, and {NONE!r} is kept for no label: not {label!r}")
        self.names = self._by_label(names, self.labels)
        self.symbols = self._by_label(symbols, self.labels)
        self.groups = self._by_label(groups, [""] * len(self.labels))
        coloured = [self.groups[label] or label for label in self.labels]
        palette = dict(zip(dict.fromkeys(coloured), cycle(PALETTE), strict=False))
        self.colours = self._by_label(colours, [palette[each] for each in coloured])
        for label, colour in self.colours.items():
            if not _COLOUR.fullmatch(colour):
                raise InputError(f"label {label!r}: a colour is written like #0072b2, not {colour!r:.40}")
        self.patterns = [dict(each) for each in patterns]
        self.title = title

    def _by_label(self, given: Mapping[str, str] | None, defaults: Sequence[str]) -> dict[str, str]:
        values = dict(zip(self.labels, defaults, strict=True))
        for label, value in (given or {}).items():
            if label not in values:
                raise unknown("label", label, self.labels)
            if not isinstance(value, str):
                raise InputError(f"label {label!r}: {value!r:.40} should be text, in quotes")
        return values | dict(given or {})

    @staticmethod
    def of(source: "Scheme | Iterable[str] | Iterable[Story]") -> "Scheme":
        """The scheme of these labels, or of those that these stories use, in the order of their mean place."""
        if isinstance(source, Scheme):
            return source
        items: list[Any] = list(source)
        if not any(isinstance(each, Story) for each in items):
            return Scheme(dict.fromkeys(label for label in items if label not in (None, NONE)))
        places = defaultdict(list)
        for story in items:
            for label, position in zip(story.labels, story.positions(), strict=True):
                if label not in (None, NONE):
                    places[label].append(position)
        if not places:
            raise InputError("no segment has a label to learn from; a table gives them in a column named 'label'")
        return Scheme(sorted(places, key=lambda label: (fmean(places[label]), label)))

    @staticmethod
    def read(path: PathLike) -> "Scheme":
        """A TOML file: `labels` is a list, or a table for each label; `[[rules]]` hold patterns."""
        content = read_decoded(path)
        try:
            scheme = _declared(tomllib.loads(content))
            _check_spellings(scheme)  # not in the constructor, which also opens saved models
            scheme.rules  # noqa: B018 (a wrong pattern is reported now, with the file's name)
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise InputError(f"{path}: {error}") from None
        return scheme

    @cached_property
    def rules(self) -> "tuple[Factor, ...]":
        """Factors over the sequence of labels that a story tells."""
        from pgm_narr.factors import pattern

        return tuple(
            pattern(rule["pattern"], labels=self.labels, **{key: rule[key] for key in rule if key != "pattern"})
            for rule in self.patterns
        )

    @cached_property
    def _labels_by_spelling(self) -> dict[str, str]:
        spelt = {spelling: label for each in (self.names, self.symbols) for label, spelling in each.items()}
        spelt |= {label: label for label in self.labels}
        return {fold(spelling): label for fold in (str.lower, _fold, str) for spelling, label in spelt.items()}

    def _find(self, spelling: str) -> Variant | None:
        known = self._labels_by_spelling
        label = known.get(spelling) or known.get(_fold(spelling)) or known.get(spelling.lower())
        return Variant(label) if label else None

    def _valid(self) -> Iterable[str]:
        return [*self.labels, *self.names.values()]

    def formula(self, labels: Iterable[str]) -> str:
        """The labels' symbols in a row: `α β A ↑ H I K ↓ W`."""
        return " ".join(self.symbols[label] for label in map(self.parse, labels) if label != NONE)

    def notation(self, segments: Iterable[Segment]) -> str:
        """A story's formula, with subtypes, and `|` between its moves."""
        return in_moves((each.move, self.symbol(each)) for each in segments if each.label not in (None, NONE))

    def symbol(self, told: Any) -> str:
        """The symbol of a segment or a mark, with its subtype and negative form."""
        spelling = self.spell(told.label, told.subtype, told.negative)
        return self.symbols[told.label] + spelling[len(told.label) :] if spelling.startswith(told.label) else spelling

    def relabel(self, story: Story, labels: Sequence[str | None] | None = None) -> Story:
        """The story with its labels, or these, as this scheme spells them. An unknown one is refused by its place."""
        known = {None, NONE, *self.labels}
        return story.with_labels(
            [
                label if isinstance(label, str | None) and label in known else self.parse(label, story.place(index))
                for index, label in enumerate(story.labels if labels is None else labels)
            ]
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.to_state() == other.to_state()

    def __hash__(self) -> int:
        return hash(self.labels)

    def __repr__(self) -> str:
        shown = ", ".join(self.labels[:8]) + (", ..." if len(self.labels) > 8 else "")
        return f"Scheme({self.title + ': ' if self.title else ''}{shown})"


def in_moves(told: Iterable[tuple[int, str]]) -> str:
    """The formula of these (move, symbol) pairs."""
    return " | ".join(" ".join(symbol for _, symbol in move) for _, move in groupby(told, lambda pair: pair[0]))


def _fold(spelling: str) -> str:
    """Without case and spacing. Case is kept in short codes, where it may be all that tells two apart."""
    spelling = " ".join(unicodedata.normalize("NFC", spelling).replace("_", " ").split())
    return spelling if len(spelling) <= 2 else spelling.lower()


def _declared(document: dict[str, Any]) -> Scheme:
    _check_keys(document, ("title", "labels", "rules"), "")
    declared, rules = document.get("labels"), document.get("rules", [])
    if not isinstance(declared, list | dict):
        raise InputError('it needs its labels: labels = ["a", "b"], or a table such as [labels.a] for each')
    described = declared if isinstance(declared, dict) else {}
    described = {label: {"name": each} if isinstance(each, str) else each for label, each in described.items()}
    for label, each in described.items():
        _check_keys(each, _LABEL_KEYS, f"label {label!r}")
    rules = rules if isinstance(rules, list) else [rules]
    for number, rule in enumerate(rules, 1):
        _check_keys(rule, _RULE_KEYS, f"rule {number}")
        if not isinstance(rule.get("pattern"), str) or not isinstance(rule.get("forbid", False), bool):
            raise InputError(f'rule {number} needs pattern = "...", and forbid is true or false')
    name, symbol, colour, color, group = (
        {label: each[key] for label, each in described.items() if key in each} for key in _LABEL_KEYS
    )
    return Scheme(list(declared), name, symbol, color | colour, group, rules, str(document.get("title", "")))


def _check_spellings(scheme: Scheme) -> None:
    owners: dict[str, str] = {}
    for label in scheme.labels:
        for spelling in (label, scheme.names[label], scheme.symbols[label]):
            if spelling and owners.setdefault(spelling, label) != label:
                raise InputError(f"{spelling!r} stands for both {owners[spelling]!r} and {label!r}; give each its own")


def _check_keys(table: Any, valid: Sequence[str], place: str) -> None:
    if not isinstance(table, dict):
        raise InputError(f"{place} should be a table of {', '.join(valid)}; each rule stands under [[rules]]")
    for key in table:
        if key not in valid:
            raise unknown("key", key, valid, place)
