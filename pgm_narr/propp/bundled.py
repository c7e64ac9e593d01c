"""The bundled corpus: model-written and model-labelled tales, example sentences and descriptions."""

from pathlib import Path

from pgm_narr.io.files import read_decoded
from pgm_narr.propp.scheme import SCHEME
from pgm_narr.tagging.formats.marked import parse_marked, read_marked
from pgm_narr.tagging.story import Story

FOLDER = Path(__file__).with_name("corpus")


def bundled_tales() -> list[Story]:
    """The tales that the pretrained taggers learned from. Each run of 36 has one writer."""
    return [story for path in sorted((FOLDER / "tales").glob("*.txt")) for story in read_marked(path, SCHEME)]


def translated_tales() -> list[Story]:
    """Some of the books' training tales, model-translated with their marks."""
    return [story for path in sorted((FOLDER / "translated").glob("*.txt")) for story in read_marked(path, SCHEME)]


def bundled_examples() -> list[Story]:
    """Unconnected sentences that show each function and its subtypes; a story holds one file of them."""
    paths = sorted((FOLDER / "examples").glob("*.txt"))
    return [parse_marked(read_decoded(path).replace("\n", "\n\n"), path.stem, SCHEME, str(path)) for path in paths]


def descriptions() -> dict[str, list[str]]:
    """A few sentences for each function, that say what it is."""
    described: dict[str, list[str]] = {}
    for line in read_decoded(FOLDER / "descriptions.tsv").splitlines()[1:]:
        code, sentence = line.split("\t")
        described.setdefault(code, []).append(sentence)
    return described
