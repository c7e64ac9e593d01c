from typing import Annotated

import typer

from pgm_narr.cli import choices
from pgm_narr.cli.common import (
    FormatOption,
    JobsOption,
    OutputOption,
    SchedulerOption,
    check_format,
    check_output,
    emit,
    say,
)
from pgm_narr.core.errors import InputError


def compare(
    paths: choices.LabelledArgument,
    decoder: Annotated[
        list[str] | None, typer.Option("--decoder", "-d", help=choices.DECODER_HELP + " Repeat it.")
    ] = None,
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
    format: FormatOption = None,
    output: OutputOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Race decoders: time, search errors, model errors and accuracy.

    By default, beams of 1 to 10,000 against exact search. Without --model, each story's graph comes from a tagger
    that was fitted on the other stories.
    """
    from pgm_narr.evaluation.comparison import compare_records
    from pgm_narr.tagging.scoring import held_out_graphs

    files = choices.input_files(paths, scenario)
    check_format(format, output)
    check_output(output, [*choices.with_companions(files), model, choices.scheme_file(scheme)])
    beams = [f"beam:width={width}" for width in widths.split(",")] if widths else []
    decoders = [choices.decoder_of(spec) for spec in [*beams, *(decoder or ["exact"] * bool(beams))]]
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
        per_graph=per_story,
        time_limit=time_limit,
        jobs=jobs,
        scheduler=scheduler,
    )
    if per_story:
        records = [{"story": stories[record.pop("graph")].id, **record} for record in records]
    elif unproved := len(graphs) - records[0]["optimum_known"]:
        say(f"no optimum was proved for {unproved} of {len(graphs)} stories; their gaps are to the best answer found")
    hidden = {"graphs", "optimum_known", "width"} if (format or "table") == "table" and output is None else set()
    shown = [key for key in records[0] if key not in hidden and (key != "note" or any(each[key] for each in records))]
    emit(records, format, output, shown)
