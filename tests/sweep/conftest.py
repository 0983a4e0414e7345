import os
from pathlib import Path

import pytest

import scaleplan


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(scaleplan.__file__).parent.parent), prepend=os.pathsep)
    yield
    (tmp_path / "go").touch()  # releases any trainer that a failed test left waiting
