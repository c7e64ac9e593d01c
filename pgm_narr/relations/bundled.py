"""The fitted files that ship with the package."""

from functools import cache
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import unknown
from pgm_narr.io import storage
from pgm_narr.relations.annotate.partners import PartnerChooser
from pgm_narr.relations.network import Network
from pgm_narr.text.parsing.clauses import ClauseSplitter

FOLDER = Path(__file__).with_name("fitted")
PRESETS = ("default", "fast")


def _load(name: str) -> Any:
    return storage.read(FOLDER / f"{name}.pgm")


def load_network(preset: str) -> Network:
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    return _load(preset)


@cache
def load_linkers() -> tuple[ClauseSplitter, PartnerChooser]:
    return _load("splitter"), _load("partners")
