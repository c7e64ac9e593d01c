import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from small_stories import LABELS, fitted, stories

import pgm_narr as pn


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


def test_a_fitted_model_takes_more_factors():
    model, X = fitted(), stories(2)[0]
    assert all("never" in labels for labels in model.with_factors(pn.at_least("never", 1)).predict(X))
    assert not any("never" in labels for labels in model.predict(X))


class Favour(pn.Expert):
    reads_input = False

    def __init__(self, label="a", bonus=5.0):
        self.label, self.bonus = label, bonus

    def factor(self, x):
        return pn.Automaton([[0, 0]], [[self.bonus, 0.0]], labels=[self.label, ...])


@pytest.mark.parametrize("fit", [False, True])
def test_no_change_to_a_model_is_missed_after_a_prediction(fit):
    X, labels = [[[0.0, 1.0]]], ["a", "b"]
    model = pn.ProductOfExperts(labels, [pn.Scores(), Favour(), pn.at_most("b", 0, penalty=0.5, name="cap")])
    if fit:
        model.fit(X, [["a"]])

    def answer():
        assert model.predict(X) == [model.compile(X[0]).decode().labels]
        return model.predict(X)[0][0]

    assert answer() == "a"
    model.set_params(favour__bonus=0.0)
    assert answer() == "b"
    model.set_params(cap__weight=4.0)
    assert answer() == "a"
    model.named_experts["favour"].bonus = -9.0
    assert answer() == "b"
    model.set_params(favour__bonus=0.0, cap__weight=0)
    labels.reverse()
    assert answer() == ("b" if fit else "a"), "a fitted expert's columns keep their names"


def test_an_unchanged_model_composes_its_automata_once():
    model, X = fitted(pn.KNN(), pn.MarkovChain(), pn.at_most("a", 1), Favour()), stories(2)[0]
    assert model.compile(X[0]).compile().machine is model.compile(X[1]).compile().machine


@pytest.mark.parametrize("cv", [3, LeaveOneOut()])
def test_cross_val_predict_gives_each_story_its_labels(cv):
    X, y = stories(6, noise=0.01)
    model = pn.ProductOfExperts(LABELS, [pn.KNN(1)])
    assert list(cross_val_predict(model, X, y, cv=cv)) == y
    predicted = model.fit(X, y).predict(X)
    assert np.concatenate(predicted).tolist() == [label for story in y for label in story]
    assert np.shape(model.predict([X[0], X[0]])) == (2, len(X[0]))


def test_a_fitted_model_takes_experts_that_are_fitted_or_need_not_be():
    model, (X, y) = fitted(pn.KNN(weight=0.5)), stories()
    more = model.with_factors(pn.KNN(k=1).fit(X, y, LABELS[::-1]), Favour("never", 99))
    assert more.weights_ == {"knn": 0.5, "knn_2": 1.0, "favour": 1.0}
    assert set(more.predict(X)[0]) == {"never"}
    with pytest.raises(pn.NotFitted, match="'markov' has to learn"):
        model.with_factors(pn.MarkovChain())


@pytest.mark.parametrize(
    ("story", "message"),
    [
        ([[0, 0], [0, float("nan")]], r"story 2: scores: NaN at index \[1, 1\]"),
        ([[0, 0], [0, "x"]], r"story 2: scores: \[0, 'x'\] at index \[1\]"),
        ([[0, 0, 0]], r"story 2: scores: shape \(3,\) at index \[0\]"),
        (5, "story 2: a story is an array"),
    ],
)
def test_a_batch_names_the_story_and_row_at_fault(story, message):
    with pytest.raises(pn.InputError, match=message):
        pn.ProductOfExperts("ab", [pn.Scores()]).predict([[[0, 0]] * 3, [], story])


def test_a_row_experts_own_factor_sees_one_story_at_a_time():
    class Backwards(pn.Scores):
        def factor(self, x):
            return super().factor(x[::-1])

    assert pn.ProductOfExperts("ab", [Backwards()]).predict([[[1, 0], [0, 1]], [[0, 1]]]) == [["b", "a"], ["b"]]


def test_automata_too_many_to_compose_are_decoded_story_by_story(monkeypatch):
    monkeypatch.setattr(pn.limits, "AUTOMATON_STATES", 20)
    model = pn.ProductOfExperts(range(7), [pn.Scores(), *(pn.at_most(label, 1) for label in range(7))])
    assert model.predict([np.outer([3, 2, 1], np.arange(7.0))]) == [[6, 5, 4]]


def test_tables_are_honoured_and_saved(tmp_path):
    model, X = fitted(pn.KNN(), pn.Table([0, -1], np.diag([0, 0, 0, 50]))), stories(2)[0]
    model.save(tmp_path / "m.pgm")
    for each in model, pn.load(tmp_path / "m.pgm"):
        assert all(labels[0] == labels[-1] == "never" for labels in each.predict(X))
        assert each.posterior(X, "bp")[0].marginals == pytest.approx(each.predict_marginals(X)[0], abs=1e-4)


def test_a_batch_scores_its_rows_in_one_call_whatever_else_the_model_holds():
    calls = []

    class Counted(pn.RowExpert):
        def score_rows(self, rows):
            calls.append(len(rows))
            return rows

    random = np.random.default_rng(0)
    stories = [random.normal(size=(length, 3)) for length in (4, 0, 1, 5)]
    model = pn.ProductOfExperts("abc", [Counted(), pn.Counts(random.normal(size=(3, 3)))])
    together = model.decode(stories)
    assert calls == [10] and together == [model.compile(story).decode() for story in stories]
