"""Install spaCy's English model, which is not on PyPI, into the running environment.

It comes from conda-forge if micromamba is at hand, and otherwise from spaCy's own download command.
"""

import importlib.util
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

MODEL = "en_core_web_sm"


def from_conda_forge() -> bool:
    if not shutil.which("micromamba"):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, "model")
        command = [
            "micromamba",
            "create",
            "-qy",
            "-p",
            prefix,
            "-c",
            "conda-forge",
            "--no-deps",
            f"spacy-model-{MODEL}",
        ]
        if subprocess.run(command, check=False).returncode:
            return False
        package = next(prefix.rglob(f"{MODEL}/__init__.py")).parent
        for folder in package.parent.glob(f"{MODEL}*"):
            shutil.copytree(folder, Path(sysconfig.get_path("purelib"), folder.name), dirs_exist_ok=True)
    return True


def from_spacy() -> bool:
    return not subprocess.run([sys.executable, "-m", "spacy", "download", MODEL], check=False).returncode


if not (importlib.util.find_spec(MODEL) or from_conda_forge() or from_spacy()):
    # Tagging with Propp's functions works without it, so the set-up goes on.
    print(f"Could not install {MODEL}. Relations need it: python -m spacy download {MODEL}", file=sys.stderr)
