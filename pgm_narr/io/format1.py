"""The fields of each kind of object in model format 1, which has no checksum to show that one is missing."""

from collections.abc import Collection

_EXPERT = "on name weight"
# First the fields that are always there. Each later group is there whole, as after a fit, or not at all.
_FIELDS = {
    "Unary": ("scores labels name weight",),
    "Pairwise": ("edges labels name weight",),
    "Automaton": ("next_state weights start final labels state_names at_leaves name weight",),
    "Counts": ("table counted labels name weight",),
    "Global": ("function upper_bound mapping name weight",),
    "Scores": (_EXPERT,),
    "KNN": (f"k pseudocount metric {_EXPERT}", "labels_ points_ targets_"),
    "MarkovChain": ("order pseudocount at_leaves name weight", "labels_ automaton_"),
    "Cardinality": ("pseudocount name weight", "labels_ counts_"),
    "Classifier": (f"estimator pseudocount {_EXPERT}", "labels_ seen_ n_rows_ estimator_"),
    "Distributions": (f"distribution pooling {_EXPERT}", "labels_ distribution_"),
    "Neural": (f"module epochs learning_rate {_EXPERT}", "labels_ module_"),
    "ProductOfExperts": ("labels decoder decoder_options learn_weights folds", "experts_ weights_"),
    "bayesnet.BayesianNetwork": ("structure states tables pseudocount", "states_ parents_ tables_"),
    "text.ClauseSplitter": ("encoder seed", "cue_model_ encoder_ vector_model_"),
    "text.Correction": (f"scorer penalty steps {_EXPERT}", "labels_ scorer_"),
    "text.CueModel": ("least epochs rate dropout seed", "vocabulary_ weights_"),
    "text.Descriptions": (f"descriptions encoder sharpness {_EXPERT}",),
    "text.Encoded": (f"expert encoder neighbours {_EXPERT}", "encoder_ expert_"),
    "text.Encoder": ("name revision layer",),
    "text.Exemplars": ("scorer projection points labels votes",),
    "text.Neighbours": (f"exemplars votes {_EXPERT}", "labels_ exemplars_"),
    "text.Standardiser": ("centre scale",),
    "text.VectorModel": ("hidden cues epochs rate dropout seed", "vocabulary_ centre_ spread_ layers_"),
    "text.WordNetwork": ("standardiser hidden hidden_bias output bias",),
    "text.WordScorer": ("standardiser weights bias network",),
    "text.Words": (f"scorer base_rates {_EXPERT}",),
    "propp.Features": ("names select dialogue", "from_text_ names_"),
    "propp.Position": (f"prior strength bandwidth {_EXPERT}", "labels_ shares_"),
    "propp.SpanFinder": (
        "scorer base_odds functions_per_tale exemplars position markov continuation weights calibration threshold "
        "corrected context",
    ),
    "propp.Succession": ("prior strength name weight", "labels_ shares_"),
    "propp.Tagger": (
        "experts extra features decoder decoder_options learn_weights preset encoders without",
        "features_ encoders_ model_ finder_",
    ),
    "relations.Classifiers": ("words seed", "cue_model_ vector_models_", "centre_ spread_"),
    "relations.Network": (
        "structure nodes extra grouping words encoder pseudocount seed",
        "labels_ groups_ bins_ network_ encoder_ scheme_ classifiers_ weights_",
    ),
    "relations.PartnerChooser": ("model_",),
}


def missing_fields(saved_as: str, present: Collection[str]) -> list[str]:
    always, *groups = map(str.split, _FIELDS.get(saved_as, ("",)))
    wanted = [*always, *(name for group in groups if any(each in present for each in group) for name in group)]
    return [name for name in wanted if name not in present]
