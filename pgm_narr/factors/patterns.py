"""Regular expressions over label names, compiled to automata by Glushkov's construction."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors.automaton import Automaton
from pgm_narr.factors.constraints import breach_score

_TOKEN = re.compile(r"""\[\^|\{\d{1,9}(?:,\d{0,9})?\}|"[^"]*"|[^\s.*+?|()\[\]{}"^$]+|\S""")
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_DEEPEST = 50
_ANYTHING: tuple[Any, ...] = ("repeat", ("set", frozenset(), True), 0, None)


def pattern(
    text: str,
    penalty: float | None = None,
    *,
    forbid: bool = False,
    match: Literal["anywhere", "whole"] = "anywhere",
    labels: Iterable[Label] | None = None,
    **options: Any,
) -> Automaton:
    """Demand that the sequence holds the pattern, or with `forbid` that it does not; or charge `penalty` once.

    Names stand apart by spaces, or in double quotes. `.` is any label, `[A a]` one of these and `[^A a]` any other;
    `| ( ) * + ? {2,3} ^ $` mean what they do in a regular expression. Give `labels` if they are not strings.
    """
    if match not in ("anywhere", "whole"):
        raise unknown("match", match, ("anywhere", "whole"), "pattern")
    parser = _Parser(text, padded=match == "anywhere")
    positions = _Positions(parser.parse(), parser.place)
    breach = breach_score(penalty)
    spelt = {name: name for name in parser.names}
    if labels is not None:
        known = {str(label): label for label in Labels(labels)}
        for name in spelt:
            if name not in known:
                error = unknown("label", name, known, parser.place)
                whole = next((label for label in known if name in _TOKEN.findall(label)), None)
                hint = f'; a label with spaces or signs stands in double quotes: "{whole}"' if whole else ""
                raise InputError(f"{error}{hint}")
            spelt[name] = known[name]
    matching = {label: positions.matching(name) for name, label in [*spelt.items(), (..., ...)]}

    def step(reached: int, label: Label) -> tuple[int, float]:
        return positions.after(reached) & matching[label], 0.0

    def final(reached: int) -> float:
        return breach if bool(reached & positions.accepting) == forbid else 0.0

    options.setdefault("name", f"not {text}" if forbid else text)
    return Automaton.from_step(matching, 1, step, final, **options).minimize()


class _Parser:
    """Recursive descent to ("set", names, negated), ("repeat", node, least, most), ("all", nodes), ("any", nodes)."""

    def __init__(self, text: str, padded: bool) -> None:
        self.place = f"pattern {text!r:.60}"
        limits.check("PATTERN_SIZE", len(text) / 100, f"{self.place}: its size")
        self.tokens = [("", len(text)), *reversed([(each.group(), each.start()) for each in _TOKEN.finditer(text)])]
        self.names: dict[str, None] = {}
        self.padded = padded

    def parse(self) -> tuple[Any, ...]:
        node = self._choice(0)
        if self._peek():
            raise self._error("a label")
        return node

    def _peek(self) -> str:
        return self.tokens[-1][0]

    def _accept(self, token: str) -> bool:
        return self._peek() == token and bool(self.tokens.pop())

    def _error(self, expected: str) -> InputError:
        token, offset = self.tokens[-1]
        return InputError(f"{self.place}, character {offset + 1}: expected {expected}, found {token or 'the end'!r}")

    def _choice(self, depth: int) -> tuple[Any, ...]:
        options = [self._sequence(depth)]
        while self._accept("|"):
            options.append(self._sequence(depth))
        return ("any", options)

    def _sequence(self, depth: int) -> tuple[Any, ...]:
        if depth > _DEEPEST:
            raise self._error(f"at most {_DEEPEST} nested groups")
        before = [_ANYTHING] if not depth and not self._accept("^") and self.padded else []
        items = [self._item(depth)]
        while self._peek() not in ("", "|", ")", "$"):
            items.append(self._item(depth))
        after = [_ANYTHING] if not depth and not self._accept("$") and self.padded else []
        return ("all", before + items + after)

    def _item(self, depth: int) -> tuple[Any, ...]:
        node = self._atom(depth)
        token = self._peek()
        if token in _REPEATS:
            least, most = _REPEATS[token]
        elif token.startswith("{") and token != "{":
            low, comma, high = token[1:-1].partition(",")
            least, most = int(low), int(high) if high else None if comma else int(low)
            if most is not None and most < max(least, 1):
                raise self._error("a repeat with its larger number last, and above 0")
        else:
            return node
        self.tokens.pop()
        return ("repeat", node, least, most)

    def _atom(self, depth: int) -> tuple[Any, ...]:
        if self._accept("("):
            node = self._choice(depth + 1)
            if not self._accept(")"):
                raise self._error("')'")
            return node
        if self._accept("."):
            return ("set", frozenset(), True)
        negated = self._accept("[^")
        if not negated and not self._accept("["):
            return ("set", frozenset([self._name()]), False)
        names = [self._name()]
        while not self._accept("]"):
            names.append(self._name())
        return ("set", frozenset(names), negated)

    def _name(self) -> str:
        token = self._peek()
        if token in ("", '"') or token[0] in ".*+?|()[]{}^$":
            raise self._error("a label")
        name = self.tokens.pop()[0].strip('"')
        self.names[name] = None
        return name


@dataclass(frozen=True)
class _Part:
    """Where a part of the pattern can begin and end, as bit sets of positions, and whether it can be empty."""

    first: int = 0
    last: int = 0
    optional: bool = True


class _Positions:
    """One position for each label set written in the pattern, and which may follow which. Position 0 is the start."""

    def __init__(self, tree: tuple[Any, ...], place: str) -> None:
        self.place = place
        self.sets: list[tuple[frozenset[str], bool]] = [(frozenset(), False)]
        self.follow = [0]
        self.accepting = self._join(_Part(1, 1, False), self._build(tree)).last
        self.after = cache(self._after)

    def matching(self, name: Any) -> int:
        return sum(1 << position for position, (names, negated) in enumerate(self.sets) if (name in names) != negated)

    def _after(self, reached: int) -> int:
        result = 0
        for position in _bits(reached):
            result |= self.follow[position]
        return result

    def _join(self, left: _Part, right: _Part) -> _Part:
        for position in _bits(left.last):
            self.follow[position] |= right.first
        first = left.first | (right.first if left.optional else 0)
        return _Part(first, right.last | (left.last if right.optional else 0), left.optional and right.optional)

    def _build(self, node: tuple[Any, ...]) -> _Part:
        whole = _Part(optional=node[0] != "any")
        match node:
            case ("set", names, negated):
                bit = 1 << len(self.sets)
                limits.check("PATTERN_SIZE", len(self.sets), f"{self.place}: its size")
                self.sets.append((names, negated))
                self.follow.append(0)
                return _Part(bit, bit, False)
            case ("any", options):
                for part in map(self._build, options):
                    whole = _Part(whole.first | part.first, whole.last | part.last, whole.optional or part.optional)
            case ("all", items):
                for part in map(self._build, items):
                    whole = self._join(whole, part)
            case ("repeat", inner, least, most):
                for copy in range(most or max(least, 1)):
                    part = self._build(inner)
                    whole = self._join(whole, _Part(part.first, part.last, part.optional or copy >= least))
                if most is None:
                    self._join(part, part)
        return whole


def _bits(bit_set: int) -> Iterable[int]:
    while bit_set:
        lowest = bit_set & -bit_set
        yield lowest.bit_length() - 1
        bit_set ^= lowest
