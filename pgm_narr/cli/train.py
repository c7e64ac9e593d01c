from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from pgm_narr.cli.support import choices
from pgm_narr.cli.support.common import progress, say
from pgm_narr.core.errors import InputError


def train(
    paths: choices.LabelledArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The model file to write. Without it, the input's name with .pgm."),
    ] = None,
    scheme: choices.SchemeOption = None,
    preset: choices.PresetOption = None,
    tune: Annotated[
        bool | None,
        typer.Option(help="Train the encoder's adapters too. Without it, only for another scheme than Propp's."),
    ] = None,
    decoder: choices.DecoderOption = None,
    features: choices.FeaturesOption = None,
    select: choices.SelectOption = None,
    scenario: choices.ScenarioOption = None,
) -> None:
    """Fit a tagger on labelled stories, and save it."""
    files = choices.input_files(paths, scenario)
    output = output or _free_name(paths[0].resolve().stem)
    choices.check_files(output, "pgm", *files, choices.scheme_file(scheme))
    params = choices.tagger_params(decoder, features, select)
    if callable(params.get("decoder")):
        raise InputError("a model file holds no code: give your own decoder to `tag`, not to `train`")
    stories, chosen_scheme = choices.read_under(files, scheme)
    preset = choices.preset_for(stories, preset, features, select)
    if tune is not None and preset is choices.Preset.thesis:
        raise InputError("--tune belongs to the presets that read text")
    tagger = choices.new_tagger(chosen_scheme, preset, tune=tune, **params)
    tagger.fit(stories, progress=lambda steps: progress(steps, "Training"))
    labelled = [story for story in stories if any(story.labels)]
    tagger.predict([min(labelled, key=lambda story: len(story.segments))])  # a wrong decoder shows now, not in use
    tagger.save(output)
    segments = sum(label is not None for story in labelled for label in story.labels)
    origin = "one story" if len(labelled) == 1 else f"{len(labelled):,} stories"
    say(f"{output}: the {preset} preset, fitted on {segments:,} labelled segments of {origin}")
    if scheme is not None:
        say(f"its labels: {', '.join(chosen_scheme.labels)}")
    if chosen := getattr(tagger, "features_", None):
        say(f"its features: {', '.join(chosen.names_)}")


def _free_name(stem: str) -> Path:
    """An earlier model is replaced only if the user names it."""
    names = (Path(f"{stem}.pgm" if number == 1 else f"{stem}-{number}.pgm") for number in count(1))
    return next(name for name in names if not name.exists())
