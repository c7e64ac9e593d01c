import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from pgm_narr.cli.support.choices import Preset
from pgm_narr.cli.support.common import FormatOption, check_output, emit_report
from pgm_narr.core.errors import InputError


def pretrain(
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    preset: Annotated[Preset | None, typer.Option(help="Whose encoder to use: default, fast or multilingual.")] = None,
    encoder: Annotated[str | None, typer.Option(help="A hub name or folder instead.")] = None,
    layer: Annotated[int, typer.Option(help="The layer of the --encoder to read; -1 is the last.")] = -1,
    books: Annotated[
        bool | None, typer.Option(help="Download the labelled books, and learn them too. A preset does by default.")
    ] = None,
    format: FormatOption = None,
) -> None:
    """Fit a tagger of Propp's functions from nothing, as the pretrained ones were, and score it on held-out tales.

    Checkpoints are kept beside the output, and the same command goes on from the last.
    """
    from rich.console import Console
    from rich.progress import track

    from pgm_narr.propp import Tagger, pretraining
    from pgm_narr.tagging.scoring import evaluate_fitted, evaluate_fitted_spans
    from pgm_narr.text import Encoder

    if preset is Preset.thesis or (preset and encoder):
        raise InputError("give either --preset default, fast or multilingual, or your own --encoder")
    check_output(output, [])
    own = None if encoder is None else [Encoder(encoder, layer=layer, precision="auto")]
    tagger = Tagger(preset=str(preset or Preset.default), encoders=own)
    books = encoder is None if books is None else books
    corpus = pretraining.Corpus.of_books(tagger.recipe()) if books else pretraining.Corpus.of()
    checkpoints = output.with_name(f"{output.name}.checkpoints")
    checkpoints.mkdir(exist_ok=True)
    model = pretraining.pretrain(
        tagger.recipe(),
        corpus,
        pretraining.STAGES[tagger.preset],
        checkpoints,
        lambda steps: track(steps, "Training", console=Console(stderr=True)),
    )
    tagger = tagger.with_text_model(model)
    tagger.save(output)
    shutil.rmtree(checkpoints)
    sections: dict[str, Any] = {"Held-out segments": evaluate_fitted, "Held-out whole tales": evaluate_fitted_spans}
    scored = {name: [score(tagger, corpus.dev).summary()] for name, score in sections.items() if corpus.dev}
    emit_report(scored, format, None)
