"""The default decoder, which picks its method by the shapes of the factors."""

import math
from contextlib import suppress

from pgm_narr.core import checks
from pgm_narr.core.errors import LimitError, SearchFailed, Unsupported
from pgm_narr.core.jit import clock
from pgm_narr.factors import Automaton, Global, Pairwise
from pgm_narr.inference import trellis
from pgm_narr.inference.decoders.exact import exact
from pgm_narr.inference.decoders.ilp import ilp
from pgm_narr.inference.decoders.viterbi import viterbi
from pgm_narr.inference.folding import fold_counts, unfold_counts
from pgm_narr.inference.precision import settled
from pgm_narr.inference.search.assignment import best_assignment
from pgm_narr.lattice import Decoding, Lattice

_NODES, _NODES_WITH_TABLES = 10_000_000, 30_000_000
_NODES_WITHOUT_A_BOUND = 1_000_000  # no proof short of enumeration is possible, so more would seldom pay
_NODES_BEFORE_A_SURE_METHOD = 100_000
_LONG = 200  # positions; past it a search's many small gaps add up, and dynamic programming is the quicker


def auto(lattice: Lattice, time_limit: float | None = 20.0, node_limit: int | None = None) -> Decoding:
    """The quickest method that proves its answer, or else a search under limits. `stats["method"]` names it.

    The node limit normally binds first, so that the answer does not depend on the machine.
    """
    deadline, lattice = clock() + checks.seconds(time_limit), unfold_counts(lattice)
    if lattice.counts and (path := best_assignment(lattice)) is not None:
        return settled(lattice, [lattice.result(path, optimal=True, nodes=lattice.unary.size, method="assignment")])[0]
    try:
        if not lattice.counts and not lattice.leaves:
            return _by("viterbi", viterbi(lattice))
        return _search(lattice, deadline, node_limit)
    except LimitError:  # the integer program makes no intersection
        with suppress(LimitError, Unsupported):
            return _by("ilp", ilp(lattice, _left(deadline)))
        raise


def _search(lattice: Lattice, deadline: float, node_limit: int | None) -> Decoding:
    if node_limit is not None:
        return _by("exact", exact(lattice, _left(deadline), node_limit))
    if lattice.opaque:
        unbounded = any(isinstance(each, Global) and each.upper_bound == math.inf for each in lattice.opaque)
        return _search(lattice, deadline, _NODES_WITHOUT_A_BOUND if unbounded else _NODES)
    if lattice.length > _LONG and (found := _composed(lattice)):
        return found
    has_order = any(isinstance(each, Automaton | Pairwise) for each in lattice.factors)
    suits_ilp = not has_order and not lattice.tables  # its relaxation is then nearly tight
    first, nodes = None, _NODES_WITH_TABLES if lattice.tables else _NODES
    with suppress(SearchFailed):
        first = _search(lattice, deadline, _NODES_BEFORE_A_SURE_METHOD if suits_ilp else nodes)
    if first and (first.optimal or not _left(deadline)):
        return first
    if found := _composed(lattice):
        return found
    if first and not suits_ilp:
        return first
    try:
        second = _by("ilp", ilp(lattice, _left(deadline)))
    except (SearchFailed, LimitError):
        return first or _search(lattice, deadline, _NODES)
    return second if not first or second.optimal or second.score > first.score else first


def _composed(lattice: Lattice) -> Decoding | None:
    """Dynamic programming with the counts and tables in its states, if that fits."""
    folded = fold_counts(lattice)
    if folded.counts or (arcs := trellis.count_arcs(folded)) == math.inf:
        return None
    if not folded.tables:
        return _by("viterbi", viterbi(folded))
    found = lattice.result(trellis.Trellis.of(folded).best(), optimal=True, nodes=arcs // len(lattice.labels))
    return _by("trellis", settled(lattice, [found])[0])


def _left(deadline: float) -> float:
    return max(deadline - clock(), 0.0)


def _by(method: str, result: Decoding) -> Decoding:
    result.stats["method"] = method
    return result
