import pickle
import re
import textwrap
from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest
from conftest import data_folder
from tiny_encoder import save_tiny_encoder

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.cli import main
from pgm_narr.propp import Segment, Story, Tagger, bundled, pretraining
from pgm_narr.propp.thesis.text_features import with_text_features
from pgm_narr.tagging.emission.recipes import RECIPES
from pgm_narr.tagging.formats.marked import parse_marked
from pgm_narr.tagging.scoring import matches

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
    assert "|" not in Tagger.pretrained().annotate(TALE).formula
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


@pytest.mark.parametrize("text", ["", " \n", "... !!! * * *", "Word", "A \x00\u200b ² e\u0301 \ud83d", "a " * 3000])
def test_odd_texts_are_tagged_without_fault(tagger, text):
    assert all(span.text == text[span.start : span.end] for span in tagger.annotate(text))


def test_prose_that_tells_no_tale_gets_next_to_nothing(tagger):
    recipe = "Preheat the oven. Sift the flour into a bowl. The dough should be soft. Bake for an hour. Serve warm."
    assert len(tagger.annotate(recipe)) <= 1


def test_a_book_is_tagged_tale_by_tale(tagger, annotation):
    body = "".join(f"\n\n{title}\n\n{TALE}" for title in ("The First Tale", "II. ANOTHER"))
    book = f"*** START OF THIS PROJECT GUTENBERG EBOOK ***{body}\n*** END OF THIS PROJECT GUTENBERG EBOOK ***"
    assert tagger.annotate(book).formula.splitlines() == [annotation.formula] * 2


def test_the_threshold_trades_spans_for_certainty(tagger, annotation):
    sure = tagger.annotate(TALE, threshold=0.9)
    assert 0 < len(sure) < len(annotation)
    assert min(span.probability for span in sure) > 0.9


def test_the_explanation_adds_up_to_the_score(annotation):
    frame, tale = annotation.explain(), annotation.tales[0]
    assert set(frame) == {"text", "words", "markov"}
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


def test_the_focus_tells_two_functions_of_one_sentence_apart():
    text = "He defeated the dragon and married the princess."
    for focus, label in (("defeated", "I"), ("marry princess", "W")):
        (words, *_) = Tagger.pretrained().compile(Story("s", [Segment(text, focus=focus)])).factors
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


def test_pretraining_on_an_encoder_in_a_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(bundled, "bundled_tales", lambda: [*own_tales(3) * 5, *own_tales(4)[3:] * 3])
    monkeypatch.setattr(bundled, "bundled_examples", list)
    folder = save_tiny_encoder(tmp_path / "tiny")
    assert main(["pretrain", "--encoder", str(folder), "-o", str(tmp_path / "tiny.pgm")]) == 0
    assert "Held-out whole tales" in capsys.readouterr().out
    for fitted in (pn.load(tmp_path / "tiny.pgm"), Tagger(encoders=[folder]).fit(own_tales(1))):
        assert fitted.text_model_.scorer.encoder.recipe.encoder.name == str(folder)
        assert fitted.predict(own_tales(1)) == [["alpha", "A", "T"]]
    assert not list(tmp_path.glob("*.checkpoints"))


def test_pretraining_goes_on_from_its_checkpoints_through_both_stages(tmp_path, monkeypatch):
    monkeypatch.setattr(bundled, "bundled_examples", list)
    recipe = Tagger(encoders=[save_tiny_encoder(tmp_path / "tiny")]).recipe()
    corpus, counts = pretraining.Corpus(own_tales(2), [], own_tales(3)[2:]), []

    def counted(steps):
        counts.append(len(steps))
        return steps

    whole, resumed = (
        pretraining.pretrain(recipe, corpus, pretraining.Stages(1, 1, 0.5), tmp_path, counted).scorer for _ in range(2)
    )
    assert min(counts[:2]) > 0
    assert counts[2:] == [0, 0]
    assert whole.encoder == resumed.encoder
    assert all(np.array_equal(array, resumed.head[name]) for name, array in whole.head.items())


def test_each_gold_function_is_matched_once():
    story = parse_marked("He {H: fought}. It rained. He {H again: fought}. He {I: won}.", "s", propp.SCHEME)
    assert matches(story, [("H", 12), ("H", 23), ("H", 0), ("K", 34), ("I", 34)]) == [False, True, False, False, True]


def test_the_thesis_features_come_from_text():
    story = Story("s", [Segment('The witch said, "The prince will go."', position=0.25)])
    kept, removed = (with_text_features([story], dialogue)[0].segments[0].features for dialogue in (True, False))
    names = ("Func. Position", "Ratio Villain", "Ratio Hero", "Motion", "Communication")
    assert [kept[name] for name in names] == [0.25, 0.5, 0.5, 1, 1]
    assert [removed[name] for name in names] == [0.25, 1, 0, 0, 1]
    tales = own_tales(4)
    assert Tagger.thesis(decoder="exact").fit(tales[:3]).predict(tales[3:]) == [tales[3].labels]


def test_a_tale_of_any_length_is_one_tale(tagger):
    spans = tagger.annotate(" ".join([TALE] * 11))
    assert len(spans.tales) == 1
    assert spans.labels.count("W") > 5
    assert spans[-1].move > 1


def test_marginals_match_enumeration(tagger):
    graph = tagger.compile("A witch stole the boy. He wept. They married.")
    paths = np.array(list(product(range(len(graph.labels)), repeat=graph.length)))
    scores = graph.compile().score_paths(paths)
    chances = np.exp(scores - np.logaddexp.reduce(scores))
    assert graph.posterior().marginals[0] == pytest.approx(np.bincount(paths[:, 0], chances), abs=1e-9)


def test_plain_text_has_the_same_product_as_segments(tagger):
    changed = Tagger.pretrained("fast", using=["knn", "rules", "cardinality"])
    names = ["words", "knn", "markov", "rules", "cardinality"]
    story = Story("modern", [Segment(*row) for row in MODERN])
    assert [[each.name for each in changed.compile(x).factors] for x in (story, TALE)] == [names, names]
    assert changed.score([story]) >= 6 / 8
    changed = Tagger.pretrained("fast")
    changed.model_.weights_["markov"] = 0.0
    assert (
        changed.annotate(TALE) == Tagger.pretrained("fast", without=["markov"]).annotate(TALE) != tagger.annotate(TALE)
    )


def test_the_decoder_is_used_on_plain_text(annotation):
    def nothing(lattice):
        return lattice.result(np.full(lattice.length, len(lattice.labels) - 1))

    assert Tagger.pretrained("fast", decoder=nothing).annotate(TALE) == []
    (tale,) = Tagger.pretrained("fast", decoder="beam", decoder_options={"width": 3}).annotate(TALE).tales
    assert tale.labels == tale.graph.decode("beam", width=3).labels
    assert len(set(tale.labels) & set(annotation.labels)) > 10
    assert list(pn.compare([tale.graph], ["greedy", "exact"])["search_errors"])[1] == 0


class Flat(pn.RowExpert):
    on = "text"

    def __init__(self, total):
        self.total = total

    def score_rows(self, rows):
        return np.full((len(rows), 34), np.log(self.total / 34))


def test_an_experts_scores_are_never_shifted_on_a_guess(tagger):
    exact, nearly = (tagger.with_factors(Flat(total)).compile(TALE).posterior().marginals for total in (1, 0.999))
    assert exact == pytest.approx(nearly, abs=2e-3)
    sharing = Flat(1)
    sharing.gives_shares = True
    assert tagger.with_factors(sharing).annotate(TALE).labels == tagger.annotate(TALE).labels


def test_each_factor_of_an_expert_that_gives_shares_is_read_so(tagger):
    class Twice(pn.Expert):
        on, gives_shares = "text", True

        def factor(self, x):
            return [pn.Unary(Flat(1).score_rows(x))] * 2

    assert tagger.with_factors(Twice()).annotate(TALE).labels == tagger.annotate(TALE).labels


def test_what_is_given_stays(tagger, annotation):
    first, second = annotation.tales[0].sentences[:2]
    spans = tagger.annotate(TALE, given=[(*first, "U"), (*first, "Villainy"), (*second, "none")])
    assert [(each.label, each.probability) for each in spans if each.start < second[1]] == [("U", 1), ("A", 1)]
    assert tagger.annotate(TALE, given=[(*first, "A"), (*first, "U")]).labels[:2] == ["A", "U"]
    assert spans[-1].label == annotation[-1].label
    assert tagger.annotate(TALE, given=annotation, threshold=1).labels == annotation.labels
    for wrong, message in [
        ([(0, 10**6, "A")], "not in a text"),
        (["A"], "given takes"),
        ([(0, 4, "Z")], "character 0"),
    ]:
        with pytest.raises(pn.InputError, match=message):
            tagger.annotate(TALE, given=wrong)


def test_corrections_come_back_after_a_fit(tagger):
    marked = TALE.replace("lived beside", "{W: lived} beside").replace("carried her off", "{Q: carried} her {U: off}")
    fitted = Tagger.fast().fit([parse_marked(marked, "corrected", propp.SCHEME)])
    assert sorted(fitted.annotate(TALE).labels) == ["Q", "U", "W"]


RETYPED = {
    "a sentence to a paragraph": lambda text: "\n\n".join(text[slice(*each)] for each in pn.text.split_sentences(text)),
    "double spacing": lambda text: "\n\n".join(textwrap.wrap(text, 70, break_on_hyphens=False)),
    "single quotes": lambda text: text.replace('"', "'"),
    "a caption": lambda text: text.replace(" They fought", "\n\n[Illustration: THE FIGHT]\n\nThey fought"),
    "footnote marks": lambda text: re.sub(r"\.(?= )", ".[1]", text),
}


@pytest.mark.parametrize("form", RETYPED)
def test_typography_is_not_evidence(tagger, annotation, form):
    assert RETYPED[form](TALE) != TALE
    spans = tagger.annotate(RETYPED[form](TALE))
    assert [(each.label, each.probability) for each in spans] == [(each.label, each.probability) for each in annotation]


GERMAN = (
    "Es war einmal ein armer Fischer, der hatte eine Tochter. Eines Nachts kam ein Drache und raubte das Mädchen. "
    "Da machte sich ein junger Schmied auf den Weg. Er kämpfte mit dem Drachen und schlug ihm den Kopf ab. "
    "Dann heiratete er das Mädchen, und sie lebten glücklich."
)


def test_an_english_model_refuses_another_language(tagger):
    for call in (lambda: tagger.annotate(GERMAN), lambda: tagger.predict([Story("s", [Segment(GERMAN)])])):
        with pytest.raises(pn.InputError, match=r"'de'.*multilingual"):
            call()


RUSSIAN = (
    "Жил-был бедный рыбак, и была у него дочь. Раз ночью прилетел змей и унёс девушку. "
    "Тогда отправился в путь молодой кузнец. Стал он биться со змеем. Отрубил он змею голову. "
    "Потом женился он на девушке, и стали они жить-поживать."
)


@pytest.mark.parametrize("text", [GERMAN, RUSSIAN])
def test_the_multilingual_preset_finds_most_of_the_plot(text):
    found = Tagger.pretrained("multilingual").annotate(text).labels
    assert len({"alpha", "A", "depart", "H", "I", "W"}.intersection(found)) >= 5


def test_the_translations_keep_the_labels_of_training_tales():
    originals = {each.id: sorted(each.labels) for each in propp.labelled_tales("train", data_folder("tales"))}
    assert all(each.is_whole and sorted(each.labels) == originals[each.id] for each in bundled.translated_tales())


def test_the_pretraining_tales_are_not_scored(tagger):
    tales = pn.datasets.tales()[:3]
    for stories in (tales, [replace(each, text=None) for each in tales]):
        with pytest.raises(pn.InputError, match="pretrained on it"):
            propp.evaluate(Tagger(), stories)


def test_the_pretrained_files_are_small_and_follow_their_recipes():
    for name, recipe in RECIPES.items():
        saved = Tagger.pretrained(name).text_model_.scorer.encoder.recipe
        assert pretraining.pretrained_file(name).stat().st_size < 10_000_000
        assert saved.to_state() | {"encoder": None} == recipe.to_state() | {"encoder": None}
        assert (saved.encoder.name, saved.encoder.layer) == (recipe.encoder.name, recipe.encoder.layer)
        assert len(saved.encoder.revision) == 40


def test_the_labelled_books_line_up_with_their_labels():
    tales = propp.labelled_tales("dev", data_folder("tales"))
    assert len(tales) == 24
    assert all(each.focus and each.focus[0].isalnum() for tale in tales for each in tale.segments[:3])


def test_a_span_covers_only_what_tells_its_function():
    (tale,) = [each for each in propp.labelled_tales("dev", data_folder("tales")) if each.id == "magnus-18"]
    spans = Tagger.pretrained().annotate(tale.text)
    assert {"W", "gamma", "delta"} <= {each.label for each in spans if each.start < len(tale.text) / 3}
    sentences = spans.tales[0].sentences
    assert all(any(start <= each.start and each.end <= end for start, end in sentences) for each in spans)
    assert spans[-1].move > 1
