"""Markdown's marks that part one sentence from the next: a list's bullets, a table's rules and the fences of code."""

import re
from collections.abc import Iterator
from itertools import pairwise

_ITEM = re.compile(r"\n[ \t]*+([-+*•]) ++([^\s*-].*+|\*++\S.*+)((?:\n[ \t]++(?![-+*•] )\S.*+)*+)(?:\s*(?=\n))?")
_LIST = re.compile(f"(?:{_ITEM.pattern})++")
_UNSTOPPED = re.compile(r"[^\W_][)`*_%\s]*+\Z")
_TABLE = re.compile(r"\n[^\n|]*+\|.*+\n(?=.*\|)[ \t|:]*+-[- \t\r|:]*+(?:\n[^\n|]*+\|.*+)++")
_RULE = re.compile(r"^[- \t\r|:]++$|(?<!\\)\|", re.MULTILINE)
_FENCE = re.compile(r"\n[ \t]*+((?:`{3,}+|~{3,}+)[\w+#-]*+)(?=[ \t\r]*+(?:\n|\Z))")


def find_dividers(text: str) -> list[tuple[int, int]]:
    """Their characters, in order, in a text that opens with a line end. An edge that has no mark is empty."""
    dividers = [*_bullets(text), *(fence.span(1) for fence in _FENCE.finditer(text))]
    for table in _TABLE.finditer(text) if "|" in text else ():
        dividers += [(table.start(), table.start()), *(rule.span() for rule in _RULE.finditer(text, *table.span()))]
    return sorted(dividers)


def _bullets(text: str) -> Iterator[tuple[int, int]]:
    """A hyphen also opens speech, but that ends in a stop; or a wrapped line, but that runs on in small letters."""
    for run in _LIST.finditer(text):
        items = list(_ITEM.finditer(text, *run.span()))
        above = text[text.rfind("\n", 0, run.start()) + 1 : run.start()].strip()
        is_lower = items[0][2][0].islower() and (above[-1:] in ":." or above[0] == "#")
        bare = [_UNSTOPPED.search(item[0]) and (is_lower or not to[2][0].islower()) for item, to in pairwise(items)]
        if 2 * sum(map(bool, bare)) >= len(bare) > 0:
            yield from (item.span(1) for item in items)
            if "\n" in text[items[-1].end(3) : run.end()]:
                yield run.end(), run.end()
