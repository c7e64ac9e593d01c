from itertools import product

import numpy as np
import pytest

from pgm_narr.relations.annotate.frontier import choose_partners


def drawn(seed, count, reach=48):
    scores = np.random.default_rng(seed).normal(size=(count, reach))
    scores[np.arange(count)[:, None] < np.arange(reach)] = -np.inf
    return scores


def is_allowed(partners):
    still_open = {0}
    for number, partner in enumerate(partners, 1):
        if partner not in still_open:
            return False
        still_open = {each for each in still_open if each <= partner} | {number}
    return True


@pytest.mark.parametrize("seed", range(10))
def test_the_choice_is_the_best_of_all_allowed_structures(seed):
    scores = drawn(seed, 7)

    def total(partners):
        return sum(scores[row, row - partner] for row, partner in enumerate(partners))

    structures = product(*map(range, range(1, 8)))
    assert choose_partners(scores) == list(max(filter(is_allowed, structures), key=total))


def test_partners_beyond_the_automaton_s_window_are_open_too():
    partners = choose_partners(drawn(0, 300))
    assert is_allowed(partners)
    assert max(number - partner for number, partner in enumerate(partners, 1)) > 10
