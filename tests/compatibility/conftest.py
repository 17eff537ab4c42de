"""`released/` holds what release 0.1.0 wrote for `released/repository`. Users keep such files, so never rewrite it."""

import shutil
from pathlib import Path

import pytest

from tests.harness.repository import Repository


@pytest.fixture
def released():
    return Path(__file__).with_name("released")


@pytest.fixture
def repo(released, tmp_path):
    return Repository(shutil.copytree(released / "repository", tmp_path / "repository"))
