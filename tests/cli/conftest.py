import json
from typing import NamedTuple

import pytest
from feature_tales import drawn_stories, save_table

from pgm_narr import propp
from pgm_narr.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def errors(self):
        return [line for line in self.err.splitlines() if line.startswith("pgm-narr: error: ")]


@pytest.fixture
def command(capsys):
    def run(*arguments):
        capsys.readouterr()
        return Run(main([str(each) for each in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def table(tmp_path):
    return save_table(drawn_stories(), tmp_path / "tales.csv")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "thesis.pgm"
    propp.Tagger.thesis(decoder="exact").fit(drawn_stories(20, seed=1)).save(path)
    return path
