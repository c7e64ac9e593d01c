"""The table of formulas, for a paper. It compiles under pdfLaTeX whatever the titles hold."""

import unicodedata
from collections.abc import Iterable, Sequence

from anyascii import anyascii

from pgm_narr.tagging.scheme import Scheme
from pgm_narr.tagging.story import Segment

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi
    psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}", '"': "''"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\rightarrow$", "←": r"$\leftarrow$"}
)
_SYMBOL_ESCAPES = _ESCAPES | {
    ord(letter): f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)
}
_NOT_IN_OT1 = "þÞðÐđĐŋŊąĄęĘįĮųŲǫǪ˛«»‹›„‚"  # LaTeX's default font lacks these
_TO_T1 = r"\def\plain{OT1}\edef\inuse{\encodingdefault}\ifx\inuse\plain\def\encodingdefault{T1}\normalfont\fi"
_STAND_IN = (
    r"\def\standin#1#2{\ifcsname u8:\detokenize{#1}\endcsname\else"
    r"\expandafter\def\csname u8:\detokenize{#1}\endcsname{#2}\fi}"
)


def formula_table(rows: Iterable[tuple[str, Sequence[Sequence[Segment]], float | None]], scheme: Scheme) -> str:
    """A `longtable` with a row for each tale's title, moves and fit."""
    lines = [
        r"\begin{longtable}{>{\raggedright}p{.3\linewidth}>{\raggedright}p{.5\linewidth}r}",
        r"\toprule Tale & Formula & Order \\ \midrule \endhead",
        r"\bottomrule \endfoot",
    ]
    for title, moves, fit in rows:
        formula = r" $\mid$ ".join(" ".join(_symbol(segment, scheme) for segment in move) for move in moves)
        lines.append(rf"{_escaped(title)} & {formula} & {'' if fit is None else format(fit, '.2f')} \\")
    lines.append(r"\end{longtable}")
    if unusual := sorted({each for line in lines for each in line if not each.isascii()}):
        lines = [r"\begingroup", *_fonts(unusual), *lines, r"\endgroup"]
    return "\n".join([r"% Needs \usepackage{booktabs,longtable,array}", *lines, ""])


def _fonts(letters: list[str]) -> list[str]:
    return [
        *([] if set(letters).isdisjoint(_NOT_IN_OT1) else [_TO_T1]),
        "% Where pdfLaTeX has no font set up for a letter, Latin letters stand in.",
        _STAND_IN,
        "".join(rf"\standin{{{letter}}}{{{_escaped(anyascii(letter))}}}" for letter in letters),
    ]


def _escaped(text: str, escapes: dict[int, str] = _ESCAPES) -> str:
    words = unicodedata.normalize("NFC", " ".join(text.split()))
    return "".join(filter(str.isprintable, words)).translate(escapes)


def _symbol(segment: Segment, scheme: Scheme) -> str:
    subtype = rf"\textsuperscript{{{_escaped(segment.subtype, _SYMBOL_ESCAPES)}}}" if segment.subtype else ""
    negative = r"\textsubscript{neg}" if segment.negative else ""
    return _escaped(scheme.symbols[str(segment.label)], _SYMBOL_ESCAPES) + subtype + negative
