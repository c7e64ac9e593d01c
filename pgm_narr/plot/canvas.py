"""What the pictures share: colours, figures sized to their content, and labelled grids."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY, PALE = "#222222", "#888888", "#EAF3FA"
FONT = 9  # points
LINE = 0.17  # inches that a line of text needs


def short(value: object, most: int = 28) -> str:
    """One line of bounded length, which matplotlib will not read as mathematics."""
    text = " ".join(str(value).split())
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def number(value: float, style: str = ".3g") -> str:
    text = format(value, style)
    return (text.lstrip("+-") if float(text) == 0 else text).replace("inf", "∞").replace("-", "−")


def text_width(*texts: str) -> float:
    """Inches that the widest line needs."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=FONT)
    lines = {line for text in texts for line in text.splitlines()}
    return max((text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines), default=0) / 68


def figure(width: float, height: float) -> Any:
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width, height), layout="constrained")


def axes(ax: "Axes | None", width: float, height: float) -> "Axes":
    """The user's axes, or new ones in a figure of this many inches."""
    ax = figure(width, height).add_subplot() if ax is None else ax
    ax.tick_params(labelsize=FONT)
    return ax


def caption(ax: "Axes", title: str = "", x: str = "", y: str = "") -> None:
    ax.set_title(title, fontsize=FONT + 1, loc="left")
    ax.set_xlabel(x, fontsize=FONT)
    ax.set_ylabel(y, fontsize=FONT)


def expect(value: object, kind: type, advice: str) -> None:
    if not isinstance(value, kind):
        raise InputError(f"expected a {kind.__name__}, not a {type(value).__name__}; {advice}")


def window(length: int, positions: slice | None, most: int) -> tuple[range, str]:
    """The positions to draw, by default the first `most`, and the axis title that says so."""
    if positions is not None and not (isinstance(positions, slice) and positions.step in (None, 1)):
        raise InputError(f"positions is a run of them, such as slice(20, 40), not {positions!r:.60}")
    shown = range(length)[positions or slice(most)]
    if not shown:
        raise InputError(f"there is no position to draw in a story of length {length}")
    return shown, "position" if len(shown) == length else f"position ({shown[0]:,} to {shown[-1]:,} of {length:,})"


def room(ax: "Axes") -> tuple[float, float]:
    """The axes' width and height in inches, once the figure is laid out."""
    whole: Any = ax.figure.figure  # also from a subfigure
    if engine := whole.get_layout_engine():
        engine.execute(whole)
    box = ax.get_window_extent()
    return box.width / whole.dpi, box.height / whole.dpi


def name_ticks(ax: "Axes", rows: Sequence[str], columns: Sequence[str] | None = None) -> None:
    """Name the rows and columns: the columns upright if they must be, and every n-th if not all fit."""

    def place(axis: Any, names: Sequence[str], inches: float, **style: Any) -> None:
        step = max(math.ceil(len(names) * 0.135 / inches), 1)
        axis.set_ticks(range(0, len(names), step), names[::step], **style)

    place(ax.yaxis, rows, len(rows))  # once to learn how much room the names take, then to fit them
    if columns is not None:
        width = room(ax)[0]
        place(ax.xaxis, columns, width, rotation=90 * (len(columns) * (text_width(*columns) + 0.05) > width))
    place(ax.yaxis, rows, room(ax)[1])


def grid(ax: "Axes", values: np.ndarray, colours: str, low: float, high: float, legend: str = "", left: int = 0) -> Any:
    """A heat map whose columns count from `left`. Cells that are not finite are grey."""
    from matplotlib import colormaps

    rows, columns = values.shape
    image = ax.imshow(
        np.ma.masked_invalid(values),
        cmap=colormaps[colours].with_extremes(bad="#BBBBBB"),
        vmin=low,
        vmax=high,
        aspect="auto",
        interpolation="nearest",
        extent=(left - 0.5, left + columns - 0.5, rows - 0.5, -0.5),
    )
    if legend:
        bar = ax.figure.colorbar(image, ax=ax, pad=0.02, fraction=0.1, aspect=max(12, min(rows * 1.5, 60)))
        bar.set_label(legend, fontsize=FONT)
        bar.ax.tick_params(labelsize=FONT)
    return image


def write_cells(ax: "Axes", image: Any, texts: Sequence[Sequence[str]]) -> None:
    """Write in a grid's cells, if they are large enough."""
    (width, height), values = room(ax), image.get_array()
    fit = min(width / values.shape[1] / (text_width(*{*np.ravel(texts)}) + 0.04), height / len(values) / 0.14, 1)
    if fit < 0.65:
        return
    dark = image.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11] < 0.5
    for (row, column), text in np.ndenumerate(np.array(texts)):
        if text:
            style = {"color": "white" if dark[row, column] else INK, "fontsize": FONT * fit, "in_layout": False}
            ax.text(column, row, text, ha="center", va="center_baseline", **style)  # type: ignore[arg-type]


def whole_numbers(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
