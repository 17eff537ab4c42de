"""`bundle.json`: what was asked for, and where each file came from.

Once the policy gives every CRD to the bundle, nothing else remembers whose copy was chosen. So a rebuild and `--check`
start from this record. It holds no time and no commit id: the same sources give the same bytes.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cmp.errors import StewardError
from cmp.kube.fields import mapping, mappings, string, strings

FILE = "bundle.json"
KIND = "CrdBundle"
SCHEMA_VERSION = 1
OBJECTS = "crds"

_NAME = re.compile(r"[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?")
_NUMBER = r"(0|[1-9][0-9]*)"
_VERSION = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?")
_OBJECT_FILE = re.compile(rf"{OBJECTS}/[a-z0-9][a-z0-9._-]*\.yaml")


class Source(NamedTuple):
    app: str
    repo_url: str = ""
    chart: str = ""
    path: str = ""
    revision: str = ""

    def __str__(self) -> str:
        place = " ".join(filter(None, (self.repo_url, self.chart, self.path, self.revision)))
        return f"{self.app}: {place}" if place else self.app


_SOURCE_KEYS = ("app", "repoURL", "chart", "path", "revision")


class Entry(NamedTuple):
    """One file. `is_chosen` says that a person picked the source, rather than all copies being alike."""

    file: str
    kind: str
    name: str
    sha256: str
    source: Source
    is_chosen: bool = False


@dataclass(frozen=True)
class Settings:
    """`apps` are the Applications that deploy the bundle. With none, it is applied outside Argo CD."""

    name: str = "crd-bundle"
    version: str = "0.1.0"
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    choices: dict[str, str] = field(default_factory=dict)
    clusters: tuple[str, ...] = ()
    apps: tuple[str, ...] = ()

    def check(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise StewardError(f"{self.name!r} cannot name a chart; use up to 53 lower-case letters, digits and dashes")
        if not _VERSION.fullmatch(self.version):
            raise StewardError(f"{self.version!r} cannot be a chart's version; use one such as 1.4.0 or 1.4.0-rc.1")


class Record(NamedTuple):
    settings: Settings
    entries: tuple[Entry, ...] = ()

    def to_json(self) -> dict[str, Any]:
        settings = self.settings
        return {
            "schemaVersion": SCHEMA_VERSION,
            "kind": KIND,
            "name": settings.name,
            "version": settings.version,
            "selection": {
                "include": list(settings.include),
                "exclude": list(settings.exclude),
                "choose": dict(sorted(settings.choices.items())),
                "clusters": list(settings.clusters),
            },
            "deployedBy": list(settings.apps),
            "objects": [
                {
                    "file": entry.file,
                    "kind": entry.kind,
                    "name": entry.name,
                    "sha256": entry.sha256,
                    "source": {key: value for key, value in zip(_SOURCE_KEYS, entry.source, strict=True) if value},
                    "chosen": entry.is_chosen,
                }
                for entry in self.entries
            ],
        }


def read_record(data: bytes, origin: str) -> Record:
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
    selection = mapping(root, "selection")
    settings = Settings(
        name=string(root, "name"),
        version=string(root, "version"),
        include=tuple(strings(selection, "include")),
        exclude=tuple(strings(selection, "exclude")),
        choices={pattern: str(app) for pattern, app in mapping(selection, "choose").items()},
        clusters=tuple(strings(selection, "clusters")),
        apps=tuple(strings(root, "deployedBy")),
    )
    entries = tuple(map(_entry, mappings(root, "objects")))
    # A rebuild deletes the files that it no longer needs, so a record must not point at any others.
    for entry in entries:
        if not _OBJECT_FILE.fullmatch(entry.file):
            raise StewardError(f"{origin} lists {entry.file!r}, which is no file of a bundle. {restore}")
    return Record(settings, entries)


def next_version(version: str) -> str:
    """A pushed version must never change, so new contents take the next patch number."""
    release, _, prerelease = version.partition("-")
    major, minor, patch = release.split(".")
    if not prerelease:
        return f"{major}.{minor}.{int(patch) + 1}"
    stem, _, last = prerelease.rpartition(".")
    return f"{release}-{stem}.{int(last) + 1}" if stem and last.isdecimal() else f"{version}.1"


def _entry(data: dict[str, Any]) -> Entry:
    source = Source(*(string(data, "source", key) for key in _SOURCE_KEYS))
    file, kind, name, sha256 = (string(data, key) for key in ("file", "kind", "name", "sha256"))
    return Entry(file, kind, name, sha256, source, data.get("chosen") is True)
