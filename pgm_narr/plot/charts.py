"""Pictures of results over many stories: races, and the confusion matrix."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr import evaluation
from pgm_narr.core.errors import InputError, unknown
from pgm_narr.core.labels import Label
from pgm_narr.plot import canvas
from pgm_narr.plot.canvas import BLUE, FONT, GREEN, GREY, ORANGE, PURPLE, RED, SKY, short, text_width

if TYPE_CHECKING:
    import pandas
    from matplotlib.axes import Axes

_MEASURES = ("search_errors", "seconds", "accuracy")
_ON_A_LOG_SCALE = ("seconds", "nodes")
_NEGLIGIBLE = 1e-5  # smaller errors are drawn at this one
_WIDTH = r"width=\d+(, )?|(, )?width=\d+|_\d+$"


def width_curve(table: "pandas.DataFrame", measures: str | Sequence[str] | None = None, *, ax: Any = None) -> Any:
    """Columns of `pn.compare`'s table against the beam's width; decoders without a width are level lines.

    One measure, such as "score_gap", gives one axes. A list gives an array of them, by default for search errors,
    seconds and accuracy.
    """
    if not {"decoder", "width", "search_errors"} <= set(getattr(table, "columns", ())):
        raise InputError("width_curve takes the table that pn.compare gives, with one row for each decoder")
    if table["width"].isna().all():
        raise InputError("none of these decoders has a width; compare some beams, such as 'beam:width=10'")
    default = [name for name in _MEASURES if name in table]
    names = [measures] if isinstance(measures, str) else list(measures or default)
    for name in names:
        if name not in (numeric := table.select_dtypes("number").columns):
            raise unknown("measure", name, numeric)
    kinds = table["decoder"].astype(str).replace(_WIDTH, "", regex=True).replace(r"\(\)|, (?=\))", "", regex=True)
    # Beams under the user's own titles cannot be told apart by kind, so they make one curve.
    kinds = kinds.where(table["width"].isna() | (kinds != table["decoder"]) | (kinds == "beam"), "beam")
    panels = _panels(ax, names, max(3.2 * len(names), 5), 3 + 0.1 * kinds.nunique())
    for panel, name in zip(panels, names, strict=True):
        _draw_measure(panel, table, kinds, name)
    _legend(panels[0], ax is None, 2 * len(names))
    return panels[0] if isinstance(measures, str) else panels


def _panels(ax: Any, names: list[str], width: float, height: float) -> Any:
    """The user's axes or new ones, one for each measure."""
    panels = canvas.figure(width, height).subplots(1, len(names), squeeze=False)[0] if ax is None else np.ravel(ax)
    if len(panels) != len(names):
        raise InputError(f"{len(names)} measures ({', '.join(names)}) need as many axes, not {len(panels)}")
    for panel in panels:
        panel.tick_params(labelsize=FONT)
        panel.spines[["top", "right"]].set_visible(False)
    return panels


def _legend(panel: "Axes", above_all: bool, columns: int) -> None:
    if above_all:
        handles = panel.get_legend_handles_labels()
        panel.figure.legend(*handles, loc="outside upper center", ncols=columns, frameon=False, fontsize=FONT)
    else:
        panel.legend(fontsize=FONT)


def _styles() -> Iterator[tuple[str, str, str]]:
    """A colour, a marker and dashes for each entrant."""
    return zip(cycle([BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY]), cycle("os^Dv"), cycle(["--", ":", "-."]))


def _draw_measure(ax: "Axes", table: "pandas.DataFrame", kinds: "pandas.Series", measure: str) -> None:
    for (kind, rows), (colour, marker, dashes) in zip(table.groupby(kinds, sort=False), _styles(), strict=False):
        rows = rows.dropna(subset="width").sort_values("width") if rows["width"].notna().any() else rows
        if rows["width"].isna().all():
            ax.axhline(rows[measure].iloc[0], color=colour, linestyle=dashes, label=short(kind, 32), zorder=1.5)
            continue
        widths = rows["width"].astype(float)
        ax.plot(widths, rows[measure], color=colour, marker=marker, mfc="none", ms=6, label=short(kind, 32))
        if f"{measure}_low" in rows:
            ax.fill_between(widths, rows[f"{measure}_low"], rows[f"{measure}_high"], color=colour, alpha=0.12, lw=0)
    ax.set(xscale="log", yscale="log" if measure in _ON_A_LOG_SCALE else "linear")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.xaxis.set_minor_formatter("")
    if measure in _ON_A_LOG_SCALE:
        ax.set_ylim(_decades(np.array(ax.get_ylim())))  # so that two ticks at least are named
        ax.yaxis.set_major_formatter("{x:,.12g}")
        ax.yaxis.set_minor_formatter("")
    if measure.endswith("errors"):
        canvas.whole_numbers(ax.yaxis)
    total = f" in {table['graphs'].iloc[0]:,} stories" if measure.endswith("errors") and "graphs" in table else ""
    canvas.caption(ax, x="beam width", y=measure.replace("_", " ") + total)


def marginal_errors(table: "pandas.DataFrame", *, ax: Any = None) -> Any:
    """The errors of marginals and of log Z against time, from `pn.compare(..., query="marginals")`. Gives two axes."""
    measures = {"marginal_error": "error of the worst marginal", "log_partition_error": "error of log Z"}
    if not {"algorithm", "seconds", *measures} <= set(getattr(table, "columns", ())):
        raise InputError('marginal_errors takes the table that pn.compare(..., query="marginals") gives')
    panels = _panels(ax, list(measures), 7.5, 3.4)
    for panel, (measure, title) in zip(panels, measures.items(), strict=True):
        for (name, rows), (colour, marker, _) in zip(table.groupby("algorithm", sort=False), _styles(), strict=False):
            errors = rows[measure].clip(lower=_NEGLIGIBLE)
            panel.plot(rows["seconds"], errors, marker, color=colour, ms=7, label=short(name, 32), clip_on=False)
        shown = table[measure].clip(lower=_NEGLIGIBLE).dropna()
        panel.set(xscale="log", yscale="log", xlim=_decades(table["seconds"]), ylim=_decades(shown))
        for axis in panel.xaxis, panel.yaxis:
            axis.set_major_formatter(lambda value, _: f"{'≤ ' if np.isclose(value, _NEGLIGIBLE) else ''}{value:g}")
            axis.set_minor_formatter("")
        absent = ", ".join(map(short, table["algorithm"][table[measure].isna()].unique()))
        canvas.caption(panel, f"none from {short(absent, 40)}" if absent else "", "seconds", title)
    _legend(panels[0], ax is None, 5)
    return panels


def _decades(values: Any) -> tuple[float, float]:
    logs = np.log10(values[np.isfinite(values) & (values > 0)])
    return (10 ** np.floor(logs.min()), 10 ** (np.floor(logs.max()) + 1)) if len(logs) else (0.1, 1.0)


def confusion(
    gold: Any, predicted: Sequence[Any] | None = None, order: Sequence[Label] = (), *, ax: "Axes | None" = None
) -> "Axes":
    """Counts of gold × predicted labels, shaded by their share of the row.

    Pass what `propp.evaluate` gives, or one list of labels for each story in both `gold` and `predicted`.
    """
    if predicted is None and not hasattr(gold, "confusion"):
        raise InputError("confusion takes an evaluation, or both the gold and the predicted labels")
    if predicted is not None and any(isinstance(labels, str) for labels in [*gold, *predicted]):
        raise InputError("confusion takes one list of labels for each story; put a single story's list in a list")
    labels, counts = gold.confusion() if predicted is None else evaluation.confusion(gold, predicted, order)
    names = [short(label, 22) for label in labels]
    side = float(np.clip(len(names) * max(text_width(str(counts.max())) + 0.06, 0.21), 2.5, 12)) + text_width(*names)
    ax = canvas.axes(ax, side + 1.3, side + 0.7)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = canvas.grid(ax, shares, "Blues", 0, 1, "share of the gold label")
    canvas.caption(ax, f"{np.trace(counts):,} of {counts.sum():,} right", "predicted", "gold")
    canvas.name_ticks(ax, names, names)
    canvas.write_cells(ax, image, np.where(counts > 0, counts.astype(str), "").tolist())
    return ax
