"""Read Weka's ARFF format as a table of text cells."""

import re

from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.tables import Sheet, fold
from pgm_narr.relations.formats.conllu import numbered_lines

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"""@attribute\s++({_QUOTED}|[^\s{{'"]++)\s*+(.+)""", re.IGNORECASE)
_CELL = re.compile(rf"""[^\S\t]*+({_QUOTED}|(?:[^,\t%'"][^,\t%]*+)?+)[^\S\t]*+(,\s*+|\t\s*+|%.*|$)""")
_NOMINAL = re.compile(r"\{(.*)\}\s*+(?:%.*)?")
_WEIGHT = re.compile(rf"""((?:{_QUOTED}|[^%{{'"]|(?<=\w)['"])*+)\{{([^{{}}]*+)\}}\s*+(?:%.*)?""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_PLAIN_TYPES = ("numeric", "real", "integer", "string", "date")


def parse_arff(text: str, source: str) -> Sheet:
    declared: dict[str, set[str] | None] = {}
    rows: list[list[str]] = []
    numbers: list[int] = []
    in_data = False
    for number, raw in numbered_lines(text):
        line, place = raw.strip(), f"{source}, line {number}"
        if not line or line[0] == "%":
            continue
        if in_data:
            line, copies = _weighed(line, place)
            limits.check("STORY_LENGTH", len(rows) + copies, f"{place}: the number of rows, with their weights,")
            rows += [_row(line, declared, place)] * copies
            numbers += [number] * copies
        elif found := _ATTRIBUTE.fullmatch(line):
            name = _unquoted(found[1])
            if fold(name) in map(fold, declared):
                raise InputError(f"{place}: a second attribute named {name!r:.60}")
            declared[name] = _states(found[2], place)
        elif line.lower().startswith("@data"):
            in_data = True
        elif not line.lower().startswith("@relation"):
            raise InputError(f"{place}: expected @relation, @attribute NAME TYPE or @data, not {line!r:.40}")
    if not rows:
        raise InputError(f"{source}: no rows of data after @data")
    return Sheet(source, dict(zip(declared, zip(*rows, strict=True), strict=True)), numbers)


def _states(kind: str, place: str) -> set[str] | None:
    if found := _NOMINAL.fullmatch(kind):
        return set(_cells(found[1], place))
    if not kind.lower().startswith(_PLAIN_TYPES):
        raise unknown("attribute type", kind, [*_PLAIN_TYPES, "{a, b, ...}"], place)
    return None


def _weighed(line: str, place: str) -> tuple[str, int]:
    """The row without its weight, which is how many times it counts."""
    found = _WEIGHT.fullmatch(line)
    if not found or not found[1]:
        return line, 1
    if not re.fullmatch(r"[0-9]{1,9}(\.0*)?", found[2].strip()):
        raise InputError(
            f"{place}: the weight {found[2]!r:.30} is no whole number, and a row counts whole or not at all"
        )
    return found[1].rstrip().removesuffix(","), int(float(found[2]))


def _row(line: str, declared: dict[str, set[str] | None], place: str) -> list[str]:
    if line[0] == "{":
        raise InputError(f"{place}: a sparse row; save the file with every value written out")
    cells = _cells(line, place)
    if len(cells) != len(declared):
        raise InputError(f"{place}: {len(cells)} values for {len(declared)} attributes")
    for cell, (name, states) in zip(cells, declared.items(), strict=True):
        if states is not None and cell != "?" and cell not in states:
            raise unknown(f"value of {name!r}", cell, sorted(states), place)
    return cells


def _cells(line: str, place: str) -> list[str]:
    cells, position = [], 0
    while found := _CELL.match(line, position):
        cells.append(_unquoted(found[1].strip()))
        if found[2][:1] in ("", "%"):
            return cells
        position = found.end()
    raise InputError(f"{place}: the quotes of value {len(cells) + 1} do not pair up")


def _unquoted(cell: str) -> str:
    if not re.fullmatch(_QUOTED, cell):
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
