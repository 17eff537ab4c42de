"""Real releases, which are other people's work and so stay outside the project. CMP_SHARED says where they are."""

import csv
import gzip
import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.harness.tools import ROOT

SHARED = (ROOT / os.environ.get("CMP_SHARED", "../shared")).resolve()
ABSENT = "the shared test data is absent; set CMP_SHARED to its folder"


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str

    @property
    def text(self) -> str:
        return shared_text(f"corpus/{self.name}.yaml.gz")

    def write(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self.name}.yaml"
        path.write_bytes(self.text.encode())
        return path


def shared_path(relative: str = "") -> Path:
    """A path in the shared folder. Skips the test where it is absent."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(ABSENT)
    return path


def shared_text(relative: str) -> str:
    data = shared_path(relative).read_bytes()
    return (gzip.decompress(data) if relative.endswith(".gz") else data).decode()


def releases() -> list[Release]:
    """Every release, or none where the corpus is absent."""
    index = SHARED / "corpus" / "INDEX.tsv"
    if not index.exists():
        return []
    rows = csv.DictReader(index.read_text().splitlines(), delimiter="\t")
    return [Release(row["name"], "default" if row["namespace"] == "-" else row["namespace"]) for row in rows]


def release(name: str) -> Release:
    shared_path("corpus")
    return {item.name: item for item in releases()}[name]


def each_release(*names: str):
    """Decorator: run a test with the argument `release` set to each named release, or to every one."""
    cases = [pytest.param(item, id=item.name) for item in releases() if not names or item.name in names]
    absent = pytest.param(None, id="corpus", marks=pytest.mark.skip(reason=ABSENT))
    return pytest.mark.parametrize("release", cases or [absent])
