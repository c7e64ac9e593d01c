"""Beam search."""

from pgm_narr.core import checks, limits
from pgm_narr.inference.kernels.growth import unpacked
from pgm_narr.inference.search.lookahead import Lookahead
from pgm_narr.inference.search.sweeps import Search
from pgm_narr.lattice import Decoding, Lattice


def beam(
    lattice: Lattice, width: int = 10_000, merge: bool = False, lookahead: bool = False, trace: bool = False
) -> Decoding:
    """Keep the `width` best prefixes at each position; ties go to the earlier prefix, then the earlier label.

    By default it is the thesis's beam: counts and global factors only rescore the survivors at the end. `merge` keeps
    one prefix for each state, set of counts and labels of open tables. `lookahead` ranks prefixes by a bound on their
    best completion, and so can report an upper bound. With `trace`, `stats["survivors"]` has each position's (parent
    rows, label numbers).
    """
    width = checks.whole(width, "width", limit="BEAM_WIDTH")
    limits.check("LATTICE_CELLS", width * lattice.length, f"a beam of {width:,} over {lattice.length:,} positions")
    search = Search(lattice)
    lost = search.sweep(width, merge, Lookahead(lattice) if lookahead else None)
    result = search.results(lost, f"the beam of {width:,}", "widen it, or use 'exact'", width=width)[0]
    if trace:
        result.stats["survivors"] = [unpacked(links) for links in search.prefixes.links]
    return result


def greedy(lattice: Lattice) -> Decoding:
    """Take the best next label at each position, and never look back: a beam of one."""
    return beam(lattice, width=1)
