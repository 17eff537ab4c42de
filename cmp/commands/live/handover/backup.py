"""Backs up a CRD and its objects, in a form that `kubectl create -f` restores.

The file can hold credentials, so only its owner may read it.
"""

import contextlib
from pathlib import Path

from cmp.clients.cluster import Cluster, ClusterError
from cmp.clients.files import write_atomic
from cmp.commands.live.queries import Unknown
from cmp.commands.live.usage import api_of
from cmp.errors import StewardError
from cmp.kube.compare import SET_BY_SERVER
from cmp.kube.fields import string
from cmp.kube.resource import Resource
from cmp.yamltext import emitter


def backup_path(folder: Path, live: Resource) -> Path:
    """Where the object's backup goes. The UID keeps apart objects that share a name, as in two clusters."""
    return folder / f"{live.name[:200]}.{string(live.metadata, 'uid')}.yaml"


def write_backup(cluster: Cluster, folder: Path, live: Resource) -> None:
    parts = [_restorable(live)]
    if live.is_crd:
        api = api_of(live)
        if isinstance(api, Unknown):
            raise ClusterError(api.reason)
        parts += map(_restorable, cluster.items(api))
    _make_private(folder)
    write_atomic(backup_path(folder, live), b"---\n".join(parts), mode=0o600)


def _restorable(live: Resource) -> bytes:
    metadata = {name: value for name, value in live.metadata.items() if name not in SET_BY_SERVER}
    return emitter.dump({"apiVersion": live.api_version, "kind": live.kind, **live.data, "metadata": metadata})


def _make_private(folder: Path) -> None:
    try:
        with contextlib.suppress(FileExistsError):
            folder.mkdir(mode=0o700, parents=True)
            # The command is usually run in a GitOps checkout.
            write_atomic(folder / ".gitignore", "*\n", mode=0o600)
    except OSError as error:
        raise StewardError(f"cannot make {folder}: {error.strerror}; choose another --backup-dir") from None
