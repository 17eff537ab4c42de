"""Reads, compares and replaces the bundle on disk. Only files that a build wrote are ever touched."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.bundle import record
from cmp.commands.bundle.record import BundleRecord, read_record
from cmp.digest import sha256
from cmp.errors import StewardError
from cmp.findings import Problem, rule

# Helm installs whatever is in these, and kubectl what is in the first.
_APPLIED_FOLDERS = (record.OBJECTS, "templates", "charts")


class BundleDirectory(NamedTuple):
    """The bundle's directory, with the record of its last build if there was one."""

    directory: Path
    record: BundleRecord | None

    def read(self, name: str) -> bytes | None:
        """A file's content, or None. CRLF reads as LF, since Git may have converted it on checkout."""
        path = self.directory / name
        return read_bytes(path).replace(b"\r\n", b"\n") if path.is_file() else None

    @property
    def object_files(self) -> dict[str, str]:
        """The SHA-256 that the last build recorded for each object's file."""
        return {entry.file: entry.sha256 for entry in self.record.entries} if self.record else {}


def open_bundle(directory: Path) -> BundleDirectory:
    if (directory / record.FILE).is_file():
        return BundleDirectory(
            directory, read_record(read_bytes(directory / record.FILE), str(directory / record.FILE))
        )
    if directory.exists() and not (directory.is_dir() and all(path.name[0] == "." for path in directory.iterdir())):
        raise StewardError(f"{directory} exists and holds no {record.FILE}. Give --output a new or empty directory")
    return BundleDirectory(directory, None)


@rule(
    "bundle-stray-file",
    "error",
    "A file that `cmp bundle` did not write would be applied with the bundle. Move it out.",
)
def stray_file(stored: BundleDirectory, files: Mapping[str, bytes]) -> Iterator[Problem]:
    known = {*files, *stored.object_files}
    for folder in _APPLIED_FOLDERS:
        for path in sorted((stored.directory / folder).rglob("[!.]*")):
            name = path.relative_to(stored.directory).as_posix()
            if name not in known and not path.is_dir():
                message = "It would be applied with the bundle, but it comes from no app. Move it into one."
                yield Problem(name, message, file=str(path))


@rule(
    "bundle-drift",
    "error",
    "With `--check`: a file of the bundle is not what its sources give now. Run `cmp bundle` and commit the result.",
)
def drift(stored: BundleDirectory, changes: Mapping[str, str]) -> Iterator[Problem]:
    for name, why in changes.items():
        yield Problem(name, f"It {why}. Run `cmp bundle` and commit the result.", file=str(stored.directory / name))


def changed_files(stored: BundleDirectory, files: Mapping[str, bytes]) -> dict[str, str]:
    """Each file that a build would change, and why."""
    changes = {}
    recorded = stored.object_files
    for name in sorted({*files, *recorded}):
        found, wanted = stored.read(name), files.get(name)
        if found == wanted:
            continue
        if wanted is None:
            changes[name] = "is no longer part of the bundle"
        elif found is None:
            changes[name] = "is missing"
        elif name not in recorded:
            changes[name] = "is out of date"
        else:
            changes[name] = "has changed at its source" if sha256(found) == recorded[name] else "was edited by hand"
    return changes


def write_bundle(stored: BundleDirectory, files: Mapping[str, bytes]) -> None:
    """Write the files that changed, in an order that lets the next build finish an interrupted one."""
    changed = changed_files(stored, files)
    for name in changed.keys() - files.keys():
        (stored.directory / name).unlink()
    for name in sorted(changed.keys() & files.keys(), key=lambda name: (name != record.FILE, name)):
        write_atomic(stored.directory / name, files[name])
