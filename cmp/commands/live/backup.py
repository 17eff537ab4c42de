"""Backs up a CRD and its objects, in a form that kubectl restores.

The objects have a file of their own, as they can be created only once the CRD is served. A backup is named for what it
holds, so one that is out of date is neither taken for today's nor overwritten. It can hold credentials, so only its
owner may read it.
"""

import contextlib
import shlex
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cmp.clients.cluster import Cluster, ClusterError
from cmp.clients.files import write_atomic
from cmp.commands.live.queries import Unknown
from cmp.commands.live.usage import api_of
from cmp.digest import sha256
from cmp.errors import StewardError
from cmp.kube.compare import SET_BY_SERVER
from cmp.kube.resource import Resource
from cmp.yamltext import emitter

_LONGEST_NAME = 200
# A restored owner has a new UID, so the garbage collector would delete an object that still named the old one.
_NOT_RESTORED = SET_BY_SERVER | {"ownerReferences"}


class Backup(NamedTuple):
    """The file of a CRD or a Namespace."""

    path: Path

    @property
    def objects(self) -> Path:
        """The file of the CRD's objects, which exists if it had any."""
        return self.path.with_suffix(".objects.yaml")

    @property
    def restore_command(self) -> str:
        steps = [["create", "-f", self.path]]
        if self.objects.exists():
            # `apply`, because the CRD may be there still, or again, when only its objects were lost.
            steps = [
                ["apply", "--server-side", "-f", self.path],
                ["wait", "--for=condition=Established", "-f", self.path],
                ["create", "-f", self.objects],
            ]
        return " && ".join(shlex.join(["kubectl", *map(str, step)]) for step in steps)


def current_backup(cluster: Cluster, folder: Path, live: Resource) -> Backup | None:
    """The backup that holds the object and its objects as they are now, if there is one."""
    if not any(folder.glob(f"{live.name[:_LONGEST_NAME]}.*")):
        return None
    backup = _backup_of(folder, live, map(_version, _objects(cluster, live, metadata_only=True)))
    return backup if backup.path.is_file() else None


def write_backup(cluster: Cluster, folder: Path, live: Resource) -> Backup:
    """Write a backup. The objects go to disk as they come, since there may be more than fit in memory."""
    _make_private(folder)
    versions: list[str] = []

    def documents() -> Iterator[bytes]:
        for item in _objects(cluster, live):
            yield b"---\n" * bool(versions) + _restorable(item)
            versions.append(_version(item))

    partial = folder / f".{live.name[:_LONGEST_NAME]}.partial"
    write_atomic(partial, documents(), mode=0o600)
    backup = _backup_of(folder, live, versions)
    if versions:
        partial.replace(backup.objects)
    partial.unlink(missing_ok=True)
    # This file comes last, as it marks the backup as whole.
    command = backup.restore_command.replace("\n", "\n# ")
    write_atomic(backup.path, f"# To restore: {command}\n".encode(errors="replace") + _restorable(live), mode=0o600)
    return backup


def _objects(cluster: Cluster, live: Resource, metadata_only: bool = False) -> Iterator[Resource]:
    if not live.is_crd:
        return iter(())
    api = api_of(live)
    if isinstance(api, Unknown):
        raise ClusterError(api.reason)
    return cluster.items(api, metadata_only=metadata_only)


def _version(live: Resource) -> str:
    """What changes with an object, unless only its status does."""
    state = [live.metadata.get("uid"), live.metadata.get("generation"), live.labels, live.annotations]
    return sha256(ascii(state).encode())


def _backup_of(folder: Path, live: Resource, versions: Iterable[str]) -> Backup:
    # The handover itself changes the object's labels and annotations, so those do not count.
    state = ascii([live.metadata.get("uid"), live.metadata.get("generation"), sorted(versions)])
    return Backup(folder / f"{live.name[:_LONGEST_NAME]}.{uuid.uuid5(uuid.NAMESPACE_OID, state)}.yaml")


def _restorable(live: Resource) -> bytes:
    metadata = {name: value for name, value in live.metadata.items() if name not in _NOT_RESTORED}
    return emitter.dump({"apiVersion": live.api_version, "kind": live.kind, **live.data, "metadata": metadata})


def _make_private(folder: Path) -> None:
    try:
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
            # The command is usually run in a GitOps checkout.
            write_atomic(folder / ".gitignore", "*\n", mode=0o600)
    except OSError as error:
        raise StewardError(f"cannot make {folder}: {error.strerror}; choose another --backup-dir") from None
