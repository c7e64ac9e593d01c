"""Whether an English model can read a text."""

from functools import cache
from typing import Any

from pgm_narr.core.errors import InputError, MissingDependency
from pgm_narr.text.hub import NEEDS_TEXT_EXTRA

_SAMPLE = 1500  # characters
_LEAD = 25.0  # in log likelihood; on a sentence or two, English loses by less to its names alone


class NotEnglish(InputError):
    """An English model was given another language."""


def require_english(text: str, place: str) -> None:
    if language := foreign_language(text):
        raise NotEnglish(
            f"{place}: its language seems to be {language!r}, and this model reads only English; "
            "use the preset 'multilingual'"
        )


def foreign_language(text: str) -> str | None:
    """The ISO code of the text's language, if that is clearly not English."""
    middle = max((len(text) - _SAMPLE) // 2, 0)
    sample = text[middle : middle + _SAMPLE]
    if len(set(sample.split())) < 4 and sample.isascii():
        return None
    scores = dict(_identifier().rank(sample.encode(errors="ignore")))
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] - scores["en"] > _LEAD else None


@cache
def _identifier() -> Any:
    try:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier
    except ImportError as error:
        raise MissingDependency(NEEDS_TEXT_EXTRA) from error
    return LanguageIdentifier.from_model_file(MODEL_FILE)
