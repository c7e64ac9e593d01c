from typing import Annotated

import typer

from pgm_narr.core.errors import InputError, unknown


def fetch(
    corpus: Annotated[str, typer.Argument(help="voz (the thesis's tables), gum, stac or labov.")],
    split: Annotated[str | None, typer.Option(help="Of all but voz: train (the default), dev or test.")] = None,
) -> None:
    """Download a public corpus once, show its terms, and print its path."""
    from pgm_narr import datasets

    if corpus not in datasets.SOURCES:
        raise unknown("corpus", corpus, datasets.SOURCES)
    if corpus == "voz" and split:
        raise InputError("voz has no splits: it is scored by leaving one tale out")
    if corpus == "labov":
        print(datasets.labov(split or "train"))
    else:
        print(datasets.voz() if corpus == "voz" else datasets.disrpt(corpus, split or "train"))
