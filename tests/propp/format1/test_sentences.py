import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_narr.propp.format1.sentences import canonical, find_speech, split_phrases, split_sentences
from pgm_narr.tagging.emission.focus import find_words
from pgm_narr.text.sentences import split_words

PIECES = [*"aZ7é .,;!?\"“”'’_—()\n\r\t\xa0\ufeff\u2028", "Mr.", " and ", "\r\n\r\n", "word"]


@pytest.mark.parametrize(
    "sentences",
    [
        ["He ran.", "She followed!", "Why?", "Nobody knows…", "So it goes."],
        ['"Stop!" she cried.', '"I will not."', "He went on."],
        ["“Go home.", "It is late.”", "He went."],
        ['He said: " Go home. "', '" No. "', "They parted."],
        ["Mr. Fox met Dr. J. Hare at 3.30 near St. Anne's.", "They talked."],
        ["It was I.", "Nobody else came."],
        ["A line that is\r\nwrapped by\r\nhand.", "The next."],
        ["He left (at last).", "'Good,' said she."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\r\r", "\n \t\n\n"])
def test_a_blank_line_ends_a_sentence(gap):
    assert split_sentences(f"\ufeffA title{gap}it starts") == [(1, 8), (8 + len(gap), 17 + len(gap))]


def test_speech():
    text = 'no more," he said. "Why?" Then: “Go on.\n\n"And on. " He left.'
    assert [text[start:end] for start, end in find_speech(text)] == ['no more,"', '"Why?"', "“Go on.", '"And on. "']


def test_phrases():
    text = "Then, at dawn, he saddled his horse and rode away; nobody saw him."
    phrases = [text[start:end] for start, end in split_phrases(text, 0, len(text))]
    assert phrases == ["Then, at dawn,", "he saddled his horse", "and rode away;", "nobody saw him."]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_cuts_keep_every_word_in_order(text):
    phrases = [phrase for sentence in split_sentences(text) for phrase in split_phrases(text, *sentence)]
    places = [place for phrase in phrases for place in phrase]
    assert places == sorted(places)
    assert [word for phrase in phrases for word in split_words(text, *phrase)] == split_words(text)
    assert len(split_words(canonical(text))) == len(split_words(text))


@pytest.mark.parametrize(
    ("focus", "found"),
    [
        ("the girl", [4, 5]),
        ("seized flew", [2, 7]),
        ("seize", [2]),
        ("abduction of a maiden by the beast", []),
        ("", []),
    ],
)
def test_a_focus_is_found_in_its_text(focus, found):
    words = ["the", "dragon", "seized", "at", "the", "girl", "and", "flew"]
    assert find_words(words, focus.split()) == found
