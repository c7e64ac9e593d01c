import re
import textwrap
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_narr.propp.format1.sentences import split_phrases
from pgm_narr.text.sentences import read_sentences, split_paragraphs, split_sentences, split_words

TALE = [
    "A ferryman lived by a well-known ford with his daughter Zoë and his nephew Anders.",
    "\"Don't touch the boys' oars,\" he told Zoë--and he meant it.",
    '"Who took them?" Anders asked.',
    'She said: "It was the heron.',
    'It cried, "Follow me!" and flew off."',
    '"\'Tis a poor excuse..." he sighed.',
    'They called the bird "Longshanks" ever after.',
    "The neighbours' geese knew better, and so did Mr. Holm.",
]
PLAIN = " ".join(TALE)
OPENING, CLOSING = re.compile(r'(?<!\S)"'), re.compile(r'(?<=\S)"')


def quoted(opening, closing):
    return CLOSING.sub("\1", OPENING.sub("\0", PLAIN)).replace("\0", opening).replace("\1", closing)


RETYPED = {
    "plain": PLAIN,
    "a sentence to a paragraph": "\n\n".join(TALE),
    "a sentence to a line": "\r\n".join(TALE),
    **{f"wrapped at {width}": textwrap.fill(PLAIN, width) for width in (25, 40, 72)},
    **{f"double-spaced at {width}": "\n\n".join(textwrap.wrap(PLAIN, width)) for width in (40, 55, 72)},
    "single": quoted("'", "'"),
    "curly": quoted("“", "”").replace("'", "’"),
    "curly single": quoted("‘", "’").replace("'", "’"),
    "guillemets": quoted("«", "»"),
    "spaced guillemets": quoted("«\xa0", " »"),
    "German": quoted("„", "“"),
    "German guillemets": quoted("»", "«"),
    "Swedish": quoted("”", "”"),
    "Treebank": quoted("`` ", " ''"),
    **{f"dash {dash!r}": PLAIN.replace("--", dash) for dash in ("—", " — ", " – ", " - ", " -- ", "---")},
    **{f"mark {mark}": (mark + " ").join(TALE) for mark in ("¹", "[12]", "[a]", "(3)", "*", "†", "[^1]", "{4}", "^2")},
    "caption": PLAIN.replace("nephew ", "nephew\n\n[Illustration: THE FORD.\nBy night.]\n\n"),
    "bare caption": "\n\nFig. 3. The ford by night\n\n".join(TALE),
    "Markdown image": "\n\n![The ford](ford.png)\n\n".join(TALE),
    "footnote": PLAIN.replace("Anders. ", "Anders.[1]\n\n[1] Or Andrew.\nSee above.\n\n"),
    "page marks": PLAIN.replace("lived", "lived [Pg 12]").replace("geese", "gee[13]se"),
    "page numbers": PLAIN.replace("lived ", "lived\n\n  - 12 -\n\n").replace("Anders. ", "Anders.\n\n13\n\n"),
    "colour codes": f"\x1b[32m{PLAIN}\x1b[0m",
    "emphasis": PLAIN.replace("heron", "_heron_").replace("poor", "**poor**").replace("bird", "[bird](bird.md)"),
    "block quote": textwrap.indent(textwrap.fill(PLAIN, 50), "> "),
    "soft hyphens": PLAIN.replace("ferryman", "ferry\xadman").replace("daughter", "daugh\xad\nter"),
    "decomposed": unicodedata.normalize("NFD", PLAIN),
    "ellipsis": PLAIN.replace("...", "…"),
    "spaced ellipsis": PLAIN.replace("...", " . . ."),
    "ligature": "\ufeff" + PLAIN.replace("fl", "ﬂ"),
}


def texts(text):
    return [sentence.text for sentence in read_sentences(text)]


@pytest.mark.parametrize("form", RETYPED)
def test_typography_changes_no_sentence(form):
    assert texts(RETYPED[form]) == TALE


@pytest.mark.parametrize(
    "sentences",
    [
        ["He ran.", "She followed!", "Why?", "Nobody knows…", "So it goes."],
        ['"Stop!" she cried.', '"I will not."', "He went on."],
        ['"Where is the key?" Olga asked.', '"Gone!" Old Peter cried.', '"Where?"', 'Olga said, "In the well."'],
        ["“Go home.", "It is late.”", "He went."],
        ['He said: " Go home. "', '" No. "', "They parted."],
        ["Mr. Fox met Dr. J. Hare at 3.30 near St. Anne's.", "They talked."],
        ["It was I.", "Nobody else came."],
        ["A line that is\r\nwrapped by\r\nhand.", "The next."],
        ["He left (at last).", "'Good,' said she."],
        ["Жил на свете рыбак.", "— Кто там? — спросил он.", "— Это я.", "А. С. Пушкин жил в г. Москве."],
        ["Am 3. Mai kam z. B. Dr. Roth.", "„Wer da?“, rief er.", "»Ich!«", "Dann ging er."],
        ["Il dit : « Viens ici !", "J’ai froid. »", "Elle vint."],
        ["Nadie vino.", "¿Dónde estás?", "¡Aquí!"],
        ["他走了。", "她说：“别走！”", "他没有回头。"],
        ["nobody typed capitals.", "it still has two sentences."],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\r\r", "\n \t\n\n", "\n"])
def test_layout_ends_sentences_in_a_text_without_stops(gap):
    assert split_sentences(f"\ufeffA title{gap}it starts") == [(1, 8), (8 + len(gap), 17 + len(gap))]


def test_headings_and_list_items_are_sentences():
    text = "Making tea\n\n1. Boil the water\n2. Warm the pot.\n\n## Serving\nPour it. Say this:\n\nDrink up."
    expected = ["Making tea", "1. Boil the water", "2. Warm the pot.", "Serving", "Pour it.", "Say this: Drink up."]
    assert texts(text) == expected


@pytest.mark.parametrize("bullet", ["- ", "+ ", "* ", "  - ", "\n- "])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("items", [["The ford froze", "Oars broke", "Zoë left."], ["two oars", "a boat"]])
def test_each_item_of_a_list_is_a_sentence(bullet, line_end, items):
    text = "\n".join(["We know:", *(bullet + item for item in items), "", "Then it thawed."]).replace("\n", line_end)
    assert texts(text) == ["We know:", *items, "Then it thawed."]
    assert [text[start:end] for start, end in split_sentences(text)] == texts(text)


@pytest.mark.parametrize(
    "text",
    [
        "Il dit :\n\n- Viens ici.\n- Non !\n- Pourquoi ?",
        "- Кто там ходит,\n- спросил он.\n\n- Я пришёл\n- за хлебом.",
        "The ferryman\n- a tall man with a beard\n- went home.",
        "They met the ferryman\n- Anders by name - and\nwent home.",
    ],
)
def test_a_hyphen_that_opens_speech_or_a_wrapped_line_is_a_dash(text):
    assert texts(text) == texts(text.replace("- ", "— "))


@pytest.mark.parametrize(
    ("block", "sentences"),
    [
        ("```python\n# Oars\nx = `1`\n```", []),
        ("```\nrow, row\nthe boat\n```", ["row, row the boat"]),
        ("~~~text\nRow on.\n~~~", ["Row on."]),
        ("| who | did |\n|:--|--:|\n| Zoë | She rowed. |", ["who", "did", "Zoë", "She rowed."]),
        ("who | age\n--- | ---\nZoë | 12", ["who", "age", "Zoë", "12"]),
    ],
)
def test_fences_and_tables_join_no_sentence(block, sentences):
    assert texts(f"See this:\n\n{block}\n\nIt thawed.") == ["See this:", *sentences, "It thawed."]


def test_numbered_paragraphs_are_no_footnotes():
    assert texts("[1] A fox lived here.\n\n[2] It left.") == ["A fox lived here.", "It left."]


@pytest.mark.parametrize("mark", ["[a]", "[1]"])
def test_a_mark_that_is_a_subject_opens_no_footnote(mark):
    assert texts(f"We cite {mark} here.\n\n{mark} is common. It stays.")[1:] == [f"{mark} is common.", "It stays."]


@pytest.mark.parametrize("notes", ["[1] i.e. a stork.", "[1] A stork.\n\n[2] de Vries has a crane.", "[^1]: a stork"])
def test_a_footnote_may_open_with_a_small_letter(notes):
    assert texts(f"A heron[1] stood.[2]\n\n{notes}\n\nIt left.") == ["A heron stood.", "It left."]


def test_part_of_a_text_keeps_the_places_of_the_whole():
    text = "Skip this. _Zoë_  ran…  She fell. And this."
    first, second = read_sentences(text, 11, 33)
    assert (first.text, first.start, first.end, second.text) == ("Zoë ran...", 12, 22, "She fell.")
    assert first.places.tolist() == [12, 13, 14, 16, 18, 19, 20, 21, 21, 21]


@pytest.mark.parametrize(
    "piece", [" ", ".", "[", "\n", "- ", "[Note ", "[1] ", "\n- a", "\n|-", "\n```\n", "\n  - A\n"]
)
def test_a_long_run_of_one_mark_is_read(piece):
    assert texts("a" + piece * 30_000 + "b.")[-1].endswith("b.")


def test_paragraphs():
    assert split_paragraphs("\ufeff One\ntwo\n \nthree\n") == [(2, 9), (12, 17)]


def test_words_are_characters_where_a_script_has_no_spaces():
    text = "龙抢走，Zoë_12の犬・늑대"
    assert [text[start:end] for start, end in split_words(text)] == ["龙", "抢", "走", "Zoë", "12", "の", "犬", "늑대"]


def test_phrases():
    text = "Then, at dawn, he saddled his horse and rode away; nobody saw him."
    phrases = [text[start:end] for start, end in split_phrases(text, 0, len(text))]
    assert phrases == ["Then, at dawn,", "he saddled his horse", "and rode away;", "nobody saw him."]


PIECES = [*"aZé .,;!?\"“”«»'’—-…()#>\n\r\t\xa0\u2028", "Mr.", " and ", "\r\n\r\n", "word", "。"]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_sentences_keep_every_word_in_its_place(text):
    sentences = read_sentences(text)
    edges = [edge for each in sentences for edge in (each.start, each.end)]
    assert edges == sorted(edges)
    words = []
    for sentence in sentences:
        assert len(sentence.places) == len(sentence.text)
        assert sentence.text == " ".join(sentence.text.split())
        own = split_words(sentence.text)
        assert own
        phrases = split_phrases(sentence.text, 0, len(sentence.text))
        assert [word for phrase in phrases for word in split_words(sentence.text, *phrase)] == own
        words += [(sentence.places[start], sentence.places[end - 1] + 1) for start, end in own]
    assert words == split_words(text)
