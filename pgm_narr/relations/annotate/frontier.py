"""Choose every clause's partner at once, under the right frontier: a clause may be joined only to one that is open.

A link closes the clauses that it passes over, so arcs never cross. A series of events or items stays open at its first
member, which stands for the whole series: that is where GUM joins the later ones.

On the engine, a position is a clause, and a label says how far back its partner is. The frontier is an automaton whose
state is the set of open clauses among the last few.
"""

from functools import cache

import numpy as np

from pgm_narr.factors import Automaton, Unary
from pgm_narr.graph import FactorGraph

WINDOW = 10  # clauses; every partner beyond it shares one label
LABELS = [f"{back} back" for back in [*range(1, WINDOW + 1), "far"]]


@cache
def right_frontier() -> Automaton:
    """Bit i of a state says whether the clause i + 2 back is open. The last clause always is."""
    are_open = (np.arange(2 ** (WINDOW - 1))[:, None] << 1) | 1
    passed = np.arange(len(LABELS))
    is_allowed = (passed == WINDOW) | ((are_open >> passed) & 1 == 1)
    next_state = (are_open >> passed << passed) % len(are_open)
    return Automaton(next_state, np.where(is_allowed, 0.0, -np.inf), labels=LABELS, name="right frontier")


def choose_partners(scores: np.ndarray) -> list[int]:
    """For each clause but the first. `scores` is those clauses × how many lie between a clause and its partner."""
    table = np.column_stack([scores[:, :WINDOW], scores[:, WINDOW:].max(axis=1)])
    graph = FactorGraph(LABELS, [Unary(table, name="links"), right_frontier()])
    partners, still_open = [], [0]
    for row, label in enumerate(graph.decode().labels):
        passed = LABELS.index(label)
        if passed == WINDOW:  # the automaton does not know which far clauses are open
            options = row - np.array(still_open[-scores.shape[1] :])
            options = options[options < scores.shape[1]]
            passed = int(options[scores[row, options].argmax()])
        partners.append(row - passed)
        while still_open[-1] > partners[-1]:
            still_open.pop()
        still_open.append(row + 1)
    return partners
