"""Run notebooks in a scratch folder, and save them with their new outputs.

python scripts/run_notebooks.py notebooks/*.ipynb
"""

import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from pgm_narr.io.files import replacing_text


def executed(path: Path) -> nbformat.NotebookNode:
    """The notebook with fresh outputs. Standard error is left out: it has progress bars and this machine's paths."""
    notebook = nbformat.read(path, as_version=4)
    with tempfile.TemporaryDirectory() as folder:
        client = NotebookClient(notebook, timeout=900, record_timing=False, store_widget_state=False)
        client.execute(cwd=folder)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    notebook.metadata.language_info = {"name": "python"}
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:]):
        print(path, file=sys.stderr)
        notebook = executed(path)
        with replacing_text(path) as stream:
            nbformat.write(notebook, stream)
