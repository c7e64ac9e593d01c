"""Running a decoder by name, or a user's own function."""

import inspect
from collections.abc import Callable
from functools import cache
from time import perf_counter
from typing import Any

from pgm_narr.core.errors import InputError, unknown
from pgm_narr.inference.decoders.astar import astar
from pgm_narr.inference.decoders.auto import auto
from pgm_narr.inference.decoders.beam import beam, greedy
from pgm_narr.inference.decoders.bp import bp
from pgm_narr.inference.decoders.dual import dual
from pgm_narr.inference.decoders.enumeration import enumerate_all
from pgm_narr.inference.decoders.exact import exact
from pgm_narr.inference.decoders.gibbs import gibbs
from pgm_narr.inference.decoders.ilp import ilp
from pgm_narr.inference.decoders.mbr import mbr
from pgm_narr.inference.decoders.viterbi import viterbi
from pgm_narr.lattice import Decoding, Lattice

Method = str | Callable[..., Any]

_BUILT_IN: tuple[Callable[..., Decoding], ...] = (auto, viterbi, exact, beam, greedy, astar, ilp, dual, bp, gibbs, mbr)
DECODERS = {decoder.__name__: decoder for decoder in _BUILT_IN} | {"enumerate": enumerate_all}


@cache
def _options(name: str) -> list[str]:
    return list(inspect.signature(DECODERS[name]).parameters)[1:]


def resolve(method: Method, options: dict[str, Any]) -> Callable[..., Any]:
    if callable(method):
        return method
    if not isinstance(method, str) or method not in DECODERS:
        raise unknown("decoder", method, DECODERS)
    for option in options:
        if option not in _options(method):
            raise unknown("option", option, _options(method) or ["none"], method)
    return DECODERS[method]


def run(method: Method, lattice: Lattice, **options: Any) -> Decoding:
    """A user's function may return a result, or just a list of label names."""
    started = perf_counter()
    result = resolve(method, options)(lattice, **options)
    if not isinstance(result, Decoding):
        place = f"the result of {getattr(method, '__name__', method)}"
        if not isinstance(labels := getattr(result, "labels", result), list | tuple):
            raise InputError(
                f"{place} is a {type(result).__name__}; return lattice.result(path), or a list of label names"
            )
        claims = {name: getattr(result, name) for name in ("upper_bound", "optimal") if hasattr(result, name)}
        result = lattice.result(lattice.labels.indices(labels, place), **claims)
    result.stats["seconds"] = perf_counter() - started
    return result
