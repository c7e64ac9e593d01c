"""The picture of an automaton: states and arrows while it is small, and its table of scores when it is not."""

from collections import defaultdict
from typing import TYPE_CHECKING

import numpy as np

from pgm_narr.factors import Automaton
from pgm_narr.plot.canvas import LINE, axes, caption, expect, grid, name_ticks, number, short, text_width
from pgm_narr.plot.diagram import Diagram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_STATES, _MOST_ARROWS, _MOST_ROWS = 7, 20, 80
_NODE = 0.5  # its height in inches


def automaton(factor: Automaton, *, ax: "Axes | None" = None) -> "Axes":
    """Arrows read "labels / log score", without a score of 0. A sequence may end in a state with a double border.

    With too many states or arrows to follow, it is drawn as a heat map of states × labels.
    """
    expect(factor, Automaton, "an expert's automaton is among graph.factors")
    labels = ["other" if label is ... else short(label, 14) for label in factor.labels or range(factor.n_labels)]
    names = [short(name, 24) for name in (factor.state_names or range(factor.n_states))[:_MOST_ROWS]]
    if factor.n_states <= _MOST_STATES:
        arcs: dict[tuple[int, int], dict[float, list[str]]] = defaultdict(lambda: defaultdict(list))
        for state, label in np.argwhere(factor.weights > -np.inf).tolist():
            arcs[state, int(factor.next_state[state, label])][factor.weights[state, label]].append(labels[label])
        if len(arcs) <= _MOST_ARROWS:
            return _arrows(factor, names, {pair: _arrow_text(groups, labels) for pair, groups in arcs.items()}, ax)
    return _table(factor, names, labels, ax)


def _title(factor: Automaton) -> str:
    return short(factor.name, 40) + ("" if factor.weight == 1 else f" (all scores × {factor.weight:.3g})")


def _arrow_text(by_score: dict[float, list[str]], labels: list[str]) -> str:
    def named(group: list[str]) -> str:
        others = [label for label in labels if label not in group]
        if len(group) <= 3 and (others or len(group) == 1):
            return ", ".join(group)
        return "any" if not others else f"not {', '.join(others)}" if len(others) <= 2 else f"{len(group)} labels"

    if len(by_score) > 3:
        group = [label for each in by_score.values() for label in each]
        return f"{named(group)}\n{number(min(by_score))} to {number(max(by_score))}"
    return "\n".join(named(group) + (f" / {number(score)}" if score else "") for score, group in by_score.items())


def _arrows(factor: Automaton, names: list[str], texts: dict[tuple[int, int], str], ax: "Axes | None") -> "Axes":
    """States stand in a row. Loops and forward arrows go above it and backward ones below, higher for a longer jump."""
    order = sorted(range(factor.n_states), key=lambda state: state != factor.start)
    finals = factor.final.tolist()
    names = [
        name + (f"\nend {number(end)}" if end and end > -np.inf else "")
        for name, end in zip(names, finals, strict=True)
    ]
    node, label = max(text_width(*names) + 0.25, _NODE), text_width(*texts.values()) + 0.1
    step, left = node + max(label + 0.15, 0.6), max(label / 2, node / 2 + 0.35) + 0.05
    level = LINE * max((text.count("\n") + 1 for text in texts.values()), default=1) + 0.12
    jumps = {pair: order.index(pair[1]) - order.index(pair[0]) for pair in texts}

    def apex(jump: int) -> float:
        rise = _NODE / 2 + 0.3
        return 0.0 if jump == 1 else -rise - level * jump * 0.75 if jump >= 0 else rise + level * (-jump - 1)

    title = _title(factor)
    heights = [apex(jump) for jump in jumps.values()]
    width = max(2 * left + step * (len(order) - 1), text_width(title) * 1.15)
    top, bottom = min([-_NODE / 2, *heights]) - level, max([_NODE / 2, *(y + level for y in heights if y > 0)]) + 0.05
    diagram = Diagram(ax, width, top, bottom, title)
    places = {state: left + step * index for index, state in enumerate(order)}
    diagram.curve([(left - node / 2 - 0.3, 0), (left - node / 2, 0)])
    for state, x in places.items():
        diagram.box(x, 0, node, _NODE, _NODE / 2)
        if finals[state] > -np.inf:
            diagram.box(x, 0, node - 0.07, _NODE - 0.07, _NODE / 2 - 0.035)
        diagram.text(x, 0, names[state], linespacing=1.0)
    for (source, target), text in texts.items():
        jump, start, end = jumps[source, target], places[source], places[target]
        side = -1 if jump >= 0 else 1
        if jump == 1:
            diagram.curve([(start + node / 2, 0), (end - node / 2, 0)])
        else:
            out = 0.13 * np.sign(jump) if jump else -0.06  # the ends stand apart, so that each head shows
            flare = 0.15 * (end - start) if jump else -0.2
            rim = side * (_NODE / 2 - 0.01)
            pull = rim + (apex(jump) - rim) * 4 / 3
            first, last = start + out, end - out
            diagram.curve([(first, rim), (first + flare, pull), (last - flare, pull), (last, rim)])
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        diagram.text(
            (start + end) / 2, apex(jump) + side * 0.04, text, va="top" if side > 0 else "bottom", bbox=backing
        )
    return diagram.ax


def _table(factor: Automaton, names: list[str], labels: list[str], ax: "Axes | None") -> "Axes":
    scores = factor.weights[: len(names)]
    ax = axes(ax, min(max(LINE * len(labels), 3.5), 14) + text_width(*names) + 1.3, max(0.15 * len(names), 1.5) + 1.3)
    allowed = scores[scores > -np.inf]
    legend = "log score" if allowed.size == scores.size else "log score (grey: forbidden)"
    low, high = (allowed.min(), allowed.max()) if allowed.size else (0, 0)
    grid(ax, scores, "viridis", low - (low == high), high, legend)
    rows = "state" if len(names) == factor.n_states else f"state (the first {len(names)} of {factor.n_states:,})"
    caption(ax, _title(factor), "label read", rows)
    name_ticks(ax, names, labels)
    return ax
