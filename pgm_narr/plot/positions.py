"""Pictures of one story: the beam on its lattice, the marginals, and what each factor gave."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from pgm_narr.core.errors import Infeasible, InputError
from pgm_narr.core.labels import Label, Labels
from pgm_narr.graph import FactorGraph
from pgm_narr.lattice import Posterior
from pgm_narr.plot import canvas
from pgm_narr.plot.canvas import BLUE, FONT, GREY, LINE, ORANGE, RED, number, short, text_width

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 40
_COMPILE = "model.compile(x) gives one"


def lattice(
    graph: FactorGraph, width: int = 10, *, positions: slice | None = None, ax: "Axes | None" = None, **options: Any
) -> "Axes":
    """The prefixes that a beam keeps, its answer, the optimal path, and where the beam dropped that path.

    Prefixes that end in the same label share a dot, whose size grows with their number. `options` go to the beam.
    """
    from matplotlib.collections import LineCollection

    canvas.expect(graph, FactorGraph, _COMPILE)
    shown, axis_title = canvas.window(graph.length, positions, 60)
    beam, best = graph.decode("beam", width=width, trace=True, **options), graph.decode()
    if best.score < beam.score + 1e-9:  # a tie is no search error, so the beam's own path is the one to draw
        best = replace(beam, optimal=best.optimal)
    survivors = beam.stats["survivors"]
    found, optimal = graph.labels.indices(beam.labels), graph.labels.indices(best.labels)
    counts = np.array([np.bincount(survivors[at][1], minlength=len(graph.labels)) for at in shown])
    rows = _rows(counts.sum(axis=0), 1, [*found[shown], *optimal[shown]])
    row_of = np.full(len(graph.labels), -1)
    row_of[rows] = range(len(rows))
    names = [short(graph.labels[label]) for label in rows]

    ax = canvas.axes(ax, _width(shown, 0.4, 6) + text_width(*names), max(LINE * len(rows), 1.2) + 1.6)
    steps: list[Any] = []
    for at in shown[1:]:
        parents, labels = survivors[at]
        pairs = np.unique(np.column_stack([row_of[survivors[at - 1][1][parents]], row_of[labels]]), axis=0)
        steps += [((at - 1, before), (at, after)) for before, after in pairs.tolist() if min(before, after) >= 0]
    faint = float(np.clip(12 * len(shown) / max(len(steps), 1), 0.15, 0.7))
    ax.add_collection(LineCollection(steps, colors=GREY, linewidths=0.6, alpha=faint, zorder=1))
    column, row = np.nonzero(counts[:, rows])
    sizes = 6 + 40 * counts[:, rows][column, row] / counts.max()
    ax.scatter(column + shown[0], row, sizes, GREY, linewidths=0, label=f"kept by the beam of {width:,}")
    proof = "optimal" if best.optimal else "best known"
    ax.plot(
        shown, row_of[optimal[shown]], "-o", color=BLUE, lw=2.5, ms=5, label=f"{proof}: {number(best.score, '.2f')}"
    )
    answer = f"the beam's answer: {number(beam.score, '.2f')}"
    ax.plot(shown, row_of[found[shown]], "--s", color=ORANGE, lw=1.5, ms=3, label=answer)
    dropped = _dropped_at(survivors, optimal)
    if dropped is not None and dropped in shown:
        ax.plot(dropped, row_of[optimal[dropped]], "X", color=RED, mec="white", ms=12, label="dropped from the beam")
    ax.set(xlim=(shown[0] - 0.5, shown[-1] + 0.5), ylim=(len(rows) - 0.3, -0.7))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=FONT, borderaxespad=0.2)
    canvas.caption(ax, x=axis_title)
    canvas.whole_numbers(ax.xaxis)
    canvas.name_ticks(ax, names)
    return ax


def _dropped_at(survivors: list[tuple[np.ndarray, np.ndarray]], path: np.ndarray) -> int | None:
    row = 0
    for position, (parents, labels) in enumerate(survivors):
        kept = np.flatnonzero((parents == row) & (labels == path[position]))
        if not len(kept):
            return position
        row = kept[0]
    return None


def _rows(weight: np.ndarray, least: float, needed: Sequence[int]) -> list[int]:
    """The labels worth a row, in their own order."""
    heaviest = np.argsort(-weight, kind="stable")[:_MOST_LABELS]
    return sorted({*heaviest[weight[heaviest] >= min(least, weight.max())].tolist(), *map(int, needed)})


def _width(shown: range, step: float, least: float) -> float:
    return float(np.clip(step * len(shown) + 1.5, least, 13))


def marginals(
    source: FactorGraph | Posterior,
    labels: Sequence[Label | None] | None = None,
    *,
    positions: slice | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Each label's probability at each position, without labels that never reach 0.02. `labels` are ringed."""
    posterior = source.posterior() if isinstance(source, FactorGraph) else source
    canvas.expect(posterior, Posterior, "pass a factor graph, or its posterior()")
    length = len(posterior.marginals)
    shown, axis_title = canvas.window(length, positions, 200)
    if labels is not None and len(labels) != length:
        raise InputError(f"got {len(labels)} labels for a story of length {length}")
    path = np.full(length, -1) if labels is None else Labels(posterior.labels).indices(labels, holes=True)
    ringed = [at for at in shown if path[at] >= 0]
    table = posterior.marginals[shown]
    rows = _rows(table.max(axis=0), 0.02, path[ringed].tolist())
    names = [short(posterior.labels[label]) for label in rows]
    ax = canvas.axes(ax, _width(shown, 0.28, 4.5) + text_width(*names), max(LINE * len(rows), 1.2) + 0.9)
    canvas.grid(ax, table[:, rows].T, "Blues", 0, 1, "probability", shown[0])
    size = min(40, 2500 / len(shown))
    ax.scatter(ringed, [rows.index(path[at]) for at in ringed], size, "none", edgecolors=ORANGE, linewidths=1.3)
    known = posterior.standard_error < np.inf
    error = f"standard error up to {posterior.standard_error:.2g}" if known else "error unknown"
    quality = "" if posterior.exact else f", estimated ({error})"
    canvas.caption(ax, f"Marginals{quality}", axis_title)
    canvas.whole_numbers(ax.xaxis)
    canvas.name_ticks(ax, names)
    return ax


def contributions(
    graph: FactorGraph,
    labels: Sequence[Label] | None = None,
    against: Sequence[Label] | Literal["runner-up"] | None = None,
    *,
    positions: slice | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """The weighted log score that each factor gave to `labels`, by default the best sequence: `graph.explain` drawn.

    With `against`, the cells are what it gave beyond what it gives another sequence. With "runner-up", each row is
    held against the best whole sequence that has another label there, which shows why the label was chosen.
    """
    canvas.expect(graph, FactorGraph, _COMPILE)
    shown, axis_title = canvas.window(graph.length, positions, 40)
    if isinstance(against, str) and against != "runner-up":
        raise InputError(f"against is a list of labels or 'runner-up', not {against!r:.60}")
    chosen = graph.decode().labels if labels is None else list(labels)
    table = graph.explain(chosen)
    cells, rows = table.to_numpy(), [f"{at}: {short(chosen[at], 16)}" for at in shown]
    rivals: Sequence[Label | None] = [None] * graph.length
    with np.errstate(invalid="ignore"):  # two impossible sequences have no difference
        if isinstance(against, str):
            cells, rivals = _margins(graph, chosen, cells.sum(axis=0), shown)
        else:
            if against is not None:
                cells, rivals = cells - graph.explain(against).to_numpy(), against
            cells, rows = cells[[*shown, -1]], [*rows, "whole"]
        cells = np.column_stack([cells, cells.sum(axis=1)])
    for row, at in enumerate(shown):
        rows[row] += "" if rivals[at] in (None, chosen[at]) else f" over {short(rivals[at], 16)}"
    columns = [*(short(name, 20) for name in table.columns), "total"]
    column = min(max(text_width(*columns) + 0.15, 0.55), max(12 / len(columns), 0.5))
    width = max(column * len(columns), 3.6) + text_width(*rows) + 0.5
    ax = canvas.axes(
        ax, width, max(0.2 * len(rows), 1.6) + 0.7 + text_width(*columns) * (column < text_width(*columns))
    )
    reach = np.abs(cells[np.isfinite(cells)]).max(initial=1e-9)
    image = canvas.grid(ax, cells, "RdBu", -reach, reach)
    ax.axvline(len(columns) - 1.5, color="white", linewidth=3)
    canvas.caption(ax, "Log score from each factor" if against is None else "Log odds from each factor", y=axis_title)
    canvas.name_ticks(ax, rows, columns)
    canvas.write_cells(ax, image, [["" if np.isnan(cell) else number(cell, "+.1f") for cell in row] for row in cells])
    return ax


def _margins(
    graph: FactorGraph, chosen: list[Label], totals: np.ndarray, shown: range
) -> tuple[np.ndarray, list[Label | None]]:
    """Each position's runner-up, and each factor's preference for the chosen sequence over the runner-up's."""
    margins = np.full((len(shown), len(totals)), np.nan)
    rivals: list[Label | None] = [None] * graph.length
    for row, at in enumerate(shown):
        with suppress(Infeasible):  # no other label is allowed there
            rival = graph.decode(given={at: [label for label in graph.labels if label != chosen[at]]}).labels
            margins[row], rivals[at] = totals - graph.explain(rival).to_numpy().sum(axis=0), rival[at]
    return margins, rivals
