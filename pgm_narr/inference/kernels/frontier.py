"""Kernels that grow a set of prefixes by one position. `Prefixes` drives them.

A prefix is a score and a key: its automaton state, then its packed counts (see `Counters`).
"""

import numpy as np

from pgm_narr.core.jit import inlined, kernel
from pgm_narr.inference.kernels.simd import above, lowest_bit

LABEL_BITS = 32  # a child's link holds its parent's row, then its label


def unpacked(links: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Parents' rows and labels."""
    return links >> LABEL_BITS, links & ((1 << LABEL_BITS) - 1)


@inlined
def count_of(keys: np.ndarray, row: int, fields: np.ndarray, counter: int) -> int:
    return (keys[row, np.uint64(fields[counter, 0])] >> fields[counter, 1]) & fields[counter, 2]


@kernel
def children(
    scores: np.ndarray,
    keys: np.ndarray,
    parent: int,
    stride: int,
    cut: float,
    local: np.ndarray,
    completions: np.ndarray,
    count_bounds: np.ndarray,
    next_state: np.ndarray,
    weights: np.ndarray,
    context: np.ndarray,
    group: np.ndarray,
    fields: np.ndarray,
    label_starts: np.ndarray,
    of_label: np.ndarray,
    onward: np.ndarray,
    bounds: np.ndarray,
    links: np.ndarray,
    size: int,
) -> tuple[int, int]:
    """Append the children whose bound is above `cut`, from `parent` on, until the buffer is full.

    A child's bound is its score, plus the best completion of its state, plus the best that each counter can still get.
    `onward` is scratch space: a row for each group of states, and one more. Returns the next parent and the new size.
    """
    n_labels, n_counters = local.shape[1], len(count_bounds)
    adjusted, gains = len(onward) - 1, np.empty(n_counters)
    ready = np.zeros(adjusted, np.bool_)
    while parent < len(scores) and size + n_labels < len(bounds):
        state, base = np.uint64(keys[parent, 0]), scores[parent]
        row = np.uint64(group[state])
        if not ready[row]:
            ready[row] = True
            for label in range(n_labels):
                onward[row, label] = local[context[state], label] + completions[next_state[state, label]]
        if n_counters:
            urgent = 0  # counters that are lost unless this very label counts towards them
            for counter in range(n_counters):
                count = count_of(keys, parent, fields, counter)
                stay = count_bounds[counter, np.uint64(count)]
                gains[counter] = count_bounds[counter, np.uint64(min(count + 1, fields[counter, 3]))]
                if stay > -np.inf:
                    base += stay
                    gains[counter] -= stay
                else:
                    urgent += 1
            for label in range(n_labels):
                value, unmet = onward[row, label], urgent
                for entry in range(label_starts[label], label_starts[label + 1]):
                    counter = of_label[entry]
                    value += gains[counter]
                    if urgent and count_bounds[counter, count_of(keys, parent, fields, counter)] == -np.inf:
                        unmet -= 1
                onward[adjusted, label] = -np.inf if unmet else value
            row = np.uint64(adjusted)
        first = 0
        while first < n_labels:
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
def extend(
    scores: np.ndarray,
    keys: np.ndarray,
    links: np.ndarray,
    local: np.ndarray,
    next_state: np.ndarray,
    weights: np.ndarray,
    context: np.ndarray,
    fields: np.ndarray,
    label_starts: np.ndarray,
    of_label: np.ndarray,
    new_scores: np.ndarray,
    new_keys: np.ndarray,
) -> None:
    """The score and key of each child."""
    for child in range(len(links)):
        parent, label = np.uint32(links[child] >> LABEL_BITS), np.uint32(links[child])
        state = np.uint64(keys[parent, 0])
        new_scores[child] = scores[parent] + (weights[state, label] + local[context[state], label])
        new_keys[child, 0] = next_state[state, label]
    for word in range(1, keys.shape[1]):
        for child in range(len(links)):
            new_keys[child, word] = keys[np.uint32(links[child] >> LABEL_BITS), word]
    for child in range(len(links) if len(fields) else 0):
        label = np.uint32(links[child])
        entry = label_starts[label]
        while entry < label_starts[label + np.uint32(1)]:
            counter = of_label[entry]
            below_cap = count_of(new_keys, child, fields, counter) < fields[counter, 3]
            new_keys[child, np.uint64(fields[counter, 0])] += below_cap << fields[counter, 1]
            entry += np.uint32(1)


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
