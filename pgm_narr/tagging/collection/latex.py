"""The table of formulas, for a paper."""

import unicodedata
from collections.abc import Iterable, Sequence

from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.story import Segment

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "↑": r"$\uparrow$", "↓": r"$\downarrow$"}
    | {unicodedata.lookup(f"greek small letter {name.replace('mbd', 'md')}"): f"$\\{name}$" for name in _GREEK.split()}
)


def formula_table(rows: Iterable[tuple[str, Sequence[Sequence[Segment]], float | None]], scheme: Scheme) -> str:
    """A `longtable` with a row for each tale's title, moves and fit."""
    lines = [
        r"% Needs \usepackage{booktabs,longtable,array}",
        r"\begin{longtable}{>{\raggedright}p{.3\linewidth}>{\raggedright}p{.5\linewidth}r}",
        r"\toprule Tale & Formula & Order \\ \midrule \endhead",
        r"\bottomrule \endfoot",
    ]
    for title, moves, fit in rows:
        formula = r" $\mid$ ".join(" ".join(_symbol(segment, scheme) for segment in move) for move in moves)
        lines.append(rf"{_text(title)} & {formula} & {'' if fit is None else format(fit, '.2f')} \\")
    return "\n".join([*lines, r"\end{longtable}", ""])


def _text(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)


def _symbol(segment: Segment, scheme: Scheme) -> str:
    subtype = rf"\textsuperscript{{{_text(segment.subtype)}}}" if segment.subtype else ""
    return _text(scheme.symbols[str(segment.label)]) + subtype + (r"\textsubscript{neg}" if segment.negative else "")
