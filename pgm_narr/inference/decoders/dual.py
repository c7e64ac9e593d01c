"""Dual decomposition."""

from pgm_narr.core import checks
from pgm_narr.inference.search.lookahead import Lookahead
from pgm_narr.inference.search.sweeps import Search
from pgm_narr.lattice import Decoding, Lattice

_PROGRESS = 0.05  # a pass that lowers the bound by less hands over to subgradient steps


def dual(lattice: Lattice, rounds: int = 300) -> Decoding:
    """Push the lattice, the counters and the tables to agree. That is a proof; else the bound shows the gap."""
    lattice.refuse("dual", lattice.opaque)
    search, relaxed = Search(lattice), Lookahead(lattice)
    balancing = bool(lattice.counts or lattice.tables)
    for _ in range(checks.whole(rounds, "rounds")):
        search.nodes += lattice.length * lattice.n_states
        search.offer(lattice.score_paths(relaxed.path[None]), relaxed.path[None])
        if balancing and relaxed.bound > search.floor:
            balancing = relaxed.balance() > _PROGRESS
        elif not relaxed.step(search.floor):
            break
    if relaxed.bound > search.floor:  # balancing leaves ties that only the counts and tables can break
        search.sweep(1, False, relaxed)
    return search.results(relaxed.bound, "dual", "use 'exact'")[0]
