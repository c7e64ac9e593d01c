import time

import numpy as np
from numba import njit

from pgm_narr.core.jit import clock


def test_compiling_a_kernel_does_not_count_towards_a_time_limit():
    started, wall = clock(), time.perf_counter()
    njit(lambda values: values.sum())(np.ones(2))
    assert clock() - started < (time.perf_counter() - wall) / 2
