"""From a tale's marginals to the functions worth reporting, each with a calibrated probability."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from pgm_narr.graph import FactorGraph
from pgm_narr.propp.format1 import phrase_labels
from pgm_narr.propp.format1.phrase_labels import FUNCTION_OF, LABELS, NO_ONSET, ONSET_RANKS, ONSETS, ONSETS_OF
from pgm_narr.propp.format1.phrases import PhrasedTale
from pgm_narr.propp.functions import FUNCTIONS


class Peaks(NamedTuple):
    """Each function in each sentence, at the phrase where it most probably starts."""

    phrases: np.ndarray  # sentences × functions
    marginals: np.ndarray  # sentences × functions

    @classmethod
    def of(cls, tale: PhrasedTale, graph: FactorGraph) -> "Peaks":
        by_function = graph.posterior().marginals[:, : len(ONSETS)] @ np.eye(len(FUNCTIONS))[ONSET_RANKS]
        firsts = np.flatnonzero(tale.opens_sentence)
        is_peak = by_function == np.maximum.reduceat(by_function, firsts)[tale.sentence_of]
        phrases = np.minimum.reduceat(np.where(is_peak, np.arange(len(tale))[:, None], len(tale)), firsts)
        return cls(phrases, np.add.reduceat(by_function, firsts))

    def probabilities(self, calibration: np.ndarray) -> np.ndarray:
        """Sentences × functions.

        A function that is told three times shares its marginal among the tellings, though any one would be right
        and a second would not. So the likeliest place gains from the others, and they lose.
        """
        marginals = self.marginals.clip(1e-9, 0.999)
        is_best = np.arange(len(marginals))[:, None] == marginals.argmax(axis=0)
        elsewhere = (marginals.sum(axis=0) - marginals).clip(max=2)
        columns = (1.0, np.log(marginals / (1 - marginals)), is_best, is_best * elsewhere, ~is_best * elsewhere)
        return expit(np.stack(np.broadcast_arrays(*columns), axis=-1) @ calibration)

    def best_labels(self, graph: FactorGraph, gains: np.ndarray) -> list[str]:
        """The allowed labels whose onsets have the most `gains`, with the moves and continuations that score best."""
        table = np.full((graph.length, len(FUNCTIONS)), -2.0)
        table[self.phrases, np.arange(len(FUNCTIONS))] = gains
        factors = [phrase_labels.onset_scores(table, "gain", 1.0), *graph.compile().hard_parts()]
        functions = [FUNCTION_OF[label] for label in FactorGraph(LABELS, factors).decode().labels]
        chosen = [ONSETS_OF[each] if each else NO_ONSET for each in functions]
        return graph.with_factors(phrase_labels.fresh_misfortunes()).decode(given=chosen).labels
