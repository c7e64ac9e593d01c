"""Probabilistic graphical models for narrative.

Public names load on first use, so importing the package costs almost nothing.
"""

import sys
from collections.abc import Iterator, Mapping
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from pgm_narr.core import display, limits

__version__ = "0.2.0"

sys.modules[f"{__name__}.limits"] = limits  # its public name, for `import pgm_narr.limits`
display.loaders.append(lambda: import_module(f"{__name__}.plot.notebook"))

_HOMES = {
    "core.errors": "Infeasible InputError LimitError MissingDependency ModelFileError NotFitted PgmNarrError "
    "SearchFailed DownloadFailed Unsupported",
    "factors": "Automaton Counts Factor Global Pairwise Table Unary at_least at_most forbid_transition global_factor "
    "pattern precedence",
    "lattice": "Lattice",
    "inference": "DECODERS POSTERIORS Decoding Posterior Samples",
    "graph": "FactorGraph",
    "experts": "KNN Cardinality Classifier Distributions Expert MarkovChain Neural RowExpert Scores",
    "model": "ProductOfExperts",
    "model.autograd": "log_partition",
    "model.crf": "CRF",
    "factors.spans": "bio",
    "model.learning": "learn_weights",
    "evaluation": "compare",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
_SUBPACKAGES = (
    "bayesnet",
    "datasets",
    "evaluation",
    "inference",
    "plot",
    "propp",
    "relations",
    "tagging",
    "testing",
    "text",
)

if TYPE_CHECKING:
    from pgm_narr.core.errors import *  # noqa: F403
    from pgm_narr.evaluation import compare as compare
    from pgm_narr.experts import *  # noqa: F403
    from pgm_narr.factors import *  # noqa: F403
    from pgm_narr.factors.spans import bio as bio
    from pgm_narr.graph import FactorGraph as FactorGraph
    from pgm_narr.inference import *  # noqa: F403
    from pgm_narr.lattice import Lattice as Lattice
    from pgm_narr.model import ProductOfExperts as ProductOfExperts
    from pgm_narr.model.autograd import log_partition as log_partition
    from pgm_narr.model.crf import CRF as CRF
    from pgm_narr.model.learning import learn_weights as learn_weights


def load(path: str | PathLike[str], parts: Mapping[str, Any] | None = None) -> Any:
    """Open a model file. `parts` fills the slots left for your own functions, estimators and modules."""
    from pgm_narr.io import storage

    return storage.read(path, parts, _import_owners)


def _import_owners(saved_as: str) -> Iterator[Any]:
    """A saved name starts with its package, which is tried first. A class may have moved to another since."""
    packages = ["model", "bayesnet", "text", "tagging", "propp", "relations"]
    for package in sorted(packages, key=lambda package: not saved_as.startswith(f"{package}.")):
        yield import_module(f"{__name__}.{package}")


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted([*_HOME_OF, *_SUBPACKAGES, "limits", "load"])
