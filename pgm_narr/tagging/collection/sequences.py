"""Measures on sequences of labels: alignment, fit to an order, and the runs that recur."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from math import prod

import numpy as np

Codes = Sequence[int]  # labels by their rank in the scheme


def similarities(sequences: Sequence[Codes]) -> np.ndarray:
    """For each two, the share of their labels that line up in order: 2 × longest common subsequence / both lengths."""
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cdist

    words = ["".join(map(chr, each)) for each in sequences]
    shares = cdist(words, words, scorer=Indel.normalized_similarity, dtype=np.float64)
    shares[[not each for each in words]] = 0  # two tales without a function have nothing in common
    np.fill_diagonal(shares, 1)
    return shares


def aligned(first: Codes, second: Codes) -> Iterator[tuple[int | None, int | None]]:
    """The columns of the best alignment; None stands against a label that the other lacks."""
    from rapidfuzz.distance import Indel

    for step in Indel.opcodes(first, second):
        ours, theirs = first[step.src_start : step.src_end], second[step.dest_start : step.dest_end]
        yield from zip_longest(ours, theirs)  # a step matches, deletes or inserts


def order_fit(moves: Sequence[Codes]) -> float | None:
    """The largest share of the labels that stands in the scheme's order, each move by itself."""
    from rapidfuzz.distance import LCSseq

    total = sum(map(len, moves))
    return sum(LCSseq.similarity(move, sorted(move)) for move in moves) / total if total else None


def label_runs(tales: Sequence[Sequence[Codes]], length: int) -> Iterator[tuple[tuple[int, ...], int, int, float]]:
    """Each run of labels within a move: the tales that have it, its count, and that over what chance would give."""
    found = [[tuple(move[at : at + length]) for move in tale for at in range(len(move) - length + 1)] for tale in tales]
    times = Counter(run for own in found for run in own)
    singles = Counter(code for tale in tales for move in tale for code in move)
    places, labels = times.total(), singles.total()
    for run, count in Counter(run for own in found for run in dict.fromkeys(own)).items():
        yield run, count, times[run], times[run] / (places * prod(singles[code] / labels for code in run))
