import numpy as np
import pytest

import pgm_narr as pn
from pgm_narr.testing import check_factor

SCORES = np.arange(27.0).reshape(3, 3, 3) / 9


def test_axes_follow_the_positions_as_given_and_labels_align_by_name():
    table = pn.Table([2, -1, 0], SCORES, labels="cab", weight=0.5)
    check_factor(table, "abc", lambda labels: SCORES[tuple("cab".index(labels[t]) for t in (2, -1, 0))])


def test_a_silent_label_scores_nothing():
    lifted = pn.Table([0, 1], [[1, 2], [3, 4]], labels="ab").lift({"x": "b", "y": "a", "none": None})
    graph = pn.FactorGraph(["x", "y", "none"], [lifted])
    assert (graph.score(["x", "y"]), graph.score(["x", "none"])) == (3, 0)


def test_it_is_saved_with_its_model(tmp_path):
    pn.ProductOfExperts("abc", [pn.Scores(), pn.Table([2, -1, 0], SCORES)]).save(tmp_path / "model.pgm")
    assert pn.load(tmp_path / "model.pgm").compile(np.zeros((4, 3))).score("abbc") == SCORES[1, 2, 0]


def test_an_older_decoder_finds_it_among_the_leaves():
    graph = pn.FactorGraph("abc", [pn.Table([0, 1, 2], SCORES, name="skip")], 3)
    assert graph.compile().leaves == graph.compile().tables != []
    with pytest.raises(pn.Unsupported, match="Table factor 'skip'"):
        graph.decode("viterbi")


@pytest.mark.parametrize(
    ("positions", "scores", "message"),
    [
        ([], 1.0, "positions must list"),
        ([0, 1.5], np.eye(2), "whole numbers"),
        ([1, 1], np.eye(2), "named twice"),
        ([2, -1], np.eye(2), "named twice"),
        ([0, 3], np.eye(2), "position 3 is not in a story of length 3"),
        ([0, 1], [0, 1], "labels × labels"),
        ([0, 1], np.zeros((2, 3)), r"shape \(2, 3\)"),
        ([0, 1], np.eye(3), "3 labels, not for 2"),
        (range(30), np.broadcast_to(0.0, [2] * 30), "TABLE_FACTOR_CELLS"),
    ],
)
def test_bad_input_is_named(positions, scores, message):
    with pytest.raises(pn.InputError, match=message):
        pn.FactorGraph("ab", [pn.Table(positions, scores)], 3)
