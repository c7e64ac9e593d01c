import numpy as np
import pytest
import torch
from pomegranate.distributions import Categorical, Normal, Poisson

import pgm_narr as pn
from pgm_narr.testing import all_scores

LABELS = ["a", "b", "c"]
IN_ORDER = pn.pattern("a* b* c*", match="whole", name="in order")


def stories(count=40, seed=0, noise=0.4):
    random = np.random.default_rng(seed)
    paths = [np.sort(random.integers(3, size=random.integers(1, 12))) for _ in range(count)]
    centres = np.array([[2.0, 0.0], [0.0, 0.0], [0.0, 2.0]])
    X = [centres[path] + random.normal(0, noise, (len(path), 2)) for path in paths]
    return X, [[LABELS[each] for each in path] for path in paths]


def hmm(*more, given=None, **options):
    return pn.ProductOfExperts(LABELS, [pn.Distributions(given or Normal()), pn.MarkovChain(), *more], **options)


@pytest.mark.parametrize("kind", ["diag", "full"])
def test_from_the_same_start_it_matches_hmmlearn(kind):
    theirs = pytest.importorskip("hmmlearn.hmm").GaussianHMM(
        3, kind, 0, covars_prior=0, n_iter=6, tol=0, init_params=""
    )
    X, random = stories()[0], np.random.default_rng(1)
    chain, means = random.dirichlet([3, 3, 3], 4), random.normal(size=(3, 2))
    spread = np.ones(2) if kind == "diag" else np.eye(2)
    theirs.startprob_, theirs.transmat_, theirs.means_, theirs.covars_ = chain[0], chain[1:], means, [spread] * 3
    given = [Normal(torch.tensor(mean), torch.tensor(spread), kind) for mean in means]
    experts = [pn.Distributions(given, pooling=0), pn.MarkovChain(pseudocount=0, prior=chain)]
    ours = pn.ProductOfExperts(LABELS, experts, em_rounds=6, em_tolerance=0).fit(X)
    theirs.fit(np.concatenate(X), list(map(len, X)))
    assert ours.em_history_[:-1] == pytest.approx(list(theirs.monitor_.history), rel=1e-9)
    assert ours.experts_[1].probabilities == pytest.approx(np.vstack([theirs.startprob_, theirs.transmat_]))
    assert np.array([each.means.numpy() for each in ours.experts_[0].distribution_]) == pytest.approx(theirs.means_)


@pytest.mark.parametrize("given", [Normal(), Normal(covariance_type="sphere"), Categorical(), Poisson()])
@pytest.mark.parametrize("order", [1, 2])
def test_every_round_gains_under_rules_weights_and_smoothing(given, order):
    """A run stops at a round that would lose, so all its rounds must be there."""
    X, y = stories(noise=1.0)
    X = X if isinstance(given, Normal) else [np.abs(x).round() for x in X]
    experts = [pn.Distributions(given, weight=0.7), pn.MarkovChain(order, weight=1.5), pn.precedence("a", "c", 1.0)]
    model = pn.ProductOfExperts(LABELS, experts, em_rounds=8, em_tolerance=0, em_check=False, restarts=1)
    history = model.fit(X, [y[0], *[None] * 39]).em_history_
    assert len(history) == 9 and (np.diff(history) > 0).all()


def test_a_round_equals_the_enumerated_one_whatever_is_held_fixed():
    class ByLength(pn.Expert):
        def factor(self, x):
            edges = np.random.default_rng(len(x)).normal(size=(max(len(x) - 1, 0), 3, 3))
            return [pn.Pairwise(edges), pn.at_most("b", len(x) // 2)]

    random = np.random.default_rng(0)
    X = [random.normal(size=(length, 3)) for length in (4, 0, 1, 3, 4)]
    y = [[None, "b", None, None], [], ["a"], [None] * 3, [None] * 4]
    held = [pn.Scores(), ByLength(), pn.at_least("c", 1, penalty=1, at_leaves=True)]
    model = pn.ProductOfExperts(LABELS, [pn.MarkovChain(pseudocount=0), *held], em_rounds=1, em_check=False).fit(X, y)
    counts, total = np.zeros((4, 3)), 0.0
    for x, known in zip(X, y, strict=True):
        scores = all_scores(pn.ProductOfExperts(LABELS, held).compile(x).given(known))
        log_z = np.logaddexp.reduce(list(scores.values()))
        total += log_z - len(x) * np.log(3)
        for labels, score in scores.items():
            path = np.array([LABELS.index(each) for each in labels], int)
            np.add.at(counts, (np.append(0, path + 1)[:-1], path), np.exp(score - log_z))
    assert model.em_history_[0] == pytest.approx(total)
    assert model.experts_[0].probabilities == pytest.approx(counts / counts.sum(axis=1, keepdims=True))


def test_rules_or_a_few_labels_give_the_states_their_names():
    X, y = stories()
    assert hmm(IN_ORDER).fit(X).score(X, y) > 0.97
    few = [[label if t == 0 and number < 12 else None for t, label in enumerate(each)] for number, each in enumerate(y)]
    few[1] = y[1]
    assert hmm().fit(X, few).score(X, y) > 0.97
    assert hmm(learn_weights=True, folds=2).fit(X, y[:6] + [None] * 34).score(X, y) > 0.97


def test_restarts_keep_the_best_run_and_repeat_by_seed():
    X = stories(noise=1.0)[0]
    one, many = (hmm(restarts=count, em_rounds=3).fit(X).em_history_ for count in (1, 6))
    assert many[-1] > one[-1] and many == hmm(restarts=6, em_rounds=3).fit(X).em_history_


def test_em_runs_only_where_it_has_something_to_do():
    X, y = stories()
    assert hmm().fit(X, y).em_history_ == []
    y[0] = None
    assert hmm(em_rounds=0).fit(X, y).em_history_ == []
    assert pn.ProductOfExperts(LABELS, [pn.KNN(), pn.MarkovChain()]).fit(X, y).em_history_ == []
    assert hmm(pn.KNN(), pn.Cardinality()).fit(X, y).em_history_


def test_what_em_cannot_honour_is_named(caplog):
    X, y = stories()
    late = pn.Global(lambda labels: 0.0, name="mine")
    with pytest.raises(pn.Unsupported, match="Global factor 'mine'"):
        hmm(late).fit(X)
    with pytest.raises(pn.Unsupported, match="Table factor 'last'"):
        hmm(pn.Table([-1], [0, 1, 0], name="last")).fit(X)
    assert not hmm(late).fit(X, [None, *y[1:]]).em_history_ and "'mine'" in caplog.text
    for expert in pn.KNN(), pn.Cardinality():
        with pytest.raises(pn.InputError, match=f"{expert.title}: no position has a label"):
            hmm(expert).fit(X)
    with pytest.raises(pn.Infeasible):
        hmm(pn.at_least("a", 20)).fit(X)
    hmm(IN_ORDER, restarts=1).fit([*X, np.zeros((2, 2))], [*[None] * 40, ["c", "a"]])
    assert "stories [40]" in caplog.text


def test_categories_that_several_states_share_are_learned():
    random = np.random.default_rng(0)
    emissions = np.array([[0.6, 0.0, 0.4, 0.0], [0.0, 0.6, 0.4, 0.0], [0.3, 0.3, 0.0, 0.4]])
    paths = (np.arange(12) + random.integers(3, size=(40, 1))) % 3
    X = [[random.choice(4, p=emissions[state]) for state in path] for path in paths]
    drawn_from = np.log(emissions[paths, X]).sum() - len(X) * np.log(3)
    experts = [pn.Distributions(Categorical(), pooling=0), pn.MarkovChain(pseudocount=0)]
    assert pn.ProductOfExperts(LABELS, experts).fit(X).em_history_[-1] > drawn_from


def test_em_is_left_out_where_it_would_make_the_labels_worse(caplog):
    """The rows fall into two clear clusters, which have nothing to do with the labels."""
    random = np.random.default_rng(0)
    paths = random.integers(2, size=(400, 6))
    rows = np.stack([paths + random.normal(0, 0.4, paths.shape), random.normal(random.choice([-4, 4], paths.shape))], 2)
    X, y = list(rows), paths.tolist()
    known = y[:20] + [None] * 380

    def fitted(**options):
        return pn.ProductOfExperts([0, 1], [pn.Distributions(Normal()), pn.MarkovChain()], **options).fit(X, known)

    assert fitted(em_check=False).score(X, y) < 0.6 and not caplog.text
    assert fitted().score(X, y) == fitted(em_rounds=0).score(X, y) > 0.85
    assert "left out" in caplog.text


def test_a_subclass_is_fitted_by_its_own_fit():
    class Reversed(pn.MarkovChain):
        def fit(self, X, y, labels=None):
            return super().fit(X, [story[::-1] for story in y], labels)

    class Shifted(pn.Distributions):
        def fit_rows(self, rows, targets):
            super().fit_rows(rows + 10, targets)

    X, y = stories()
    y[0] = [None] * len(y[0])
    model = pn.ProductOfExperts(LABELS, [pn.Distributions(Normal()), Reversed()], em_check=False).fit(X, y)
    assert model.em_history_
    assert model.experts_[1].probabilities == pytest.approx(Reversed().fit(X, y, LABELS).probabilities)
    model = pn.ProductOfExperts(LABELS, [Shifted(Normal()), pn.MarkovChain()]).fit(X, y)
    assert all(each.means.min() > 9 for each in model.experts_[0].distribution_)
    with pytest.raises(pn.Unsupported, match="markov has its own fit"):
        pn.ProductOfExperts(LABELS, [pn.Distributions(Normal()), Reversed()]).fit(X)


def test_stories_without_labels_do_not_change_the_counts():
    X, y = stories()
    alone, among = pn.Cardinality().fit(X[:5], y[:5]), pn.Cardinality().fit(X, y[:5] + [[None] * len(x) for x in X[5:]])
    assert np.array_equal(alone.factor().table, among.factor().table)
