"""Ready-made constraints. Each is hard, or costs `penalty` for every breach.

They are automata, so every algorithm honours them. Wherever a label is asked for, a list or set of labels will do.
"""

import math
from typing import Any

import numpy as np

from pgm_narr.core import checks
from pgm_narr.core.labels import Label
from pgm_narr.factors.algebra import check_size, counting
from pgm_narr.factors.automaton import Automaton


def breach_score(penalty: float | None) -> float:
    cost = math.inf if penalty is None else penalty
    return -checks.nonnegative(cost, "penalty (the cost of a breach)", finite=False)


def _group(labels: Any) -> list[Label]:
    if isinstance(labels, set | frozenset):
        return sorted(labels, key=str)
    return list(dict.fromkeys(labels)) if isinstance(labels, list) else [labels]


def _title(group: list[Label]) -> str:
    return "|".join(map(str, group))


def precedence(first: Any, then: Any, penalty: float | None = None, **options: Any) -> Automaton:
    """`then` may occur only after `first` has."""
    first, then, breach = _group(first), _group(then), breach_score(penalty)

    def step(seen: bool, label: Label) -> tuple[bool, float]:
        return seen or label in first, breach if label in then and not seen else 0.0

    options.setdefault("name", f"{_title(first)} before {_title(then)}")
    return Automaton.from_step(_group([*first, *then, ...]), False, step, **options)


def forbid_transition(previous: Any, following: Any, penalty: float | None = None, **options: Any) -> Automaton:
    """`following` may not come straight after `previous`."""
    previous, following, breach = _group(previous), _group(following), breach_score(penalty)

    def step(armed: bool, label: Label) -> tuple[bool, float]:
        return label in previous, breach if armed and label in following else 0.0

    options.setdefault("name", f"no {_title(previous)} then {_title(following)}")
    return Automaton.from_step(_group([*previous, *following, ...]), False, step, **options)


def at_most(label: Any, times: int, penalty: float | None = None, **options: Any) -> Automaton:
    """`label` occurs at most this many times. To cap many labels at once, one `Counts` is far smaller."""
    labels, next_state = _counting(label, times, "at most", options)
    weights = np.zeros(next_state.shape)
    weights[-1, :-1] = breach_score(penalty)
    return Automaton(next_state, weights, labels=labels, **options)


def at_least(label: Any, times: int, penalty: float | None = None, **options: Any) -> Automaton:
    """`label` occurs at least this many times; each one missing is a breach."""
    labels, next_state = _counting(label, times, "at least", options)
    final = np.append(np.arange(times, 0, -1) * breach_score(penalty), 0.0)
    return Automaton(next_state, np.zeros(next_state.shape), final=final, labels=labels, **options)


def _counting(label: Any, times: int, kind: str, options: dict[str, Any]) -> tuple[list[Label], np.ndarray]:
    """The labels, with every other one last, and next states that count them up to `times`. It names the factor."""
    group = _group(label)
    name = options.setdefault("name", f"{kind} {times} {_title(group)}")
    check_size(checks.whole(times, f"{name}: times", least=0) + 1, len(group) + 1, repr(name))
    return [*group, ...], counting(np.arange(len(group) + 1) < len(group), times)
