from typing import Annotated

import typer

from pgm_narr.cli import choices
from pgm_narr.cli.choices import Preset
from pgm_narr.cli.common import FormatOption, JobsOption, OutputOption, SchedulerOption, check_output, emit_report
from pgm_narr.core.errors import InputError


def evaluate(
    paths: choices.LabelledArgument,
    preset: choices.PresetOption = None,
    ablate: Annotated[bool, typer.Option("--ablate", help="Score the tagger with parts of it left out, too.")] = False,
    model: choices.ModelOption = None,
    pretrained: Annotated[bool, typer.Option("--pretrained", help="Score the preset as it comes, unfitted.")] = False,
    whole_tales: Annotated[
        bool, typer.Option("--whole-tales", help="Find the functions in each tale's plain text, and score by F1.")
    ] = False,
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

    It is cross-validated over whole stories, beside baselines; a --model or a --pretrained preset is scored as it is.
    The thesis's tables are scored in each scenario, beside the published figures.
    """
    from pgm_narr.propp import reports, text_reports, voz

    files = choices.input_files(paths, scenario)
    check_output(output, [*choices.with_companions(files), model])
    params = choices.tagger_params(decoder, features, select)
    scenarios = voz.scenario_tables(paths[0], scenario) if len(paths) == 1 else {}
    stories = choices.read_stories(files)
    if whole_tales and (params or preset is Preset.thesis):
        raise InputError("--whole-tales takes the default or fast preset, and no --decoder, --features or --select")
    if model is not None or pretrained:
        if ablate or any(option is not None for option in (features, select, folds)) or (model and pretrained):
            raise InputError(
                "a saved --model, or else a --pretrained preset, is scored as it is: "
                "leave out --ablate, --features, --select and --folds"
            )
        tagger = choices.fitted_tagger(model, preset)
        if whole_tales:
            sections = text_reports.fitted_spans_report(tagger, stories)
        else:
            report = text_reports.fitted_segments_report if tagger.encoders_ else reports.fitted_report
            sections = report(tagger, stories, **params)
    elif scenarios and not whole_tales:
        choices.preset_for(stories, preset, features, select)
        corpora = {name: choices.read_stories([table]) for name, table in scenarios.items()}
        sections = reports.thesis_report(corpora, ablate, folds, jobs, scheduler, **params)
    else:
        preset = (preset or Preset.default) if whole_tales else choices.preset_for(stories, preset, features, select)
        tagger = choices.new_tagger(preset, **params)
        if preset is Preset.thesis:
            taggers = {"thesis preset": tagger} | (reports.thesis_ablation(**params) if ablate else {})
            sections = reports.report(taggers, stories, folds, jobs, scheduler)
        else:
            study = text_reports.spans_report if whole_tales else text_reports.segments_report
            sections = study(tagger, stories, ablate, folds, jobs, scheduler)
    emit_report(sections, format, output)
