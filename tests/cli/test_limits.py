"""The real command refuses input past a limit, under caps on memory and CPU time that the work would break."""

import subprocess
import sys
import zipfile

import pytest

from pgm_narr.core import limits

pytest.importorskip("resource", reason="the caps need POSIX")

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from pgm_narr.core import limits
from pgm_narr.cli import main
limits.STORY_LENGTH = 50_000  # reading up to the real limit takes seconds
sys.exit(main())
"""


def huge_file(path):
    with path.open("wb") as stream:
        stream.truncate(4 * limits.FILE_BYTES)  # sparse


def workbook_that_unpacks_hugely(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/sharedStrings.xml", "")
        archive.filelist[0].file_size = 4 * limits.FILE_BYTES


def story_of(length):
    return lambda path: path.write_text("story,signal,blur\n" + "a,1,0\n" * length)


CASES = {
    "huge.csv": (huge_file, "FILE_BYTES"),
    "huge.txt": (huge_file, "FILE_BYTES"),
    "packed.xlsx": (workbook_that_unpacks_hugely, "FILE_BYTES"),
    "wide.csv": (lambda path: path.write_text("story" + ",x" * 1_000_000 + "\na\n"), "TABLE_COLUMNS"),
    "endless.csv": (story_of(5_000_000), "STORY_LENGTH"),
    "too-long-for-the-beam.csv": (story_of(1_000), "LATTICE_CELLS"),
}


def test_every_file_past_a_limit_is_refused(model, tmp_path):
    for name, (write, _) in CASES.items():
        write(tmp_path / name)
    arguments = ["tag", *CASES, "-m", model, "-d", "beam:width=5000000"]
    run = subprocess.run([sys.executable, "-c", CAPPED, *arguments], cwd=tmp_path, capture_output=True, text=True)
    errors = [line for line in run.stderr.splitlines() if line.startswith("pgm-narr: error: ")]
    assert run.returncode == 1 and len(errors) == len(CASES), run.stderr
    for error, (name, (_, limit)) in zip(errors, CASES.items(), strict=True):
        assert name in error and f"pgm_narr.limits.{limit}" in error
