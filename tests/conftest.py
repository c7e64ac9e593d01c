import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("PGM_NARR_DATA", "data"))


def data_folder(name):
    """A public corpus that is not part of the project."""
    if not (DATA / name).is_dir():
        pytest.skip(f"needs the {name} corpus in {DATA}; PGM_NARR_DATA names that folder")
    return DATA / name


@pytest.fixture(scope="session")
def voz_folder():
    return data_folder("voz")
