import pickle

import pytest

from pgm_narr import propp
from pgm_narr.core import limits
from pgm_narr.core.errors import InputError, LimitError
from pgm_narr.propp.thesis import voz


def read(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    return propp.read(tmp_path / "t.csv")


def test_every_column_has_a_place_and_the_user_is_told(tmp_path, caplog):
    first, second = read(
        tmp_path,
        "ID,Story,Text,Label,Focus,Position,hero,coder\n"
        "1,007,He left.,↑,left,0.25,1,me\n2,007,NA,,,,0,\n3,7,She won.,I2,won,1.05,0.5,you\n",
    )
    assert (first.id, second.id) == ("007", "7")
    assert first.segments == [
        propp.Segment("He left.", "depart", "left", 0.25, {"hero": 1.0}, {"ID": "1", "coder": "me"}),
        propp.Segment("NA", None, "", None, {"hero": 0.0}, {"ID": "2", "coder": ""}),
    ]
    assert second.labels == ["I"]
    assert "(not read by the text presets): hero; kept as notes, not as features: ID, coder" in caplog.text
    assert pickle.loads(pickle.dumps(first)) == first


def test_a_story_may_be_named_in_its_first_row_only(tmp_path):
    stories = read(tmp_path, "story,text\na,one\n,two\n,three\nb,four\n,five\n")
    assert [(story.id, len(story.segments)) for story in stories] == [("a", 3), ("b", 2)]


def test_a_document_column_names_the_stories_unless_a_story_column_does(tmp_path):
    assert [story.id for story in read(tmp_path, "Doc_ID,text\na,one\nb,two\n")] == ["a", "b"]
    assert [story.id for story in read(tmp_path, "document,story,text\nbook,a,one\nbook,b,two\n")] == ["a", "b"]


def test_a_story_runs_across_blocks(tmp_path):
    stories = read(tmp_path, "story,x\n" + "".join(f"s{row // 7},{row}\n" for row in range(10_500)))
    assert [len(story.segments) for story in stories] == [7] * 1500
    assert [segment.features["x"] for story in stories for segment in story.segments] == list(range(10_500))


@pytest.mark.parametrize(
    "text, message",
    [
        ("stroy,text\na,b\n", r"no column named 'story' \(found: stroy, text\)"),
        ("story,sentence\na,b\n", "no 'text' column and no numeric features"),
        ("story,text,label\na,b,A\na,c,Vilainy\n", "line 3, column 'label': unknown function 'Vilainy'.*Villainy"),
        ("story,text\na,b\nc,d\na,e\n", "line 4: story 'a' comes again"),
        ("story,text\na,b\na,c\n,d\n", "line 4: the row names no story"),
        ("story,text,x\na,b,1\n```\n", "line 3, column 'text': the segment has no text"),
        ("story,x\na,1\na,n/a\n", "line 3, column 'x': 'n/a' is not a number"),
        ("story,x\na,1\na,2\nTotal,3\n", "line 4: 'Total' looks like a row of totals"),
        ("story,text,position\na,b,1\na,c,2\n", "line 3, column 'position': 2 is not a share of the tale"),
    ],
)
def test_an_unclear_table_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_story_length_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "STORY_LENGTH", 2)
    for rows in ("b,1\na,1\na,1\na,1\n", "a,1\na,1\na,1\nb,1\n"):
        with pytest.raises(LimitError, match="story 'a'"):
            read(tmp_path, "story,x\n" + rows)


def test_a_folder_is_read_in_natural_order_without_hidden_files(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("t10.csv", "t2.CSV", "more/t1.csv", ".hidden.csv", "~$lock.csv", "notes.doc"):
        (tmp_path / name).write_text(f"story,text\n{name},words\n")
    assert [story.id for story in propp.read(tmp_path)] == ["more/t1.csv", "t2.CSV", "t10.csv"]
    with pytest.raises(InputError, match="no such file or folder"):
        propp.read(tmp_path / "absent")


def test_the_thesiss_layout(tmp_path):
    table = tmp_path / "tool_corpus_functions_summary_5_dist_filtered.tsv"
    table.write_text("Func. Position\tMotion\tFunction Group Label\n0.1\t0\talpha\n0.9\t1\tW\n0.5\t1\tA\n")
    (tmp_path / "story_indices_filtered.txt").write_text("1\n1\n1001\n")
    tested, extra = propp.read(tmp_path)
    assert (tested.labels, tested.train_only, extra.train_only) == (["alpha", "W"], False, True)
    assert (tested.segments[1].position, tested.segments[1].features["Motion"]) == (0.9, 1)
    assert propp.read(table) == propp.read(tmp_path, "annotated") == [tested, extra]
    with pytest.raises(InputError, match="the filtered scenario needs"):
        propp.read(tmp_path, "filtered")
    with pytest.raises(InputError, match="unknown scenario 'anotated'"):
        propp.read(tmp_path, "anotated")
    (tmp_path / "story_indices_filtered.txt").write_text("1\n1\n")
    with pytest.raises(InputError, match="each of the 3 rows"):
        propp.read(tmp_path)


def test_the_thesiss_tables(voz_folder):
    tested = {name: [story for story in propp.read(voz_folder, name) if not story.train_only] for name in voz.SCENARIOS}
    sizes = {name: (len(stories), sum(len(story.segments) for story in stories)) for name, stories in tested.items()}
    assert sizes == {"automatic": (15, 129), "annotated": (15, 167), "filtered": (15, 129)}
    assert propp.read(voz_folder) == tested["filtered"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("story,position,text\nx,0.9,a\nx,0.1,b\n", "line 3, column 'position': 0.1 comes after 0.9"),
        ("story,position,text\nx,0.9,a\nx,,b\nx,0.2,c\n", "line 4, column 'position': 0.2 comes after 0.9"),
        ("story,segment,text\nx,3,a\nx,1,b\nx,2,c\n", "line 3, column 'segment': 1 comes after 3"),
        ("story,Sentence No.,text\nx,1,a\nx,10,b\nx,2,c\n", "line 4, column 'Sentence No.': 2 comes after 10"),
        ("story,text\nraven,a\nRaven,b\n", "line 3: 'raven' and 'Raven' differ only in case or spacing"),
        ("story,text\nthe raven,a\nx,b\nthe  raven,c\n", "line 4: 'the raven' and 'the  raven' differ"),
        ('story,text,label\nx,a,"[""A"", ""B""]"\n', "line 2, column 'label': .* holds several labels"),
    ],
)
def test_rows_out_of_order_and_stories_in_two_spellings_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_order_is_checked_across_blocks_and_starts_anew_with_each_story(tmp_path):
    assert len(read(tmp_path, "story,segment,id,text\nx,1,9,a\nx,2,3,b\ny,1,7,c\ny,1,1,d\n")) == 2
    with pytest.raises(InputError, match="line 10002, column 'segment': 5 comes after 9999"):
        read(tmp_path, "story,segment,text\n" + "".join(f"x,{row},a\n" for row in [*range(10_000), 5]))


def test_a_label_may_stand_in_a_list(tmp_path):
    lines = [f'{{"story": "x", "text": "Words.", "label": {label}}}\n' for label in ('["A"]', "[]", '["↑"]', '"W"')]
    (tmp_path / "t.jsonl").write_text("".join(lines), encoding="utf-8")
    assert propp.read(tmp_path / "t.jsonl")[0].labels == ["A", None, "depart", "W"]
    assert read(tmp_path, "story,text,label\nx,Words.,['A']\n")[0].labels == ["A"]
