from typing import Annotated

import typer

from pgm_narr.cli import choices
from pgm_narr.cli.choices import Preset
from pgm_narr.cli.common import FormatOption, JobsOption, OutputOption, SchedulerOption, check_output, emit_report
from pgm_narr.errors import InputError


def evaluate(
    paths: choices.LabelledArgument,
    preset: choices.PresetOption = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Score the tagger with parts of it left out, too.")] = False,
    model: choices.ModelOption = None,
    decoder: choices.DecoderOption = None,
    features: choices.FeaturesOption = None,
    select: choices.SelectOption = None,
    scenario: choices.ScenarioOption = None,
    folds: choices.FoldsOption = None,
    format: FormatOption = None,
    output: OutputOption = None,
    jobs: JobsOption = 1,
    scheduler: SchedulerOption = None,
) -> None:
    """Score a tagger on stories that it was not fitted on.

    It is cross-validated over whole stories, beside baselines; a --model is scored as it is. The thesis's tables are
    scored in each scenario, beside the published figures.
    """
    from pgm_narr.propp import reports, voz

    files = choices.input_files(paths, scenario)
    check_output(output, [*choices.with_companions(files), model])
    params = choices.tagger_params(decoder, features, select)
    scenarios = voz.scenario_tables(paths[0], scenario) if len(paths) == 1 else {}
    stories = choices.read_stories(files)
    if model is not None:
        if ablate or any(option is not None for option in (features, select, folds)):
            raise InputError("a saved --model is scored as it is: leave out --ablate, --features, --select and --folds")
        sections = reports.fitted_report(choices.fitted_tagger(model, preset), stories, **params)
    else:
        preset = choices.preset_for(stories, preset, features, select)
        if scenarios:
            corpora = {name: choices.read_stories([table]) for name, table in scenarios.items()}
            sections = reports.thesis_report(corpora, ablate, folds, jobs, scheduler, **params)
        else:
            taggers = {f"{preset} preset": choices.new_tagger(preset, **params)}
            taggers |= reports.thesis_ablation(**params) if ablate and preset is Preset.thesis else {}
            sections = reports.report(taggers, stories, folds, jobs, scheduler)
    emit_report(sections, format, output)
