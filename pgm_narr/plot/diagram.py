"""Boxes, curves and text, placed in inches. On smaller axes the whole diagram shrinks, its text too."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pgm_narr.plot.canvas import BLUE, FONT, GREY, INK, PALE, axes, caption, room

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point = tuple[float, float]


class Diagram:
    """Its y runs downwards, from `top` to `bottom`."""

    def __init__(self, ax: "Axes | None", width: float, top: float, bottom: float, title: str = "") -> None:
        self.ax = axes(ax, width + 0.1, bottom - top + (0.35 if title else 0.1))
        self.ax.set(xlim=(0, width), ylim=(bottom, top))
        self.ax.set_axis_off()
        caption(self.ax, title)
        across, down = room(self.ax)
        self.scale = min(across / width, down / (bottom - top), 1.3)
        self.ax.set_aspect("equal")

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        style = {"ha": "center", "va": "center", "color": INK, "zorder": 4, "in_layout": False, **style}
        self.ax.text(x, y, text, fontsize=FONT * self.scale, **style)

    def box(self, x: float, y: float, width: float, height: float, radius: float = 0.0, **style: Any) -> None:
        from matplotlib.patches import FancyBboxPatch

        style = {"facecolor": PALE, "edgecolor": BLUE, "linewidth": self.scale, "zorder": 3, **style}
        corner, shape = (x - width / 2, y - height / 2), f"round,pad=0,rounding_size={radius}"
        self.ax.add_patch(FancyBboxPatch(corner, width, height, boxstyle=shape, **style))

    def line(self, start: Point, end: Point, colour: str = GREY, **style: Any) -> None:
        self.ax.plot(*zip(start, end, strict=True), color=colour, linewidth=self.scale, zorder=1, **style)

    def curve(self, points: Sequence[Point], colour: str = GREY, arrow: bool = True) -> None:
        """A cubic Bézier curve from its four points, or a straight line from two."""
        from matplotlib.patches import FancyArrowPatch
        from matplotlib.path import Path

        path = Path(points, [Path.MOVETO, *[Path.CURVE4 if len(points) > 2 else Path.LINETO] * (len(points) - 1)])
        style: dict[str, Any] = {"mutation_scale": 10 * self.scale, "linewidth": self.scale, "zorder": 2}
        self.ax.add_patch(FancyArrowPatch(path=path, arrowstyle="-|>" if arrow else "-", color=colour, **style))
