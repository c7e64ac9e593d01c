"""The decorator for numba kernels, and a clock that stands still while they compile."""

import sys
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. Kernels check no index: their callers do."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return cast(Function, numba.njit(**options)(function))


def inlined(function: Function) -> Function:
    """A helper for kernels' inner loops, where a call that passes arrays would cost more than its work."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


class _Notice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("pgm_narr"):
            self.said = True
            print("pgm_narr: compiling kernels for this machine; later runs reuse them", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Required by numba's interface."""


_compiling = event.TimingListener()
event.register("numba:compile", _Notice())
event.register("numba:compiler_lock", _compiling)  # it is held while a kernel is compiled, or loaded from the cache


def clock() -> float:
    """Seconds, for time limits: a first call must not spend its limit on compiling, and so give a worse answer."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)
