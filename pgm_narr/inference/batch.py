"""Many stories that differ only in their unary scores, in one kernel call. `offsets` says where each starts."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from time import perf_counter

import numpy as np

from pgm_narr.core.errors import Infeasible
from pgm_narr.core.labels import Label
from pgm_narr.factors import Unary
from pgm_narr.inference.decoders.viterbi import viterbi
from pgm_narr.inference.kernels.best_paths import best_paths
from pgm_narr.inference.kernels.forward_backward import expectations
from pgm_narr.inference.posteriors.auto import auto
from pgm_narr.inference.precision import SHARP
from pgm_narr.lattice import Backbone, Decoding, Lattice

_SCALE = 2.0**330  # weighted scores may be past the limit on a factor; a power of two changes no digit


def viterbi_batch(backbone: Backbone, unary: np.ndarray, offsets: np.ndarray) -> list[Decoding]:
    started, states = perf_counter(), len(backbone.machine(remember_label=False).final)
    stories, scores, redone = _best(backbone, unary, offsets)
    seconds = (perf_counter() - started) / max(len(unary), 1)
    found = []
    for labels, score in zip(stories, scores.tolist(), strict=True):
        stats = {"nodes": len(labels) * states, "seconds": len(labels) * seconds, "method": "viterbi"}
        found.append(Decoding(labels, score, score, True, stats))
    for story, result in redone.items():
        found[story] = replace(result, stats=found[story].stats)
    return found


def labels_batch(backbone: Backbone, unary: np.ndarray, offsets: np.ndarray) -> list[list[Label]]:
    """The labels of `viterbi_batch`. On short stories, making its results costs as much as finding them."""
    return _best(backbone, unary, offsets)[0]


def _best(
    backbone: Backbone, unary: np.ndarray, offsets: np.ndarray
) -> tuple[list[list[Label]], np.ndarray, dict[int, Decoding]]:
    scores, paths = best_paths(backbone.machine(remember_label=False), unary[:, None], offsets)
    _check_feasible(scores)
    names = backbone.labels.names(paths)
    stories = [names[start:end] for start, end in pairwise(offsets.tolist())]
    redone = {story: viterbi(lattice) for story, lattice in _rounded(backbone, unary, offsets, scores)}
    for story, result in redone.items():
        stories[story] = result.labels
    return stories, scores, redone


def marginals_batch(backbone: Backbone, unary: np.ndarray, offsets: np.ndarray) -> list[np.ndarray]:
    found = expectations(backbone.machine(remember_label=False), unary[:, None], offsets)
    _check_feasible(found.log_partition)
    marginals = found.marginals
    stories = [marginals[start:end] for start, end in pairwise(offsets.tolist())]
    for story, lattice in _rounded(backbone, unary, offsets, found.log_partition):
        stories[story] = auto(lattice).marginals
    return stories


def _rounded(
    backbone: Backbone, unary: np.ndarray, offsets: np.ndarray, scores: np.ndarray
) -> Iterator[tuple[int, Lattice]]:
    """The stories whose sums are large enough to need a second look (see `precision`)."""
    gain = unary.max(initial=0.0) + sum(each.weight * each.highest for each in backbone.automata)
    for story in np.flatnonzero(np.abs(scores) + 2 * gain * (np.diff(offsets) + 1) > SHARP).tolist():
        rows = unary[offsets[story] : offsets[story + 1]]
        factors = [Unary(rows / _SCALE, weight=_SCALE), *backbone.automata]
        yield story, Lattice(backbone.labels, factors, len(rows), backbone)


def _check_feasible(scores: np.ndarray) -> None:
    if scores.min(initial=0) == -np.inf:
        raise Infeasible(f"story {scores.argmin()}: no sequence is allowed")
