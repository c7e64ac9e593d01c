"""Find an encoder's files, in a folder, the cache or the hub, and load them without running any code of theirs."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from pgm_narr.core.errors import InputError, MissingDependency

# The cache files a download under the revision that was asked for, so everything asks for these by the same one.
REVISIONS = {
    "FacebookAI/roberta-base": "e2da8e2f811d1448a5b465c236feacd80ffbac7b",
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
}
_BERT_LAYERS = {  # of the revisions that `bert` is tested on
    REVISIONS["FacebookAI/roberta-base"]: 12,
    REVISIONS["sentence-transformers/all-MiniLM-L6-v2"]: 6,
    REVISIONS["sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"]: 12,
}
NEEDS_TEXT_EXTRA = "reading text needs the text extra: in pgm_narr's folder, run `pip install '.[text]'`"
_NEEDED_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]  # no code and no pickles


@lru_cache(maxsize=64)
def locate(name: str, revision: str | None) -> tuple[str, str | None]:
    """The folder of an encoder's files, and its revision. The hub is asked only for what is not cached."""
    if Path(name).is_dir():
        return name, None
    try:
        from huggingface_hub import snapshot_download, try_to_load_from_cache
    except ImportError as error:
        raise MissingDependency(NEEDS_TEXT_EXTRA) from error
    revision = revision or REVISIONS.get(name)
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


def load(folder: str, layer: int, dtype: Any) -> tuple[Any, Any]:
    """The tokenizer, and the model up to this layer."""
    layers = _BERT_LAYERS.get(Path(folder).name)
    if layers is None or layer not in (-1, *range(1, layers + 1)):
        return load_with_transformers(folder, layer, dtype)
    from tokenizers import Tokenizer

    from pgm_narr.text.bert import Bert

    return Tokenizer.from_file(f"{folder}/tokenizer.json"), Bert(Path(folder), layer, dtype)


def load_with_transformers(folder: str, layer: int, dtype: Any) -> tuple[Any, Any]:
    # On a processor, torch's fused attention is three times as slow in bfloat16 as the plain products.
    model_options = {"dtype": dtype, "attn_implementation": "eager" if dtype.itemsize == 2 else None}
    options = {"trust_remote_code": False, "local_files_only": True}
    with _quiet_transformers() as transformers:
        try:
            config = transformers.AutoConfig.from_pretrained(folder, **options)
            layers = config.num_hidden_layers
            config.num_hidden_layers = layer if 0 < layer <= layers else layers
            tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **options).backend_tokenizer
            network = transformers.AutoModelForTextEncoding if config.model_type == "t5" else transformers.AutoModel
            model, report = network.from_pretrained(
                folder, config=config, use_safetensors=True, output_loading_info=True, **options, **model_options
            )
        except Exception as error:  # a wrong or damaged folder can fail anywhere in the library
            reason = str(error).strip().partition("\n")[0]
            raise InputError(f"{folder}: not a usable encoder with safetensors weights ({reason})") from error
    if layer not in (-1, config.num_hidden_layers):
        raise InputError(f"{folder}: the encoder's layers are 1 to {layers}, so it has no layer {layer}")
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(f"{folder}: its file lacks {len(missing)} of the encoder's weights, such as {missing[0]}")
    return tokenizer, model


@contextmanager
def _quiet_transformers() -> Iterator[Any]:
    """Yield `transformers`, kept from printing its loading reports."""
    try:
        import transformers
    except ImportError as error:
        raise MissingDependency(NEEDS_TEXT_EXTRA) from error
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
