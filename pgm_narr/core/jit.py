"""The decorator for numba kernels."""

import sys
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


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("pgm_narr"):
            self.said = True
            print("pgm_narr: compiling kernels for this machine; later runs reuse them", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        """Required by numba's interface."""


event.register("numba:compile", _CompileNotice())
