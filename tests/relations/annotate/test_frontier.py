from itertools import product

import numpy as np
import pytest

from pgm_narr.relations.annotate.frontier import KINDS, choose_partners


def drawn(seed, count, reach=48, spread=1.0):
    scores = np.random.default_rng(seed).normal(0, spread, (count, reach, 2))
    scores[np.arange(count)[:, None] < np.arange(reach)] = -np.inf
    return scores


def is_allowed(links, frontier):
    still_open = {0}
    for number, (partner, kind) in enumerate(links, 1):
        if frontier != "none" and partner not in still_open:
            return False
        closes = frontier == "strict" and kind == "coordinating"
        still_open = {each for each in still_open if each <= partner - closes} | {number}
    return True


@pytest.mark.parametrize("frontier", ["series", "strict", "none"])
@pytest.mark.parametrize("seed", range(5))
def test_the_choice_is_the_best_of_all_allowed_structures(frontier, seed):
    scores = drawn(seed, 5)

    def total(links):
        return sum(scores[row, row - partner, KINDS.index(kind)] for row, (partner, kind) in enumerate(links))

    structures = product(*(product(range(number), KINDS) for number in range(1, 6)))
    best = max((links for links in structures if is_allowed(links, frontier)), key=total)
    assert choose_partners(scores, frontier) == list(best)


@pytest.mark.parametrize("frontier", ["series", "strict"])
def test_partners_beyond_the_automaton_s_window_are_open_too(frontier):
    links = choose_partners(drawn(0, 300), frontier)
    assert is_allowed(links, frontier)
    assert max(number - partner for number, (partner, _) in enumerate(links, 1)) > 10
