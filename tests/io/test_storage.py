import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from small_stories import fitted, stories

import pgm_narr as pn
from pgm_narr.core.estimator import Saveable
from pgm_narr.io import migrations, storage
from pgm_narr.testing import all_scores, random_graph


def test_a_fitted_model_pickles_and_saves(tmp_path):
    model, X = fitted(pn.KNN(), pn.MarkovChain(2), pn.Cardinality(), pn.pattern("a .* c", 2)), stories(seed=1)[0]
    expected = model.decode(X)
    model.save(tmp_path / "m.pgm")
    assert pn.load(tmp_path / "m.pgm").decode(X) == pickle.loads(pickle.dumps(model)).decode(X) == expected
    assert pickle.loads(pickle.dumps(model.compile(X[0]))).decode() == expected[0]


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(st.integers(0, 999), st.permutations([3, -1, "3", ("x", 1), 2.5, "é"]))
def test_drawn_models_survive_saving(tmp_path_factory, seed, names):
    graph, path = random_graph(seed), tmp_path_factory.mktemp("saved") / "m.pgm"
    labels = names[: len(graph.labels)]
    coarse = [dict(zip(labels, each.labels or range(4), strict=False)) for each in graph.factors]
    model = pn.ProductOfExperts(
        labels, [each.lift(mapping) for each, mapping in zip(graph.factors, coarse, strict=True)]
    )
    functions = [each.function for each in graph.factors if isinstance(each, pn.Global)]
    loaded = pn.load(path, dict(zip(model.save(path), functions, strict=True)))
    assert [(each, type(each)) for each in loaded.labels] == [(each, type(each)) for each in labels]
    assert list(all_scores(loaded.compile([0] * graph.length)).values()) == list(all_scores(graph).values())


def test_an_unfilled_slot_is_named(tmp_path):
    pn.ProductOfExperts("a", [pn.Global(len, name="size")]).save(tmp_path / "m.pgm")
    with pytest.raises(pn.ModelFileError, match="'size'"):
        pn.load(tmp_path / "m.pgm")


def test_a_damaged_file_is_refused_or_reads_the_same(tmp_path):
    path, model, X = tmp_path / "m.pgm", fitted(), stories(2)[0]
    model.save(path)
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 23):
        for content in whole[:place], whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]:
            path.write_bytes(content)
            try:
                assert pn.load(path).decode(X) == model.decode(X)
            except pn.InputError as error:
                refused += "m.pgm" in str(error)
    assert refused > len(whole) // 23


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": 3}, "newer"),
        ({"format": 1, "slots": [], "model": {"object": "os.system", "state": {}}}, "damaged"),
        ({"format": 1, "slots": [], "model": {"array": "objects.npy"}}, "damaged"),
        ({"format": 1, "slots": [], "model": 3}, "damaged"),
    ],
)
def test_a_file_runs_no_code_and_a_newer_one_is_refused(tmp_path, document, message):
    with zipfile.ZipFile(tmp_path / "m.pgm", "w") as archive:
        archive.writestr("model.json", json.dumps(document))
        with archive.open("objects.npy", "w") as member:
            np.save(member, np.array([print], object))
    with pytest.raises(pn.ModelFileError, match=message):
        pn.load(tmp_path / "m.pgm")


def test_a_users_expert_is_a_slot_under_its_own_name(tmp_path):
    class Uniform(pn.Expert):
        def factor(self, x):
            return pn.Unary(np.zeros((len(x), 4)))

    model, X = fitted(pn.KNN(), Uniform()), stories(2)[0]
    assert model.save(tmp_path / "m.pgm") == ["uniform"]
    assert pn.load(tmp_path / "m.pgm", {"uniform": Uniform()}).decode(X) == model.decode(X)


def rewritten(source, target, document):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, json.dumps(document) if name == "model.json" else old.read(name))
    return target


def document_of(path):
    with zipfile.ZipFile(path) as archive:
        return json.loads(archive.read("model.json"))


def states_in(node):
    if isinstance(node, dict) and "state" in node:
        yield node["state"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from states_in(child)


@pytest.mark.parametrize("name", ["io/format1/thesis", "io/format1/fixed", "bayesnet/format1", None])
def test_any_missing_field_is_found_on_loading(name, tmp_path):
    source = Path(__file__).parents[1] / f"{name}.pgm" if name else tmp_path / "new.pgm"
    if not name:
        fitted().save(source)
    document = document_of(source)
    pn.load(rewritten(source, tmp_path / "m.pgm", document))
    for state in list(states_in(document)):
        for key in list(state):
            value = state.pop(key)
            with pytest.raises(pn.ModelFileError, match=r"m\.pgm: damaged"):
                pn.load(rewritten(source, tmp_path / "m.pgm", document))
            state[key] = value


def test_only_an_older_file_goes_through_a_migration(tmp_path, monkeypatch):
    monkeypatch.setattr(migrations, "_MIGRATIONS", {})
    monkeypatch.setattr(Saveable, "classes", {})

    class Box(Saveable, saved_as="Box"):
        def __init__(self, metres):
            self.metres = metres

    migrations.migration("Ruler", format=1)(lambda state: state["centimetres"] / 100)
    migrations.migration("Box", format=1)(lambda state: Box(state["ruler"]))
    storage.save(Box(3), tmp_path / "new.pgm")
    old = {"object": "Box", "state": {"ruler": {"object": "Ruler", "state": {"centimetres": 50}}}}
    rewritten(tmp_path / "new.pgm", tmp_path / "old.pgm", {"format": 1, "slots": [], "model": old})
    assert document_of(tmp_path / "new.pgm")["format"] == 2
    assert [storage.read(tmp_path / name).metres for name in ("old.pgm", "new.pgm")] == [0.5, 3]
