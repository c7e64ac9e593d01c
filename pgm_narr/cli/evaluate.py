from typing import Annotated, Any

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
    from pgm_narr.propp.thesis import validation, voz
    from pgm_narr.tagging.scoring import reports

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
            sections = reports.fitted_spans_report(tagger, stories)
        else:
            sections = reports.fitted_segments_report(tagger, stories, **params, calibrated=tagger.features_ is None)
    elif scenarios and not whole_tales:
        choices.preset_for(stories, preset, features, select)
        corpora = {name: choices.read_stories([table]) for name, table in scenarios.items()}
        sections = validation.thesis_report(corpora, ablate, folds, jobs, scheduler, **params)
    else:
        preset = (preset or Preset.default) if whole_tales else choices.preset_for(stories, preset, features, select)
        tagger = choices.new_tagger(preset, **params)
        taggers = {f"{preset} preset": tagger} | (_ablations(tagger, preset, whole_tales, params) if ablate else {})
        how = (folds, jobs, scheduler)
        if whole_tales:
            sections = reports.spans_report(taggers, stories, *how)
        else:
            sections = reports.segments_report(taggers, stories, *how, calibrated=preset is not Preset.thesis)
    emit_report(sections, format, output)


def _ablations(tagger: Any, preset: Preset, whole_tales: bool, params: dict[str, Any]) -> dict[str, Any]:
    from pgm_narr.core.estimator import clone
    from pgm_narr.propp import Tagger, published

    if preset is Preset.thesis:
        return published.thesis_ablation(**params)
    experts = [
        "correction",
        "knn",
        "position",
        "markov",
        *(["context", "rate", "crowding"] if whole_tales else ["rules"]),
    ]
    names = {expert: f"without {expert}" for expert in experts} | {"words": "never reads the text"}
    taggers = {name: clone(tagger).set_params(without=[expert]) for expert, name in names.items()}
    if not whole_tales:
        taggers["best sequence, not mbr"] = clone(tagger).set_params(decoder="auto", decoder_options=None)
        taggers |= {"thesis preset": Tagger.thesis(), "thesis preset, no dialogue": Tagger.thesis(dialogue=False)}
    return taggers
