import pytest

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.tagging.formats.marked import parse_marked
from pgm_narr.tagging.spans.given import corrections_of

BOOK = (
    "THE HEN\r\n\r\nHe knocked. A fox took the speckled hen.\r\n\r\nTHE GOAT\r\n\r\nHe knocked. A troll took\r\n"
    "Åsa’s goat in the night. “Go after him,” she said. He knocked. Nobody opened the door to him."
)


def given_in(text, stories):
    return [mark[:3] for mark in corrections_of(stories, text, propp.SCHEME).marks]


def found(content):
    story = parse_marked(content, "goat", propp.SCHEME)
    return [(start, BOOK[start:end], label) for start, end, label in given_in(BOOK, [story])]


def test_marks_are_found_whatever_the_wrapping_and_quotes():
    text = 'He knocked. A troll {A: took Åsa\'s goat} in the night. "Go after him," she said. {none: He knocked.}'
    assert found(text) == [
        (BOOK.index("took\r"), "took\r\nÅsa’s goat", "A"),
        (BOOK.rindex("He"), "He knocked.", "none"),
    ]


def test_rows_may_be_missing_or_changed_and_a_lost_label_is_reported(caplog):
    text = "{D: He knocked.} A troll took Åsa's goat in the night. {B: She wept.} Nobody {G: opened} the door to him."
    assert found(text) == [
        (BOOK.index("He knocked. A troll"), "He knocked.", "D"),
        (BOOK.index("opened"), "opened", "G"),
    ]
    assert "'She wept.' is not in the text" in caplog.text


def test_a_caption_in_one_copy_costs_no_label():
    text = "A troll {A: took} Åsa's goat in the night.\n\n[Illustration: a bridge]\n\nNobody opened the door to him."
    assert found(text) == [(BOOK.index("took\r"), "took", "A")]


def test_given_segments_are_found_too():
    story = propp.Story("x", [propp.Segment("A fox took the speckled hen.", "A"), propp.Segment("she said", "B")])
    assert [BOOK[start:end] for start, end, _ in given_in(BOOK, [story])] == [
        "A fox took the speckled hen.",
        "she said",
    ]


def test_the_wrong_text_is_refused():
    with pytest.raises(pn.InputError, match="no given story is found"):
        found("He knocked. A dragon {A: burned} the whole of the town.")
