import numpy as np
import pytest
import torch
from pomegranate.distributions import Bernoulli, Categorical, Exponential, IndependentComponents, Normal, Poisson
from small_stories import LABELS, fitted, stories

import pgm_narr as pn

KINDS = ["full", "diag", "sphere"]


@pytest.mark.parametrize("given", [*(Normal(covariance_type=kind) for kind in KINDS), Categorical(pseudocount=0.3)])
def test_all_labels_at_once_equal_pomegranates_own_fit(given):
    import copy

    random = np.random.default_rng(0)
    rows = random.normal(size=(200, 3)) @ random.normal(size=(3, 3)) + 2
    rows = random.integers(4, size=(200, 2)) if isinstance(given, Categorical) else rows
    targets = random.integers(2, size=200)
    scores = pn.Distributions(given).fit([rows], [targets.tolist()], [0, 1]).score_rows(rows)
    for label in 0, 1:
        weights = torch.tensor((targets == label) + 1 / 200)
        theirs = copy.deepcopy(given).double().fit(torch.tensor(rows), sample_weight=weights)
        assert scores[:, label] == pytest.approx(theirs.log_probability(torch.tensor(rows)).numpy(), rel=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shift", [1e4, 1e9])
def test_normals_do_not_mind_where_the_features_lie(kind, shift):
    X, y = stories()
    model = pn.ProductOfExperts(LABELS, [pn.Distributions(Normal(covariance_type=kind))])
    expected = np.concatenate(model.fit(X, y).predict_marginals(X))
    X = [x + shift for x in X]
    assert np.concatenate(model.fit(X, y).predict_marginals(X)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_constant_feature_favours_no_label(kind):
    X, y = stories()
    model = pn.ProductOfExperts(LABELS, [pn.Distributions(Normal(covariance_type=kind))])
    expected = np.concatenate(model.fit(X, y).predict_marginals(X))
    model.fit([np.insert(x, 1, 0.1, axis=1) for x in X], y)
    for value in 0.1, 7.0:
        found = model.predict_marginals([np.insert(x, 1, value, axis=1) for x in X])
        assert np.concatenate(found) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pooling", [0, 1])
def test_one_hot_features_and_single_rows_fit(kind, pooling):
    X, y = stories(noise=0)
    model = pn.ProductOfExperts(LABELS, [pn.Distributions(Normal(covariance_type=kind), pooling)])
    assert model.fit(X, y).predict(X) == y
    assert len(model.fit([X[0][:1]], [y[0][:1]]).predict(X)) == len(X)


def test_an_unseen_category_is_unobserved():
    expert = pn.Distributions(Categorical()).fit([[[0, 0], [2, 1]]], [["a", "b"]])
    assert expert.score_rows([[1, 9]]).tolist() == [[0, 0]]
    with pytest.raises(pn.InputError, match=r"story 1: .*0.5 at index \[0, 1\]"):
        expert.fit([[[0, 0]], [[1, 0.5]]], [["a"], ["b"]])


@pytest.mark.parametrize("given", [Poisson(), Exponential(), IndependentComponents([Normal(), Poisson(), Poisson()])])
def test_other_distributions_fit_through_pomegranate(given):
    X, y = stories(noise=0)
    X = [1 + 20 * x for x in X]
    assert pn.ProductOfExperts(LABELS, [pn.Distributions(given)]).fit(X, y).predict(X) == y


def test_a_distribution_that_cannot_fit_says_why():
    with pytest.raises(pn.InputError, match=r"Bernoulli cannot describe.*features \[0\] are constant"):
        pn.Distributions(Bernoulli()).fit([[[1, 0], [1, 1]]], [["a", "b"]])
    with pytest.raises(pn.InputError, match="Poisson cannot describe"):
        pn.Distributions(Poisson()).fit([[[-1], [1]]], [["a", "b"]])


def test_the_slot_takes_the_fitted_distributions(tmp_path):
    model, X = fitted(pn.Distributions(Normal())), stories(2)[0]
    model.save(tmp_path / "m.pgm")
    assert pn.load(tmp_path / "m.pgm", {"distributions": model.experts_[0].distribution_}).decode(X) == model.decode(X)
    with pytest.raises(pn.ModelFileError, match="fitted distributions"):
        pn.load(tmp_path / "m.pgm", {"distributions": Normal()})
