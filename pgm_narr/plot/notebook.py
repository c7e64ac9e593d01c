"""How the package's objects show themselves in a notebook: as a picture, or as HTML."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from pgm_narr import plot
from pgm_narr.bayesnet import BayesianNetwork
from pgm_narr.core.display import bundle
from pgm_narr.core.errors import InputError
from pgm_narr.factors import Automaton, Factor
from pgm_narr.graph import FactorGraph
from pgm_narr.lattice import Decoding, Posterior
from pgm_narr.model import ProductOfExperts
from pgm_narr.plot.pages import sections_of, template
from pgm_narr.relations import Network
from pgm_narr.tagging import Collection, Evaluation, Tagger

_MOST_LABELS = 200
_MOST_SECTIONS = 3
_MOST_TALES = 10


@bundle.register
def _graph(graph: FactorGraph) -> dict[str, str]:
    with suppress(InputError):  # a graph without a length has no positions to draw
        return _picture(plot.factor_graph, graph)
    return {}


@bundle.register
def _automaton(automaton: Automaton) -> dict[str, str]:
    return _picture(plot.automaton, automaton)


@bundle.register
def _posterior(posterior: Posterior) -> dict[str, str]:
    return _picture(plot.marginals, posterior) if len(posterior.marginals) else {}


@bundle.register
def _network(network: BayesianNetwork | Network) -> dict[str, str]:
    return _picture(plot.network, network) if network.__sklearn_is_fitted__() else {}


@bundle.register
def _evaluation(evaluation: Evaluation) -> dict[str, str]:
    return _table(evaluation.summary(), [evaluation.summary().values()])


@bundle.register
def _tagger(tagger: Tagger) -> dict[str, str]:
    return _model(tagger.model_) if tagger.__sklearn_is_fitted__() else {}


@bundle.register
def _collection(collection: Collection) -> dict[str, str]:
    tales = collection.tales().head(_MOST_TALES)
    return _table(tales.columns, tales.itertuples(index=False), repr(collection))


@bundle.register(list)
def _annotation(annotation: Any) -> dict[str, str]:
    sections = sections_of(annotation)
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


@bundle.register
def _decoding(result: Decoding) -> dict[str, str]:
    row = [_shortened(result.labels), result.score, result.upper_bound, "proved" if result.optimal else "not proved"]
    return _table(["labels", "score", "upper bound", "optimal"], [row])


@bundle.register
def _model(model: ProductOfExperts) -> dict[str, str]:
    weights = getattr(model, "weights_", {})
    rows = [
        [name, float(weights.get(name, part.weight)), part.shape if isinstance(part, Factor) else type(part).__name__]
        for name, part in model.named_experts.items()
    ]
    state = "" if model.__sklearn_is_fitted__() else ", not fitted"
    return _table(["expert", "weight", "kind"], rows, f"A product of experts{state}")
