"""Algorithms, one to a file: plain functions of a `Lattice`."""

from pgm_narr.inference.decoders.exact import top_k
from pgm_narr.inference.dispatch import DECODERS, POSTERIORS, Method, posterior, run
from pgm_narr.inference.posteriors.auto import sample
from pgm_narr.lattice import Decoding, Posterior, Samples

__all__ = [
    "DECODERS",
    "POSTERIORS",
    "Decoding",
    "Method",
    "Posterior",
    "Samples",
    "posterior",
    "run",
    "sample",
    "top_k",
]
