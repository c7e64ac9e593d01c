"""`pn.load`: open a saved model of any kind."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pgm_narr.core.estimator import Saveable
from pgm_narr.io import storage
from pgm_narr.io.files import PathLike

_PACKAGES = ("bayesnet", "propp", "relations", "text")


def load(path: PathLike, parts: Mapping[str, Any] | None = None) -> Any:
    """Open a model file. `parts` fills the slots left for your own functions, estimators and modules."""
    return storage.read(path, parts or {}, _find_class)


def _find_class(saved_as: str) -> type[Saveable]:
    package = saved_as.partition(".")[0]
    import_module(f"pgm_narr.{package if package in _PACKAGES else 'experts'}")
    return Saveable.classes[saved_as]
