"""How the package's objects show themselves in a notebook: as a picture, or as HTML."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from pgm_narr import plot
from pgm_narr.bayesnet import BayesianNetwork
from pgm_narr.core.errors import InputError
from pgm_narr.factors import Automaton, Factor
from pgm_narr.graph import FactorGraph
from pgm_narr.lattice import Decoding, Posterior
from pgm_narr.model import ProductOfExperts
from pgm_narr.plot.pages import sections_of, template
from pgm_narr.propp import Evaluation, Tagger
from pgm_narr.relations import Network

_MOST_LABELS = 200
_MOST_SECTIONS = 3


def bundle(value: Any) -> dict[str, str]:
    """The value by MIME type. It is empty, so that the `repr` shows, where there is nothing to draw."""
    match value:
        case FactorGraph():
            with suppress(InputError):  # a graph without a length has no positions to draw
                return _picture(plot.factor_graph, value)
            return {}
        case Automaton():
            return _picture(plot.automaton, value)
        case Posterior():
            return _picture(plot.marginals, value) if len(value.marginals) else {}
        case BayesianNetwork() | Network():
            return _picture(plot.network, value) if value.__sklearn_is_fitted__() else {}
        case Evaluation():
            return _table(value.summary(), [value.summary().values()])
        case Decoding():
            return _decoding(value)
        case Tagger():
            return _model(value.model_) if value.__sklearn_is_fitted__() else {}
        case ProductOfExperts():
            return _model(value)
    sections = sections_of(value)
    html = template("fragment.html").render(sections=sections[:_MOST_SECTIONS], more=len(sections) - _MOST_SECTIONS)
    return {"text/html": html}


def _picture(draw: Callable[[Any], Any], value: Any) -> dict[str, str]:
    from matplotlib import pyplot

    figure, image = draw(value).figure, io.BytesIO()
    pyplot.close(figure)  # or the notebook would show it a second time
    figure.savefig(image, format="png", facecolor="white")
    return {"image/png": base64.b64encode(image.getvalue()).decode()}


def _table(header: Iterable[str], rows: Iterable[Iterable[Any]], caption: str = "") -> dict[str, str]:
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    return {"text/html": template("table.html").render(header=header, rows=cells, caption=caption)}


def _shortened(labels: Sequence[Any]) -> str:
    more = len(labels) - _MOST_LABELS
    return " ".join(map(str, labels[:_MOST_LABELS])) + (f" and {more:,} more" if more > 0 else "")


def _decoding(result: Decoding) -> dict[str, str]:
    row = [_shortened(result.labels), result.score, result.upper_bound, "proved" if result.optimal else "not proved"]
    return _table(["labels", "score", "upper bound", "optimal"], [row])


def _model(model: ProductOfExperts) -> dict[str, str]:
    weights = getattr(model, "weights_", {})
    rows = [
        [name, float(weights.get(name, part.weight)), part.shape if isinstance(part, Factor) else type(part).__name__]
        for name, part in model.named_experts.items()
    ]
    state = "" if model.__sklearn_is_fitted__() else ", not fitted"
    return _table(["expert", "weight", "kind"], rows, f"A product of experts{state}")
