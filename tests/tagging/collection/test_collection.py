import shutil
import subprocess
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pgm_narr as pn
from pgm_narr import propp
from pgm_narr.tagging import Collection, Story


def tale(title, formula):
    moves = enumerate(formula.split("|"))
    return Story("", [propp.Segment("", each, move=move) for move, own in moves for each in own.split()], title=title)


@pytest.fixture
def tales():
    formulas = {"Goat & Co_": "α A1 ↑ H I | a Eneg W", "Hen": "A ↑ H I W", "Ring": "W M N a", "Blank": ""}
    return Collection([tale(*each) for each in formulas.items()], propp.SCHEME)


def test_the_tables(tales):
    assert tales.tales().iloc[0].tolist() == [1, "Goat & Co_", 8, 2, 1.0, "α A1 ↑ H I | a Eneg W"]
    assert tales.tales().order[2] == 0.5 and tales.counts().loc["Hen", "H"] == 1
    assert tales.sequences().sequence.tolist() == ["A ↑", "↑ H", "H I", "A ↑ H", "↑ H I", "A ↑ H I"]
    assert tales.sequences().lift[0] == pytest.approx(2 / (13 * (2 / 17) ** 2))
    assert tales.nearest().iloc[0].tolist() == [1, "Goat & Co_", 1, 2, "Hen", pytest.approx(10 / 13), "A ↑ H I W"]
    assert "Blank" not in {*tales.nearest().title, *tales.nearest().other_title}
    assert tales.align("Hen", 1).iloc[0].tolist() == ["", "A", "↑", "H", "I", "", "", "W"]
    assert tales.tree().iloc[0].tolist() == [1, "Goat & Co_", "Hen", pytest.approx(10 / 13), 2]


def test_latex_is_escaped_and_sets_subtypes(tales):
    row = r"Goat \& Co\_ & $\alpha$ A\textsuperscript{1} $\uparrow$ H I $\mid$ a E\textsubscript{neg} W & 1.00 \\"
    assert row in tales.to_latex().splitlines()


def test_the_figure_names_every_tale(tales):
    names = [each.get_text() for each in pn.plot.dendrogram(tales).get_yticklabels()]
    assert sorted(names) == sorted(tales.titles) and abs(names.index("Hen") - names.index("Goat & Co_")) == 1


formulas = st.lists(st.sampled_from(["A", "H", "I", "W"]), min_size=1, max_size=6)


@settings(derandomize=True, database=None, deadline=None, max_examples=50)
@given(formulas, formulas)
def test_alignment_and_order_equal_enumeration(first, second):
    def parts(labels):
        return {part for size in range(len(labels) + 1) for part in combinations(labels, size)}

    tales = Collection([tale("x", " ".join(first)), tale("x", " ".join(second))], propp.SCHEME)
    shared = max(map(len, parts(first) & parts(second)))
    assert tales.similarity().loc["x (1)", "x (2)"] == pytest.approx(2 * shared / len(first + second))
    ordered = max(len(part) for part in parts(first) if list(part) == sorted(part))
    assert tales.tales().order[0] == ordered / len(first)


def test_one_tale_has_no_neighbour_and_no_tree():
    alone = Collection([tale("x", "A W")])
    assert alone.nearest().empty and "x" in pn.plot.page(alone)
    with pytest.raises(pn.InputError, match="at least two"):
        alone.linkage()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_table_compiles_whatever_the_titles_and_symbols(tmp_path):
    titles = ["Серый волк", "Οδυσσεύς & 100% #1 {x} _y_ ^~\\ $", "[Sic] «Þór» ą → 桃太郎 🐉", "*Cafe\u0301\0 Việt"]
    scheme = pn.tagging.Scheme(["A", "W"], symbols={"A": "Ω", "W": "★"})
    Collection([tale(title, "A W") for title in titles], scheme).to_latex(tmp_path / "t.tex")
    paper = r"\documentclass{article}\usepackage{booktabs,longtable,array}\begin{document}\input{t}\end{document}"
    run = subprocess.run(
        ["pdflatex", "-halt-on-error", "-draftmode", paper], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert run.returncode == 0, run.stdout[-500:]
