from pathlib import Path
from typing import Annotated

import typer

from pgm_narr.cli.choices import Preset
from pgm_narr.cli.common import FormatOption, check_output, emit_report
from pgm_narr.core.errors import InputError


def pretrain(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    preset: Annotated[Preset | None, typer.Option(help="Whose encoders to use: default or fast.")] = None,
    encoder: Annotated[list[str] | None, typer.Option(help="A hub name or folder instead; may be repeated.")] = None,
    layer: Annotated[int, typer.Option(help="The layer of each --encoder to read; -1 is the last.")] = -1,
    format: FormatOption = None,
) -> None:
    """Fit a tagger on the bundled corpus alone, as the pretrained ones were, and score it on held-out tales."""
    from pgm_narr.propp import Tagger, presets, pretraining, text_reports
    from pgm_narr.text import Encoder

    if preset is Preset.thesis or (preset and encoder):
        raise InputError("give either --preset default, --preset fast or your own --encoder")
    check_output(output, [])
    own = [Encoder(name, layer=layer) for name in encoder or ()]
    tagger = Tagger(preset=str(preset or Preset.default), encoders=own or None)
    result = pretraining.pretrain(own or presets.ENCODERS[tagger.preset])
    tagger.with_parts(result.parts).save(output)
    emit_report(text_reports.pretraining_report(result), format, None)
