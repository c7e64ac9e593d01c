import csv
import io
import os
import subprocess
import sys

import pytest
from feature_tales import drawn_stories, save_table

import pgm_narr as pn
from pgm_narr import propp

HEAVY = {"torch", "pomegranate", "sklearn", "pandas", "transformers", "spacy", "matplotlib"}


def modules_after(*commands):
    script = f"import sys; from pgm_narr.cli import main; assert not any(map(main, {commands!r})); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_help_loads_no_numerical_library():
    assert not modules_after(["--help"], ["tag", "--help"], []) & {*HEAVY, "numpy", "numba"}


def test_the_thesis_path_loads_no_heavy_library(table, tmp_path):
    model, table = str(tmp_path / "m.pgm"), str(table)
    loaded = modules_after(
        ["train", table, "-o", model], ["tag", table, "-m", model], ["evaluate", table], ["compare", table]
    )
    assert "numba" in loaded and not loaded & HEAVY


def test_train_then_tag_equals_the_python_calls(command, table, tmp_path):
    trained = command("train", table, "-o", tmp_path / "m.pgm")
    assert (trained.status, trained.out) == (0, "") and "its features: blur, signal" in trained.err
    unseen = drawn_stories(3, seed=5)
    rows = command("tag", save_table(unseen, tmp_path / "new.xlsx"), "-m", tmp_path / "m.pgm", "-f", "json").json
    expected = propp.Tagger.thesis().fit(drawn_stories()).predict(unseen)
    assert [[row["label"] for row in rows if row["story"] == story.id] for story in unseen] == expected


def test_tag_with_another_decoder_and_probabilities(command, table, model):
    tagger, story = pn.load(model), drawn_stories()[0]
    graph = tagger.compile(story)
    out = command("tag", table, "-m", model, "-d", "beam:width=1", "--probabilities", "-f", "csv").out
    rows = [row for row in csv.DictReader(io.StringIO(out)) if row["story"] == "000"]
    assert [row["label"] for row in rows] == graph.decode("greedy").labels
    assert [row["gold"] for row in rows] == story.labels
    marginals = graph.posterior().to_frame()
    assert [float(row["probability"]) for row in rows] == [
        marginals.at[index, row["label"]] for index, row in enumerate(rows)
    ]


def test_evaluate_equals_cross_validation_in_python(command, table):
    rows = command("evaluate", table, "--folds", 4, "--select", 1, "-d", "exact", "-f", "json").json
    scores = {row["tagger"]: row["accuracy"] for row in rows if row["section"] == "Scores"}
    expected = propp.evaluate(propp.Tagger.thesis(select=1, decoder="exact"), drawn_stories(), folds=4)
    assert scores["thesis preset"] == expected.accuracy.value
    assert scores["thesis preset"] > scores["position only"] > scores["most frequent function"]
    assert sum(row["gold"] for row in rows if row["section"] == "By function") == len(expected.to_frame())


def test_evaluate_a_saved_model(command, table, model):
    row = command("evaluate", table, table, "-m", model, "-f", "json").json[0]
    assert (row["stories"], row["accuracy"]) == (8, pn.load(model).score(drawn_stories()))


def test_compare_races_marginals_and_draws_them(command, table, tmp_path):
    chosen = ["-d", "bp", "-d", "mean_field:sweeps=3", "--plot", tmp_path / "race.png"]
    rows = command("compare", table, "--query", "marginals", "--folds", "2", *chosen, "-f", "json").json
    assert [row["algorithm"] for row in rows] == ["bp", "mean_field(sweeps=3)"]
    assert all(0 <= row["marginal_error"] <= row["worst_error"] <= 1 for row in rows)
    assert (tmp_path / "race.png").read_bytes().startswith(b"\x89PNG")


def test_compare_takes_widths_and_the_users_own_decoder(command, table, tmp_path, monkeypatch):
    (tmp_path / "my_search.py").write_text("def constant(lattice, label):\n    return [label] * lattice.length\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rows = command(
        "compare", table, "--widths", "1,5", "-d", "exact", "-d", "my_search.constant:label=A", "-f", "json"
    ).json
    assert [row["decoder"] for row in rows] == ["beam(width=1)", "beam(width=5)", "exact", "constant(label=A)"]
    assert [row["search_errors"] for row in rows[2:]] == [0, 8]
    assert rows[2]["accuracy"] == propp.evaluate(propp.Tagger.thesis(decoder="exact"), drawn_stories()).accuracy.value


def test_the_thesiss_table_is_reproduced(command, voz_folder):
    independent = {  # a separate NumPy run of the same formulas: automatic, annotated, filtered
        "k-NN, Markov, cardinality": (0.233, 0.222, 0.287),
        "k-NN, Markov, rules": (0.240, 0.251, 0.264),
        "k-NN, cardinality, rules in search": (0.248, 0.234, 0.217),
        "k-NN, cardinality, rules at leaves": (0.194, 0.281, 0.240),
        "all four": (0.271, 0.234, 0.264),
    }
    rows = command("evaluate", voz_folder, "--preset", "thesis", "--ablate", "-f", "json").json
    assert len(rows) == 45 and all(row["published"] for row in rows)
    for name, expected in independent.items():
        assert [row["accuracy"] for row in rows if row["tagger"] == name] == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("train absent.csv -o m.pgm", "absent.csv: no such file"),
        ("train tales.csv -o tales.csv", "would overwrite an input"),
        ("train . -o link.pgm", "would overwrite an input"),
        ("train tales.csv -o absent/m.pgm", "its folder does not exist"),
        ("train tales.csv -o m.pgm --features sginal", "unknown feature 'sginal' (nearest: signal)"),
        ("train tales.csv -o m.pgm -d beam:width=0", "width must be a whole number"),
        ("train tales.csv -o m.pgm --preset default", "reads text, and these stories have none"),
        ("train", "Missing argument"),
        ("tag tales.csv -m tales.csv", "damaged, or not a pgm_narr model"),
        ("tag tales.csv -m MODEL -o MODEL", "would overwrite an input"),
        ("tag tales.csv -m MODEL -d exakt", "unknown decoder 'exakt' (nearest: exact"),
        ("tag tales.csv -m MODEL -d viterbi", "tales.csv, story '000': viterbi"),
        ("tag tales.csv -m MODEL -d beam:width=10000000000", "past the limit"),
        ("tag tales.csv -m MODEL -f xlsx", "give --output"),
        ("tag tales.csv -m MODEL --resume", "--resume needs --output"),
        ("tag tales.csv -m MODEL --jobs 0", "jobs must be"),
        ("evaluate tales.csv --folds 1", "at least 2 folds"),
        ("evaluate tales.csv --scenario filtered", "needs the thesis's table"),
        ("evaluate tales.csv -m MODEL --ablate", "scored as it is"),
        ("compare tales.csv -d absent_module.search", "No module named"),
        ("tagg", "Did you mean 'tag'?"),
    ],
)
def test_an_error_is_one_line_and_nothing_is_lost(command, table, model, monkeypatch, arguments, message):
    monkeypatch.chdir(table.parent)
    (table.parent / "link.pgm").symlink_to(table)
    before = table.read_bytes(), model.read_bytes()
    run = command(*(model if word == "MODEL" else word for word in arguments.split()))
    assert run.status != 0 and run.out == ""
    assert len(run.errors) == 1 and message in run.errors[0]
    assert (table.read_bytes(), model.read_bytes()) == before
    assert sorted(path.name for path in table.parent.iterdir()) == ["link.pgm", "tales.csv"]


def test_an_ascii_locale_and_a_closed_pipe(model, tmp_path):
    table = save_table(drawn_stories(600), tmp_path / "many.csv")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    arguments = [sys.executable, "-m", "pgm_narr.cli", "tag", table, "-m", model, "-f", "jsonl"]
    with subprocess.Popen(arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert "α" in process.stdout.read(5000).decode(errors="replace")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
