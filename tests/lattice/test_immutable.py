"""Nothing that graphs share can be changed, so no cache goes stale."""

import pickle

import numpy as np
import pytest

import pgm_narr as pn


def every_shape():
    random = np.random.default_rng(0)
    return pn.FactorGraph(
        "ab",
        [
            pn.Unary(random.normal(size=(3, 2))),
            pn.Pairwise(random.normal(size=(2, 2, 2))),
            pn.at_most("a", 1, penalty=3),
            pn.Counts(random.normal(size=(2, 3)), labels="ba"),
            pn.Table([0, -1], np.eye(2), labels="ba"),
            pn.Global(len).lift({"a": "a", "b": None}),
        ],
    )


def reachable_arrays(value, seen):
    if id(value) in seen:
        return
    seen[id(value)] = value
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | list | tuple):
        for each in value.values() if isinstance(value, dict) else value:
            yield from reachable_arrays(each, seen)
    elif type(value).__module__.startswith("pgm_narr"):
        yield from reachable_arrays(vars(value), seen)


@pytest.mark.parametrize("copy", [lambda graph: graph, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_every_array_that_a_lattice_reaches_is_read_only(copy):
    graph = every_shape()
    graph.decode(), graph.posterior()
    graph = copy(graph)
    graph.decode(), graph.posterior()
    arrays = list(reachable_arrays(graph, {}))
    assert len(arrays) > 30 and not any(each.flags.writeable for each in arrays)


def test_attributes_cannot_be_set_or_deleted():
    graph = every_shape()
    lattice, before = graph.compile(), graph.decode()
    owners = [(each, name) for each in graph.factors for name in ("weight", "name", "labels", "at_leaves")]
    for owner, name in [
        *owners,
        (graph, "factors"),
        (lattice, "local"),
        (lattice, "length"),
        (lattice.counters, "table"),
    ]:
        with pytest.raises(AttributeError, match="cannot be changed"):
            setattr(owner, name, 0.01)
        with pytest.raises(AttributeError, match="cannot be changed"):
            delattr(owner, name)
    for held in lattice.factors, lattice.counts, lattice.leaves, lattice.tables, graph.factors[-1].mapping:
        held.clear()
    assert graph.decode() == before


def test_replace_reaches_no_other_graph():
    rule, unary = pn.at_most("a", 0, penalty=5), pn.Unary([[1, 0]])
    assert pn.FactorGraph("ab", [unary, rule.replace(weight=0.01)]).decode().labels == ["a"]
    assert pn.FactorGraph("ab", [unary, rule]).decode().labels == ["b"]


def test_equal_labels_of_another_type_share_no_cache():
    for labels in [0, 1], [False, True]:
        assert type(pn.FactorGraph(labels, [], 1).compile().backbone.labels[0]) is type(labels[0])
