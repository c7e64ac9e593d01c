"""`pgm-narr relations`: tag, train and evaluate."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_narr.cli.common import (
    STDIN,
    FormatOption,
    JobsOption,
    OutputOption,
    PageFormatOption,
    Records,
    SchedulerOption,
    check_output,
    emit,
    emit_page,
    emit_report,
    read_stdin,
    saved_or_pretrained,
    say,
    wants_page,
)
from pgm_narr.cli.corpus import ResumeOption, model_version, run_corpus
from pgm_narr.core.errors import InputError
from pgm_narr.io.files import expand

if TYPE_CHECKING:
    from pgm_narr.relations import Document, Network

app = typer.Typer(rich_markup_mode=None)


class Preset(StrEnum):
    default = "default"
    fast = "fast"
    paper = "paper"


LabelledArgument = Annotated[list[Path], typer.Argument(help="DISRPT .rels files, feature tables, or folders.")]
PresetOption = Annotated[Preset | None, typer.Option(help="fast uses no encoder; paper is the published model.")]
ModelOption = Annotated[Path | None, typer.Option("--model", "-m", help="A network saved by `relations train`.")]
SchemeOption = Annotated[str | None, typer.Option(help="sdrt8 for the eight relations; else the file's own labels.")]
StructureOption = Annotated[str | None, typer.Option(help="default, naive_bayes or tree_augmented.")]
EncoderOption = Annotated[str | None, typer.Option(help="Another encoder: a hub name or a folder.")]
FeaturesOption = Annotated[str, typer.Option(help="A table's further columns to make nodes of, separated by commas.")]
IgnoreOption = Annotated[str, typer.Option(help="A table's columns to leave out, separated by commas.")]

_ORDER = (
    "file document line clause start end partner resumes relation granularity probability runners_up gold evidence "
    "partner_text text"
)
_OF_TEXT, _OF_LINKS = ("clause", "start", "end", "partner", "resumes"), ("document", "line", "gold", "partner_text")
_NOT_ON_SCREEN = ("start", "end", "resumes", "runners_up", "partner_text")


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Label clauses with rhetorical relations."""
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def tag(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Plain texts, .rels files, feature tables, or folders; - is a text on standard input."),
    ] = None,
    model: ModelOption = None,
    preset: Annotated[Preset | None, typer.Option(help="The pretrained network to use, without --model.")] = None,
    scheme: SchemeOption = None,
    mode: Annotated[
        str | None, typer.Option(help="The plain texts' discourse mode, if the model has that node.")
    ] = None,
    use_granularity: Annotated[
        bool, typer.Option("--use-granularity", help="Read a table's granularity column.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the evidence in the table too.")] = False,
    ignore: IgnoreOption = "",
    format: PageFormatOption = None,
    output: OutputOption = None,
    resume: ResumeOption = False,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Give each clause its relation and granularity."""
    from pgm_narr.cli.corpus_run import CorpusRun
    from pgm_narr.io import tables
    from pgm_narr.plot.clause_sections import Sections
    from pgm_narr.relations.annotate.records import Labeller, PlainText, is_plain
    from pgm_narr.relations.formats.reading import SUFFIXES

    if not paths and sys.stdin.isatty():
        raise InputError("name a text, a .rels file, a table or a folder to tag, or pipe a text in")
    files = _files(paths or [STDIN], [*SUFFIXES, ".txt"])
    check_output(output, [*_with_parses(files), model], has_pages=True)
    piped = [PlainText("stdin", read_stdin())] if STDIN in files else []
    labeller = Labeller(_fitted(model, preset), scheme, mode, "given" if use_granularity else None, _names(ignore))
    kinds = set(map(is_plain, files))
    hidden = [*_OF_TEXT * (True not in kinds), *_OF_LINKS * (False not in kinds), *["file"] * (len(files) == 1)]
    if (format or tables.format_of(output)) == "table":
        hidden += [*_NOT_ON_SCREEN, *["evidence"] * (not explain)]

    as_page = wants_page(format, output)

    def write(records: Records) -> None:
        if as_page:
            emit_page(records, "Rhetorical relations", output)
        else:
            emit(records, format, output, [column for column in _ORDER.split() if column not in hidden])

    run = CorpusRun(
        files,
        lambda file: piped if file == STDIN else labeller.read(file),
        Sections(labeller) if as_page else labeller,
        jobs=jobs,
        scheduler=scheduler,
    )
    version = model_version(model, preset)
    run_corpus(run, write, output, resume, f"{version} {mode} {use_granularity} {as_page}")


@app.command()
def train(
    paths: LabelledArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, such as relations.pgm.")],
    scheme: SchemeOption = None,
    preset: PresetOption = None,
    structure: StructureOption = None,
    encoder: EncoderOption = None,
    features: FeaturesOption = "",
    ignore: IgnoreOption = "",
) -> None:
    """Fit a network on labelled documents, and save it."""
    files = _files(paths)
    check_output(output, _with_parses(files))
    documents = _read(files, scheme, features, ignore)
    network = _new(preset, structure, encoder, features).fit(documents)
    network.save(output)
    links = sum(link.relation is not None and not link.masked for each in documents for link in each.links)
    say(f"{output}: {len(network.labels_)} relations, fitted on {links:,} links of {len(documents):,} documents")
    say(f"its nodes: {', '.join(network.network_.states_)}")


@app.command()
def evaluate(
    paths: LabelledArgument,
    test: Annotated[Path | None, typer.Option(help="Train on PATHS and score on this, without folds.")] = None,
    scheme: SchemeOption = None,
    five_modes: Annotated[bool, typer.Option("--five-modes", help="Only documents of the paper's five modes.")] = False,
    folds: Annotated[int, typer.Option(help="Folds of whole documents.")] = 10,
    preset: PresetOption = None,
    structure: StructureOption = None,
    encoder: EncoderOption = None,
    model: ModelOption = None,
    pretrained: Annotated[bool, typer.Option("--pretrained", help="Score the pretrained network as it is.")] = False,
    from_text: Annotated[
        bool, typer.Option("--from-text", help="Score --model or the pretrained network on a corpus's plain text.")
    ] = False,
    features: FeaturesOption = "",
    ignore: IgnoreOption = "",
    format: FormatOption = None,
    output: OutputOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Run the paper's study: its tasks, baselines and ablations, beside our model."""
    from pgm_narr import relations
    from pgm_narr.relations.schemes import MODE_OF_GENRE

    files, tested = _files(paths), _files([test] if test else [])
    check_output(output, [*_with_parses(files + tested), model])
    is_fitted = bool(model or pretrained or from_text)
    if is_fitted and (test or structure or encoder):
        raise InputError("--test, --structure and --encoder are for training; a fitted network is scored as it is")
    network = _fitted(model, preset) if is_fitted else _new(preset, structure, encoder, features)

    def read(files: list[Path], scheme: str | None) -> "list[Document]":
        documents = _read(files, scheme, features, ignore)
        return [document for document in documents if not five_modes or document.mode in MODE_OF_GENRE.values()]

    if from_text:
        if five_modes or [file.suffix.lower() for file in files] != [".rels"]:
            raise InputError("--from-text scores one whole .rels file")
        report = relations.evaluate_text(network, files[0], jobs, scheduler)
    elif is_fitted:
        report = relations.evaluate_fitted(network, read(files, scheme or network.scheme_))
    else:
        held_out = read(tested, scheme) if test else None
        report = relations.evaluate(
            read(files, scheme), network, test=held_out, folds=folds, jobs=jobs, scheduler=scheduler
        )
    emit_report(report, format, output)


def _names(listed: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, listed.split(","))))


def _files(paths: Sequence[Path], suffixes: Sequence[str] = ()) -> list[Path]:
    """Every file once, though it be named twice."""
    from pgm_narr.relations.formats.reading import SUFFIXES

    return list({file.resolve(): file for path in paths for file in expand(path, suffixes or SUFFIXES)}.values())


def _with_parses(files: list[Path]) -> list[Path]:
    from pgm_narr.relations.formats.rels import parses_of

    return [*files, *(parses_of(file) for file in files if file.suffix.lower() == ".rels")]


def _read(files: list[Path], scheme: str | None, features: str, ignore: str) -> "list[Document]":
    from pgm_narr import relations

    return [document for file in files for document in relations.read(file, scheme, _names(features), _names(ignore))]


def _new(preset: Preset | None, structure: str | None, encoder: str | None, features: str) -> "Network":
    from pgm_narr.relations import PAPER_NODES, Network

    params: dict[str, Any] = {name: value for name, value in (("structure", structure), ("encoder", encoder)) if value}
    if preset is Preset.paper:
        return Network.paper(nodes=(*PAPER_NODES, *_names(features)), **params)
    return Network.fast(**params) if preset is Preset.fast else Network(**params)


def _fitted(model: Path | None, preset: Preset | None) -> "Network":
    from pgm_narr.relations import Network

    return saved_or_pretrained(Network, "a network of relations", model, preset)
