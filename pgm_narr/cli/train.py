from pathlib import Path
from typing import Annotated

import typer

from pgm_narr.cli import choices
from pgm_narr.cli.common import check_output, say
from pgm_narr.core.errors import InputError


def train(
    paths: choices.LabelledArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, such as tales.pgm.")],
    preset: choices.PresetOption = None,
    decoder: choices.DecoderOption = None,
    features: choices.FeaturesOption = None,
    select: choices.SelectOption = None,
    scenario: choices.ScenarioOption = None,
) -> None:
    """Fit a tagger on labelled stories, and save it."""
    files = choices.input_files(paths, scenario)
    check_output(output, choices.with_companions(files))
    params = choices.tagger_params(decoder, features, select)
    if callable(params.get("decoder")):
        raise InputError("a model file holds no code: give your own decoder to `tag`, not to `train`")
    stories = choices.read_stories(files)
    preset = choices.preset_for(stories, preset, features, select)
    tagger = choices.new_tagger(preset, **params).fit(stories)
    labelled = [story for story in stories if any(story.labels)]
    tagger.predict([min(labelled, key=lambda story: len(story.segments))])  # a wrong decoder shows now, not in use
    tagger.save(output)
    segments = sum(label is not None for story in labelled for label in story.labels)
    origin = "one story" if len(labelled) == 1 else f"{len(labelled):,} stories"
    say(f"{output}: the {preset} preset, fitted on {segments:,} labelled segments of {origin}")
    if chosen := getattr(tagger, "features_", None):
        say(f"its features: {', '.join(chosen.names_)}")
