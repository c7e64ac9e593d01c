"""The default decoder."""

import math

from pgm_narr.factors import Global
from pgm_narr.inference.decoders.exact import exact
from pgm_narr.inference.decoders.viterbi import viterbi
from pgm_narr.lattice import Decoding, Lattice

_NODES = 10_000_000
_NODES_WITHOUT_A_BOUND = 1_000_000  # no proof short of enumeration is possible, so more would seldom pay


def auto(lattice: Lattice, time_limit: float | None = 20.0, node_limit: int | None = None) -> Decoding:
    """Viterbi where the factors allow it, and else exact search under limits.

    The node limit normally binds first, so that the answer does not depend on the machine.
    """
    if not lattice.counts and not lattice.leaves:
        return viterbi(lattice)
    if node_limit is None:
        unbounded = any(isinstance(each, Global) and each.upper_bound == math.inf for each in lattice.leaves)
        node_limit = _NODES_WITHOUT_A_BOUND if unbounded else _NODES
    return exact(lattice, time_limit, node_limit)
