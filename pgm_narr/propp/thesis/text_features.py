"""The thesis's kind of features, from a segment's text: its place, the shares of character roles, and verb classes.

The thesis took roles from its own character pipeline and verb classes from FrameNet. Here both come from word lists.
"""

import json
from collections import Counter, OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pgm_narr.propp.bundled import FOLDER
from pgm_narr.propp.format1.sentences import find_speech
from pgm_narr.propp.thesis.voz import POSITION
from pgm_narr.tagging.story import Story
from pgm_narr.text.parsing.parser import load_parser
from pgm_narr.text.sentences import plain

_CACHED_TEXTS = 100_000
_parsed: OrderedDict[str, list[tuple[str, str]]] = OrderedDict()  # so that folds parse each text once


@cache
def _word_lists() -> dict[str, dict[str, frozenset[str]]]:
    lists = json.loads((FOLDER / "word_lists.json").read_text(encoding="utf-8"))
    return {kind: {name: frozenset(words) for name, words in named.items()} for kind, named in lists.items()}


def with_text_features(stories: Sequence[Story], dialogue: bool = True) -> list[Story]:
    """The stories with these features added to each segment. Without `dialogue`, quoted speech is left out."""
    texts = [[_narration(plain(each.text), dialogue) for each in story.segments] for story in stories]
    parses = _parse([text for own in texts for text in own])
    return [_described(story, [parses[text] for text in own]) for story, own in zip(stories, texts, strict=True)]


def _narration(text: str, dialogue: bool) -> str:
    edges = [0, *(edge for run in ([] if dialogue else find_speech(text)) for edge in run), len(text)]
    return " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _parse(texts: list[str]) -> dict[str, list[tuple[str, str]]]:
    """Each text's (lemma, part of speech) pairs."""
    if new := [text for text in dict.fromkeys(texts) if text not in _parsed]:
        for text, document in zip(new, load_parser().pipe(new, disable=["parser"]), strict=True):
            _parsed[text] = [(word.lemma_.lower(), word.pos_) for word in document]
    found = {text: _parsed[text] for text in texts}
    while len(_parsed) > _CACHED_TEXTS:
        _parsed.popitem(last=False)
    return found


def _described(story: Story, parses: list[list[tuple[str, str]]]) -> Story:
    roles, verb_classes = _word_lists()["roles"], _word_lists()["verbs"]
    role_of = {noun: role for role, nouns in roles.items() for noun in nouns}
    names = Counter(lemma for words in parses for lemma, pos in words if pos == "PROPN" and lemma not in role_of)
    role_of |= dict.fromkeys(names, "other") | {name: "hero" for name, _ in names.most_common(1)}
    segments = []
    for segment, words, position in zip(story.segments, parses, story.positions(), strict=True):
        mentions = Counter(role_of[lemma] for lemma, pos in words if pos in ("NOUN", "PROPN") and lemma in role_of)
        verbs = {lemma for lemma, pos in words if pos == "VERB"}
        features = {
            POSITION: position,
            **{f"Ratio {role.replace('_', ' ').title()}": mentions[role] / max(mentions.total(), 1) for role in roles},
            **{name: float(not verbs.isdisjoint(members)) for name, members in verb_classes.items()},
        }
        segments.append(replace(segment, features={**features, **segment.features}))
    return replace(story, segments=segments)
