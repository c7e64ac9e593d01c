"""Wonder tales from public-domain books, model-labelled. The package holds the labels; the books are downloaded."""

import csv
from collections import defaultdict
from hashlib import sha256

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.io.downloads import Source, fetch
from pgm_narr.io.files import PathLike, read_bytes
from pgm_narr.propp.bundled import FOLDER
from pgm_narr.tagging.marks import Mark, marked_story
from pgm_narr.tagging.story import Story

SPLITS = ("train", "dev")
_TERMS = "A Project Gutenberg book: public domain in the United States, under Project Gutenberg's licence."


def labelled_tales(split: str = "dev", folder: PathLike | None = None, download: bool = True) -> list[Story]:
    """The tales of "train", on which the presets are pretrained, or of "dev". `folder` may hold the books already."""
    if split not in SPLITS:
        raise unknown("split", split, SPLITS)
    tales = [row for row in _rows("tales") if row["split"] == split]
    needed = {row["file"] for row in tales}
    books = {row["file"]: _book(row, folder, download) for row in _rows("books") if row["file"] in needed}
    labels = defaultdict(list)
    for row in _rows("labels"):
        labels[row["tale"]].append(row)
    return [_story(row, books[row["file"]], labels[row["tale"]]) for row in tales]


def _rows(table: str) -> list[dict[str, str]]:
    with (FOLDER / "books" / f"{table}.tsv").open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _book(row: dict[str, str], folder: PathLike | None, download: bool) -> str:
    source = Source(row["repository"], row["commit"], terms=_TERMS)
    path = fetch(source, {row["file"]: row["sha256"]}, "tales", folder, download) / row["file"]
    content = read_bytes(path)
    if sha256(content).hexdigest() != row["sha256"]:
        raise InputError(f"{path}: the labels count characters of another edition, the one at {source.web_page}")
    return content.decode(row["encoding"]).replace("\r\n", "\n")


def _story(tale: dict[str, str], book: str, labels: list[dict[str, str]]) -> Story:
    first, marks, move = int(tale["start"]), [], 0
    for row in labels:
        move += row["kind"] == "move"
        marks.append(
            Mark(int(row["start"]) - first, int(row["end"]) - first, row["label"], row["kind"] == "again", move)
        )
    return marked_story(tale["tale"], book[first : int(tale["end"])], marks, source=tale["file"], title=tale["title"])
