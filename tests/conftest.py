from pathlib import Path

import pytest

DATA = Path(__file__).parents[2] / "shared" / "data"


def data_folder(name):
    """A public corpus that is not part of the project."""
    if not (DATA / name).is_dir():
        pytest.skip(f"needs the {name} corpus in {DATA}")
    return DATA / name


@pytest.fixture(scope="session")
def voz_folder():
    return data_folder("voz")
