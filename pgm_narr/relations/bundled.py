"""The fitted files that ship with the package."""

import copy
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgm_narr.core.errors import unknown
from pgm_narr.io import storage
from pgm_narr.relations import schemes
from pgm_narr.relations.annotate.linker import Linker
from pgm_narr.relations.classifiers import DEFAULT_ENCODER

if TYPE_CHECKING:
    from pgm_narr.relations.network import Network

FOLDER = Path(__file__).with_name("fitted")
PRESETS = ("default", "fast")


def _path(preset: str, scheme: str | None, folder: Path = FOLDER) -> Path:
    return folder / f"{preset}-{scheme or 'linker'}.pgm"


def save(model: "Linker | Network", preset: str, scheme: str | None, folder: Path) -> None:
    """A preset's tuned encoder is kept once, in its linker's file."""
    if not isinstance(model, Linker):
        model = copy.copy(model)
        model.encoder = model.encoder_ = None
    storage.save(model, _path(preset, scheme, folder))


def load_network(preset: str, scheme: str) -> "Network":
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    if scheme not in schemes.SCHEMES:
        raise unknown("scheme", scheme, schemes.SCHEMES)
    network = storage.read(_path(preset, scheme))
    network.encoder = network.encoder_ = load_linker(preset).encoder_ if preset == "default" else None
    return network


def linker_for(encoder: Any) -> Linker:
    """The default linker where its encoder is in use anyway, and else the one that downloads nothing."""
    return load_linker("default" if getattr(encoder, "name", encoder) == DEFAULT_ENCODER else "fast")


@cache
def load_linker(preset: str) -> Linker:
    return storage.read(_path(preset, None))
