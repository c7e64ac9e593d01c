import re
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr.text import find_tales
from pgm_narr.text.books import describe_left_out

HERON = [
    "Once a heron stood in a pond from May to autumn, and in all that time it caught nothing but its own reflection.",
    '"Why do you stay?" asked the carp. "Because I am nearly sure of that other bird," said the heron.',
    "Then the frost came, the pond closed over, and the heron flew south, much thinner and no wiser than it had come.",
]
SMITH = [
    "There was a smith who made a key for every door in the town, and kept a copy of each on a nail behind his anvil.",
    "One night the keys climbed down and went home to their locks, and the whole town woke with its doors wide open.",
]
WIDOW = ["A widow sold her last goat for a whistle. She blew it once, and every goat in the valley followed her home."]
TALES = {"The Patient Heron": HERON, "The Smith and His Keys": SMITH, "A Whistle for a Goat": WIDOW}
PREFACE = "These tales were told to me over three winters, and I have changed nothing in them but the spelling."
START, END = (f"*** {edge} OF THE PROJECT GUTENBERG EBOOK POND TALES ***" for edge in ("START", "END"))


def prose(paragraphs, width=70, gap="\n\n"):
    return gap.join(textwrap.fill(paragraph, width) for paragraph in paragraphs)


def book(heading=str, above="\n\n", below="\n\n", after="", **layout):
    return above.join(heading(title) + below + prose(told, **layout) + after for title, told in TALES.items())


def told(text, **options):
    """Each tale's title and words."""
    return [(tale.title, text[tale.start : tale.end].split()) for tale in find_tales(text, **options)]


def expected(title=str):
    return [(title(name), " ".join(paragraphs).split()) for name, paragraphs in TALES.items()]


def kinds(text):
    return list(dict.fromkeys(extent.kind for extent in find_tales(text).left_out))


CONTENTS = "CONTENTS\n\n" + "\n".join(f"  {title:40}{page}" for page, title in enumerate(TALES, 1))
WIDE = "\n" * 5
BOOKS = {
    "title case": (book(), str),
    "capitals": (book(str.upper), str.upper),
    "capitals with a stop": (book(lambda title: title.upper() + "."), str.upper),
    "sentence case": (book(str.capitalize), str.capitalize),
    "sentence case with a stop": (book(lambda title: title.capitalize() + ".", WIDE), str.capitalize),
    "no blank line below": (book(str.upper, below="\n"), str.upper),
    "no blank line at all": (book(str, "\n", "\n", width=900, gap="\n"), str),
    "double-spaced": (book().replace("\n", "\n\n"), str),
    "Windows line ends": (book().replace("\n", "\r\n"), str),
    "Markdown": ("# Pond Tales\n\nCollected by me.\n\n" + book("## {}".format, below="\n"), str),
    "Markdown sections": (book("# {}\n\n## Text".format, after=f"\n\n## Notes\n\n{PREFACE}"), str),
    "Markdown sections of any name": (book("# {}\n\n## As Told".format), str),
    **{
        f"a tale, then {group!r}": (book("## {}".format)[1:].replace("## The S", f"# {group}\n\n## The S"), str)
        for group in ("Part two", "Part two\n\nThese I heard in May.", "Town Stories")
    },
    "underlined": (book("{}\n=====".format), str),
    "bold": (book("**{}**".format), str),
    "a number above": (book("XIV\n\n{}".format, WIDE), str),
    "a number above a stop": (book(lambda title: f"7.\n\n{title.capitalize()}.", WIDE, "\n\n\n"), str.capitalize),
    "a footnote mark": (book("{}[1]".format), str),
    "sources": (book(str.upper, WIDE, after="\n\n(From the Estonian.)"), str.upper),
    "sources above": (book("{}\n\nFrom the Estonian of Mart Kask".format), str),
    "a note after each": (book(str.upper, WIDE, after=f"\n\n  NOTE\n\n  {PREFACE}"), str.upper),
    "captions": (book(above="\n\n\n\n[Illustration: A Pond]\n\n"), str),
    "contents": (f"POND TALES\n\n{CONTENTS}\n\nPREFACE\n\n{PREFACE}\n\n{book(str.upper)}", str.upper),
    "contents, then a tale": (f"{CONTENTS}\n\n{book()}", str),
    "contents with a slip": (f"{CONTENTS.replace('Smith', 'Smyth')}{WIDE}{book(above=WIDE)}", str),
    "contents with a gap": (re.sub(".*Smith.*\n", "", CONTENTS) + WIDE + book(above=WIDE), str),
    "contents run together": (f"CONTENTS\n\n{textwrap.fill(' '.join(TALES), 44)}{WIDE}{book(above=WIDE)}", str),
    "contents last": (f"{book()}\n\n{CONTENTS}", str),
    "notes that repeat the titles": (
        f"{book(above=WIDE)}{WIDE}NOTES" + "".join(f"{WIDE}{title}\n\nI heard it in May." for title in TALES),
        str,
    ),
    "Gutenberg": (
        f"Header.\n\n{START}\n\nProduced by A. Volunteer{WIDE}POND TALES\n\nPrinted for the author in 1901.{WIDE}"
        f"{book(str.upper, WIDE)}\n\nTHE END\n\nEnd of Project Gutenberg's Pond Tales\n\n{END}\n\nThe licence.",
        str.upper,
    ),
}


@pytest.mark.parametrize("form", BOOKS)
def test_each_tale_has_its_title_and_its_words(form):
    text, title = BOOKS[form]
    assert told(text) == expected(title)


@pytest.mark.parametrize(
    "inside",
    [
        "CHAPTER II\n\nTHE FROST",
        "II.",
        "Part Two",
        "— Yes, Father",
        "[Illustration: The Pond]",
        "The Pond in Winter",
        "THE CARP LAUGHED AT THE HERON.",
        "* * *",
        "  Stand and stare,\n  Nothing there",
        "## Chapter 2",
    ],
)
@pytest.mark.parametrize("title", ["", "The Patient Heron"])
def test_what_stands_inside_a_tale_does_not_split_it(title, inside):
    body = "\n\n".join([*HERON[:2], inside, HERON[2]])
    assert told(f"{title}\n\n{body}") == [(title, body.split())]


def test_a_tale_and_a_title_may_be_of_any_length():
    title = "How the Heron, the Carp, the Smith and the Widow Went to Law About a Pond That None of Them Owned"
    text = f"{title}\n\n{prose(HERON * 200)}\n\nThe Whistle\n\nIt broke."
    assert [name for name, _ in told(text)] == [title, "The Whistle"]


@pytest.mark.parametrize("last", ["From that day Anders was happy.", "(And that is all that I know of it.)"])
def test_a_last_line_is_not_taken_for_a_source(last):
    assert told(book(after=f"\n\n{last}")) == [(title, words + last.split()) for title, words in expected()]


@pytest.mark.parametrize("heading", ["No. {}", "TALE {}", "Chapter {}", "{}"])
def test_tales_that_have_only_a_number(heading):
    text = "\n\n".join(f"{heading.format(number)}\n\n{prose(each)}" for number, each in enumerate(TALES.values(), 1))
    assert told(text) == [(heading.format(number), words) for number, (_, words) in enumerate(expected(), 1)]


def test_short_sentences_full_of_names_are_no_titles():
    text = "\n\n".join(["King Olaf met Queen Tora.", *HERON, "Queen Tora!", *SMITH, "The King let it go.", *WIDOW])
    assert told(text) == [("", text.split())]


def test_text_without_punctuation_is_one_tale():
    text = "So I went down there\n\nAnd nobody was home\n\nAnd I waited"
    assert told(text) == [("", text.split())]


def test_only_project_gutenberg_ends_a_book():
    text = f"{prose(HERON)}\n\n*** END OF THE FIRST TALE ***\n\nThe Second Tale\n\n{prose(WIDOW)}"
    assert told(text) == [("", expected()[0][1]), ("The Second Tale", expected()[2][1])]


def test_two_books_in_a_file_are_both_read_without_their_credits():
    credit = "Produced by A. Volunteer.\n\nNote: Project Gutenberg also has this book with pictures."
    text = "".join(f"{START}\n\n{credit}\n\n{prose(each)}\n\n{END}\n\nThe licence.\n\n" for each in (HERON, SMITH))
    assert told(text) == [("", words) for _, words in expected()[:2]]
    assert kinds(text) == ["licence", "credits"]


def test_the_sections_of_an_introduction_and_the_groups_of_tales_are_no_tales():
    contents = "CONTENTS\n\nINTRODUCTION\n  THE TELLERS\nLAKE STORIES\n" + "\n".join(TALES).upper()
    parts = [contents, "INTRODUCTION", f"THE TELLERS\n\n{PREFACE}", f"LAKE STORIES\n\n{PREFACE}", book(str.upper, WIDE)]
    assert told(WIDE.join(parts)) == expected(str.upper)


def test_other_languages():
    text = (
        "Предисловие\n\nЭти сказки записаны зимой.\n\n1. Цапля и карп\n\nЖила-была цапля. Она стояла в пруду.\n\n"
        "2. Кузнец\n\nКузнец ковал ключи.\n\n— Кто там?\n\nНикто не ответил.\n\nПримечания\n\nЗаписано в мае."
    )
    assert [title for title, _ in told(text)] == ["1. Цапля и карп", "2. Кузнец"]
    assert kinds(text) == ["front matter", "notes"]


GERMAN = {
    "Der Reiher und der dicke Karpfen": "Es war einmal ein Reiher, der stand lange im Teich und fing nichts.",
    "Vom Schmied, der Schlüssel machte": "Ein Schmied machte Schlüssel für jede Tür. Nachts liefen sie alle heim.",
    "Die Pfeife": "Eine Witwe gab ihre letzte Ziege für eine Pfeife, und alle Ziegen im Tal folgten ihr nach Hause.",
}


@pytest.mark.parametrize("has_contents", [False, True])
@pytest.mark.parametrize("heading", ["{1}.", "{0}. {1}.", "{0}.\n\n{1}.", "={1}=", "{1}"])
def test_a_german_book(heading, has_contents):
    entries = [f"{number}. {title} . . . . {number + 4}" for number, title in enumerate(GERMAN, 1)]
    parts = [
        f"{heading.format(number, title)}\n\n{prose([words] * 3)}"
        for number, (title, words) in enumerate(GERMAN.items(), 1)
    ]
    contents = ["Inhalt.\n\n" + "\n".join(entries)] if has_contents else []
    text = WIDE.join([*contents, "Vorrede.\n\nIch habe diese Märchen an der Fähre gehört.", *parts])
    assert [(title.lstrip("123. "), words) for title, words in told(text)] == [
        (title, words.split() * 3) for title, words in GERMAN.items()
    ]


def test_markdown_groups_and_scenes_are_no_tales():
    text = "# Lake stories\n\n" + book("## {}".format).replace("Then the frost", "### Winter\n\nThen the frost")
    assert [title for title, _ in told(text)] == list(TALES)


@pytest.mark.parametrize("above", ["\n\n", WIDE])
@pytest.mark.parametrize(
    ("old", "new"),
    [("A WHISTLE FOR A GOAT", "THE END OF THE GOAT"), ("THE SMITH AND HIS KEYS", "THE DEDICATION")],
)
def test_a_title_may_read_like_an_end_mark_or_a_preface(old, new, above):
    assert told(book(str.upper, above).replace(old, new)) == expected(lambda title: title.upper().replace(old, new))


def test_the_end_of_a_volume_is_no_title():
    text = f"{START}\n\n{book(str.upper, WIDE)}{WIDE}THE END OF VOL. I\n\n{PREFACE}\n\n{END}"
    assert told(text) == expected(str.upper)


def test_one_section_makes_no_book():
    body = f"{PREFACE}\n\n## Causes\n\n{WIDOW[0]}"
    assert told(f"# Goats\n\n{body}") == [("Goats", body.split())]


def test_a_section_after_the_notes_is_not_lost():
    text = book(f"# {{}}\n\n## Notes\n\n{PREFACE}\n\n## Text".format)
    assert [words for _, words in told(text)] == [words for _, words in expected()]


def test_what_is_left_out_is_quoted_where_it_is_little():
    text = f"Preface\n\n{PREFACE}\n\n" + book(after="\n\n[Illustration]" * 2)
    assert describe_left_out(find_tales(text).left_out, text) == (
        "front matter (109 characters: 'Preface These tales were told ...'), caption (84)"
    )


def test_the_user_may_say_that_a_text_is_one_tale():
    text = f"{START}\n\n{book()}\n\n{END}"
    assert told(text, one_tale=True) == [("The Patient Heron", book().split()[3:])]


def test_the_user_may_give_the_pattern_of_the_titles():
    text = f"{PREFACE}\n" + book("tale: {}".format, "\n", "\n")
    assert told(text, titles="tale: ") == expected("tale: {}".format)
    assert describe_left_out(find_tales(text, "tale: ").left_out) == f"front matter ({len(PREFACE)} characters)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"titles": "("}, "no regular expression"),
        ({"titles": "No. "}, "no line"),
        ({"titles": "T", "one_tale": True}, "both"),
    ],
)
def test_wrong_options_are_refused(options, message):
    with pytest.raises(pn.InputError, match=message):
        find_tales(book(), **options)


PIECES = [*TALES, *HERON, START, END, CONTENTS, "NOTES", "II", "# A", "THE END", "[Illustration: X]", "Yes.", "and so"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", "\n", "\n\n", WIDE])), max_size=14))
def test_no_word_is_lost(pieces):
    text = "".join(piece + gap for piece, gap in pieces)
    tales = find_tales(text)
    edges = [edge for tale in tales for edge in (tale.start, tale.end)]
    assert edges == sorted(edges)
    rest = list(text)
    for extent in [*tales, *tales.left_out]:
        rest[extent.start : extent.end] = " " * (extent.end - extent.start)
    lost = set(re.findall(r"\w+", "".join(rest))) - {"II"}
    assert lost <= set(re.findall(r"\w+", " ".join(tale.title for tale in tales)))


@pytest.mark.parametrize("gaps", [[2, 3], [2, 3, 2, 3], [1, 2, 2]])
def test_titles_in_capitals_may_have_uneven_gaps(gaps):
    tale = "\n\n".join(["The miller walked down to the river and looked at the water for a long while. " * 4] * 8)
    titles = ["THE MILL", "THE WEIR", "THE FORD", "THE HERON", "THE PIKE"][: len(gaps) + 1]
    text = "".join("\n" * (gap + 1) + f"{title}\n\n{tale}" for gap, title in zip([0, *gaps], titles, strict=True))
    assert [each.title for each in find_tales(text.lstrip())] == titles
