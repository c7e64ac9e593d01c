import itertools
import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from pgm_narr import evaluation
from pgm_narr.core.errors import InputError


def drawn(groups=20, seed=0):
    rng = np.random.default_rng(seed)
    gold = [rng.choice(list("abcd"), rng.integers(1, 12)).tolist() for _ in range(groups)]
    return gold, [[label if rng.random() < 0.5 else str(rng.choice(list("abce"))) for label in each] for each in gold]


def test_scores_agree_with_scikit_learn():
    gold, predicted = drawn()
    flat = [list(itertools.chain(*each)) for each in (gold, predicted)]
    assert evaluation.accuracy(gold, predicted).value == pytest.approx(metrics.accuracy_score(*flat))
    assert evaluation.macro_f1(gold, predicted).value == pytest.approx(metrics.f1_score(*flat, average="macro"))
    ours = [
        [row[key] for row in evaluation.per_label(gold, predicted, "abcdez")]
        for key in ("precision", "recall", "f1", "gold")
    ]
    np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(*flat, zero_division=0))
    labels, matrix = evaluation.confusion(gold, predicted)
    np.testing.assert_array_equal(matrix, metrics.confusion_matrix(*flat, labels=labels))


def test_the_interval_agrees_with_scipy_resampling_whole_groups():
    gold, predicted = drawn(40)
    right = [sum(map(str.__eq__, *pair)) for pair in zip(gold, predicted, strict=True)]
    theirs = stats.bootstrap(
        (right, list(map(len, gold))),
        lambda parts, wholes, axis: parts.sum(axis) / wholes.sum(axis),
        paired=True,
        method="percentile",
        rng=1,
    ).confidence_interval
    assert evaluation.accuracy(gold, predicted)[1:] == pytest.approx(tuple(theirs), abs=0.01)


def test_holes_are_not_scored_and_one_group_has_no_interval():
    estimate = evaluation.accuracy([["a", None, "b"], [None], []], [["a", "a", "a"], ["a"], []])
    assert estimate.value == 0.5 and math.isnan(estimate.low)
    with pytest.raises(InputError, match="no gold labels"):
        evaluation.accuracy([[None]], [["a"]])
    with pytest.raises(InputError, match="differ in number"):
        evaluation.accuracy([["a"]], [["a", "b"]])


def test_f1_pools_the_groups():
    assert evaluation.f1(right=[1, 2], predicted=[2, 2], gold=[3, 5]).value == 0.5


def test_the_paired_test_agrees_with_enumerating_the_swaps():
    gains = np.array([2, 1, 3, -1, 0, 2, 1])
    gold = [["a"] * 4] * len(gains)
    ours, theirs = ([["a"] * max(gain, 0) + ["b"] * (4 - max(gain, 0)) for gain in each] for each in (gains, -gains))
    exact = np.mean([abs(gains @ signs) >= gains.sum() for signs in itertools.product([-1, 1], repeat=len(gains))])
    difference = evaluation.paired_test(gold, ours, theirs)
    assert difference.gain.value == pytest.approx(8 / 28)
    assert difference.p_value == pytest.approx(exact, abs=0.01)
    assert evaluation.paired_test(gold, ours, ours).p_value == 1


def test_folds():
    assert evaluation.make_folds(3) == [([1, 2], [0]), ([0, 2], [1]), ([0, 1], [2])]
    assert evaluation.make_folds(5, 2, train_only=[1]) == [([1, 2, 4], [0, 3]), ([0, 1, 3], [2, 4])]
    assert evaluation.make_folds(2, 10) == evaluation.make_folds(2)
    for count, folds in ((1, None), (5, 1)):
        with pytest.raises(InputError, match="at least 2"):
            evaluation.make_folds(count, folds)


def test_no_item_is_predicted_by_a_model_that_saw_it():
    seen = evaluation.cross_apply(lambda train, test: [train] * len(test), "abcd", evaluation.make_folds(4, 2))
    assert list(seen.items()) == [(0, ["b", "d"]), (1, ["a", "c"]), (2, ["b", "d"]), (3, ["a", "c"])]
