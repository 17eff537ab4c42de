"""The bundle on disk: reading it, comparing it and replacing it. Only files that a build wrote are ever touched."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cmp.clients.files import read_bytes, write_atomic
from cmp.commands.bundle import record, rules
from cmp.commands.bundle.record import Record, read_record
from cmp.errors import StewardError
from cmp.findings import Finding

# Helm installs whatever is in these, and kubectl what is in the first.
_APPLIED_FOLDERS = (record.OBJECTS, "templates", "charts")


class Stored(NamedTuple):
    directory: Path
    record: Record | None

    def read(self, name: str) -> bytes | None:
        """A file, with the line ends that it had before Git checked it out."""
        path = self.directory / name
        return read_bytes(path).replace(b"\r\n", b"\n") if path.is_file() else None

    @property
    def object_files(self) -> dict[str, str]:
        return {entry.file: entry.sha256 for entry in self.record.entries} if self.record else {}


def open_bundle(directory: Path) -> Stored:
    if (directory / record.FILE).is_file():
        return Stored(directory, read_record(read_bytes(directory / record.FILE), str(directory / record.FILE)))
    if directory.exists() and not (directory.is_dir() and all(path.name[0] == "." for path in directory.iterdir())):
        raise StewardError(f"{directory} exists and holds no {record.FILE}. Give --output a new or empty directory")
    return Stored(directory, None)


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def strays(stored: Stored, files: Mapping[str, bytes]) -> Iterator[Finding]:
    known = {*files, *stored.object_files}
    for folder in _APPLIED_FOLDERS:
        for path in sorted((stored.directory / folder).rglob("[!.]*")):
            name = path.relative_to(stored.directory).as_posix()
            if name not in known and not path.is_dir():
                message = "It would be applied with the bundle, yet no source supplies it. Move it into an app."
                yield rules.STRAY_FILE.finding(name, message, file=str(path))


def drift(stored: Stored, files: Mapping[str, bytes]) -> dict[str, str]:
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


def write_bundle(stored: Stored, files: Mapping[str, bytes]) -> None:
    """In an order that lets the next build finish one that was interrupted."""
    changed = drift(stored, files)
    for name in changed.keys() - files.keys():
        (stored.directory / name).unlink()
    for name in sorted(changed.keys() & files.keys(), key=lambda name: (name != record.FILE, name)):
        write_atomic(stored.directory / name, files[name])
