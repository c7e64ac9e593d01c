"""A collection of tales, as a tree in a figure and as a page."""

from typing import TYPE_CHECKING, Any

from pgm_narr.plot import canvas
from pgm_narr.plot.pages import Section
from pgm_narr.plot.tale_sections import of_story
from pgm_narr.tagging.collection import Collection

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DRAWN = 1_000  # tales in the page's tree
_NEAREST = 3


def dendrogram(collection: Collection, ax: "Axes | None" = None) -> "Axes":
    """The tales as a tree: the further left two branches meet, the less alike their formulas are."""
    canvas.expect(collection, Collection, "make one with pn.tagging.Collection(stories)")
    order, joins = _tree(collection)
    names = [canvas.short(collection.titles[index], 50) for index in order]
    ax = canvas.axes(ax, 3.5 + canvas.text_width(*names), 0.8 + canvas.LINE * len(names))
    for rows, similarities in joins:
        ax.plot(similarities, rows, color=canvas.INK, linewidth=0.8)
    ax.set(xlim=(min(min(each) for _, each in joins) - 0.03, 1), ylim=(len(names) - 0.5, -0.5))
    ax.yaxis.tick_right()
    ax.set_yticks(range(len(names)), names)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    canvas.caption(ax, x="share of the formulas that lines up")
    return ax


def _tree(collection: Collection) -> tuple[list[int], list[tuple[list[float], list[float]]]]:
    """The tales from top to bottom, and the corners of each join's bracket, as rows and similarities."""
    linkage, order = collection.linkage(), collection.leaves()
    nodes = {tale: (float(row), 1.0) for row, tale in enumerate(order)}
    joins = []
    for first, second, distance, _ in linkage.tolist():
        (top, top_at), (bottom, bottom_at) = nodes[int(first)], nodes[int(second)]
        joins.append(([top, top, bottom, bottom], [top_at, 1 - distance, 1 - distance, bottom_at]))
        nodes[len(nodes)] = ((top + bottom) / 2, 1 - distance)
    return order, joins


def of_collection(collection: Collection, title: str) -> Section:
    tales: list[Any] = collection.tales().to_dict("records")
    for tale, story, moves in zip(tales, collection.stories, collection.moves, strict=True):
        scheme = collection.scheme
        tale["story"], tale["nearest"] = of_story(story, scheme), []
        tale["symbols"] = [
            [(scheme.symbol(each), scheme.names[str(each.label)], scheme.colours[str(each.label)]) for each in move]
            for move in moves
        ]
    for row in collection.nearest(_NEAREST).to_dict("records"):
        tales[row["tale"] - 1]["nearest"].append(row)
    order, joins = _tree(collection) if 1 < len(collection) <= _MOST_DRAWN else ([], [])
    used = {each.label for moves in collection.moves for move in moves for each in move}
    return {
        "template": "collection.html",
        "title": title or "A collection of tales",
        "kind": collection.scheme.kind,
        "tales": tales,
        "key": [
            (collection.scheme.symbols[label], collection.scheme.names[label], collection.scheme.colours[label])
            for label in collection.scheme.labels
            if label in used and collection.scheme.symbols[label] != collection.scheme.names[label]
        ],
        "sequences": collection.sequences(8).to_dict("records"),
        "order": order,
        "joins": [list(zip(similarities, rows, strict=True)) for rows, similarities in joins],
    }
