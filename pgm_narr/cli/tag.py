import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Annotated

import typer

from pgm_narr.cli import choices
from pgm_narr.cli.common import (
    STDIN,
    JobsOption,
    OutputOption,
    PageFormatOption,
    Records,
    SchedulerOption,
    check_output,
    emit,
    emit_page,
    progress,
    read_stdin,
    text_output,
    wants_page,
)
from pgm_narr.cli.corpus import ResumeOption, model_version, run_corpus
from pgm_narr.core.errors import InputError

_SEGMENT_COLUMNS = ("segment", "optimal", "gold")
_SPAN_COLUMNS = ("start", "end", "anchor", "tale", "move", "probability", "runners_up")
_ORDER = "file story segment start end anchor tale move label symbol name probability runners_up optimal gold text"
_NOT_ON_SCREEN = ("symbol", "anchor", "runners_up", "end")


def tag(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(help="Plain tales, tables of segments, or folders; - is a tale on standard input."),
    ] = None,
    model: choices.ModelOption = None,
    preset: Annotated[
        choices.Preset | None, typer.Option(help="The pretrained tagger to use, without --model.")
    ] = None,
    decoder: choices.DecoderOption = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Give them for given segments too.")] = False,
    threshold: Annotated[
        float | None, typer.Option(min=0, max=1, help="For plain tales: the least probability that is reported.")
    ] = None,
    scenario: choices.ScenarioOption = None,
    format: PageFormatOption = None,
    output: OutputOption = None,
    resume: ResumeOption = False,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Label tales with Propp's functions."""
    from pgm_narr.cli.corpus_run import CorpusRun
    from pgm_narr.io import tables
    from pgm_narr.plot.tale_sections import Sections
    from pgm_narr.propp.records import Labeller, has_segments, plain_story, read_for_tagging

    if not paths and sys.stdin.isatty():
        raise InputError("name a tale, a table or a folder to tag, or pipe a tale in; `pgm-narr demo` shows an example")
    paths = paths or [STDIN]
    files = choices.input_files(paths, scenario, lenient=True)
    check_output(output, [*choices.with_companions(files), model], has_pages=True)
    kinds = set(map(has_segments, files))
    if decoder and True not in kinds:
        raise InputError("--decoder applies to given segments; a plain tale's spans are chosen by their probabilities")
    piped = [plain_story("stdin", read_stdin(), "standard input")] if STDIN in files else []
    method, options = choices.decoder_of(decoder) if decoder else (None, {})
    labeller = Labeller(choices.fitted_tagger(model, preset), method, options, probabilities, threshold)
    if jobs == 1 and scheduler is None:
        labeller.progress = lambda tales: progress(tales, "Tales") if len(tales) > 1 else tales

    as_page = wants_page(format, output)
    wanted = {"story", "label", "symbol", "name", "text"}
    wanted.update(_SEGMENT_COLUMNS * (True in kinds), _SPAN_COLUMNS * (False in kinds))
    wanted.update(["file"] * (len(files) > 1), ["probability", "runners_up"] * probabilities)
    columns = [column for column in _ORDER.split() if column in wanted]

    def write(records: Records) -> None:
        if as_page:
            emit_page(records, "Propp's functions", output)
        elif (format or tables.format_of(output)) != "table":
            emit(records, format, output, columns)
        elif kinds == {False}:
            _write_tales(records, output)
        else:
            hidden = {*_NOT_ON_SCREEN, *["optimal"] * (not decoder and not model)}  # the presets seek no proof
            emit(records, format, output, [column for column in columns if column not in hidden])

    run = CorpusRun(
        files,
        lambda file: piped if file == STDIN else read_for_tagging(file),
        Sections(labeller) if as_page else labeller,
        jobs=jobs,
        scheduler=scheduler,
    )
    version = model_version(model, preset)
    run_corpus(run, write, output, resume, f"{version} {decoder} {probabilities} {threshold} {as_page}")


def _write_tales(records: Records, output: Path | None) -> None:
    """Each tale's spans, then its formula."""
    from pgm_narr.io import tables

    with text_output(output) as stream:
        for index, ((file, tale), group) in enumerate(groupby(records, itemgetter("file", "tale"))):
            spans = list(group)
            stream.write("\n" * bool(index) + file + f", tale {tale}" * (tale > 1) + "\n")
            tables.write_records(spans, stream, columns=["start", "end", "symbol", "name", "probability", "text"])
            moves = (" ".join(span["symbol"] for span in move) for _, move in groupby(spans, itemgetter("move")))
            stream.write(f"Formula: {' | '.join(moves)}\n")
