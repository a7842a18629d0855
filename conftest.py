"""Fixtures for the tests and for the examples in docstrings."""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data() -> Path:
    """The folder of real recordings, which is not part of the project."""
    folder = os.environ.get("PCDCUBE_DATA")
    if not folder:
        pytest.skip("set PCDCUBE_DATA to a folder of real recordings")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _examples_write_to_scratch(request: pytest.FixtureRequest) -> None:
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
