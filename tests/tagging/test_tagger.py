import random

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict
from tiny_encoder import save_tiny_encoder

import pgm_narr as pn
from pgm_narr.tagging import NONE, Scheme, Segment, Story, Tagger
from pgm_narr.tagging.emission.lessons import Lesson, Target, schedule, segment_lesson, whole_lesson
from pgm_narr.tagging.emission.probe import Probe
from pgm_narr.tagging.marks import Mark, marked_story
from pgm_narr.tagging.scoring import evaluate_fitted

WORDS = {"sow": "Aaa aa aaaa.", "reap": "Zzz zzzz zz.", NONE: "Mmm mm mmm."}


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    return [save_tiny_encoder(tmp_path_factory.mktemp("tiny"))]


def drawn(labels, count, seed=0):
    draw = random.Random(seed)
    return [Story(str(n), [Segment(WORDS[each], each) for each in draw.choices(labels, k=6)]) for n in range(count)]


def whole(story):
    marks = [Mark(13 * n, 13 * n + 11, each) for n, each in enumerate(story.labels) if each != NONE]
    return marked_story(story.id, "".join(each.text.ljust(13) for each in story.segments), marks)


def test_labels_come_from_the_stories_and_plain_text_gets_one_to_a_sentence(encoders, tmp_path):
    *train, test = drawn(["sow", "reap"], 13)
    fitted = Tagger(encoders=encoders).fit(train)
    fitted.save(tmp_path / "own.pgm")
    for tagger in (fitted, pn.load(tmp_path / "own.pgm")):
        assert set(tagger.scheme_.labels) == {"sow", "reap"}
        assert tagger.predict([test]) == [test.labels]
        assert tagger.annotate(whole(test).text).labels == test.labels


@pytest.mark.parametrize("labels", [["sow", "reap"], ["sow", "reap", "rest"]])
def test_the_probe_alone_names_segments_and_never_a_label_that_it_has_not_seen(encoders, labels):
    known = ["unseen", *labels]
    words = dict(zip(labels, WORDS.values(), strict=False))
    lesson = segment_lesson(Story("s", [Segment(words[each], each) for each in labels * 20]), known)
    probe = Probe.fitted(Tagger(encoders=encoders).recipe(), [lesson], len(known))
    scores = probe.beside(np.zeros((len(lesson.targets), len(known))), lesson)
    assert [known[each] for each in scores.argmax(axis=1)] == labels * 20
    assert Probe.fitted(probe.recipe, [lesson._replace(targets=lesson.targets[:1])], len(known)) is None


def test_a_score_on_the_training_stories_says_that_it_flatters(encoders, caplog):
    *train, test = drawn(["sow", "reap"], 3)
    tagger = Tagger(encoders=encoders, tune=False).fit(train)
    evaluate_fitted(tagger, [test])
    assert not caplog.text
    evaluate_fitted(tagger, [test, train[0]])
    assert "fitted on 1 of the 2 stories" in caplog.text


def test_segments_may_have_no_label(encoders):
    *train, test = drawn(list(WORDS), 13)
    tagger = Tagger(encoders=encoders).fit(train)
    assert NONE in test.labels
    assert tagger.predict([test]) == [test.labels]
    assert tagger.predict_marginals([test])[0].shape == (6, 3)


def test_whole_stories_teach_where_no_label_is_and_a_schemes_rules_hold(encoders):
    *train, test = map(whole, drawn(list(WORDS), 13))
    tagger = Tagger(encoders=encoders, without=["correction"]).fit(train)
    assert tagger.annotate(test.text).labels == test.labels
    once = Scheme(["sow", "reap"], patterns=[{"pattern": "sow .* sow", "forbid": True}])
    assert Tagger(encoders=encoders, scheme=once).fit(train).annotate(" ".join([WORDS["sow"]] * 2)).labels == ["sow"]


def test_weights_are_learned_on_inner_folds(encoders):
    noise = pn.KNN(k=1, on="position", name="noise")
    tagger = Tagger(encoders=encoders, extra=[noise], learn_weights=True, tune=False).fit(drawn(["sow", "reap"], 9))
    assert tagger.model_.weights_["noise"] < tagger.model_.weights_["words"] == 1


def test_scikit_learn_predicts_across_folds():
    stories = [Story(str(n), [Segment("", "a"), *[Segment("", "b")] * (1 + n % 2)]) for n in range(4)]
    predicted = cross_val_predict(Tagger([pn.MarkovChain()], scheme=["a", "b"]), stories, cv=2)
    assert list(predicted) == [story.labels for story in stories]


def test_a_lesson_knows_repetitions_moves_and_holes():
    text = "He fought. He fought on.  It rained. He “won”."
    marks = [Mark(3, 9, "H"), Mark(14, 20, "H", again=True), Mark(26, 36, None), Mark(41, 44, "I", move=1)]
    lesson = whole_lesson(marked_story("s", text, marks), ["H", "I"])
    words = [(lesson.sentences[each.sentence][slice(*each.runs[0])], *each[2:]) for each in lesson.targets]
    assert words == [("fought", 0, False, False), ("fought", 0, True, False), ("won", 1, False, True)]
    assert lesson.holes == {2}


def test_a_schedule_gives_every_sentence_its_turns():
    long = Lesson(tuple(map(str, range(700))), [Target(699, label=0)])
    parts = [part for step in schedule([(long, 2), (Lesson(("once",)), 1)], 1000) for part in step]
    counts = np.unique([each for part in parts for each in part.sentences], return_counts=True)[1]
    assert counts.tolist() == [2] * 700 + [1]
    assert [part.sentences[each.sentence] for part in parts for each in part.targets] == ["699"] * 2
