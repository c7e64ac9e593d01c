"""Kernels that grow a set of prefixes by one position. `Prefixes` drives them.

A prefix is a score and a key. The key is a few words: the automaton's state, then the packed counts (see `Counters`),
then the labels that open tables have read so far. Prefixes with equal keys have the same futures.
"""

from typing import NamedTuple

import numpy as np

from pgm_narr.core.jit import inlined, kernel
from pgm_narr.inference.kernels.simd import above, lowest_bit

LABEL_BITS = 32  # a child's link holds its parent's row, then its label


class Space(NamedTuple):
    """All that is fixed during a sweep. It is flat because numba takes nested tuples slowly."""

    local: np.ndarray
    next_state: np.ndarray  # this and the next three: as in `Machine`
    weights: np.ndarray
    context: np.ndarray
    group: np.ndarray
    fields: np.ndarray  # this and the next two: as in `Counters`
    label_starts: np.ndarray
    of_label: np.ndarray
    reads: np.ndarray  # for each end of a table, by position: its memory's word, shift and mask; first row; is it last
    read_starts: np.ndarray  # positions + 1
    gains: np.ndarray  # what each label gains at an end: a row for each content of its memory
    onward: np.ndarray  # scratch: a padded row for each group of states, and one more


Parents = tuple[np.ndarray, np.ndarray]  # scores and keys
Future = tuple[np.ndarray, np.ndarray]  # at the next position: a value for each state, and for each counter's count
Children = tuple[np.ndarray, np.ndarray]  # bounds and links


def unpacked(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Parents' rows and labels."""
    return links >> LABEL_BITS, links & ((1 << LABEL_BITS) - 1)


@inlined
def _field(keys: np.ndarray, row: int, fields: np.ndarray, field: int) -> int:
    return (keys[row, np.uint64(fields[field, 0])] >> fields[field, 1]) & fields[field, 2]


@inlined
def _weigh_counts(
    keys: np.ndarray, parent: int, fields: np.ndarray, count_bounds: np.ndarray, rises: np.ndarray
) -> tuple[float, int]:
    """Fill in what each counter gains by counting. Returns their sum if none does, and how many are lost unless so."""
    total, urgent = 0.0, 0
    for counter in range(len(rises)):
        count = _field(keys, parent, fields, counter)
        stay = count_bounds[counter, np.uint64(count)]
        rises[counter] = count_bounds[counter, np.uint64(min(count + 1, fields[counter, 3]))]
        if stay > -np.inf:
            total += stay
            rises[counter] -= stay
        else:
            urgent += 1
    return total, urgent


@kernel
def children(
    space: Space,
    t: int,
    parents: Parents,
    future: Future,
    cut: float,
    stride: int,
    found: Children,
    at: tuple[int, int],
) -> tuple[int, int]:
    """Append the children whose bound is above `cut`, until `found` is full. `at` is the next parent and free slot.

    A child's bound is its score, plus the best completion of its state, plus the best that each counter can still get.
    Returns the new `at`.
    """
    local, next_state, weights, context, group, fields, label_starts, of_label, reads, starts, gains, onward = space
    (scores, keys), (completions, count_bounds), (bounds, links), (parent, size) = parents, future, found, at
    n_labels, own = local.shape[2], np.uint64(len(onward) - 1)
    first_read, last_read = starts[t], starts[t + 1]
    rises, ready = np.empty(len(count_bounds)), np.zeros(len(onward), np.bool_)
    while parent < len(scores) and size + n_labels < len(bounds):
        state, base = np.uint64(keys[parent, 0]), scores[parent]
        row = np.uint64(group[state])
        if not ready[row]:  # what the states of a group share
            ready[row] = True
            for label in range(n_labels):
                onward[row, label] = local[t, context[state], label] + completions[next_state[state, label]]
        if len(rises):  # what this parent's counts add
            staying, urgent = _weigh_counts(keys, parent, fields, count_bounds, rises)
            for label in range(n_labels):
                value, unmet = onward[row, label], urgent
                for entry in range(label_starts[label], label_starts[label + 1]):
                    counter = of_label[entry]
                    value += rises[counter]
                    if urgent and count_bounds[counter, _field(keys, parent, fields, counter)] == -np.inf:
                        unmet -= 1
                onward[own, label] = -np.inf if unmet else value
            row, base = own, base + staying
        for read in range(first_read, last_read):  # and its open tables
            line = np.uint64(reads[read, 3] + _field(keys, parent, reads, read))
            for label in range(n_labels):
                onward[own, label] = onward[row, label] + gains[line, label]
            row = own
        first = 0
        while first < n_labels:  # 64 labels at a time
            passing = above(weights, state, onward, row, first, base, cut)
            blind = 2  # most parents have two children at most, and writing two unasked is cheaper than a branch
            while passing | (blind > 0):
                child, slot = np.uint64(first) + lowest_bit(passing | (passing == 0)), np.uint64(size)
                bounds[slot] = base + (weights[state, child] + onward[row, child])
                links[slot] = parent << LABEL_BITS | np.int64(child)
                size += passing != 0
                passing &= passing - 1
                blind -= 1
            first += 64
        parent += stride
    return parent, size


@kernel
def extend(space: Space, t: int, parents: Parents, links: np.ndarray, grown: Parents) -> None:
    """The score and key of each child."""
    local, next_state, weights, context, _, fields, label_starts, of_label, reads, read_starts, gains, _ = space
    (scores, keys), (new_scores, new_keys), here = parents, grown, local[t]
    for child in range(len(links)):
        parent, label = np.uint32(links[child] >> LABEL_BITS), np.uint32(links[child])
        state = np.uint64(keys[parent, 0])
        new_scores[child] = scores[parent] + (weights[state, label] + here[context[state], label])
        new_keys[child, 0] = next_state[state, label]
    for word in range(1, keys.shape[1]):
        for child in range(len(links)):
            new_keys[child, word] = keys[np.uint32(links[child] >> LABEL_BITS), word]
    for child in range(len(links) if len(fields) else 0):
        label = np.uint32(links[child])
        entry = label_starts[label]
        while entry < label_starts[label + np.uint32(1)]:
            counter = of_label[entry]
            below_cap = _field(new_keys, child, fields, counter) < fields[counter, 3]
            new_keys[child, np.uint64(fields[counter, 0])] += below_cap << fields[counter, 1]
            entry += np.uint32(1)
    for read in range(read_starts[t], read_starts[t + 1]):
        for child in range(len(links)):
            label, memory = np.uint32(links[child]), _field(new_keys, child, reads, read)
            new_scores[child] += gains[reads[read, 3] + memory, label]
            kept = 0 if reads[read, 4] else memory * local.shape[2] + label
            new_keys[child, reads[read, 0]] += (kept - memory) << reads[read, 1]


@kernel
def merge_equal(keys: np.ndarray, bounds: np.ndarray, links: np.ndarray) -> int:
    """Keep the best of the children with each key, in place, and return how many are left."""
    bits = 1
    while 1 << bits < 2 * len(keys):
        bits += 1
    slots = np.zeros(1 << bits, np.int32)  # open addressing; a kept child's number + 1
    size = 0
    for child in range(len(keys)):
        mixed = 0
        for word in range(keys.shape[1]):
            mixed = (mixed ^ (mixed >> 29) ^ keys[child, word]) * 0x2545F4914F6CDD1D
        slot = (mixed >> (63 - bits)) & (len(slots) - 1)
        while slots[slot]:
            differs = 0
            for word in range(keys.shape[1]):
                differs |= keys[slots[slot] - 1, word] ^ keys[child, word]
            if not differs:
                break
            slot = (slot + 1) & (len(slots) - 1)
        kept = slots[slot] - 1
        if kept < 0:
            for word in range(keys.shape[1]):
                keys[size, word] = keys[child, word]
            bounds[size], links[size] = bounds[child], links[child]
            size += 1
            slots[slot] = size
        elif bounds[child] > bounds[kept]:
            bounds[kept], links[kept] = bounds[child], links[child]
    return size


@kernel
def keep_best(bounds: np.ndarray, links: np.ndarray, width: int, cut: float) -> None:
    """Move to the front the `width` children at or above `cut`, in their order; of those tied at it, the earliest."""
    ties = width
    for child in range(len(bounds)):
        ties -= bounds[child] > cut
    size = 0
    for child in range(len(bounds)):
        bound = bounds[child]
        bounds[np.uint64(size)], links[np.uint64(size)] = bound, links[child]
        tied = (bound == cut) & (ties > 0)
        ties -= tied
        size += (bound > cut) | tied


@kernel
def finish(scores: np.ndarray, keys: np.ndarray, final: np.ndarray, table: np.ndarray, fields: np.ndarray) -> None:
    """Add the final weights and the counts' scores to whole sequences."""
    for row in range(len(scores)):
        scores[row] += final[keys[row, 0]]
    for counter in range(len(table)):
        word, shift, mask, by_count = fields[counter, 0], fields[counter, 1], fields[counter, 2], table[counter]
        for row in range(len(scores)):
            scores[row] += by_count[np.uint64((keys[row, np.uint64(word)] >> shift) & mask)]


@kernel
def trace(links: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The labels of these survivors. `links` has every position's survivors, which begin at `starts`."""
    paths, rows = np.empty((len(rows), len(starts) - 1), np.int32), rows.copy()
    for t in range(paths.shape[1] - 1, -1, -1):
        for each in range(len(rows)):
            link = links[starts[t] + rows[each]]
            rows[each], paths[each, t] = link >> LABEL_BITS, np.uint32(link)
    return paths
