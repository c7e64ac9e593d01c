import numpy as np
import pytest
import torch

import pgm_narr as pn
from pgm_narr.text.exemplars import Exemplars
from pgm_narr.text.passages import NO_LABEL, Lesson, Passages, Standardiser
from pgm_narr.text.scorer import WordScorer


def drawn_lesson(seed, positions=300, complete=True):
    """Four words to a position. If it has a label, one word shows it, and all four are marked."""
    random = np.random.default_rng(seed)
    labels, shown = random.integers(NO_LABEL, 3, positions), random.integers(4, size=positions)
    words = random.normal(size=(positions * 4, 6)).astype(np.float32)
    marked = np.flatnonzero(labels != NO_LABEL)
    words[marked * 4 + shown[marked], labels[marked]] += 6
    sentences = random.normal(size=(positions // 2, 6)).astype(np.float32)
    passages = Passages(words * 3 + 5, sentences, np.arange(len(words)) // 8, np.arange(positions) * 4)
    return Lesson(passages, np.repeat(labels, 4), complete), labels, shown


@pytest.fixture(scope="module")
def scorer():
    return WordScorer.trained([drawn_lesson(0, 4000)[0]], 3)


def test_it_learns_the_label_and_which_word_shows_it(scorer):
    lesson, labels, shown = drawn_lesson(1)
    marked = labels != NO_LABEL
    assert (scorer.log_odds(lesson.passages).argmax(axis=1) == labels)[marked].mean() > 0.95
    strongest = scorer.word_scores(lesson.passages).max(axis=1).reshape(-1, 4).argmax(axis=1)
    assert (strongest == shown)[marked].mean() > 0.95


@pytest.mark.parametrize("complete", [True, False])
def test_teaching_ends_where_autograd_finds_no_slope(complete):
    lesson, labels, _ = drawn_lesson(2, complete=complete)
    passages, standardiser = lesson.passages, Standardiser.of([lesson.passages])
    prior = WordScorer(standardiser, np.full((12, 3), 0.1, np.float32), np.zeros(3, np.float32))
    taught = prior.taught([lesson], penalty=5.0, steps=200)
    rows = torch.tensor(standardiser.applied(np.hstack([passages.words, passages.sentences[passages.sentence_of]])))

    def slope(scorer):
        weights = torch.tensor(scorer.weights, requires_grad=True)
        odds = (rows @ weights + torch.tensor(scorer.bias)).reshape(-1, 4, 3).logsumexp(1)
        chances = torch.cat([odds, torch.full((len(odds), 1), 0.0 if complete else -1e9)], 1).log_softmax(1)
        counted = np.flatnonzero((labels != NO_LABEL) | complete)
        loss = -chances[counted, labels[counted]].sum() + 5.0 / 2 * (weights - 0.1).square().sum()
        return torch.autograd.grad(loss, weights)[0].norm()

    assert slope(taught) < slope(prior) / 30
    change = taught.word_scores(passages) - prior.word_scores(passages)
    assert np.allclose(taught.change_from(prior, passages), change, atol=1e-4)


def test_remembered_teaching_is_not_reused_for_other_labels(scorer):
    lesson = drawn_lesson(3)[0]
    swapped = Lesson(lesson.passages, np.where(lesson.labels == 0, 1, lesson.labels), True)
    first, other, again = (scorer.taught([each], 1.0, 10).weights for each in (lesson, swapped, lesson))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other, atol=0.01)


def test_neighbours_vote_and_holes_do_not(scorer):
    (known, labels, _), (new, truth, _) = drawn_lesson(4), drawn_lesson(5)
    exemplars = Exemplars.blank(scorer, [known.passages]).joined([known.passages], labels)
    assert len(exemplars.labels) == (labels != NO_LABEL).sum()
    assert (exemplars.log_shares(new.passages).argmax(axis=1) == truth)[truth != NO_LABEL].mean() > 0.85


def test_descriptions_need_no_training_and_align_by_name():
    expert = pn.text.Descriptions({"wed": "Two people marry.", "fight": ["They fight.", "A battle is fought."]})
    model = pn.ProductOfExperts(["fight", "wed"], [expert])
    assert model.predict([["He took her as his bride.", "Swords clashed all day."], []]) == [["wed", "fight"], []]
    with pytest.raises(pn.InputError, match="list of texts"):
        model.predict([np.zeros((2, 2))])


def test_neighbouring_texts_can_tell_equal_ones_apart():
    X, y = [["a wolf came", "he ran", "a feast", "he ran"]], [list("xaxb")]
    expert = pn.text.Encoded(pn.KNN(k=1), neighbours=True)
    assert pn.ProductOfExperts("xab", [expert]).fit(X, y).predict(X) == y
