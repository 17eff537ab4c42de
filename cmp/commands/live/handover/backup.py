"""A copy of a CRD and its objects that `kubectl create -f` can restore. It can hold credentials, so is private."""

import contextlib
from pathlib import Path

from cmp.clients.cluster import Cluster, ClusterError, Object
from cmp.clients.files import write_atomic
from cmp.commands.live.evidence import Unknown
from cmp.commands.live.marks import Marks
from cmp.commands.live.stakes import resource_of
from cmp.errors import StewardError
from cmp.kube import fields
from cmp.yamltext import emitter

_SET_BY_SERVER = {
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "managedFields",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
}


def backup_path(folder: Path, marks: Marks) -> Path:
    """The UID keeps apart the copies from two clusters, and from two lives of one name."""
    return folder / f"{marks.key.name[:200]}.{fields.string(marks.metadata, 'uid')}.yaml"


def write_backup(cluster: Cluster, folder: Path, marks: Marks) -> None:
    parts = [_restorable(marks.live)]
    if marks.is_crd:
        resource = resource_of(marks.live)
        if isinstance(resource, Unknown):
            raise ClusterError(resource.reason)
        parts += map(_restorable, cluster.items(resource))
    _make_private(folder)
    write_atomic(backup_path(folder, marks), b"---\n".join(parts), mode=0o600)


def _restorable(live: Object) -> bytes:
    metadata = {name: value for name, value in live["metadata"].items() if name not in _SET_BY_SERVER}
    return emitter.dump({"apiVersion": live["apiVersion"], "kind": live["kind"], **live, "metadata": metadata})


def _make_private(folder: Path) -> None:
    try:
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
            # The command is usually run in a GitOps checkout.
            write_atomic(folder / ".gitignore", "*\n", mode=0o600)
    except OSError as error:
        raise StewardError(f"cannot make {folder}: {error.strerror}; choose another --backup-dir") from None
