"""The constraint that makes a sequence of tags well-formed spans."""

import re
from collections.abc import Iterable
from typing import Any

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.labels import Label, Labels
from pgm_narr.factors.automaton import Automaton
from pgm_narr.factors.constraints import breach_score

_TAG = re.compile(r"([BIELSU])(?:[-_](.+))?")
_SAME_AS = {"L": "E", "U": "S"}


def bio(labels: Iterable[Label], penalty: float | None = None, **options: Any) -> Automaton:
    """`I-X` comes only after `B-X` or `I-X`. A label with no such prefix, like `O`, is outside any span.

    If there are `E-` or `L-` labels (BIOES, BILOU), every span that opens with `B-X` must close with one.
    """
    labels, breach, name = Labels(labels), breach_score(penalty), options.setdefault("name", "bio")
    tags = {label: _read(label) for label in labels}
    beginnings = [label for label, (role, _) in tags.items() if role == "B"]
    if not beginnings:
        raise InputError(f"{name}: no label begins a span, as 'B-PER' would; got {list(labels)!r:.200}")
    for label, (role, kind) in tags.items():
        if role in "IE" and ("B", kind) not in tags.values():
            raise unknown("label", f"B{label[1:]}", beginnings, f"{name}: {label!r} could never occur")
    must_close = any(role == "E" for role, _ in tags.values())

    def step(open_kind: str | None, label: Label) -> tuple[str | None, float]:
        role, kind = tags[label]
        fits = kind == open_kind if role in "IE" else open_kind is None or not must_close
        return kind if role in "BI" else None, 0.0 if fits else breach

    def final(open_kind: str | None) -> float:
        return breach if must_close and open_kind is not None else 0.0

    return Automaton.from_step(labels, None, step, final, **options)


def _read(label: Label) -> tuple[str, str]:
    """A tag's role (B, I, E, S or O) and its kind of span."""
    match = _TAG.fullmatch(label) if isinstance(label, str) else None
    return (_SAME_AS.get(match[1], match[1]), match[2] or "") if match else ("O", "")
