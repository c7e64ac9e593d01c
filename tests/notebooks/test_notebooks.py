import re
import runpy
from pathlib import Path

import pytest

nbformat = pytest.importorskip("nbformat")
ROOT = Path(__file__).parents[2]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def kinds_of_output(notebook):
    return [{kind for each in cell.outputs for kind in each.get("data", ["printed"])} for cell in code_cells(notebook)]


@each_notebook
def test_it_runs_on_bundled_data_and_shows_what_was_saved(path, tmp_path, monkeypatch):
    pytest.importorskip("spacy", reason="needs the text extra")
    monkeypatch.delenv("PGM_NARR_DATA", raising=False)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("PGM_NARR_DOWNLOADS", str(tmp_path))
    monkeypatch.setenv(
        "PGM_NARR_MIRROR", (tmp_path / "nowhere").as_uri()
    )  # a download would fail without a network call
    fresh = runpy.run_path(str(ROOT / "scripts" / "run_notebooks.py"))["executed"](path)
    assert kinds_of_output(fresh) == kinds_of_output(nbformat.read(path, as_version=4))


@each_notebook
def test_it_was_saved_after_one_clean_run_and_names_no_local_path(path):
    notebook = nbformat.read(path, as_version=4)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", ()) for output in outputs)
    for output in outputs:
        assert output.output_type != "error"
        text = output.get("text") or output.data["text/plain"] + output.data.get("text/html", "")
        assert not re.search(r"(?<![\w/:.<])(/[\w.-]+){2}|\b[A-Z]:\\", text)
    for link in re.findall(r"\]\((\.\./[^)#]+)", "".join(cell.source for cell in notebook.cells)):
        assert (path.parent / link).exists()
