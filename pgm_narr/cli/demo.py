from pathlib import Path
from typing import Annotated

import typer

from pgm_narr.cli.support.choices import Preset
from pgm_narr.cli.support.common import FORMAT, OutputOption, say
from pgm_narr.cli.tag import TagFormat, tag

_TALE = Path(__file__).parents[1] / "propp" / "corpus" / "demo.txt"


def demo(
    preset: Annotated[Preset | None, typer.Option(help="The pretrained tagger to use.")] = None,
    format: Annotated[TagFormat | None, FORMAT] = None,
    output: OutputOption = None,
) -> None:
    """Tag a bundled tale that the tagger was not trained on."""
    say("Tagging a model-written tale that the pretrained tagger has not seen. For your own: pgm-narr tag tale.txt")
    tag([_TALE], preset=preset, format=format, output=output)
