import pytest
from conftest import data_folder
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.tagging.formats.marked import parse_marked
from pgm_narr.tagging.formats.sty import parse_sty

SENTENCES = ["A troll took Ann 's goat .", "`` Do n't cry , '' said Bo , and he left .", "He fought , and fought ."]
MARKED = """# title: Goats
A troll {A: took} the goat.
+ It bleated.
It rained.
Bo {↑: left}, and {H: fought} him.
They {H again: wrestled} at dawn.
# move
Bo {a: wanted a
wife}.
"""


def sty(*functions):
    words = [(number, word) for number, sentence in enumerate(SENTENCES) for word in sentence.split()]
    layers = {
        "parsing.token": [word for _, word in words],
        "parsing.sentence": [
            "~".join(str(at) for at, (own, _) in enumerate(words) if own == each) for each in range(3)
        ],
        "semantics.rep.function": functions,
    }
    body = "".join(
        f'<rep id="edu.mit.{name}">\n'
        + "".join(f'<desc id="{number}" len="1" off="999">{text}</desc>\n' for number, text in enumerate(entries))
        + "</rep>\n"
        for name, entries in layers.items()
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<story>\n{body}</story>\n'


STY = sty("H1|ACTUAL:21|ACTUAL:24", "up|ACTUAL:17~18", "C|ANTECEDENT:17", "A_1|SUBSEQUENT:9|ACTUAL:2,5,10")


def texts(story, runs):
    return [story.text[start:end] for start, end in runs]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_sty(tmp_path, encoding, newline):
    (tmp_path / "goat.STY").write_text(STY.replace("UTF-8", encoding[:6].rstrip("-")), encoding, newline=newline)
    (story,) = propp.read(tmp_path)
    assert story.text == "A troll took Ann's goat. \"Don't cry,\" said Bo, and he left. He fought, and fought."
    assert story.labels == ["A", "depart", "H"]
    villainy, departure, struggle = story.segments
    assert (villainy.focus, villainy.text) == ("took goat cry", story.text[:59])
    assert (departure.focus, departure.position) == ("he left", 17 / 26)
    assert texts(story, villainy.marks) == ["took", "goat", "cry"]
    assert texts(story, struggle.instances + struggle.repeats) == ["He fought, and fought.", "fought"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STY[:200], "not a Story Workbench file"),
        ("<story/>", "no layer 'edu.mit.parsing.token'"),
        (sty("A|ACTUAL:99"), "function 0: there is no token '99'"),
        (sty("Z9|ACTUAL:1"), "function 0: unknown function 'Z9'"),
    ],
)
def test_a_bad_sty_names_its_fault(content, message):
    with pytest.raises(pn.InputError, match=f"^x.sty.*{message}"):
        parse_sty(content.encode(), "x", propp.SCHEME, "x.sty")


def test_propplearner_has_its_known_size():
    stories = propp.read(data_folder("propplearner"))
    assert (len(stories), sum(len(story.segments) for story in stories)) == (15, 176)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\r")])
def test_marked_tale(tmp_path, encoding, newline):
    (tmp_path / "goat.txt").write_text(MARKED, encoding, newline=newline)
    (story,) = propp.read(tmp_path / "goat.txt")
    assert [(each.label, each.focus, each.move) for each in story.segments] == [
        ("A", "took", 0),
        ("depart", "left", 0),
        ("H", "fought", 0),
        ("a", "wanted a wife", 1),
    ]
    assert story.text[: story.segments[0].end].split() == ["A", "troll", "took", "the", "goat.", "It", "bleated."]
    assert texts(story, story.segments[2].instances) == ["Bo left, and fought him.", "They wrestled at dawn."]
    assert story.segments[3].text == "Bo wanted a wife."


@pytest.mark.parametrize(
    ("line", "message"), [("He {K: won.", "line 10: a brace"), ("He {Kk: won}.", "line 10: unknown function 'Kk'")]
)
def test_a_bad_mark_names_its_line(line, message):
    with pytest.raises(pn.InputError, match=message):
        parse_marked(MARKED + line, "x", propp.SCHEME)


def check_places(parse):
    try:
        story = parse()
    except pn.InputError:
        return
    for segment in story.segments:
        assert all(0 <= start <= end <= len(story.text) for start, end in segment.marks + segment.instances)
        assert 0 <= segment.position < 1


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from([*'{}: .\n#"x\ufeff', "{A: x}", "{A again: y}", "+ ", "# move\n"])).map("".join))
def test_any_marked_text_is_read_or_refused(text):
    check_places(lambda: parse_marked(text, "x", propp.SCHEME))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.integers(0, len(STY)), st.integers(0, 9), st.text("<>|~,:019A ", max_size=3))
def test_any_damaged_sty_is_read_or_refused(at, dropped, added):
    check_places(lambda: parse_sty((STY[:at] + added + STY[at + dropped :]).encode(), "x", propp.SCHEME, "x"))


def test_the_bundled_corpus():
    tales = propp.bundled_tales()
    assert len(tales) >= 80
    for stories in (tales, propp.bundled_examples()):
        assert {label for story in stories for label in story.labels} == set(propp.FUNCTIONS)
    assert set(propp.descriptions()) == set(propp.FUNCTIONS)
    opening = pn.datasets.demo_tale()[:60]
    assert not any(opening in tale.text for tale in tales)
