"""The model file: a zip of `model.json` and `.npy` arrays. Reading it runs no code from it."""

import hashlib
import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from pgm_narr.core import limits
from pgm_narr.core.errors import LimitError, MissingDependency, ModelFileError
from pgm_narr.core.estimator import Saveable
from pgm_narr.io.files import PathLike, read_bytes, replacing
from pgm_narr.io.format1 import missing_fields
from pgm_narr.io.migrations import Rebuild, rebuilder

FORMAT = 2

Owners = Callable[[str], Iterable[Any]]


def save(model: Saveable, path: PathLike) -> list[str]:
    """Write the file atomically, and return the names of the slots that loading it must fill."""
    writer = _Writer()
    tree = writer.encode(model, type(model).__name__)
    document = {"format": FORMAT, "model": tree, "slots": list(writer.slots), "checksum": _checksum(tree)}
    members = {"model.json": json.dumps(document, allow_nan=False).encode()} | writer.arrays
    limits.check("MODEL_BYTES", sum(map(len, members.values())), f"{path}: the model's size in bytes")
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():  # a bare ZipInfo has no clock time: equal models make equal files
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return list(writer.slots)


def _checksum(tree: Any) -> str:
    """A part that is missing from any class's state is found on loading, and not when it is first used."""
    return hashlib.sha256(json.dumps(tree, sort_keys=True).encode()).hexdigest()


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, bytes] = {}
        self.slots: dict[str, Any] = {}
        self._array_names: dict[bytes, str] = {}

    def encode(self, value: Any, owner: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"float": str(value)}
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if value is ...:
            return {"ellipsis": None}
        if isinstance(value, list):
            return [self.encode(item, owner) for item in value]
        if isinstance(value, tuple | range):
            return {"tuple": self.encode(list(value), owner)}
        if isinstance(value, dict):
            return {"dict": [self.encode(list(item), owner) for item in value.items()]}
        if isinstance(value, np.ndarray):
            return self.encode(value.tolist(), owner) if value.dtype.hasobject else {"array": self._array(value)}
        names = (getattr(value, attribute, None) for attribute in ("title", "name"))
        name = next((each for each in names if isinstance(each, str) and each), None)
        if isinstance(value, Saveable) and value.saved_as:
            state = {key: self.encode(item, name or key.rstrip("_")) for key, item in value.to_state().items()}
            return {"object": value.saved_as, "state": state}
        return {"slot": self._slot(value, name or owner)}

    def _array(self, array: np.ndarray) -> str:
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        content = buffer.getvalue()
        name = self._array_names.setdefault(content, f"arrays/{len(self.arrays)}.npy")
        self.arrays[name] = content
        return name

    def _slot(self, part: Any, wanted: str) -> str:
        name, number = wanted, 1
        while self.slots.setdefault(name, part) is not part:
            number += 1
            name = f"{wanted}_{number}"
        return name


def read(path: PathLike, parts: Mapping[str, Any] | None = None, owners: Owners = lambda saved_as: [None]) -> Any:
    """Rebuild what `save` wrote, with the user's own `parts` in its slots.

    The saved classes must have been imported, or `owners(saved_as)` must import the likely packages, one at each step.
    """
    content, parts = read_bytes(path), parts or {}
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            limits.check(
                "MODEL_BYTES", sum(each.file_size for each in archive.infolist()), f"{path}: its unpacked size"
            )
            document = json.loads(archive.read("model.json"))
            if document["format"] > FORMAT:
                raise ModelFileError(
                    f"{path}: model format {document['format']} is newer than this release reads ({FORMAT}); "
                    "upgrade pgm_narr"
                )
            if document["format"] > 1 and document["checksum"] != _checksum(document["model"]):
                raise ModelFileError(f"{path}: damaged: a part of model.json is missing or changed")
            if missing := [name for name in document["slots"] if name not in parts]:
                wanted = ", ".join(f"{name!r}: ..." for name in missing)
                raise ModelFileError(f"{path}: the model needs your own parts: pn.load(path, parts={{{wanted}}})")
            model = _decode(document, archive, parts, owners)
            if not isinstance(model, Saveable):
                raise ValueError("it holds no model")
            return model
    except (ModelFileError, LimitError, MissingDependency):
        raise
    except Exception as error:  # damage can surface as any error of zipfile, zlib, json, NumPy or a constructor
        raise ModelFileError(f"{path}: damaged, or not a pgm_narr model ({type(error).__name__}: {error})") from error


def _decode(document: dict[str, Any], archive: zipfile.ZipFile, parts: Mapping[str, Any], owners: Owners) -> Any:
    def find(saved_as: str) -> Rebuild:
        for _ in owners(saved_as):
            if rebuild := rebuilder(saved_as, document["format"]):
                return rebuild
        raise ValueError(f"unknown kind of object {saved_as!r:.100}")

    def decode(node: Any) -> Any:
        match node:
            case list():
                return [decode(item) for item in node]
            case {"float": text}:
                return float(text)
            case {"ellipsis": None}:
                return ...
            case {"tuple": items}:
                return tuple(decode(items))
            case {"dict": items}:
                return dict(decode(items))
            case {"array": name}:
                return np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
            case {"slot": name}:
                return parts[name]
            case {"object": name, "state": state}:
                if document["format"] == 1 and (missing := missing_fields(name, state)):
                    raise ValueError(f"its {name} lacks {', '.join(missing)}")
                return find(name)({key: decode(item) for key, item in state.items()})
            case dict():
                raise ValueError(f"unknown entry with keys {list(node)}")
        return node

    return decode(document["model"])
