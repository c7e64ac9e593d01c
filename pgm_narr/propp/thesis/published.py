"""Table 4.12 of Josep Valls-Vargas's thesis: its configurations, and the accuracy published for each."""

from typing import Any

from pgm_narr.propp.tagger import Tagger
from pgm_narr.propp.thesis.voz import SCENARIOS

ALL_FOUR = "all four"
_ROWS = {  # predictors; whether the rules wait for the leaves; accuracy in each of SCENARIOS
    "k-NN": ("knn", False, (0.202, 0.210, 0.217)),
    "Markov": ("markov", False, (0.194, 0.120, 0.194)),
    "cardinality": ("cardinality", False, (0.155, 0.114, 0.155)),
    "rules in search": ("rules", False, (0.054, 0.036, 0.054)),
    "rules at leaves": ("rules", True, (0.047, 0.036, 0.047)),
    "k-NN, Markov": ("knn markov", False, (0.194, 0.257, 0.225)),
    "k-NN, cardinality": ("knn cardinality", False, (0.194, 0.275, 0.209)),
    "k-NN, rules": ("knn rules", False, (0.178, 0.234, 0.186)),
    "k-NN, Markov, cardinality": ("knn markov cardinality", False, (0.240, 0.216, 0.287)),
    "k-NN, Markov, rules": ("knn markov rules", False, (0.171, 0.275, 0.240)),
    "k-NN, cardinality, rules in search": ("knn cardinality rules", False, (0.209, 0.281, 0.248)),
    "k-NN, cardinality, rules at leaves": ("knn cardinality rules", True, (0.225, 0.281, 0.202)),
    ALL_FOUR: ("knn markov cardinality rules", False, (0.271, 0.246, 0.233)),
}
_ACCURACY = {name: row[2] for name, row in _ROWS.items()} | {
    "position only": (0.159, 0.149, 0.159),
    "most frequent function": (0.109, 0.084, 0.109),
}


def thesis_ablation(**params: Any) -> dict[str, Tagger]:
    """The table's taggers, by the names of its rows. `params` go to `Tagger.thesis`."""
    return {name: Tagger.thesis(row[0].split(), row[1], **params) for name, row in _ROWS.items()}


def published_accuracy(row: str, scenario: str) -> float | None:
    return _ACCURACY[row][SCENARIOS.index(scenario)] if row in _ACCURACY else None
