"""`bundle.json`: what was asked for, and where each file came from.

Once the policy gives every CRD to the bundle, nothing else remembers whose copy was chosen. So a rebuild and `--check`
start from this record. It holds no time and no commit id: the same sources give the same bytes.
"""

import json
import re
from typing import Any

from msgspec import Struct, ValidationError, convert, field, to_builtins

from cmp.errors import StewardError
from cmp.kube.fields import string
from cmp.kube.resource import CRD

FILE = "bundle.json"
KIND = "CrdBundle"
SCHEMA_VERSION = 1
OBJECTS = "crds"

_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?")
_NUMBER = r"(0|[1-9][0-9]*)"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?")
_OBJECT_FILE = re.compile(rf"{OBJECTS}/[a-z0-9][a-z0-9._-]*\.yaml")


class BundleSource(Struct, frozen=True, omit_defaults=True):
    """The app that a file was copied from, and where that app gets it."""

    app: str = ""
    repo_url: str = field(default="", name="repoURL")
    chart: str = ""
    path: str = ""
    revision: str = ""

    def __str__(self) -> str:
        place = " ".join(filter(None, (self.repo_url, self.chart, self.path, self.revision)))
        return f"{self.app}: {place}" if place else self.app


class BundleEntry(Struct, frozen=True):
    """One object's file. `is_chosen` says that a person picked its source, rather than all copies being alike."""

    file: str
    kind: str
    name: str
    sha256: str
    source: BundleSource
    is_chosen: bool = field(default=False, name="chosen")

    @property
    def is_crd(self) -> bool:
        return self.kind == CRD[1]


class CrdSelection(Struct, frozen=True):
    """What `--crd`, `--exclude`, `--choose` and `--cluster` gave."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    choices: dict[str, str] = field(default_factory=dict, name="choose")
    clusters: tuple[str, ...] = ()


class BundleOptions(Struct, frozen=True, rename="camel"):
    """What the user asked for. `deployed_by` is empty for a bundle that is applied outside Argo CD."""

    name: str = "crd-bundle"
    version: str = "0.1.0"
    selection: CrdSelection = CrdSelection()
    deployed_by: tuple[str, ...] = ()

    def updated(
        self, name: str, version: str, selection: CrdSelection, deployed_by: tuple[str, ...]
    ) -> "BundleOptions":
        """These options with each one that is given in place of the recorded one. Choices add up."""
        old = self.selection
        selection = CrdSelection(
            selection.include or old.include,
            selection.exclude or old.exclude,
            dict(sorted((old.choices | selection.choices).items())),
            selection.clusters or old.clusters,
        )
        options = BundleOptions(name or self.name, version or self.version, selection, deployed_by or self.deployed_by)
        if not _NAME.fullmatch(options.name):
            raise StewardError(
                f"{options.name!r} cannot name a chart; use up to 53 lower-case letters, digits and dashes"
            )
        if not _VERSION.fullmatch(options.version):
            raise StewardError(f"{options.version!r} cannot be a chart's version; use one such as 1.4.0 or 1.4.0-rc.1")
        return options


class BundleRecord(BundleOptions, frozen=True):
    """The content of `bundle.json`. Fields are written in this order, and `--check` compares the bytes."""

    entries: tuple[BundleEntry, ...] = field(default=(), name="objects")

    @property
    def crds(self) -> list[str]:
        return [entry.name for entry in self.entries if entry.is_crd]

    def to_json(self) -> dict[str, Any]:
        return {"schemaVersion": SCHEMA_VERSION, "kind": KIND, **to_builtins(self)}


def read_record(data: bytes, origin: str) -> BundleRecord:
    restore = "Restore it from Git, or delete the bundle and build it again"
    try:
        root = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise StewardError(f"{origin} is not valid JSON: {error}. {restore}") from None
    if string(root, "kind") != KIND:
        raise StewardError(f"{origin} is not a record of `cmp bundle`. Give --output another directory")
    if root.get("schemaVersion") != SCHEMA_VERSION:
        found = root.get("schemaVersion")
        raise StewardError(
            f"{origin} has schemaVersion {found!r}; this release reads {SCHEMA_VERSION}. Upgrade crd-steward"
        )
    try:
        record = convert(root, BundleRecord)
    except ValidationError as error:
        raise StewardError(f"{origin} is damaged: {error}. {restore}") from None
    # A rebuild deletes the files that it no longer needs, so a record must not point at any others.
    for entry in record.entries:
        if not _OBJECT_FILE.fullmatch(entry.file):
            raise StewardError(f"{origin} lists {entry.file!r}, which is no file of a bundle. {restore}")
    return record


def next_version(version: str) -> str:
    """The version for changed contents: the next patch or pre-release. A pushed version must never change."""
    release, _, prerelease = version.partition("-")
    major, minor, patch = release.split(".")
    if not prerelease:
        return f"{major}.{minor}.{int(patch) + 1}"
    stem, _, last = prerelease.rpartition(".")
    return f"{release}-{stem}.{int(last) + 1}" if stem and last.isdecimal() else f"{version}.1"
