import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC

import pgm_narr as pn
from pgm_narr.testing import all_scores, check_factor, random_graph

LABELS = ["a", "b", "c", "never"]


def stories(count=12, seed=0, noise=0.3):
    random = np.random.default_rng(seed)
    paths = [np.sort(random.integers(3, size=random.integers(2, 7))) for _ in range(count)]
    X = [np.eye(3)[path] + random.normal(0, noise, (len(path), 3)) for path in paths]
    return X, [[LABELS[each] for each in path] for path in paths]


def fitted(*experts, **options):
    return pn.ProductOfExperts(LABELS, experts or [pn.KNN(), pn.MarkovChain(), pn.Cardinality()], **options).fit(
        *stories()
    )


def test_knn_follows_its_formula_and_breaks_ties_by_training_order():
    knn = pn.KNN(k=2).fit([[[1.0], [-1.0], [1.0], [5.0]]], [["a", "b", "c", None]], LABELS)
    assert np.exp(knn.factor([[0.0]]).scores[0]) == pytest.approx(np.array([1.1, 1.1, 0.1, 0.1]) / 2.4)
    check_factor(knn, x=[[0.0], [4.0]])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_knn_agrees_with_scikit_learn(metric):
    points, queries = np.split(np.random.default_rng(0).normal(size=(1400, 7)), [1300])
    expected = NearestNeighbors(n_neighbors=5, metric=metric).fit(points).kneighbors(queries)[1]
    assert (pn.KNN(metric=metric).fit([points], [["a"] * 1300]).neighbours(queries) == expected).all()


@pytest.mark.parametrize("order", [0, 1, 2, 3])
def test_markov_chains_follow_their_formula(order):
    y = [*stories()[1], ["a", None, "c", "c", "b", "a"]]

    def step(labels, t):
        return tuple((["start"] * order + labels)[t : t + order + 1])

    seen = [step(labels, t) for labels in y for t in range(len(labels)) if None not in step(labels, t)]

    def meant(labels):
        steps = [step(labels, t) for t in range(len(labels))]
        return sum(np.log((seen.count(each) + 0.1) / (sum(s[:-1] == each[:-1] for s in seen) + 0.4)) for each in steps)

    check_factor(pn.MarkovChain(order).fit(y, y, LABELS), reference=meant)


@pytest.mark.parametrize("order", [1, 2])
def test_markov_chains_convert_to_and_from_pomegranate(order):
    import torch

    chain = pn.MarkovChain(order).fit(*stories(), LABELS)
    theirs = chain.to_pomegranate()
    expected = theirs.log_probability(torch.tensor([[[0], [2], [1], [1], [3]]])).item()
    assert pn.FactorGraph(LABELS, [chain.factor()], 5).score(["a", "c", "b", "b", "never"]) == pytest.approx(expected)
    assert pn.MarkovChain.from_pomegranate(theirs, LABELS).factor().weights == pytest.approx(chain.factor().weights)


def test_cardinality_follows_its_formula_and_sums_over_holes():
    table = np.exp(pn.Cardinality().fit([], [["a", "a"], ["b"]], "ab").factor().table)
    assert table == pytest.approx(np.array([[1.1, 0.1, 1.1, 0.1], [1.1, 1.1, 0.1, 0.1]]) / 2.4)
    table = np.exp(pn.Cardinality(0).fit([], [["a", None, "b"]], "ab").factor().table)
    assert table == pytest.approx(np.array([[0, 0.5, 0.5]] * 2))


@pytest.mark.parametrize("experts", [(), (pn.KNN(weight=0.5), pn.KNN(k=1), pn.MarkovChain(), pn.at_most("a", 1))])
def test_a_ragged_batch_equals_one_at_a_time(experts):
    model, random = fitted(*experts), np.random.default_rng(1)
    X = [random.normal(size=(length, 3)) for length in (1, 3, 0, 7)] + [[]]
    graphs = [model.compile(x) for x in X]
    assert model.predict(X) == [graph.decode().labels for graph in graphs]
    assert [each.score for each in model.decode(X)] == pytest.approx([graph.decode().score for graph in graphs])
    for marginals, graph in zip(model.predict_marginals(X), graphs, strict=True):
        assert marginals == pytest.approx(graph.posterior().marginals)
        assert (marginals[:, 3] > 0).all(), "a label that no story has is smoothed like the rest"
        assert len(graph.explain()) == graph.length + 1
    assert model.top_k(X, 2) == [graph.top_k(2) for graph in graphs]
    assert model.sample(X, 2) == [graph.sample(2) for graph in graphs]
    assert model.predict(X[:2], given=[{0: "never"}, None])[0] == ["never"]
    assert model.predict([]) == []


def test_named_columns_and_nothing_to_learn():
    model = pn.ProductOfExperts("ab", [pn.Scores(on="left"), pn.Scores(on="right", weight=3)])
    assert model.predict([{"left": [[2, 0], [4, 0]], "right": [[0, 1], [0, 1]]}]) == [["b", "a"]]
    with pytest.raises(pn.InputError, match=r"story 0.*unknown column 'right'.*rigth"):
        model.predict([{"left": [[0, 0]], "rigth": [[0, 0]]}])


def test_a_weight_of_zero_switches_a_factor_off():
    model = pn.ProductOfExperts(
        "ab", [pn.Scores(), pn.at_most("a", 0, weight=0), pn.Global(lambda labels: 1 / 0, weight=0)]
    )
    assert model.decode([[[1, 0]]], "viterbi")[0].labels == ["a"]


def test_scikit_learn_conventions():
    model = fitted()
    assert not hasattr(model.experts[0], "points_"), "fit leaves the given experts alone"
    with pytest.raises(pn.NotFitted):
        clone(model).predict(stories()[0])
    unfitted = pn.ProductOfExperts(LABELS, [pn.KNN(), pn.MarkovChain(), pn.at_most("never", 0)])
    search = GridSearchCV(unfitted, {"knn__k": [1, 30], "at most 0 never__weight": [0.5]}, cv=3).fit(*stories())
    assert search.best_params_["knn__k"] == 1 and search.best_score_ > 0.85
    assert search.best_estimator_.weights_["at most 0 never"] == 0.5
    assert (unfitted.experts[0].k, unfitted.experts[2].weight) == (5, 1)


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
def test_any_classifier_is_an_emission(estimator, tmp_path):
    model = fitted(pn.Classifier(estimator))
    X, y = stories(seed=1)
    assert model.score(X, y) > 0.85
    assert model.save(tmp_path / "m.pgm") == ["classifier"]
    assert pn.load(tmp_path / "m.pgm", {"classifier": model.experts_[0].estimator_}).decode(X) == model.decode(X)
    with pytest.raises(pn.ModelFileError, match="fitted classifier"):
        pn.load(tmp_path / "m.pgm", {"classifier": estimator})


def test_pomegranate_distributions_are_emissions():
    from pomegranate.distributions import Categorical, Normal

    X, y = stories(seed=1)
    assert fitted(pn.Distributions(Normal(covariance_type="diag")), pn.MarkovChain()).score(X, y) > 0.85
    codes = [x.argmax(axis=1)[:, None] for x in X]
    assert pn.ProductOfExperts(LABELS, [pn.Distributions(Categorical())]).fit(codes, y).score(codes, y) > 0.85


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda model: model.predict([np.zeros((1, 3)), np.zeros((1, 2))]), "story 1: knn: got 2 features"),
        (lambda model: model.predict([np.zeros((1, 3)), np.full((1, 3), np.nan)]), "story 1: knn: NaN"),
        (lambda model: model.predict({"x": [[0, 0, 0]]}), "list of stories"),
        (lambda model: model.fit([np.zeros((1, 3))], [["nevr"]]), "story 0, position 0.*nearest: never"),
        (lambda model: model.fit([np.zeros((1, 3))], [["a", "a"]]), "1 positions but 2 labels"),
        (lambda model: model.fit([], []), "no stories"),
        (lambda model: model.set_params(knn__kk=1), "unknown parameter"),
    ],
)
def test_bad_input_is_named(use, message):
    with pytest.raises(pn.InputError, match=message):
        use(fitted(pn.KNN(), pn.MarkovChain()))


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


def test_a_fitted_model_takes_more_factors():
    model, X = fitted(), stories(2)[0]
    assert all("never" in labels for labels in model.with_factors(pn.at_least("never", 1)).predict(X))
    assert not any("never" in labels for labels in model.predict(X))


def test_a_users_expert_is_a_slot_under_its_own_name(tmp_path):
    class Uniform(pn.Expert):
        def factor(self, x):
            return pn.Unary(np.zeros((len(x), 4)))

    model, X = fitted(pn.KNN(), Uniform()), stories(2)[0]
    assert model.save(tmp_path / "m.pgm") == ["uniform"]
    assert pn.load(tmp_path / "m.pgm", {"uniform": Uniform()}).decode(X) == model.decode(X)
