from typing import Annotated, Any

import typer

from pgm_narr.cli.support import choices
from pgm_narr.cli.support.choices import Preset
from pgm_narr.cli.support.common import FormatOption, JobsOption, OutputOption, SchedulerOption, emit_report
from pgm_narr.core.errors import InputError


def evaluate(
    paths: choices.LabelledArgument,
    scheme: choices.SchemeOption = None,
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
    from pgm_narr import propp
    from pgm_narr.propp.thesis import validation, voz
    from pgm_narr.tagging.scoring import reports

    files = choices.input_files(paths, scenario)
    choices.check_files(output, format, *files, model, choices.scheme_file(scheme))
    params = choices.tagger_params(decoder, features, select)
    scenarios = voz.scenario_tables(paths[0], scenario) if len(paths) == 1 else {}
    if whole_tales and (features or select or preset is Preset.thesis):
        raise InputError("--whole-tales takes a preset that reads text, and no --features or --select")
    if model is not None or pretrained:
        if ablate or any(option is not None for option in (features, select, folds)) or (model and pretrained):
            raise InputError(
                "a saved --model, or else a --pretrained preset, is scored as it is: "
                "leave out --ablate, --features, --select and --folds"
            )
        if model is None and preset is None:
            preset = choices.preset_for(choices.read_under(files, scheme)[0], None)
        tagger = choices.fitted_tagger(model, preset, scheme).set_params(**params)
        stories = choices.read_stories(files, tagger.scheme_)
        if whole_tales:
            sections = reports.fitted_spans_report(tagger, stories)
        else:
            sections = reports.fitted_segments_report(tagger, stories, calibrated=tagger.features_ is None)
    elif scenarios and not whole_tales:
        corpora = {name: propp.read(table) for name, table in scenarios.items()}
        choices.preset_for(next(iter(corpora.values())), preset, features, select)
        sections = validation.thesis_report(corpora, ablate, folds, jobs, scheduler, **params)
    else:
        stories, chosen = choices.read_under(files, scheme)
        preset = choices.preset_for(stories, preset, features, select)
        tagger = choices.new_tagger(chosen, preset, **params)
        taggers = {f"{preset} preset": tagger} | (_ablations(tagger, preset, whole_tales, params) if ablate else {})
        how = {"folds": choices.folds_for(stories, chosen, preset, folds), "jobs": jobs, "scheduler": scheduler}
        if whole_tales:
            sections = reports.spans_report(taggers, stories, **how)
        else:
            sections = reports.segments_report(taggers, stories, preset is not Preset.thesis, **how)
    emit_report(sections, format, output)


def _ablations(tagger: Any, preset: Preset, whole_tales: bool, params: dict[str, Any]) -> dict[str, Any]:
    from pgm_narr.core.estimator import clone
    from pgm_narr.propp import SCHEME, Tagger, published

    is_propps = tagger.scheme == SCHEME
    if preset is Preset.thesis and is_propps:
        return published.thesis_ablation(**params)
    if preset is Preset.thesis:
        return {
            f"without {name}": clone(tagger).set_params(
                experts=[each for each in clone(tagger.experts) if each.name != name]
            )
            for name in (expert.name for expert in tagger.experts)
        }
    changes: dict[str, Any] = {f"with {expert}": {"using": [expert]} for expert in ("knn", "cardinality")}
    changes |= {"with rules": {"using": ["rules"]}} if is_propps else {}
    changes |= {"without rules": {"without": ["rules"]}} if tagger.scheme.patterns else {}
    changes |= {"without markov": {"without": ["markov"]}, "never reads the text": {"without": ["words"]}}
    changes |= {} if whole_tales else {"best sequence, not mbr": {"decoder": "auto", "decoder_options": None}}
    if is_propps and not whole_tales:
        changes |= {"thesis preset": Tagger.thesis(), "thesis preset, no dialogue": Tagger.thesis(dialogue=False)}
    return changes
