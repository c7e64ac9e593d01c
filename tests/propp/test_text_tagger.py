import pickle
import textwrap
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from tiny_encoder import save_tiny_encoder

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.cli import main
from pgm_narr.propp import Segment, Story, Tagger, bundled, phrases, presets, roughening
from pgm_narr.propp.candidates import Candidates, matches
from pgm_narr.propp.phrase_labels import FUNCTION_OF, LABELS, onsets
from pgm_narr.propp.thesis.text_features import with_text_features
from pgm_narr.tagging.formats.marked import parse_marked

TALE = pn.datasets.demo_tale()
MODERN = [
    ("Priya lived with her uncle above a launderette in Leeds.", "alpha"),
    ("One night a hacker emptied their savings account.", "A"),
    ("She made up her mind to get the money back.", "C"),
    ("She took the first train south.", "depart"),
    ("She and the thief fought in the car park.", "H"),
    ("She knocked him out cold.", "I"),
    ("Every penny was restored to them.", "K"),
    ("Priya went home.", "return"),
]


@pytest.fixture(scope="module")
def tagger():
    return Tagger.pretrained("fast")


@pytest.fixture(scope="module")
def annotation(tagger):
    return tagger.annotate(TALE)


def own_tales(count):
    """Tales whose owner calls the baking of bread a transfiguration, which no pretrained tagger would."""
    pattern = (
        "There {{alpha: lived}} a {0}. A wolf {{A: stole}} his {1}. It was cold. He {{T: baked}} {2}. It was late."
    )
    words = [("smith", "cow", "bread"), ("king", "cup", "a loaf"), ("monk", "hen", "rolls"), ("boy", "dog", "a pie")]
    return [parse_marked(pattern.format(*each), each[0], propp.SCHEME) for each in words[:count]]


def test_it_finds_the_plot_of_a_tale_it_never_saw(annotation):
    found = {span.label: span.text for span in annotation}
    assert "carried her off" in found["A"]
    assert "cut off the monster's head" in found["I"]
    assert "married" in found["W"]
    assert not any("weather turned cold" in span.text for span in annotation)
    assert annotation.formula.startswith("α ")
    assert "H J I K ↓" in annotation.formula


def test_spans_are_ordered_pieces_of_the_text(annotation):
    for span in annotation:
        assert TALE[span.start : span.end] == span.text
        assert span.start <= span.anchor < span.end
        assert 0 < span.probability < 1
        assert len(span.runners_up) == 3
        assert span.label not in span.runners_up
    assert all(first.end <= second.start for first, second in pairwise(annotation))
    assert annotation.to_frame()["label"].tolist() == annotation.labels


def test_a_tale_as_people_save_it_gets_the_same_spans(tagger, annotation):
    curly = TALE.replace(' "', " “").replace('\n"', "\n“").replace('"', "”").replace("'", "’").replace(". ", ".  ")
    wrapped = "\r\n\r\n".join("\r\n".join(textwrap.wrap(each, 50)) for each in curly.split("\n\n"))
    saved = "\ufeffTHE MILLPOND\r\n\r\n" + wrapped
    spans = tagger.annotate(saved)
    assert spans.labels == annotation.labels
    assert [span.probability for span in spans] == pytest.approx([span.probability for span in annotation], abs=1e-4)
    assert [saved[span.anchor] for span in spans] == [TALE[span.anchor] for span in annotation]


@pytest.mark.parametrize("text", ["", " \n", "... !!! * * *", "Word", "汉字。\x00\u200b ² e\u0301 \ud83d", "a " * 3000])
def test_odd_texts_are_tagged_without_fault(tagger, text):
    assert all(span.text == text[span.start : span.end] for span in tagger.annotate(text))


def test_prose_that_tells_no_tale_gets_next_to_nothing(tagger):
    recipe = "Preheat the oven. Sift the flour into a bowl. The dough should be soft. Bake for an hour. Serve warm."
    assert len(tagger.annotate(recipe)) <= 1


def test_a_book_is_tagged_tale_by_tale(tagger, annotation):
    body = "".join(f"\n\n{title}\n\n{TALE}" for title in ("The First Tale", "II. ANOTHER"))
    book = f"A licence.\n*** START OF THIS EBOOK ***{body}\n*** END OF THIS EBOOK ***\nThey married."
    assert tagger.annotate(book).formula.splitlines() == [annotation.formula] * 2


def test_chapters_are_one_tale_and_endless_text_is_cut():
    assert len(phrases.split_tales(f"{TALE}\n\nCHAPTER 2\n\n{TALE}\n\n* * *\n\n{TALE}")) == 1
    assert list(map(len, phrases.split_tales("He ran. " * 900))) == [300] * 3


def test_a_fresh_villainy_opens_a_move(tagger):
    spans = tagger.annotate(f"{TALE}\n\n{TALE[TALE.index('A black serpent') :]}", threshold=0.15)
    assert [(span.label, span.move) for span in spans if span.label == "A"] == [("A", 1), ("A", 2)]
    assert " | A" in spans.formula


def test_a_span_runs_on_through_a_speech(tagger):
    warning = '"Never open the gate. Do not even touch it. Promise me that you will keep away from it."'
    text = TALE.replace('"Do not open the sluice gate after dark," he told the children.', warning)
    (span,) = [span for span in tagger.annotate(text) if span.label == "gamma"]
    assert span.text.count(".") > 1


def test_the_threshold_trades_spans_for_certainty(tagger, annotation):
    sure = tagger.annotate(TALE, threshold=0.9)
    assert 0 < len(sure) < len(annotation)
    assert min(span.probability for span in sure) > 0.9


def test_marginals_and_the_choice_of_spans_match_enumeration(tagger):
    text = "A witch stole the boy, and ran away. He wept."
    result = tagger.annotate(text, threshold=0.05).tales[0]
    tale, graph = phrases.Tale.whole(text), result.graph
    paths = np.array(list(product(range(len(LABELS)), repeat=3)))
    scores = graph.compile().score_paths(paths)
    chances = np.exp(scores - np.logaddexp.reduce(scores))
    functions = np.array([FUNCTION_OF[label] for label in LABELS])[paths]
    candidates = Candidates.of(tale, graph)
    expected = [chances @ (functions[:, :2] == function).sum(axis=1) for function in propp.FUNCTIONS]
    assert candidates.marginals[0] == pytest.approx(expected, abs=1e-9)
    same = (functions == [FUNCTION_OF[label] for label in result.labels]).all(axis=1)
    assert graph.score(result.labels) == pytest.approx(scores[same].max())


def test_the_explanation_adds_up_to_the_score(annotation):
    frame, tale = annotation.explain(), annotation.tales[0]
    assert {"words", "markov", "moves", "continuation"} <= set(frame)
    assert frame.drop(columns="text").to_numpy().sum() == pytest.approx(tale.graph.score(tale.labels))


class Sickle(pn.RowExpert):
    on = "text"

    def score_rows(self, rows):
        return np.array([[40.0 * ("weather" in text and code == "Pr") for code in propp.FUNCTIONS] for text in rows])


def test_own_factors_count_in_plain_text_and_in_segments(tagger, annotation):
    changed = tagger.with_factors(pn.at_most("W", 0), pn.at_least("lambda", 1), Sickle())
    spans = changed.annotate(TALE)
    assert "W" not in spans.labels
    assert "lambda" in spans.labels
    assert any(span.label == "Pr" and "weather" in span.text for span in spans)
    story = Story("s", [Segment("The weather turned."), Segment("They were married.")])
    assert changed.predict([story]) == [["Pr", "lambda"]]
    assert tagger.annotate(TALE) == annotation


def test_modern_prose_needs_no_focus_or_position(tagger):
    story = Story("modern", [Segment(*row) for row in MODERN])
    assert tagger.score([story]) >= 7 / 8
    blank = Story("blank", [Segment(""), Segment("?"), Segment("They wed.", focus="nowhere in it")])
    assert list(map(len, tagger.predict([Story("none", []), blank, story]))) == [0, 3, 8]


def test_the_focus_tells_two_functions_of_one_sentence_apart(tagger):
    text = "He defeated the dragon and married the princess."
    for focus, label in (("defeated", "I"), ("marry princess", "W")):
        (words, *_) = tagger.compile(Story("s", [Segment(text, focus=focus)])).factors
        assert propp.FUNCTIONS[words.scores.argmax()] == label


@pytest.mark.parametrize("whole", [True, False])
def test_a_few_tales_add_to_what_is_known(tagger, whole):
    *train, test = own_tales(4)
    fitted = Tagger.fast().fit(train if whole else [replace(story, text=None) for story in train])
    assert tagger.predict([test]) != fitted.predict([test]) == [test.labels]
    assert fitted.score([Story("modern", [Segment(*row) for row in MODERN])]) >= 6 / 8
    assert fitted.annotate(test.text).labels == test.labels if whole else "W" in fitted.annotate(TALE).labels


def test_a_tagger_fitted_on_one_tale_with_a_hole_saves_and_pickles(tmp_path):
    fitted = Tagger.fast().fit(own_tales(1), [["alpha", None, "T"]])
    assert fitted.save(tmp_path / "own.pgm") == []
    expected = fitted.annotate(TALE)
    for twin in (pn.load(tmp_path / "own.pgm"), pickle.loads(pickle.dumps(fitted))):
        assert twin.annotate(TALE) == expected
        assert twin.decode(own_tales(2)) == fitted.decode(own_tales(2))


def test_without_words_the_text_is_never_read():
    fitted = Tagger.fast(without=["words"]).fit(own_tales(3))
    first, second = (Story("s", [Segment(text)] * 3) for text in ("They married.", "He was chased."))
    assert np.array_equal(*fitted.predict_marginals([first, second]))


def test_wrong_use_is_explained(tagger, tmp_path):
    for call, message in [
        (lambda: tagger.annotate(tmp_path), "the text itself"),
        (lambda: tagger.annotate("a", threshold=2), "at most 1"),
        (lambda: tagger.predict([Story("s", [Segment(features={"x": 1})])]), "story 's': it has no text"),
        (lambda: Tagger.pretrained("fats"), "nearest: fast"),
        (lambda: Tagger.fast(without=["markof"]).fit(own_tales(1)), "nearest: markov"),
        (lambda: propp.evaluate_spans(Tagger.fast(), [Story("s", [Segment("a", "A")])]), "whole tales"),
    ]:
        with pytest.raises(pn.InputError, match=message):
            call()


def test_the_pretrained_files_are_small_and_pin_their_encoders():
    assert sum(presets.pretrained_file(name).stat().st_size for name in presets.ENCODERS) < 5_000_000
    for name, encoders in presets.ENCODERS.items():
        saved = Tagger.pretrained(name).encoders_
        assert [(each.name, each.layer, len(each.revision)) for each in saved] == [
            (each.name, each.layer, 40) for each in encoders
        ]


def test_pretraining_on_an_encoder_in_a_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(bundled, "bundled_tales", lambda: own_tales(4))
    monkeypatch.setattr(bundled, "bundled_examples", list)
    folder = save_tiny_encoder(tmp_path / "tiny")
    assert main(["pretrain", "--encoder", str(folder), "-o", str(tmp_path / "tiny.pgm")]) == 0
    assert "Held-out whole tales" in capsys.readouterr().out
    for fitted in (pn.load(tmp_path / "tiny.pgm"), Tagger(encoders=[folder]).fit(own_tales(1))):
        assert fitted.encoders_[0].name == str(folder)
        assert fitted.predict(own_tales(1)) == [["alpha", "A", "T"]]


def test_each_gold_function_is_matched_once():
    story = parse_marked("He {H: fought}. It rained. He {H again: fought}. He {I: won}.", "s", propp.SCHEME)
    assert matches(story, [("H", 12), ("H", 23), ("H", 0), ("K", 34), ("I", 34)]) == [False, True, False, False, True]


def test_moves_are_inferred_where_a_file_has_none():
    story = Story("s", [Segment(label=code) for code in ["A", "a", "K", "A", "a"]])
    assert onsets(story) == ["A", "a", "K", "new move: A", "a"]


def test_padding_keeps_the_marks_on_their_words():
    first, *others = own_tales(4)
    padded = roughening.padded(first, others, np.random.default_rng(0))
    assert len(padded.text) > len(first.text)
    assert [padded.text[slice(*each.marks[0])] for each in padded.segments] == ["lived", "stole", "baked"]
    assert [padded.text[slice(*each.instances[0])] for each in padded.segments] == [
        each.text for each in first.segments
    ]


def test_the_thesis_features_come_from_text():
    story = Story("s", [Segment('The witch said, "The prince will go."', position=0.25)])
    kept, removed = (with_text_features([story], dialogue)[0].segments[0].features for dialogue in (True, False))
    names = ("Func. Position", "Ratio Villain", "Ratio Hero", "Motion", "Communication")
    assert [kept[name] for name in names] == [0.25, 0.5, 0.5, 1, 1]
    assert [removed[name] for name in names] == [0.25, 1, 0, 0, 1]
    tales = own_tales(4)
    assert Tagger.thesis(decoder="exact").fit(tales[:3]).predict(tales[3:]) == [tales[3].labels]
