"""The names by which a table's rows are gathered into stories or documents."""

import re

from pgm_narr.core.errors import InputError
from pgm_narr.io.tables.sheet import fold

TOTALS = re.compile(r"(grand )?(totals?|sum|average|mean):?", re.IGNORECASE)


def name_key(name: str) -> str:
    return fold(name).rstrip(".")


def check_spelling(name: str, spelt: dict[str, str], place: str, kind: str = "story") -> None:
    """Each needs a name, spelt in one way. `spelt` gathers the names so far."""
    if not name:
        raise InputError(f"{place}: the row names no {kind}")
    if (first := spelt.setdefault(name_key(name), name)) != name:
        raise InputError(
            f"{place}: {first!r:.60} and {name!r:.60} differ only in case or spacing, or by a stop; "
            f"spell them alike if they are one {kind}, or give them different names"
        )
