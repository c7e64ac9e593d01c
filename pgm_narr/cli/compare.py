from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from pgm_narr.cli.support import choices
from pgm_narr.cli.support.common import FormatOption, JobsOption, OutputOption, SchedulerOption, check_output, emit, say
from pgm_narr.core.errors import InputError

_DETAILS = ("graphs", "optimum_known", "width", "reference_error")  # left off the screen
_PICTURES = (".png", ".svg", ".pdf")


class Query(StrEnum):
    decode = "decode"
    marginals = "marginals"


def compare(
    paths: choices.LabelledArgument,
    decoder: Annotated[
        list[str] | None, typer.Option("--decoder", "--algorithm", "-d", help=choices.DECODER_HELP + " Repeat it.")
    ] = None,
    query: Annotated[Query, typer.Option(help="Race decoders, or marginal algorithms.")] = Query.decode,
    widths: Annotated[str | None, typer.Option(help="Beam widths, separated by commas.")] = None,
    model: choices.ModelOption = None,
    scheme: choices.SchemeOption = None,
    preset: choices.PresetOption = None,
    scenario: choices.ScenarioOption = None,
    folds: choices.FoldsOption = None,
    per_story: Annotated[bool, typer.Option("--per-story", help="A row for each decoder and story.")] = False,
    time_limit: Annotated[
        float, typer.Option(help="Seconds a story for finding the optimum to measure against.")
    ] = 10.0,
    plot: Annotated[Path | None, typer.Option(help="Also draw the race, to a .png, .svg or .pdf file.")] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Race decoders: time, search errors, model errors and accuracy. Or race marginal algorithms.

    By default, beams of 1 to 10,000 against exact search. Without --model, each story's graph comes from a tagger
    that was fitted on the other stories.
    """
    from pgm_narr.evaluation.comparison import compare_records
    from pgm_narr.tagging.scoring.validation import held_out_graphs

    files = choices.input_files(paths, scenario)
    choices.check_files(output, format, *files, model, choices.scheme_file(scheme))
    if plot and (plot.suffix.lower() not in _PICTURES or per_story or plot == output):
        raise InputError(f"--plot draws the summary, not --per-story, to a file of its own: {', '.join(_PICTURES)}")
    check_output(plot, files)
    if widths and query is Query.marginals:
        raise InputError("--widths belongs to decoders; for marginals, try -d particles:particles=1000")
    beams = [f"beam:width={width}" for width in widths.split(",")] if widths else []
    decoders = [choices.decoder_of(spec, query) for spec in [*beams, *(decoder or ["exact"] * bool(beams))]]
    if model is None:
        stories, chosen = choices.read_under(files, scheme)
        preset = choices.preset_for(stories, preset)
        folds = choices.folds_for(stories, chosen, preset, folds)
        stories, graphs = held_out_graphs(choices.new_tagger(chosen, preset), stories, folds, jobs, scheduler)
    elif folds is not None:
        raise InputError("give --model or --folds, not both: a saved tagger is used as it is")
    else:
        tagger = choices.fitted_tagger(model, preset, scheme)
        stories = choices.read_stories(files, tagger.scheme_)
        graphs = list(map(tagger.compile, stories))
    gold = [story.labels for story in stories]
    records = compare_records(
        graphs,
        decoders or None,
        gold if any(map(any, gold)) else None,
        query=query.value,
        per_graph=per_story,
        time_limit=time_limit,
        jobs=jobs,
        scheduler=scheduler,
    )
    if per_story:
        records = [{"story": stories[record.pop("graph")].id, **record} for record in records]
    elif query is Query.marginals:
        if error := records[0]["reference_error"]:
            size = f"up to {error:.2g}" if error < float("inf") else "unknown"
            say(f"some posteriors are too large to be exact; the reference there is an estimate, whose error is {size}")
    elif unproved := len(graphs) - records[0]["optimum_known"]:
        say(f"no optimum was proved for {unproved} of {len(graphs)} stories; their gaps are to the best answer found")
    hidden = _DETAILS if (format or "table") == "table" and output is None else ()
    shown = [key for key in records[0] if key not in hidden and (key != "note" or any(each[key] for each in records))]
    emit(records, format, output, shown)
    if plot:
        _draw(records, query, plot)


def _draw(records: list[dict[str, Any]], query: Query, path: Path) -> None:
    import matplotlib
    import pandas

    from pgm_narr import plot
    from pgm_narr.io.files import replacing

    matplotlib.use("agg")
    draw = plot.marginal_errors if query is Query.marginals else plot.width_curve
    with replacing(path) as scratch:
        draw(pandas.DataFrame(records))[0].figure.savefig(scratch, dpi=150)
