"""The options by which the tagging commands choose stories, a scheme, a tagger and a decoder."""

import pkgutil
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_narr.cli.support.common import check_format, check_output, progress, saved_or_pretrained, say
from pgm_narr.core.errors import InputError

if TYPE_CHECKING:
    from pgm_narr.tagging import Scheme, Story, Tagger


class Preset(StrEnum):
    default = "default"
    fast = "fast"
    multilingual = "multilingual"
    thesis = "thesis"


LabelledArgument = Annotated[list[Path], typer.Argument(help="Labelled stories: files or folders.", show_default=False)]
PresetOption = Annotated[
    Preset | None,
    typer.Option(help="Without it: default for English, multilingual for other text, thesis for numbers."),
]
PretrainedOption = Annotated[
    Preset | None, typer.Option("--preset", help="The pretrained tagger to use, without --model.")
]
_SCHEME_HELP = "The labels: propp, own (those in the files), or a file such as my.toml."
SchemeOption = Annotated[str | None, typer.Option(help=f"{_SCHEME_HELP} Without it, Propp's.")]
AnySchemeOption = Annotated[str | None, typer.Option(help=f"{_SCHEME_HELP} Without it, Propp's if the files use them.")]
OneTaleOption = Annotated[bool, typer.Option("--one-tale", help="Each file is one tale, whatever headings it has.")]
TitlesOption = Annotated[
    str | None, typer.Option(metavar="PATTERN", help="A regular expression that the tales' title lines begin with.")
]
ThresholdOption = Annotated[
    float | None, typer.Option(min=0, max=1, help="For plain tales: the least probability that is reported.")
]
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

_FOLDS_WHEN_TRAINED = 3


def input_files(
    paths: Sequence[Path], scenario: str | None, lenient: bool = False, with_documents: bool = False
) -> list[Path]:
    """Every file to be read, once, though it be named twice: or a story could be tested on itself.

    With `lenient`, a path that does not exist is left for the reader to report.
    """
    from pgm_narr.propp.reading import story_files

    files = [
        file
        for path in paths
        for file in ([path] if lenient and not path.exists() else story_files(path, scenario, with_documents))
    ]
    return list({file.resolve(): file for file in files}.values())


def check_files(output: Path | None, format: str | None, *inputs: Path | None, has_pages: bool = False) -> None:
    """Before any work: the output can be written, and is no input. The thesis's tables need those beside them."""
    from pgm_narr.propp.thesis import voz

    needed = [each for file in inputs if file and voz.scenario_of(file) for each in voz.companions(file)]
    check_output(output, [*inputs, *needed], has_pages)
    check_format(format, output)


def stories_in(file: Path, scheme: "Scheme") -> "Iterable[Story]":
    from pgm_narr import propp, tagging

    return propp.iter_stories(file) if scheme == propp.SCHEME else tagging.iter_stories(file, scheme)


def read_stories(files: Sequence[Path], scheme: "Scheme") -> "list[Story]":
    return [story for file in files for story in stories_in(file, scheme)]


def scheme_file(choice: str | None) -> Path | None:
    return None if choice is None or choice.lower() in ("propp", "own") else Path(choice)


def read_under(files: Sequence[Path], choice: str | None) -> "tuple[list[Story], Scheme]":
    """The stories under the scheme that --scheme names, which is Propp's by default."""
    (stories,), scheme = read_any_scheme([files], choice or "propp")
    return stories, scheme


def read_any_scheme(groups: Sequence[Sequence[Path]], choice: str | None) -> "tuple[list[list[Story]], Scheme]":
    """Each group's stories. Without a choice, labels that are mostly not Propp's are taken as the user's own."""
    from pgm_narr import propp, tagging

    if file := scheme_file(choice):
        if not file.exists():
            raise InputError(f"--scheme is propp, own or a TOML file, and there is no file {file}")
        scheme = tagging.Scheme.read(file)
        return [read_stories(files, scheme) for files in groups], scheme
    if choice is not None and choice.lower() == "own":
        return _read_own(groups)
    try:
        return [read_stories(files, propp.SCHEME) for files in groups], propp.SCHEME
    except InputError as error:
        if (own := _other_labels(groups)) is None:
            raise
        if choice is None:
            return own
        raise InputError(f"{error}. For other labels than Propp's, add --scheme own") from None


def _read_own(groups: Sequence[Sequence[Path]]) -> "tuple[list[list[Story]], Scheme]":
    from pgm_narr.tagging import Scheme, read
    from pgm_narr.tagging.scheme import Spellings

    spellings = Spellings()  # one for all files, so that they spell each label alike
    stories = [[story for file in files for story in read(file, spellings)] for files in groups]
    return stories, Scheme.of([story for own in stories for story in own])


def _other_labels(groups: Sequence[Sequence[Path]]) -> "tuple[list[list[Story]], Scheme] | None":
    """The files under their own labels, unless most of those are Propp's: then the others are slips."""
    from pgm_narr.propp.functions import find_variant

    try:
        stories, scheme = _read_own(groups)
    except InputError:
        return None
    known = [
        bool(find_variant(each)) for own in stories for story in own for each in story.labels if each in scheme.names
    ]
    return None if 2 * sum(known) >= len(known) else (stories, scheme)


def annotating(threshold: float | None, titles: str | None, one_tale: bool, with_bar: bool = True) -> dict[str, Any]:
    """The options of `annotate`, checked before any work."""
    from pgm_narr.text.books.tales import title_pattern

    if titles is not None:
        if one_tale:
            raise InputError("give --titles or --one-tale, not both")
        title_pattern(titles)
    bar = (lambda tales: progress(tales, "Tales") if len(tales) > 1 else tales) if with_bar else iter
    return {"threshold": threshold, "titles": titles, "one_tale": one_tale, "progress": bar}


def folds_for(stories: "Sequence[Story]", scheme: "Scheme", preset: Preset, folds: int | None) -> int | None:
    """Each story is left out in turn, unless each fit trains an encoder, which takes minutes."""
    from pgm_narr.propp import SCHEME

    if folds is not None or scheme == SCHEME or preset is Preset.thesis or len(stories) <= _FOLDS_WHEN_TRAINED:
        return folds
    say(f"{len(stories):,} stories are scored in {_FOLDS_WHEN_TRAINED} folds; --folds sets their number")
    return _FOLDS_WHEN_TRAINED


def decoder_of(spec: str, query: str = "decode") -> tuple[Any, dict[str, Any]]:
    """A name with a dot is the user's own function, in a module that is installed or in the current folder."""
    from pgm_narr.evaluation.comparison import parse_decoder
    from pgm_narr.inference.dispatch import DECODERS, POSTERIORS, resolve

    name, options = parse_decoder(spec)
    if "." not in name:
        resolve(name, options, DECODERS if query == "decode" else POSTERIORS)  # a misspelling is refused early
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
    preset = preset or (_text_preset(stories) if has_text and not chooses_features else Preset.thesis)
    if preset is not Preset.thesis and chooses_features:
        raise InputError("--features and --select belong to --preset thesis")
    if preset is not Preset.thesis and not has_text:
        raise InputError(f"--preset {preset} reads text, and these stories have none; use --preset thesis")
    return preset


def _text_preset(stories: "Sequence[Story]") -> Preset:
    from pgm_narr.text.language import foreign_language

    for story in stories:
        if language := foreign_language(story.text or " ".join(segment.text for segment in story.segments)):
            say(f"{story.place()}: its language seems to be {language!r}, so the multilingual preset is used")
            return Preset.multilingual
    return Preset.default


def tagger_params(decoder: str | None, features: str | None = None, select: int | None = None) -> dict[str, Any]:
    names = None if features is None else [name.strip() for name in features.split(",")]
    return decoder_params(decoder) | {
        key: value for key, value in (("features", names), ("select", select)) if value is not None
    }


def new_tagger(scheme: "Scheme", preset: Preset, **params: Any) -> "Tagger":
    from pgm_narr import propp, tagging

    if preset is not Preset.thesis:
        kind = propp.Tagger if scheme == propp.SCHEME else tagging.Tagger
        return kind(scheme=scheme, preset=str(preset), **params)
    if scheme == propp.SCHEME:
        return propp.Tagger.thesis(**params)
    without_propps_rules = propp.Tagger.thesis(["knn", "markov", "cardinality"], **params).get_params(deep=False)
    return tagging.Tagger(**without_propps_rules).set_params(scheme=scheme, extra=scheme.rules)


def fitted_tagger(model: Path | None, preset: Preset | None = None, scheme: str | None = None) -> "Tagger":
    """The saved tagger, or else the pretrained one. It keeps its own scheme, which --scheme must not contradict."""
    from pgm_narr import propp, tagging

    tagger = saved_or_pretrained(tagging.Tagger if model else propp.Tagger, "a tagger", model, preset)
    declared = tagging.Scheme.read(file) if (file := scheme_file(scheme)) else None
    wanted = propp.SCHEME if scheme is not None and scheme.lower() == "propp" else declared
    is_own_without_model = model is None and scheme is not None and wanted is None
    if is_own_without_model or (wanted is not None and set(wanted.labels) != set(tagger.scheme_.labels)):
        raise InputError(f"--scheme {scheme}: this tagger has other labels; give the --model that `train` made of them")
    return tagger
