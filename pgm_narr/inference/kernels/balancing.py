"""Coordinate descent on the bound of `Lookahead`.

At each position in turn, the lattice, the counters and the tables add up what they think of each label there, and
then share that sum out again. Once they agree, each one's best is nearer to what they can do together.
On the way, a group of states through which nothing can beat the best sequence known is struck out for good.
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import kernel
from pgm_narr.inference.kernels.max_marginals import arrive, leave, start, through
from pgm_narr.inference.kernels.messages import BEST, table_message
from pgm_narr.lattice.ends import Ends
from pgm_narr.lattice.machine import Arcs

_FIRM = 1e3  # the most that a counter insists, so that its multipliers stay finite


class Counting(NamedTuple):
    label_starts: np.ndarray  # this and the next: as in `Counters`
    of_label: np.ndarray
    multipliers: np.ndarray  # positions × counters
    futures: np.ndarray  # positions + 1 × counters × counts, under the multipliers as they were
    pasts: np.ndarray  # counters × counts: the best that each has had on its way to each count
    share: float  # of an opinion, what a counter takes


class Relaxed(NamedTuple):
    """The lattice's side of the bound."""

    local: np.ndarray  # with the multipliers and the loans as they were
    completions: np.ndarray
    lent: np.ndarray  # ends × labels: what it has had from each table; -inf for a label that cannot occur
    live: np.ndarray  # positions × groups of states


@kernel
def balance(arcs: Arcs, relaxed: Relaxed, counting: Counting, ends: Ends, floor: float) -> np.ndarray:
    """One pass, which changes the multipliers, `lent` and `live` in place.

    Returns how far each label at each position falls short of the best one there.
    """
    local, completions, lent, live = relaxed
    (reach, leaving), (length, _, n_labels) = start(arcs), local.shape
    opinions, bonus, debts = np.empty((length, n_labels)), np.empty(n_labels), np.empty(lent.shape)
    for end in range(len(lent)):
        for label in range(n_labels):
            debts[end, label] = -lent[end, label] if lent[end, label] > -np.inf else -np.inf
    for t in range(length):
        opinion, here = opinions[t], ends.by_position[ends.position_starts[t] : ends.position_starts[t + 1]]
        groups, needed = np.flatnonzero(live[t]), floor - _counters_best(counting, t)
        leave(arcs, groups, local[t], reach, leaving)
        by_group = through(arcs, groups, leaving, completions[t + 1], opinion)
        for group in groups:
            live[t, group] = by_group[group] > needed
        bonus[:] = 0.0
        for end in here:  # call in the loan, and take all that the table has to say
            for label, score in enumerate(table_message(ends, end, debts, np.int64(BEST))):
                bonus[label] += score + debts[end, label]
                opinion[label] += score + debts[end, label]
                lent[end, label] = score
        if len(counting.pasts):
            _share_with_counters(counting, t, opinion, bonus, counting.share / (1 + len(here) / 2))
        peak = -1e300
        for score in opinion:
            peak = max(peak, score)
        for label in range(n_labels):
            share, opinion[label] = (opinion[label] - peak) / (len(here) + 1), peak - opinion[label]
            for end in here:  # a table's share is 0 for the best label, and so it has nothing above 0 to add
                if share > -np.inf:
                    lent[end, label], bonus[label] = lent[end, label] - share, bonus[label] - share
                    debts[end, label] = -lent[end, label]
                else:
                    lent[end, label] = debts[end, label] = bonus[label] = -np.inf
        arrive(arcs, groups, leaving, bonus, reach)
    return opinions


@kernel
def _counters_best(counting: Counting, t: int) -> float:
    total = 0.0
    for counter, pasts in enumerate(counting.pasts):
        best = -1e300
        for count, past in enumerate(pasts):
            best = max(best, past + counting.futures[t, counter, count])
        total += best
    return total


@kernel
def _share_with_counters(counting: Counting, t: int, opinion: np.ndarray, bonus: np.ndarray, share: float) -> None:
    """Add each counter's odds to the `opinion`, and give it back a share, measured from between the two best labels."""
    label_starts, of_label, multipliers, futures, pasts, _ = counting
    n_counters, top = len(pasts), pasts.shape[1] - 1
    odds, inside, first, second = np.empty(n_counters), np.empty(n_counters), -1e300, -1e300
    for counter in range(n_counters):
        with_it = without = inside[counter] = -1e300
        for count in range(top + 1):
            with_it = max(with_it, pasts[counter, count] + futures[t + 1, counter, min(count + 1, top)])
            without = max(without, pasts[counter, count] + futures[t + 1, counter, count])
        odds[counter] = min(max(with_it - without, -_FIRM), _FIRM) + multipliers[t, counter]
    for label in range(len(opinion)):
        for entry in range(label_starts[label], label_starts[label + 1]):
            opinion[label] += odds[of_label[entry]]
        for entry in range(label_starts[label], label_starts[label + 1]):
            inside[of_label[entry]] = max(inside[of_label[entry]], opinion[label])
        first, second = max(first, opinion[label]), max(second, min(first, opinion[label]))
    middle = (first + max(second, first - _FIRM)) / 2
    for counter in range(n_counters):
        inside[counter] = share * max(inside[counter] - middle, -2 * _FIRM)
        multipliers[t, counter] += inside[counter] - odds[counter]
        for count in range(top, -1, -1):
            above = min(count + 1, top)
            pasts[counter, above] = max(pasts[counter, above], pasts[counter, count] + multipliers[t, counter])
    for label in range(len(opinion)):
        for entry in range(label_starts[label], label_starts[label + 1]):
            opinion[label] -= inside[of_label[entry]]
            bonus[label] += odds[of_label[entry]] - inside[of_label[entry]]
