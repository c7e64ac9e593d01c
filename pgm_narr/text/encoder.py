"""Pretrained text encoders: a vector for each token, and for each text the mean of its tokens'."""

import math
import os
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_narr.core.errors import InputError, MissingDependency
from pgm_narr.core.estimator import Estimator

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
WINDOW_TOKENS = 256  # a longer text is encoded window by window, so none of it is dropped
BATCH_TOKENS = 2048
CACHE_BYTES = 200_000_000  # for each encoder, beyond what training has kept


class Tokens(NamedTuple):
    """One text's tokens. The encoder's own start and end marks have empty spans."""

    spans: NDArray[np.int32]  # tokens × (start, end), in characters
    vectors: NDArray[np.float32]  # tokens × dimensions

    def mean(self, start: int = 0, end: int = 0) -> NDArray[np.float32]:
        """The mean vector of the tokens that overlap these characters; of all tokens if none does."""
        if start < end and (inside := (self.spans[:, 1] > start) & (self.spans[:, 0] < end)).any():
            return self.vectors[inside].mean(axis=0)
        return self.vectors.mean(axis=0)


class Encoder(Estimator, saved_as="text.Encoder"):
    """A Hugging Face encoder, by hub name or folder. It is saved as its name and revision, and loads on first use.

    `layer` is the hidden layer that is read, from 1, or -1 for the last; the layers above it are never run. Results
    are cached for the process, so folds and copies of a model encode each text once. A GPU is used if there is one,
    unless $PGM_NARR_DEVICE names a device.
    """

    def __init__(self, name: str = SMALL_ENCODER, revision: str | None = None, layer: int = -1) -> None:
        self.name = name
        self.revision = revision
        self.layer = layer

    def encode(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """Texts × dimensions: mean-pooled sentence vectors of length 1."""
        means = [tokens.mean() for tokens in self.tokens(texts)]
        vectors = np.array(means, np.float32).reshape(len(means), self.dimensions)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def tokens(self, texts: Iterable[str]) -> list[Tokens]:
        """The contextual vectors of each text's tokens. They are shared with the cache, and read-only."""
        return self._network().tokens(list(texts))

    @property
    def dimensions(self) -> int:
        return int(self._network().model.config.hidden_size)

    def pinned(self) -> "Encoder":
        """This encoder at the revision now in use, so that a saved model always gets the same weights."""
        return Encoder(os.fspath(self.name), self._network().revision, self.layer)

    def _network(self) -> "_Network":
        return _load(*_locate(os.fspath(self.name), self.revision), self.layer)


def as_encoder(encoder: "Encoder | str | os.PathLike[str]") -> Encoder:
    return encoder if isinstance(encoder, Encoder) else Encoder(os.fspath(encoder))


@contextmanager
def retaining(encoders: Iterable[Encoder]) -> Iterator[None]:
    """Let the caches grow to hold every text that is asked for in the block, for the other folds that will ask too."""
    networks = {network: network.retained_bytes for network in (encoder._network() for encoder in encoders)}
    for network in networks:
        network.retained_bytes = math.inf
    try:
        yield
    finally:
        for network, before in networks.items():
            network.retained_bytes = max(before, network.cached_bytes)


class _Network:
    """A loaded encoder with its cache."""

    def __init__(self, tokenizer: Any, model: Any, revision: str | None) -> None:
        self.tokenizer, self.model, self.revision = tokenizer, model, revision
        self.cache: OrderedDict[str, Tokens] = OrderedDict()
        self.cached_bytes, self.retained_bytes = 0, 0.0

    def tokens(self, texts: list[str]) -> list[Tokens]:
        found = {text: self.cache[text] for text in texts if text in self.cache}
        if new := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(new, self._run(new), strict=True))
            self.cached_bytes += sum(found[text].vectors.nbytes for text in new)
        for text, tokens in found.items():
            self.cache[text] = tokens
            self.cache.move_to_end(text)
        while self.cached_bytes > CACHE_BYTES + self.retained_bytes:
            self.cached_bytes -= self.cache.popitem(last=False)[1].vectors.nbytes
        return [found[text] for text in texts]

    def _run(self, texts: list[str]) -> list[Tokens]:
        import torch

        windows = self.tokenizer(
            texts,
            truncation=True,
            max_length=min(WINDOW_TOKENS, self.tokenizer.model_max_length),
            return_overflowing_tokens=True,
            return_offsets_mapping=True,
        )
        ids = windows["input_ids"]
        states: dict[int, NDArray[np.float32]] = {}
        for batch in _batches([len(window) for window in ids]):
            padded = self.tokenizer.pad({"input_ids": [ids[index] for index in batch]}, return_tensors="pt")
            with torch.inference_mode():
                hidden = self.model(**padded.to(self.model.device)).last_hidden_state
            for index, vectors in zip(batch, hidden.float().cpu().numpy(), strict=True):
                states[index] = vectors[: len(ids[index])]
        windows_of: list[list[int]] = [[] for _ in texts]
        for index, owner in enumerate(windows["overflow_to_sample_mapping"]):
            windows_of[owner].append(index)
        offsets = windows["offset_mapping"]
        results = []
        for indices in windows_of:
            vectors = np.concatenate([states.pop(index) for index in indices])
            vectors.flags.writeable = False
            results.append(Tokens(np.array([span for index in indices for span in offsets[index]], np.int32), vectors))
        return results


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Indices in groups of nearly one length, so that little work goes into padding."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        padded = (len(batch) + 1) * lengths[index]
        if batch and (
            padded > BATCH_TOKENS or (padded > BATCH_TOKENS // 8 and lengths[index] > 1.15 * lengths[batch[0]])
        ):
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


@contextmanager
def _libraries() -> Iterator[Any]:
    """Yield `transformers`, kept from printing its loading reports."""
    try:
        import transformers
    except ImportError as error:
        raise MissingDependency(
            "reading text needs the text extra: in pgm_narr's folder, run `pip install '.[text]'`"
        ) from error
    logging = transformers.utils.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield transformers
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


@lru_cache(maxsize=64)
def _locate(name: str, revision: str | None) -> tuple[str, str | None]:
    """The folder of an encoder's files, and its revision. The hub is asked only for what is not cached."""
    if Path(name).is_dir():
        return name, None
    with _libraries():
        from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file, revision=revision) for file in _NEEDED_FILES]
        if all(isinstance(path, str) for path in cached):
            folder = Path(str(cached[0])).parent
        else:
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=_FILES, ignore_patterns="*/*"))
    except Exception as error:  # the hub's client raises its own errors, its HTTP library's and OSError
        raise MissingDependency(
            f"encoder {name!r} is not a folder, is not cached and could not be downloaded ({type(error).__name__}); "
            f"check the name, and run once with a network or copy a Hugging Face cache that holds it to $HF_HOME"
        ) from error
    return str(folder), folder.name


_NEEDED_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]  # no code and no pickles


@lru_cache(maxsize=4)
def _load(folder: str, revision: str | None, layer: int) -> _Network:
    with _libraries() as transformers:
        import torch

        options = {"trust_remote_code": False, "local_files_only": True}
        try:
            config = transformers.AutoConfig.from_pretrained(folder, **options)
            layers = config.num_hidden_layers
            config.num_hidden_layers = layer if 0 < layer <= layers else layers
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, padding_side="right", **options)
            network = transformers.AutoModelForTextEncoding if config.model_type == "t5" else transformers.AutoModel
            model = network.from_pretrained(folder, config=config, use_safetensors=True, dtype=torch.float32, **options)
        except Exception as error:  # a wrong or damaged folder can fail anywhere in the library
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"{folder}: not a usable encoder with safetensors weights ({reason})") from error
    if layer not in (-1, config.num_hidden_layers):
        raise InputError(f"{folder}: the encoder's layers are 1 to {layers}, so it has no layer {layer}")
    device = os.environ.get("PGM_NARR_DEVICE") or ("cuda" if torch.cuda.is_available() else "cpu")
    return _Network(tokenizer, model.to(device).eval(), revision)
