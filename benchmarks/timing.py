"""Processor time on one thread. Import this before NumPy."""

import os
import time

import psutil

os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))


def others_seconds():
    """What the processes that this one started have used, such as the one in which HiGHS runs."""
    own = psutil.Process()
    return sum(own.cpu_times()[2:4]) + sum(sum(child.cpu_times()[:2]) for child in own.children())


def timed(work, repeats=1):
    """The answer, and the least time of several runs. Other processes add their mean."""
    others, times = others_seconds(), []
    for _ in range(repeats):
        started = time.process_time(), time.thread_time()
        answer = work()
        # The process's clock is coarse once toulbar2 has set its alarm.
        times.append(max(time.process_time() - started[0], time.thread_time() - started[1]))
    return answer, min(times) + (others_seconds() - others) / repeats
