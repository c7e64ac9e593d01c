"""`pgm-narr relations`: tag, train and evaluate."""

import sys
from collections.abc import Callable
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pgm_narr.cli.support.common import (
    STDIN,
    FormatOption,
    JobsOption,
    OutputOption,
    PageFormat,
    Records,
    SchedulerOption,
    check_format,
    check_output,
    emit,
    emit_page,
    emit_report,
    read_stdin,
    saved_or_pretrained,
    say,
    text_output,
    wants_page,
)
from pgm_narr.cli.support.corpus import CorpusRun, ResumeOption, model_version, run_corpus, spooled
from pgm_narr.core.errors import InputError

if TYPE_CHECKING:
    from pgm_narr.relations import Document, Network

app = typer.Typer(rich_markup_mode=None)


class NetworkPreset(StrEnum):
    default = "default"
    fast = "fast"
    paper = "paper"


PretrainedPreset = StrEnum("PretrainedPreset", ["default", "fast"])
TagFormat = StrEnum("TagFormat", [*PageFormat.__members__, "rels", "rsd"])  # type: ignore[misc]
TuneOption = Annotated[int, typer.Option(help="Passes in which the encoder is trained too; several times slower.")]
LabelledArgument = Annotated[
    list[Path], typer.Argument(help="Tables of clauses or features, .rels files, RST trees, or folders.")
]
PresetOption = Annotated[NetworkPreset | None, typer.Option(help="fast uses no encoder; paper is the published model.")]
ModelOption = Annotated[Path | None, typer.Option("--model", "-m", help="A network saved by `relations train`.")]
SchemeOption = Annotated[
    str | None,
    typer.Option(
        help="sdrt for all of SDRT's relations, sdrt8 for the paper's eight; else a file's labels are its own."
    ),
]
StructureOption = Annotated[str | None, typer.Option(help="default, naive_bayes or tree_augmented.")]
EncoderOption = Annotated[str | None, typer.Option(help="Another encoder: a hub name or a folder.")]
FeaturesOption = Annotated[str, typer.Option(help="A table's further columns to make nodes of, separated by commas.")]
IgnoreOption = Annotated[str, typer.Option(help="A table's columns to leave out, separated by commas.")]

_ORDER = (
    "file document line paragraph clause id number start end partner resumes relation granularity predicted "
    "probability runners_up gold direction evidence partner_text text"
)
_OF_LINKS = ("line", "id", "number", "predicted", "gold", "direction", "partner_text")
_NOT_ON_SCREEN = ("paragraph", "start", "end", "resumes", "runners_up", "direction", "partner_text")


@app.callback(invoke_without_command=True)
def _root(context: typer.Context) -> None:
    """Label clauses with rhetorical relations."""
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def tag(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Texts, tables, .rels files, RST trees, or folders; - is a text on standard input."),
    ] = None,
    model: ModelOption = None,
    preset: Annotated[
        PretrainedPreset | None, typer.Option(help="The pretrained network to use, without --model.")
    ] = None,
    scheme: SchemeOption = None,
    mode: Annotated[
        str | None, typer.Option(help="The plain texts' discourse mode, if the model has that node.")
    ] = None,
    use_granularity: Annotated[
        bool, typer.Option("--use-granularity", help="Read a table's granularity column.")
    ] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show the evidence in the table too.")] = False,
    ignore: IgnoreOption = "",
    format: Annotated[
        TagFormat | None, typer.Option("--format", "-f", help="By default a table, or what --output's name asks for.")
    ] = None,
    output: OutputOption = None,
    resume: ResumeOption = False,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Give each clause its partner, relation and granularity."""
    from pgm_narr.io import tables
    from pgm_narr.plot.clause_sections import Sections
    from pgm_narr.relations.annotate.records import CorpusLines, Labeller, Reader, is_plain, own_nodes
    from pgm_narr.relations.formats import reading, writing
    from pgm_narr.relations.schemes import check_scheme
    from pgm_narr.text import documents

    if not paths and sys.stdin.isatty():
        raise InputError("name a text, a table, a .rels file, an RST tree or a folder to tag, or pipe a text in")
    files = reading.files_of(paths or [STDIN], [*reading.SUFFIXES, *documents.SUFFIXES])
    check_output(output, [*_with_parses(files), model], has_pages=True)
    chosen = str(format or (output.suffix.lower()[1:] if output else ""))
    if chosen not in writing.FORMATS:
        try:
            check_format(format, output)
        except InputError as error:
            raise InputError(f"{error}, or .html, .rels and .rsd") from None
        chosen = "html" if wants_page(format, output) else str(format or tables.format_of(output))
    network = _fitted(model, preset, scheme)
    check_scheme(scheme, network.labels_)
    read = Reader(scheme, own_nodes(network), _names(ignore), network.labels_)
    piped = [read.plain(Path("stdin"), read_stdin())] if STDIN in files else []
    labeller = Labeller(network, mode, "given" if use_granularity else None)

    def write(records: Records) -> None:
        if chosen == "html":
            emit_page(records, "Rhetorical relations", output)
        elif chosen in writing.FORMATS:
            with text_output(output) as stream:
                stream.writelines(chain([writing.HEADERS[chosen]], (record["lines"] for record in records)))
        else:
            records, found = (records, None) if all(map(is_plain, files)) else spooled(records)
            emit(records, chosen, output, _columns(found, len(files), chosen == "table", explain))

    step: Callable[[list[Any]], list[Any]] = Sections(labeller) if chosen == "html" else labeller
    if chosen in writing.FORMATS:
        step = CorpusLines(labeller, chosen, named=len(files) > 1)
    run = CorpusRun(files, lambda file: piped if file == STDIN else read(file), step, jobs=jobs, scheduler=scheduler)
    settings = f"{model_version(model, preset)} {scheme} {mode} {use_granularity} {chosen}"
    run_corpus(run, write, output, resume, settings)


def _columns(found: list[str] | None, files: int, on_screen: bool, explain: bool) -> list[str]:
    """`found` are the records' keys, with a table's own columns; None for plain texts, which are streamed."""
    ours, hidden = _ORDER.split(), ["file"] if files == 1 else []
    if found is None:
        hidden += (*_OF_LINKS, "document") if on_screen else _OF_LINKS
    if on_screen:
        hidden += _NOT_ON_SCREEN if explain else (*_NOT_ON_SCREEN, "evidence")
    shown = [column for column in ours if column in (found or ours) and column not in hidden]
    return shown if on_screen else shown + [column for column in found or () if column not in ours]


@app.command()
def train(
    paths: LabelledArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write, such as relations.pgm.")],
    scheme: SchemeOption = None,
    preset: PresetOption = None,
    structure: StructureOption = None,
    encoder: EncoderOption = None,
    tune: TuneOption = 0,
    features: FeaturesOption = "",
    ignore: IgnoreOption = "",
) -> None:
    """Fit a network on labelled documents, and save it."""
    from pgm_narr.relations.formats.reading import files_of, read

    files = files_of(paths)
    check_output(output, _with_parses(files))
    documents = read(files, scheme, _names(features), _names(ignore))
    network = _new(preset, structure, encoder, features, tune).fit(documents)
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
    tune: TuneOption = 0,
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
    from pgm_narr.relations.annotate.records import own_nodes
    from pgm_narr.relations.formats.reading import files_of
    from pgm_narr.relations.schemes import MODE_OF_GENRE, check_scheme

    files, tested = files_of(paths), files_of(test or [])
    check_output(output, [*_with_parses(files + tested), model])
    check_format(format, output)
    is_fitted = bool(model or pretrained or from_text)
    if is_fitted and (test or structure or encoder or tune):
        raise InputError(
            "--test, --structure, --encoder and --tune are for training; a fitted network is scored as it is"
        )
    network = _fitted(model, preset, scheme) if is_fitted else _new(preset, structure, encoder, features, tune)
    nodes = [*_names(features), *(own_nodes(network) if is_fitted else ())]

    def read(files: list[Path], scheme: str | None) -> "list[Document]":
        documents = relations.read(files, scheme, nodes, _names(ignore))
        return [document for document in documents if not five_modes or document.mode in MODE_OF_GENRE.values()]

    if from_text:
        if five_modes or len(files) != 1:
            raise InputError("--from-text scores one whole file")
        check_scheme(scheme, network.labels_)
        report = relations.evaluate_text(network, files[0], jobs, scheduler, nodes, _names(ignore))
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


def _with_parses(files: list[Path]) -> list[Path]:
    from pgm_narr.relations.formats.rels import parses_of

    return [*files, *(parses_of(file) for file in files if file.suffix.lower() == ".rels")]


def _new(
    preset: NetworkPreset | None, structure: str | None, encoder: str | None, features: str, tune: int
) -> "Network":
    from pgm_narr.relations import PAPER_NODES, Network

    options = {"structure": structure, "encoder": encoder, "tune": tune}
    params: dict[str, Any] = {name: value for name, value in options.items() if value}
    if preset is NetworkPreset.paper:
        return Network.paper(nodes=(*PAPER_NODES, *_names(features)), **params)
    return Network.fast(**params) if preset is NetworkPreset.fast else Network(**params)


def _fitted(model: Path | None, preset: str | None, scheme: str | None) -> "Network":
    from pgm_narr.relations import Network

    if model is None:
        return Network.pretrained(str(preset or NetworkPreset.default), scheme or "sdrt")
    return saved_or_pretrained(Network, "a network of relations", model, preset)
