"""Whether an English model can read a text."""

import re
from functools import cache
from typing import Any

from pgm_narr.core.errors import InputError, MissingDependency
from pgm_narr.text.hub import NEEDS_TEXT_EXTRA

_SAMPLES, _SAMPLE = 5, 300  # how many, and their characters
_QUOTATION = re.compile('["“][^"“”]*["”]')
_LEAD = 25.0  # in log likelihood; on a sentence or two, slang and dialect lose by less
_FOR_TAGGERS = "this model reads only English; use the preset 'multilingual'"


class NotEnglish(InputError):
    """An English model was given another language."""


def require_english(text: str, place: str, reason: str = _FOR_TAGGERS) -> None:
    if language := foreign_language(text):
        raise NotEnglish(f"{place}: its language seems to be {language!r}, and {reason}")


def foreign_language(text: str) -> str | None:
    """The ISO code of the text's language, if most samples from across it are clearly not English."""
    text = " ".join(text.split())
    count = min(len(text) // _SAMPLE + 1, _SAMPLES)
    samples = (text[len(text) * n // count : len(text) * (n + 1) // count][:_SAMPLE] for n in range(count))
    found = list(filter(None, map(_language_of, samples)))
    return max(found, key=found.count) if 2 * len(found) > count else None


def _language_of(sample: str) -> str | None:
    if len(set(sample.split())) < 4 and sample.isascii():
        return None
    leads = _leads(sample)
    best = max(leads, key=leads.__getitem__)
    # English is often foreign in its names and quotations, so the other words must agree.
    rest = " ".join(word for word in _QUOTATION.sub(" ", sample).split() if not word.istitle())
    return best if leads[best] > _LEAD and (not any(map(str.isalpha, rest)) or _leads(rest)[best] > 0) else None


def _leads(sample: str) -> dict[str, float]:
    scores = dict(_identifier().rank(sample.encode(errors="ignore")))
    return {language: score - scores["en"] for language, score in scores.items() if language != "zxx"}  # no language


@cache
def _identifier() -> Any:
    try:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier
    except ImportError as error:
        raise MissingDependency(NEEDS_TEXT_EXTRA) from error
    return LanguageIdentifier.from_model_file(MODEL_FILE)
