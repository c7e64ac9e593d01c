"""Annotations made without a model, so that the pages' tests do not depend on what one predicts."""

import random
import re
from itertools import pairwise

from pgm_narr import datasets, propp, relations
from pgm_narr.tagging.spans.annotation import Annotation, Span, TaggedTale

AWKWARD = (
    'She wrote <script>document.title = "ran"</script> & <img src="x.png"> on the {{ door }}.\r\n\r\n'
    f'He said "</mark></div>" and paid $5, then $6. {"Long" * 70}. 🐉 The\r\nend.'
)


def sentences(text):
    return [found.span() for found in re.finditer(r'\S.*?(?:\."?(?=\s)|$)', text, re.DOTALL)]


def spans(text, tales=1):
    """Two sentences in three get a function."""
    draw, places, found = random.Random(0), sentences(text), []
    firsts = [len(places) * tale // tales for tale in range(tales)]
    for number, (start, end) in enumerate(places):
        if number % 3 != 2:
            label, *others = draw.sample(propp.FUNCTIONS, 4)
            runners_up = {other: draw.random() / 5 for other in others}
            tale = sum(first <= number for first in firsts)
            names = {"symbol": propp.SYMBOLS[label], "name": propp.NAMES[label]}
            found.append(Span(start, end, start, label, draw.random(), runners_up, text[start:end], 1, tale, **names))
    parts = [places[first:last] for first, last in pairwise([*firsts, None])]
    tagged = [TaggedTale("", own[0][0], own[-1][1], own, None, None, own, []) for own in parts]
    return Annotation(found, text, tagged, propp.SCHEME)


def clauses(text):
    draw, found = random.Random(0), []
    for number, (start, end) in enumerate(sentences(text)):
        relation, *others = draw.sample(relations.RELATIONS, 3)
        verdict = {
            "partner": max(number - draw.choice([1, 1, 1, 2, 3, 9]), 0),
            "relation": relation,
            "granularity": relations.GRANULARITY[relation],
            "probability": draw.random(),
            "runners_up": [(other, draw.random() / 5) for other in others],
            "evidence": [(f"word: {text[start:end].split()[-1]}", 1.0), ("tense: past", 0.5)],
        }
        found.append(relations.LabelledClause(start, end, text[start:end], **(verdict if number else {})))
    return relations.Annotation(found, text)


TEXTS = {"short": "The witch took the boy.", "awkward": AWKWARD, "long": "\n".join([datasets.demo_tale()] * 8)}
