"""Choose every clause's partner at once, under the right frontier: a clause may be joined only to one that is open.

A link closes the clauses that it passes over. In SDRT a subordinating relation keeps its partner open, and a
coordinating one closes it too: that is "strict". Under "series" the partner stays open and stands for the whole series,
which is how GUM joins a third event or item: to the first.

On the engine, a position is a clause, and a label says how far back its partner is and which kind of relation joins
them. The frontier is an automaton whose state is the set of open clauses among the last few.
"""

from functools import cache

import numpy as np

from pgm_narr.factors import Automaton, Unary
from pgm_narr.graph import FactorGraph

FRONTIERS = ("series", "strict", "none")
KINDS = ("subordinating", "coordinating")
WINDOW = 10  # clauses; every partner beyond it shares one label
LABELS = [f"{back} back, {kind}" for back in [*range(1, WINDOW + 1), "far"] for kind in KINDS]


@cache
def right_frontier(strict: bool) -> Automaton:
    """Bit i of a state says whether the clause i + 2 back is open. The last clause always is."""
    are_open = (np.arange(2 ** (WINDOW - 1))[:, None] << 1) | 1
    steps, coordinates = np.divmod(np.arange(len(LABELS)), len(KINDS))
    closed = steps + coordinates * strict
    is_allowed = (steps == WINDOW) | ((are_open >> steps) & 1 == 1)
    next_state = (are_open >> closed << closed) % len(are_open)
    return Automaton(next_state, np.where(is_allowed, 0.0, -np.inf), labels=LABELS, name="right frontier")


def partner_graph(scores: np.ndarray, frontier: str) -> FactorGraph:
    """`scores` is clauses × how many lie between a clause and its partner × `KINDS`, without the first clause."""
    table = np.concatenate([scores[:, :WINDOW], scores[:, WINDOW:].max(axis=1, keepdims=True)], axis=1)
    factors = [Unary(table.reshape(len(scores), len(LABELS)), name="links")]
    return FactorGraph(LABELS, factors if frontier == "none" else [*factors, right_frontier(frontier == "strict")])


def choose_partners(scores: np.ndarray, frontier: str) -> list[tuple[int, str]]:
    """The partner's number and the kind of relation, for each clause but the first."""
    chosen, still_open = [], [0]
    for number, label in enumerate(partner_graph(scores, frontier).decode().labels, 1):
        steps, kind = divmod(LABELS.index(label), len(KINDS))
        if steps == WINDOW:  # the automaton does not know which far clauses are open
            within_reach = [number - 1 - each for each in still_open[-scores.shape[1] :]]
            options = [each for each in within_reach if each < scores.shape[1]]
            steps = max(options, key=lambda each: scores[number - 1, each, kind])
        partner = number - 1 - steps
        chosen.append((partner, KINDS[kind]))
        while frontier != "none" and still_open and still_open[-1] > partner - (frontier == "strict" and kind):
            still_open.pop()
        still_open.append(number)
    return chosen
