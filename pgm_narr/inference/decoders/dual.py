"""Dual decomposition."""

from pgm_narr.core import checks
from pgm_narr.inference.search.lookahead import Lookahead
from pgm_narr.inference.search.sweeps import Search
from pgm_narr.lattice import Decoding, Lattice


def dual(lattice: Lattice, rounds: int = 300) -> Decoding:
    """Push the lattice, the counters and the tables to agree. That is a proof; else the bound shows the gap."""
    lattice.refuse("dual", lattice.opaque)
    search, relaxed = Search(lattice), Lookahead(lattice)
    for _ in range(checks.whole(rounds, "rounds")):
        search.nodes += lattice.length * lattice.n_states
        search.offer(lattice.score_paths(relaxed.path[None]), relaxed.path[None])
        if not relaxed.step(search.floor):
            break
    if lattice.tables:  # balancing leaves ties that only the tables can break
        search.sweep(1, False, relaxed)
    return search.results(relaxed.bound, "dual", "use 'exact'")[0]
