"""Find a segment's focus in its text, however its words are inflected."""

from pgm_narr.tagging.story import Range
from pgm_narr.text.sentences import split_words


def find_focus(text: str, focus: str) -> tuple[Range, ...]:
    """The characters of the focus's words; none if it is not there."""
    if not focus:
        return ()
    places = split_words(text)
    wanted = [focus[start:end].lower() for start, end in split_words(focus)]
    return tuple(places[number] for number in find_words([text[start:end].lower() for start, end in places], wanted))


def find_words(words: list[str], wanted: list[str]) -> list[int]:
    """Where the wanted words stand: as one run if they do, else wherever each does, with any ending.

    Empty if under half of them, by length, can be found: the few that can say little of what was meant.
    """
    joined, run = f" {' '.join(words)} ", f" {' '.join(wanted)} "
    if wanted and run in joined:
        first = joined.count(" ", 0, joined.index(run))
        return list(range(first, first + len(wanted)))
    present = set(words)
    exact = present.intersection(wanted)
    stems = {_stem(form) for form in wanted if form not in present}.intersection(map(_stem, present))
    if 2 * sum(len(form) for form in wanted if form in exact or _stem(form) in stems) < sum(map(len, wanted)):
        return []
    return [number for number, word in enumerate(words) if word in exact or _stem(word) in stems]


def _stem(word: str) -> str:
    for ending in ("ing", "ied", "ies", "ed", "es", "s", "e", "y"):
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            return word.removesuffix(ending)
    return word
