"""The one place that loads spaCy's English model."""

import os
from functools import cache
from typing import Any

from pgm_narr.core.errors import MissingDependency

DEFAULT_MODEL = "en_core_web_sm"
MODEL_VARIABLE = "PGM_NARR_SPACY_MODEL"


def load_parser(model: str | None = None) -> Any:
    """A spaCy pipeline with tags, lemmas and dependencies, loaded once.

    `model` is a package name or a folder; without it, $PGM_NARR_SPACY_MODEL or `en_core_web_sm`.
    """
    return _load(model or os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL)


@cache
def _load(model: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise MissingDependency(
            "parsing text needs spaCy: in pgm_narr's folder, run `pip install '.[text]'`"
        ) from error
    try:
        return spacy.load(model, exclude=["ner"])  # nothing here reads entities, which take a third of the time
    except OSError as error:
        raise MissingDependency(
            f"spaCy's model {model!r} is not installed: run `python -m spacy download {DEFAULT_MODEL}`, "
            f"or set {MODEL_VARIABLE} to a model's folder"
        ) from error
