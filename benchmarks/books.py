"""How well books are read as their tales and sentences, and how fast.

    python benchmarks/books.py tales DATA/tales [--half first|second] [--without-contents]
    python benchmarks/books.py sentences DATA/tales DATA/disrpt/eng.erst.gum_dev.conllu

The first half is every other book of books.tsv, from its first. `sentences` compares our splitter with those of
sentencex, pysbd, blingfire and razdel that are installed.
"""

import argparse
import csv
import importlib
import re
import textwrap
import time
from itertools import accumulate, pairwise
from pathlib import Path

from pgm_narr.text import find_tales, read_text, split_sentences
from pgm_narr.text.books.blocks import unnumbered
from pgm_narr.text.books.wording import folded

# The tales on each contents page, by Project Gutenberg's number for the book.
LISTED = {
    **{50011: 31, 29672: 27, 8933: 72, 62509: 73, 540: 37, 26019: 25, 7277: 42, 3454: 33, 38070: 37, 5615: 41},
    **{48761: 60, 641: 35, 34705: 24, 5314: 211, 7439: 43, 503: 37, 2435: 36, 44536: 38, 6746: 35, 14241: 44},
    **{3027: 33, 45321: 26, 37193: 28},
}
LINE, NOTE = 300, 2000  # the most characters of a caption or a source line, and of a note
PEERS = {
    "sentencex": lambda module: lambda text: list(module.segment("en", text)),
    "pysbd": lambda module: module.Segmenter().segment,
    "blingfire": lambda module: lambda text: module.text_to_sentences(text).split("\n"),
    "razdel": lambda module: lambda text: [each.text for each in module.sentenize(text)],
}


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def read_book(path):
    return read_text(path).replace("\r\n", "\n")


def is_found(text, tales, row):
    """Whether a tale has this extent, to within a caption or a note, and the heading at its start as its title."""
    start, end = int(row["start"]), int(row["end"])
    tale = max(tales, key=lambda tale: min(tale.end, end) - max(tale.start, start))
    ours_alone = len(" ".join((text[tale.start : start] + text[end : tale.end]).split()))
    theirs_alone = max(tale.start - start, end - tale.end)
    takes_another = any(other is not tale and other.start < end and other.end > start for other in tales)
    # A listed heading is the line above the extent, which may be a part's number or a source under the title.
    near = folded(re.sub(r"\[\d+\]", "", text[max(tale.start - 2 * LINE, 0) : tale.start]))
    is_titled = bool(tale.title) and all(folded(unnumbered(each)) in near for each in (tale.title, row["title"]))
    return is_titled and ours_alone <= LINE and theirs_alone <= NOTE and not takes_another, tale


def tales(folder, half, without_contents):
    listed = rows_of(folder / "tales.tsv")
    books = rows_of(folder / "books.tsv")[
        {"first": slice(0, None, 2), "second": slice(1, None, 2), None: slice(None)}[half]
    ]
    found = same_title = total = close = seconds = size = 0
    for book in books:
        text = read_book(folder / book["file"])
        if without_contents:  # the page stays, under a heading of the same length that gives no hint
            text = re.sub(r"(?im)^( *)contents(?=\.? *$)", r"\1PREFACE ", text)
        started = time.process_time()
        ours = find_tales(text)
        seconds, size = seconds + time.process_time() - started, size + len(text)
        count = LISTED[int(book["file"].partition("-")[0])]
        close += abs(len(ours) - count) <= 1
        print(f"{book['file']:12} {len(ours):4} tales, {count:4} on its contents page")
        for row in listed:
            if row["file"] == book["file"]:
                is_right, tale = is_found(text, ours, row)
                found, total = found + is_right, total + 1
                same_title += is_right and folded(unnumbered(tale.title)) == folded(unnumbered(row["title"]))
                if not is_right:
                    edges = f"{tale.start - int(row['start']):+}, {tale.end - int(row['end']):+}"
                    print(f"    missed {row['tale']} {row['title']!r}: {tale.title!r}, edges {edges}")
    print(f"{found} of {total} tales found ({found / total:.1%}), {same_title} of them under the very heading listed")
    print(f"{close} of {len(books)} books within 1 of their contents page; {1e6 * seconds / size:.2f} CPU s a megabyte")


def ends(sentences):
    """Where sentences end, counted in letters and digits, which no retyping moves."""
    return set(accumulate(sum(map(str.isalnum, sentence)) for sentence in sentences))


def our_pieces(text):
    """Sentences with the footnote marks between them, so that no letter or digit is left out."""
    starts = [start for start, _ in split_sentences(text)[1:]]
    return [text[start:end] for start, end in pairwise([0, *starts, len(text)])]


def f1(these, those):
    shared = sum(len(this & that) for this, that in zip(these, those, strict=True))
    return 2 * shared / sum(map(len, [*these, *those]))


def sentences(folder, conllu):
    books = {book["file"]: read_book(folder / book["file"]) for book in rows_of(folder / "books.tsv")}
    texts = [books[row["file"]][int(row["start"]) : int(row["end"])] for row in rows_of(folder / "tales.tsv")[::20]]
    plain = [" ".join(re.sub(r"\[[^\]]*\]", "", text).split()) for text in texts]
    forms = {
        "double-spaced": ["\n\n".join(textwrap.wrap(text, 70)) for text in plain],
        "guillemets": [re.sub(r'["”]', " »", re.sub(r'(?<![^\s-])"(?=\w)|“', "« ", text)) for text in plain],
        "footnote marks": [re.sub(r"(?<=[a-z]{3}\.) ", "† ", text) for text in plain],
    }
    documents = [re.findall(r"(?m)^# text = (.*)", each) for each in conllu.read_text("utf-8").split("# newdoc")]
    documents = [each for each in documents if each and "___" not in each[0]]
    splitters = {"pgm_narr": our_pieces}
    for name, make in PEERS.items():
        try:
            splitters[name] = make(importlib.import_module(name))
        except (ImportError, OSError) as error:
            print(f"{name}: {error}")
    for name, split in splitters.items():
        started = time.process_time()
        own = [ends(split(text)) for text in plain]
        line = f"{name:10} {1e3 * (time.process_time() - started) / sum(map(len, own)):.3f} ms a sentence"
        line += f"; F1 on GUM {f1([ends(split(' '.join(each))) for each in documents], list(map(ends, documents))):.3f}"
        for form, retyped in forms.items():
            line += f"; {form} {f1([ends(split(text)) for text in retyped], own):.3f}"
        print(line)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["tales", "sentences"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("conllu", type=Path, nargs="?")
    parser.add_argument("--half", choices=["first", "second"])
    parser.add_argument("--without-contents", action="store_true")
    options = parser.parse_args()
    if options.what == "tales":
        tales(options.folder, options.half, options.without_contents)
    else:
        sentences(options.folder, options.conllu)
