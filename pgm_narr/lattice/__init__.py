"""Compiling factors into the lattice that algorithms work on."""

from pgm_narr.lattice.backbone import Backbone
from pgm_narr.lattice.lattice import Lattice
from pgm_narr.lattice.results import Decoding, Posterior, Samples

__all__ = ["Backbone", "Decoding", "Lattice", "Posterior", "Samples"]
