import pytest


@pytest.fixture
def tales(tmp_path):
    for hero, prize in (("smith", "cow"), ("king", "cup"), ("monk", "hen")):
        text = f"There {{alpha: lived}} a {hero}. It was cold. A wolf {{A: stole}} his {prize}. He {{depart: set out}}."
        (tmp_path / f"{hero}.txt").write_text(text)
    return tmp_path


def scores(run):
    assert run.status == 0
    assert any(record["section"] == "Calibration" for record in run.json)
    return [record for record in run.json if record["section"] == "Scores"]


@pytest.mark.parametrize(("options", "measure"), [([], "accuracy"), (["--whole-tales"], "f1")])
def test_ablations(command, tales, options, measure):
    rows = scores(command("evaluate", tales, "--preset", "fast", "--ablate", "--format", "json", *options))
    assert rows[0][measure] == 1
    assert {"never reads the text", "without markov"} <= {row["tagger"] for row in rows}


@pytest.mark.parametrize(("options", "measure"), [([], "accuracy"), (["--whole-tales"], "f1")])
def test_the_pretrained_tagger(command, tales, options, measure):
    rows = scores(command("evaluate", tales, "--preset", "fast", "--pretrained", "--format", "json", *options))
    assert rows[0]["stories"] == 3
    assert rows[0][measure] > 0.7


@pytest.mark.parametrize("options", [["--whole-tales", "--preset", "thesis"], ["--pretrained", "--folds", "2"]])
def test_options_that_would_be_ignored_are_refused(command, tales, options):
    run = command("evaluate", tales, *options)
    assert (run.status, len(run.errors)) == (1, 1)
