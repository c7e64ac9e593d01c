import random

import pytest
from sklearn.metrics import cohen_kappa_score

import pgm_narr as pn
from pgm_narr import propp, tagging
from pgm_narr.tagging import Segment, Story, agree
from pgm_narr.tagging.formats.marked import parse_marked

ANN = "A troll {A: took} the goat. Bo {depart: left}. He {H: fought}. He {H again: fought} on. It rained. He {I: won}."
BEN = "A troll {A: took} the goat. {depart: Bo left.}\nHe fought. He {H: fought} on. It {B: rained}. He won."


def marked(content, name="x"):
    return [parse_marked(content, name, propp.SCHEME)]


def test_the_three_rules_and_the_disagreements():
    found = agree(marked(ANN), marked(BEN, "another name"))
    assert [found.f1(rule).value for rule in ("strict", "same sentence", "lenient")] == [1 / 4, 2 / 4, 3 / 4]
    assert [tuple(row.values())[1:] for row in found.disagreements()] == [
        (3, "H", "none", "He fought."),
        (5, "none", "B", "It rained."),
        (6, "I", "none", "He won."),
    ]
    assert {row["label"]: row["f1"] for row in found.per_label()} == {"A": 1, "depart": 1, "H": 1, "I": 0, "B": 0}
    assert agree(marked(BEN), marked(ANN)).scores()[2]["value"] == 3 / 4 and len(found.to_frame()) == 3


def test_kappa_is_cohens_and_unknown_labels_are_left_out():
    draw = random.Random(0)
    labels = [[[draw.choice(["x", "x", "y", "none", None]) for _ in range(12)] for _ in range(6)] for _ in range(2)]
    first, second = (
        [
            Story(str(n), [Segment(f"clause {n} {at}", label) for at, label in enumerate(own)])
            for n, own in enumerate(side)
        ]
        for side in labels
    )
    pairs = [pair for own in zip(*labels, strict=True) for pair in zip(*own, strict=True) if None not in pair]
    found = agree(first, second[::-1])
    assert found.kappa.value == pytest.approx(cohen_kappa_score(*zip(*pairs, strict=True)))
    assert found.kappa.low < found.kappa.value < found.kappa.high and found.summary()["sentences"] == len(pairs)


@pytest.mark.parametrize("suffix", [".xlsx", ".jsonl", ".txt"])
def test_a_labelling_agrees_with_itself_in_any_format(tmp_path, suffix):
    tales = propp.bundled_tales()[:4]
    tagging.write(tales, tmp_path / f"t{suffix}", propp.SCHEME)
    assert [row["value"] for row in agree(tales, propp.read(tmp_path / f"t{suffix}")).scores()] == [1] * 5


def test_a_list_of_segments_is_compared_with_the_whole_tale():
    spans = Story("x", [Segment("A troll took the goat.", "A"), Segment("He won.", "K")])
    for sides in ([marked(ANN), [spans]], [[spans], marked(ANN)]):
        found = agree(*sides)
        assert found.summary()["sentences"] == 6 and found.f1().value == 2 / 6


def test_stories_on_one_side_only_are_named(caplog):
    other = marked("A fox {A: ate} all of the widow's hens.", "fox")
    assert agree(marked(ANN) + other, marked(BEN)).summary()["stories"] == 1
    assert "in the first labelling only" in caplog.text and "'fox'" in caplog.text
    with pytest.raises(pn.InputError, match="no labelled text in common"):
        agree(marked(ANN), other)
