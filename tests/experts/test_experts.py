import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC
from small_stories import LABELS, fitted, stories

import pgm_narr as pn
from pgm_narr.testing import check_factor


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


def test_a_chain_is_drawn_towards_its_prior():
    prior = np.array([[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]])
    chain = pn.MarkovChain(pseudocount=2, prior=prior).fit([], [["a", "b"]], "ab")
    assert chain.probabilities == pytest.approx(np.array([[4.6 / 5, 0.4 / 5], [2 / 5, 3 / 5], [0.2, 0.8]]))
    with pytest.raises(pn.InputError, match="first row is the start"):
        pn.MarkovChain(prior=prior[1:]).fit([], [["a", "b"]], "ab")


@pytest.mark.parametrize("labels", [["a", "b", "c", "never"], [2, 0, 1, 9]])
def test_class_weights_go_by_label_name(labels):
    from sklearn.pipeline import make_pipeline

    X, y = stories(noise=2)
    y = [[labels[LABELS.index(label)] for label in story] for story in y]
    heavy = LogisticRegression(class_weight={labels[1]: 1e4, labels[3]: 2})
    for estimator in heavy, make_pipeline(heavy):
        predicted = pn.ProductOfExperts(labels, [pn.Classifier(estimator)]).fit(X, y).predict(X)
        assert set(np.concatenate(predicted)) == {labels[1]}
    with pytest.raises(pn.InputError, match="class_weight: unknown label 'nevr'"):
        pn.Classifier(LogisticRegression(class_weight={"nevr": 2})).fit(X, y, labels)
