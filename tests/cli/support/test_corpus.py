"""Folder runs, interruptions and resuming."""

import pytest
from feature_tales import drawn_stories, save_table

from pgm_narr import propp
from pgm_narr.cli.support.corpus import CorpusRun
from pgm_narr.core.errors import InputError
from pgm_narr.io import tables


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tales").mkdir()
    for number in range(4):
        save_table(drawn_stories(3, seed=number), tmp_path / "tales" / f"part{number}.csv")
    return tmp_path / "tales"


@pytest.fixture
def decoded(monkeypatch):
    """The files whose stories were decoded. The one named in `stop_at` meets a Ctrl-C."""

    class Decoded(list):
        stop_at = None

    def decode(tagger, stories, *arguments, **options):
        if stories[0].source.endswith(f"part{files.stop_at}.csv"):
            raise KeyboardInterrupt
        files.append(int(stories[0].source[-5]))
        return original(tagger, stories, *arguments, **options)

    files, original = Decoded(), propp.Tagger.decode
    monkeypatch.setattr(propp.Tagger, "decode", decode)
    return files


def test_bad_files_are_reported_and_the_others_are_done(command, folder, model, tmp_path):
    whole = command("tag", folder, "-m", model, "-f", "json").json
    (folder / "part1.csv").write_text("story,signal,blur\na,1,2\na,oops,2\n")
    (folder / "part2.csv").write_text("story,signal\na,1\nb,2\n")
    run = command("tag", folder, tmp_path / "absent.csv", "-m", model, "-o", tmp_path / "out.jsonl")
    assert run.status == 1 and len(run.errors) == 3
    assert "part1.csv, line 3, column 'signal'" in run.errors[0]
    assert "part2.csv, story 'a', segment 1" in run.errors[1] and "(and 1 more in this file)" in run.errors[1]
    assert "absent.csv" in run.errors[2]
    kept = [row["label"] for row in whole if row["file"].endswith(("part0.csv", "part3.csv"))]
    assert tables.read_table(tmp_path / "out.jsonl").text("label") == kept


def test_a_run_with_no_good_file_keeps_the_old_output(command, model, tmp_path):
    (tmp_path / "bad.csv").write_text("story,other\na,1\n")
    (tmp_path / "out.csv").write_text("old")
    assert command("tag", tmp_path / "bad.csv", "-m", model, "-o", tmp_path / "out.csv").status == 1
    assert (tmp_path / "out.csv").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.csv", "out.csv"]


def test_resuming_does_only_what_is_left_torn_or_changed(command, folder, model, tmp_path, decoded):
    output, journal = tmp_path / "out.csv", tmp_path / "out.csv.unfinished"
    output.write_text("old")
    decoded.stop_at = 3
    stopped = command("tag", folder, "-m", model, "-o", output)
    assert stopped.status == 130 and "--resume" in stopped.err and output.read_text() == "old"
    journal.write_bytes(journal.read_bytes()[:-10])  # part 2 was cut off in mid-write
    save_table(drawn_stories(3, seed=9), folder / "part0.csv")
    decoded.stop_at = decoded.clear()
    assert command("tag", folder, "-m", model, "-o", output, "--resume").status == 0
    assert decoded == [0, 2, 3] and not journal.exists()
    assert output.read_bytes().decode() == command("tag", folder, "-m", model, "-f", "csv").out


@pytest.mark.parametrize("second", [["--resume", "-d", "greedy"], []])
def test_other_settings_or_a_fresh_start_reuse_nothing(command, folder, model, tmp_path, decoded, second):
    decoded.stop_at = 2
    command("tag", folder, "-m", model, "-o", tmp_path / "out.csv")
    decoded.stop_at = decoded.clear()
    assert command("tag", folder, "-m", model, "-o", tmp_path / "out.csv", *second).status == 0
    assert decoded == [0, 1, 2, 3]


def test_results_stream_and_one_bad_story_spares_its_batch(tmp_path):
    def read(_):
        for number in range(1_000):
            seen.append(number)
            yield number

    def tag(numbers):
        if 1 in numbers:
            raise InputError("one is bad")
        return [{"number": number} for number in numbers]

    seen, run = [], CorpusRun([tmp_path], read, tag, batch_size=3)
    assert next(run.results())() == [{"number": 0}, {"number": 2}]
    assert seen == [0, 1, 2] and run.failures == [f"{tmp_path}: one is bad"]
