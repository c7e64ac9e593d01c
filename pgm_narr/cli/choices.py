"""The options by which the Propp commands choose stories, a tagger and a decoder."""

import pkgutil
import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_narr.cli.common import saved_or_pretrained
from pgm_narr.core.errors import InputError

if TYPE_CHECKING:
    from pgm_narr.propp import Story, Tagger


class Preset(StrEnum):
    default = "default"
    fast = "fast"
    thesis = "thesis"


LabelledArgument = Annotated[list[Path], typer.Argument(help="Labelled stories: files or folders.", show_default=False)]
PresetOption = Annotated[Preset | None, typer.Option(help="Without it: default for text, thesis for numeric features.")]
ModelOption = Annotated[Path | None, typer.Option("--model", "-m", help="A tagger saved by `train`.")]
ScenarioOption = Annotated[str | None, typer.Option(help="Of the thesis's tables: automatic, annotated or filtered.")]
DECODER_HELP = "A name with any options (exact, beam:width=100), or your own module.function."
DecoderOption = Annotated[str | None, typer.Option("--decoder", "-d", help=DECODER_HELP)]
FeaturesOption = Annotated[str | None, typer.Option(help="Thesis preset: the columns to use, separated by commas.")]
SelectOption = Annotated[
    int | None, typer.Option(help="Thesis preset: choose this many features on the training stories.")
]
FoldsOption = Annotated[
    int | None, typer.Option(help="Folds of whole stories; without it, each story is left out in turn.")
]


def input_files(paths: Sequence[Path], scenario: str | None, lenient: bool = False) -> list[Path]:
    """Every file to be read, once, though it be named twice: or a story could be tested on itself.

    With `lenient`, a path that does not exist is left for the reader to report.
    """
    from pgm_narr.propp.reading import story_files

    files = [
        file for path in paths for file in ([path] if lenient and not path.exists() else story_files(path, scenario))
    ]
    return list({file.resolve(): file for file in files}.values())


def with_companions(files: Sequence[Path]) -> list[Path]:
    """The files that an output must not overwrite: the thesis's tables need those beside them."""
    from pgm_narr.propp.thesis import voz

    return [each for file in files for each in (voz.companions(file) if voz.scenario_of(file) else [file])]


def read_stories(files: Sequence[Path]) -> "list[Story]":
    from pgm_narr import propp

    return [story for file in files for story in propp.read(file)]


def decoder_of(spec: str) -> tuple[Any, dict[str, Any]]:
    """A name with a dot is the user's own function, in a module that is installed or in the current folder."""
    from pgm_narr.evaluation.comparison import parse_decoder
    from pgm_narr.inference.dispatch import resolve

    name, options = parse_decoder(spec)
    if "." not in name:
        resolve(name, options)  # a misspelling is refused before any work
        return name, options
    sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name), options
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"--decoder {name}: {error}") from error


def decoder_params(spec: str | None) -> dict[str, Any]:
    return {} if spec is None else dict(zip(("decoder", "decoder_options"), decoder_of(spec), strict=True))


def preset_for(
    stories: "Sequence[Story]", preset: Preset | None, features: str | None = None, select: int | None = None
) -> Preset:
    has_text = any(segment.text for story in stories for segment in story.segments)
    chooses_features = features is not None or select is not None
    preset = preset or (Preset.default if has_text and not chooses_features else Preset.thesis)
    if preset is not Preset.thesis and chooses_features:
        raise InputError("--features and --select belong to --preset thesis")
    if preset is not Preset.thesis and not has_text:
        raise InputError(f"--preset {preset} reads text, and these stories have none; use --preset thesis")
    return preset


def tagger_params(decoder: str | None, features: str | None = None, select: int | None = None) -> dict[str, Any]:
    names = None if features is None else [name.strip() for name in features.split(",")]
    return decoder_params(decoder) | {
        key: value for key, value in (("features", names), ("select", select)) if value is not None
    }


def new_tagger(preset: Preset, **params: Any) -> "Tagger":
    from pgm_narr.propp import Tagger

    return Tagger(**params) if preset is Preset.default else getattr(Tagger, preset)(**params)


def fitted_tagger(model: Path | None, preset: Preset | None = None) -> "Tagger":
    """The saved tagger, or else the pretrained one."""
    from pgm_narr.propp import Tagger

    return saved_or_pretrained(Tagger, "a tagger of Propp's functions", model, preset)
