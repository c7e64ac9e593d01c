"""Running an algorithm by name, or a user's own function."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from time import perf_counter
from typing import Any

from pgm_narr.core.errors import InputError, located, unknown
from pgm_narr.inference.decoders import astar, auto, beam, bp, dual, enumeration, exact, gibbs, ilp, mbr, viterbi
from pgm_narr.inference.posteriors import auto as auto_posterior
from pgm_narr.inference.posteriors import bp as bp_posterior
from pgm_narr.inference.posteriors import exact as exact_posterior
from pgm_narr.inference.posteriors import gibbs as gibbs_posterior
from pgm_narr.inference.posteriors import mean_field, particles
from pgm_narr.lattice import Decoding, Lattice, Posterior

Method = str | Callable[..., Any]

DECODERS: dict[str, Callable[..., Decoding]] = {
    "auto": auto.auto,
    "viterbi": viterbi.viterbi,
    "exact": exact.exact,
    "beam": beam.beam,
    "greedy": beam.greedy,
    "astar": astar.astar,
    "ilp": ilp.ilp,
    "dual": dual.dual,
    "bp": bp.bp,
    "gibbs": gibbs.gibbs,
    "mbr": mbr.mbr,
    "enumerate": enumeration.enumerate_all,
}
POSTERIORS: dict[str, Callable[..., Posterior]] = {
    "auto": auto_posterior.auto,
    "exact": exact_posterior.exact,
    "particles": particles.particles,
    "bp": bp_posterior.bp,
    "mean_field": mean_field.mean_field,
    "gibbs": gibbs_posterior.gibbs,
}


@cache
def _options(algorithm: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(algorithm).parameters)[1:]


def resolve(
    method: Method, options: Mapping[str, Any], known: Mapping[str, Callable[..., Any]] = DECODERS
) -> Callable[..., Any]:
    if callable(method):
        return method
    if not isinstance(method, str) or method not in known:
        raise unknown("decoder" if known is DECODERS else "marginal algorithm", method, known)
    for option in options:
        if option not in _options(known[method]):
            raise unknown("option", option, _options(known[method]) or ["none"], method)
    return known[method]


def posterior(lattice: Lattice, method: Method = "auto", **options: Any) -> Posterior:
    """A user's function may return a result, or just the marginals."""
    started = perf_counter()
    result = resolve(method, options, POSTERIORS)(lattice, **options)
    if callable(method):
        with located(f"the result of {getattr(method, '__name__', method)}"):
            checked = lattice.estimate(getattr(result, "marginals", result))
        result = replace(result, marginals=checked.marginals) if isinstance(result, Posterior) else checked
    result.stats["seconds"] = perf_counter() - started
    return result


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
