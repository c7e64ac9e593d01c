import numpy as np
import pytest
from feature_tales import drawn_stories
from sklearn.base import clone
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_score

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.propp.thesis.features import Features
from pgm_narr.tagging.scoring.baselines import MostFrequent


@pytest.fixture(scope="module")
def tagger():
    return propp.Tagger.thesis().fit(drawn_stories(20))


def test_it_is_the_product_of_the_four_predictors_under_a_beam(tagger):
    def matrices(stories):
        return [
            np.array([[each.features["blur"], each.features["signal"]] for each in story.segments]) for story in stories
        ]

    train, test = drawn_stories(20), drawn_stories(3, seed=1)
    model = pn.ProductOfExperts(propp.FUNCTIONS, [pn.KNN(k=5), pn.MarkovChain(), pn.Cardinality(), propp.rules()])
    model.fit(matrices(train), [story.labels for story in train])
    assert tagger.decode(test) == model.decode(matrices(test), "beam", width=10_000)
    assert tagger.compile(test[0]).decode("exact") == model.compile(matrices(test)[0]).decode("exact")


def test_a_users_own_factor_takes_part(tagger):
    stories = drawn_stories(20)
    no_fights = pn.Counts(np.array([[0.0, -np.inf if code == "H" else 0.0] for code in propp.FUNCTIONS]))
    peaceful = propp.Tagger.thesis(decoder="exact", extra=[no_fights]).fit(stories)
    assert any("H" in labels for labels in tagger.predict(stories))
    assert not any("H" in labels for labels in peaceful.predict(stories))


def test_prediction_reads_no_label_and_takes_stories_of_any_length(tagger):
    stories = [*drawn_stories(2, seed=1), propp.Story("empty", []), propp.Story("one", drawn_stories()[0].segments[:1])]
    predicted = tagger.predict([story.with_labels([None] * len(story.segments)) for story in stories])
    assert predicted == tagger.predict(stories) == [tagger.predict([story])[0] for story in stories]
    assert [len(labels) for labels in predicted[2:]] == [0, 1]


def test_holes_and_unlabelled_stories_are_neither_learned_nor_scored():
    stories = drawn_stories(5)
    stories[0] = stories[0].with_labels([None, *stories[0].labels[1:]])
    stories[1] = stories[1].with_labels([None] * len(stories[1].segments))
    stories[2].train_only = True
    result = propp.evaluate(propp.Tagger.thesis(decoder="exact"), stories)
    assert [story.id for story in result.stories] == ["000", "003", "004"]
    assert result.summary()["segments"] == len(result.to_frame()) - 1
    assert (
        result.predicted[2]
        == propp.Tagger.thesis(decoder="exact").fit([stories[0], *stories[2:4]]).predict(stories[4:])[0]
    )


def test_scikit_learn_searches_and_cross_validates_over_stories():
    stories, tagger = drawn_stories(5), propp.Tagger.thesis(decoder="exact")
    result = propp.evaluate(tagger, stories)
    ours = [np.mean(np.equal(gold, labels)) for gold, labels in zip(result.gold, result.predicted, strict=True)]
    assert cross_val_score(tagger, stories, cv=LeaveOneOut()).tolist() == pytest.approx(ours)
    search = GridSearchCV(tagger, {"knn__weight": [0.0, 3.0]}, cv=2).fit(stories)
    assert search.best_params_ == {"knn__weight": 3.0}
    assert clone(tagger).get_params()["knn__weight"] == 1


def test_selection_ranks_as_the_f_statistic_does():
    stories, random = drawn_stories(), np.random.default_rng(0)
    segments = [segment for story in stories for segment in story.segments]
    for segment in segments:
        segment.features |= {f"x{scale}": segment.features["signal"] + scale * random.normal() for scale in range(1, 7)}
    names = list(segments[0].features)
    statistic, _ = f_classif([list(each.features.values()) for each in segments], [each.label for each in segments])
    assert Features(select=5).fit(stories).names_ == [names[index] for index in np.argsort(-statistic)[:5]]


def test_features_are_found_by_name_not_by_order(tagger):
    stories = drawn_stories(2, seed=1)
    expected = tagger.decode(stories)
    for segment in (segment for story in stories for segment in story.segments):
        segment.features = {"page": 1e6, "BLUR": segment.features["blur"], "Signal ": segment.features["signal"]}
    assert tagger.decode(stories) == expected


def test_mistakes_are_named(tagger):
    story = propp.Story("s", [propp.Segment(features={"signal": 1.0, "blur": np.nan})])
    with pytest.raises(pn.InputError, match="story 's', segment 1: feature 'blur' has no finite value"):
        tagger.predict([story])
    with pytest.raises(pn.InputError, match="a list of stories"):
        tagger.predict(story)
    with pytest.raises(pn.NotFitted):
        propp.Tagger.thesis().predict([story])
    with pytest.raises(pn.InputError, match="no segment has a label"):
        propp.Tagger.thesis().fit([story])
    with pytest.raises(pn.InputError, match="unknown predictor 'markow'"):
        propp.Tagger.thesis(["markow"])


def test_the_most_frequent_function_is_that_of_the_other_stories():
    stories = [propp.Story(code, [propp.Segment(label=code)] * count) for code, count in (("A", 3), ("W", 2))]
    assert propp.evaluate(MostFrequent(propp.SCHEME), stories).predicted == [["W"] * 3, ["A"] * 2]
