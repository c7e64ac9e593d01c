import pickle

import pytest

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.io import storage
from pgm_narr.tagging import NONE, Scheme, Segment, Story, read

TOML = """title = "Oral narrative"
[labels.setting]
name = "Orientation"
symbol = "O"
colour = "#123456"
[labels.event]
[labels.coda]

[[rules]]
pattern = "coda ."
forbid = true
"""


def scheme_file(tmp_path, content=TOML):
    (tmp_path / "my.toml").write_text(content, encoding="utf-8-sig", newline="\r\n")
    return Scheme.read(tmp_path / "my.toml")


def test_a_file_gives_labels_names_colours_and_rules(tmp_path):
    scheme = scheme_file(tmp_path)
    assert (scheme.labels, scheme.colours["setting"]) == (("setting", "event", "coda"), "#123456")
    assert [scheme.parse(each) for each in ("orientation", "O", " EVENT", "None")] == [
        "setting",
        "setting",
        "event",
        NONE,
    ]
    assert scheme.variant("event[speech] neg") == ("event", "speech", True)
    assert scheme.formula(["setting", NONE, "event"]) == "O event"
    graph = pn.FactorGraph(scheme.labels, [pn.Unary([[0, 1, 2], [0, 1, 2]]), *scheme.rules])
    assert graph.decode().labels == ["event", "coda"]
    with pytest.raises(pn.InputError, match=r"line 3: unknown label 'evnt' \(nearest: event"):
        scheme.parse("evnt", "line 3")


def test_a_scheme_is_saved_and_sent(tmp_path):
    for scheme in (scheme_file(tmp_path), propp.SCHEME, Scheme(["a", "b"], symbols={"a": "S", "b": "S"})):
        storage.save(scheme, tmp_path / "s.pgm")
        assert pn.load(tmp_path / "s.pgm") == scheme == pickle.loads(pickle.dumps(scheme))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("labels = [a]", "line 1"),
        ('lables = ["a"]', "unknown key 'lables'.*labels"),
        ('labels = ["a", "None"]', "kept for no label"),
        ('labels = ["a", "a"]', "more than once"),
        (TOML.replace("#123456", "red;}"), "a colour is written like"),
        (TOML.replace("coda .", "cdoa ."), "unknown label 'cdoa'"),
        (TOML.replace("forbid", "forbidden"), "rule 1: unknown key 'forbidden'"),
        ('labels = ["main event"]\n[[rules]]\npattern = "^ main event"', 'double quotes: "main event"'),
        (TOML.replace("event]", 'event]\nsymbol = "O"'), "'O' stands for both 'setting' and 'event'"),
        (TOML.replace("Orientation", "coda"), "'coda' stands for both 'setting' and 'coda'"),
        (TOML + 'penalty = "high"', "penalty"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, content, message):
    with pytest.raises(pn.InputError, match=f"my.toml: .*{message}"):
        scheme_file(tmp_path, content)


def test_labels_from_the_data_stand_in_the_order_of_the_stories(tmp_path):
    (tmp_path / "t.csv").write_text("story,text,label\nx,a,Opening\nx,b,a\nx,c,A\nx,d,none\ny,e,opening\ny,f,\n")
    stories = read(tmp_path / "t.csv")
    assert [story.labels for story in stories] == [["Opening", "a", "A", NONE], ["Opening", None]]
    assert Scheme.of(stories).labels == ("Opening", "a", "A")
    with pytest.raises(pn.InputError, match="story 's', segment 1: unknown label 'b'"):
        Scheme.of(stories).relabel(Story("s", [Segment("", "b")]))


@pytest.mark.parametrize(
    ("spelling", "variant", "written"),
    [
        ("A¹", ("A", "1", False), "A1"),
        ("Avii", ("A", "vii", False), "Avii"),
        ("E1-", ("E", "1", True), "E1neg"),
        ("F neg", ("F", "", True), "Fneg"),
        ("KF1", ("K", "KF1", False), "KF1"),
        ("w0", ("W", "w0", False), "w0"),
        ("W*", ("W", "*", False), "W*"),
        ("villainy[theft]", ("A", "theft", False), "A[theft]"),
    ],
)
def test_propps_subtypes_are_kept(spelling, variant, written):
    assert propp.SCHEME.variant(spelling) == variant
    assert propp.SCHEME.spell(*variant) == written
