"""Loopy max-product belief propagation on the uncomposed factor graph."""

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.errors import InputError, SearchFailed
from pgm_narr.factors import Global
from pgm_narr.inference.kernels.best_paths import best_path
from pgm_narr.inference.kernels.count_messages import count_messages, log_odds
from pgm_narr.lattice import Decoding, Lattice


def bp(lattice: Lattice, rounds: int = 30, damping: float = 0.5) -> Decoding:
    """Factors exchange max-marginals, so no intersection is made. Right with one automaton; a heuristic with more."""
    lattice.refuse("bp", [factor for factor in lattice.leaves if isinstance(factor, Global)])
    if not 0 < damping < 1:
        raise InputError(f"damping must lie between 0 and 1, not {damping!r}")
    parts, counters = lattice.parts(), lattice.counters
    messages = np.zeros((len(parts), *lattice.unary.shape))
    odds = np.zeros((lattice.length, len(counters)))
    paths = []
    for _ in range(checks.whole(rounds, "rounds")):
        own = lattice.unary + odds @ counters.counted
        for number, part in enumerate(parts):
            others = own + np.delete(messages, number, axis=0).sum(axis=0)
            path, message = _max_marginals(lattice, part, others)
            messages[number] = damping * messages[number] + (1 - damping) * message
            paths.append(path)
        beliefs = own + messages.sum(axis=0)
        paths.append(beliefs.argmax(axis=1))
        incoming = log_odds(beliefs, counters.counted, np.maximum) - odds
        odds = damping * odds + (1 - damping) * count_messages(counters.table, incoming, np.maximum)[0]
    scores = lattice.score_paths(paths)
    if scores.max() == -np.inf:
        raise SearchFailed("bp found no allowed sequence, though one may exist; use 'exact' or 'ilp'")
    return lattice.result(paths[scores.argmax()], nodes=rounds * lattice.length * sum(part.n_states for part in parts))


def _max_marginals(lattice: Lattice, part: Lattice, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One factor's best path, and its best score with each label at each position, less what others said of that."""
    completions, path = best_path(part.machine, part.local + others[:, None, :])
    if completions[0, part.start] == -np.inf:
        raise lattice.infeasible()
    message, reach = np.empty(others.shape), np.where(np.arange(part.n_states) == part.start, 0.0, -np.inf)
    for t in range(part.length):
        arcs = reach[:, None] + part.arc_scores(t)
        message[t] = (arcs + completions[t + 1][part.next_state]).max(axis=0)
        reach = np.full(part.n_states, -np.inf)
        np.maximum.at(reach, part.next_state.ravel(), (arcs + others[t]).ravel())
    return path, message - message.max(axis=1, keepdims=True)
