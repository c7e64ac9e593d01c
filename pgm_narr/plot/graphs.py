"""Pictures of what depends on what: a factor graph, and a Bayesian network."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_narr.bayesnet import BayesianNetwork
from pgm_narr.core.labels import Label
from pgm_narr.factors import Factor, Table
from pgm_narr.graph import FactorGraph
from pgm_narr.plot.canvas import BLUE, GREEN, INK, ORANGE, PURPLE, RED, SKY, expect, short, text_width
from pgm_narr.plot.diagram import Diagram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = {"Unary": BLUE, "Pairwise": GREEN, "Automaton": ORANGE, "Counts": PURPLE, "Table": SKY, "Global": RED}
_ROW, _SQUARE = 0.38, 0.15
_MOST_COLUMNS = 12

_MOST_TABLE_COLUMNS, _MOST_ROWS = 24, 40

Column = tuple[float, int | None]  # where it is drawn, and its position; None stands for those left out


def factor_graph(graph: FactorGraph, labels: Sequence[Label] | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """A circle and a wire for each position, and a row for each factor, with a square wherever it reads the wires.

    `labels` are written in the circles. Of a long story, the ends and the positions that tables read are shown.
    """
    expect(graph, FactorGraph, "model.compile(x) gives one")
    if labels is not None:
        graph.score(labels)  # refuses labels that do not fit the graph
    factors = [each.placed(graph.length) if isinstance(each, Table) else each for each in graph.factors]
    factors, more = _first_rows(factors)
    shown = _positions(graph.length, [at for each in factors if isinstance(each, Table) for at in each.positions])
    titles = ["…" if at is None else f"y{at}" if labels is None else short(labels[at], 10) for at in shown]
    names, notes = [short(factor.name) for factor in factors], [_note(factor) for factor in factors]
    circle = max(text_width(*titles) + 0.12, 0.36)
    left, step = text_width(*names) + 0.2, circle + 0.2
    columns = [(left + step * (index + 0.5), at) for index, at in enumerate(shown)]
    right, bottom = left + step * len(shown) + 0.1, _ROW * (len(names) + 0.2)
    diagram = Diagram(
        ax, right + text_width(*notes) + 0.1, -0.3, bottom + 0.25, f"without {more:,} more tables" if more else ""
    )
    for (x, at), title in zip(columns, titles, strict=True):
        diagram.text(x, -0.05, title)
        if at is not None:
            diagram.box(x, -0.05, circle, 0.36, 0.18, facecolor="white", edgecolor=INK)
            diagram.line((x, 0), (x, _ROW * len(names) + 0.05), "#BBBBBB")
    for row, (factor, name, note) in enumerate(zip(factors, names, notes, strict=True), 1):
        y = _ROW * row + 0.05
        diagram.text(left - 0.1, y, name, ha="right")
        diagram.text(right, y, note, ha="left", color="#666666")
        if columns:
            _factor_row(diagram, factor, columns, y)
    return diagram.ax


def _first_rows(factors: list[Factor]) -> tuple[list[Factor], int]:
    """Every factor but the tables that do not fit, and how many those are."""
    kept, read = list[Factor](), set[int]()
    for factor in factors:
        if isinstance(factor, Table):
            if len(kept) >= _MOST_ROWS or len(read | {*factor.positions}) > _MOST_TABLE_COLUMNS:
                continue
            read.update(factor.positions)
        kept.append(factor)
    return kept, len(factors) - len(kept)


def _positions(length: int, read: list[int]) -> list[int | None]:
    if length <= _MOST_COLUMNS:
        return [*range(length)]
    wanted = sorted({*range(1 if read else _MOST_COLUMNS - 3), *read, length - 2, length - 1})
    shown: list[int | None] = [0]
    for before, at in pairwise(wanted):
        shown += [at] if at == before + 1 else [at - 1 if at == before + 2 else None, at]
    return shown


def _note(factor: Factor) -> str:
    parts = [factor.shape]
    if factor.at_leaves and factor.shape == "Automaton":
        parts.append("at the leaves")
    if factor.weight != 1:
        parts.append(f"weight {factor.weight:.2g}" if factor.weight else "off")
    return ", ".join(parts)


def _factor_row(diagram: Diagram, factor: Factor, columns: list[Column], y: float) -> None:
    colour = _COLOURS[factor.shape] if factor.weight else "#BBBBBB"

    def square(x: float, width: float = _SQUARE) -> None:
        diagram.box(x, y, width, _SQUARE, facecolor=colour, edgecolor=colour)

    if isinstance(factor, Table):  # one square, with a dot on each wire that it reads
        read = [x for x, at in columns if at in factor.positions]
        for left, right in pairwise(read):
            diagram.line((left, y), (right, y), colour, marker="o", markersize=5 * diagram.scale)
        square(read[0] if len(read) == 1 else min(sum(read[:2]) / 2, read[0] + (columns[1][0] - columns[0][0]) / 2))
        return
    if factor.shape in ("Counts", "Global"):  # one square, stretched over every wire
        first, last = columns[0][0], columns[-1][0]
        square((first + last) / 2, last - first + _SQUARE)
        return
    for x, at in columns:
        if at is not None and factor.shape != "Pairwise":
            square(x)
    for (x, at), (next_x, next_at) in pairwise(columns if factor.shape != "Unary" else []):
        if at is None or next_at is None:
            diagram.line((x, y), (next_x, y), colour, linestyle=":")
        elif factor.shape == "Pairwise":
            diagram.line((x, y), (next_x, y), colour, marker="o", markersize=3.5 * diagram.scale)
            square((x + next_x) / 2)
        else:  # the automaton's state passes from square to square
            diagram.curve([(x, y), (next_x - _SQUARE / 2, y)], colour)


def network(net: Any, *, ax: "Axes | None" = None) -> "Axes":
    """A Bayesian network, or a relation network's, from causes on the left; each node has its number of states."""
    import networkx

    if not isinstance(net, BayesianNetwork) and hasattr(net, "check_fitted"):
        net.check_fitted()
        net = getattr(net, "network_", net)
    expect(net, BayesianNetwork, "pass a fitted network")
    graph = net.to_networkx()
    layers: list[list[Any]] = [list(layer) for layer in networkx.topological_generations(graph)]
    links = _route(graph, layers)
    heights = _heights(layers, links)
    titles = {node: f"{short(node)} ({len(states)})" for node, states in graph.nodes(data="states")}
    widths = [text_width(*(titles.get(node, "") for node in layer)) + 0.2 for layer in layers]
    gap = float(np.clip(np.ptp([*heights.values()]) / 5, 0.7, 1.3))
    ends = np.cumsum(np.add(widths, gap)) - gap + 0.05
    diagram = Diagram(ax, ends[-1] + 0.05, min(heights.values()) - 0.22, max(heights.values()) + 0.22)
    hub = max(graph, key=graph.out_degree)  # a class node points everywhere, and would hide the other edges

    def colour(source: Any) -> str:
        parent = source[0] if isinstance(source, tuple) else source
        return SKY if parent == hub and graph.out_degree(hub) > 3 else "#555555"

    sides = {}
    for layer, width, end in zip(layers, widths, ends, strict=True):
        for node in layer:
            sides[node], y = (end - width, end), heights[node]
            if node in titles:
                diagram.box(end - width / 2, y, width, 0.28, 0.1)
                diagram.text(end - width / 2, y, titles[node])
            else:
                diagram.line((end - width, y), (end, y), colour(node))
    for child in sides:
        parents = sorted((parent for parent, target in links if target == child), key=heights.__getitem__)
        spread = min(0.08, 0.2 / max(len(parents), 1)) * (np.arange(len(parents)) - (len(parents) - 1) / 2)
        for parent, offset in zip(parents, spread, strict=True):
            start, end = (sides[parent][1], heights[parent]), (sides[child][0], heights[child] + offset)
            bends = [(start[0] + 0.4 * gap, start[1]), (end[0] - 0.8 * gap, end[1])]
            diagram.curve([start, *bends, end], colour(parent), arrow=child in titles)
    return diagram.ax


def _route(graph: Any, layers: list[list[Any]]) -> list[tuple[Any, Any]]:
    """Links between neighbouring layers. A parent's long edges share a lane, added to each layer that they cross."""
    depth = {node: index for index, layer in enumerate(layers) for node in layer}
    links: dict[tuple[Any, Any], None] = {}
    for parent, child in graph.edges:
        lanes = [(parent, index) for index in range(depth[parent] + 1, depth[child])]
        for lane in lanes:
            if lane not in layers[lane[1]]:
                layers[lane[1]].append(lane)
        links |= dict.fromkeys(pairwise([parent, *lanes, child]))
    return list(links)


def _heights(layers: list[list[Any]], links: list[tuple[Any, Any]]) -> dict[Any, float]:
    """Order each layer by its neighbours' mean height, sweeping to and fro, so that few links cross."""
    heights: dict[Any, float] = {}

    def wanted(node: Any) -> float:
        near = [
            heights[other] for link in links if node in link for other in link if other != node and other in heights
        ]
        return float(np.mean(near)) if near else 0.0

    for layer in [*layers, *layers[::-1], *layers]:
        layer.sort(key=wanted)
        sizes = np.array([0.18 if isinstance(node, tuple) else 0.4 for node in layer])
        heights |= zip(layer, np.cumsum(sizes) - sizes / 2 - sizes.sum() / 2, strict=True)
    return heights
