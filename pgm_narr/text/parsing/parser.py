"""The one place that loads spaCy's English model."""

import os
from functools import cache
from typing import Any

from pgm_narr.core.errors import MissingDependency
from pgm_narr.text.hub import NEEDS_TEXT_EXTRA

DEFAULT_MODEL = "en_core_web_sm"
MODEL_VARIABLE = "PGM_NARR_SPACY_MODEL"


def load_parser() -> Any:
    """A spaCy pipeline with tags, lemmas and dependencies, loaded once."""
    return _load(os.environ.get(MODEL_VARIABLE) or DEFAULT_MODEL)


@cache
def _load(model: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise MissingDependency(NEEDS_TEXT_EXTRA) from error
    try:
        return spacy.load(model, exclude=["ner"])  # nothing here reads entities, which take a third of the time
    except OSError as error:
        raise MissingDependency(
            f"spaCy's model {model!r} is not installed: run `python -m spacy download {DEFAULT_MODEL}`, "
            f"or set {MODEL_VARIABLE} to a model's folder"
        ) from error
