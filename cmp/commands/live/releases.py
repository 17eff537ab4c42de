"""Helm's own records: which objects each release would delete.

Helm acts on its stored manifest, not on the marks of the live object, so every release is read, not only those that
some object names. `helm upgrade` starts from the last deployed revision and `helm uninstall` from the newest, which
differ after a failed upgrade or rollback: a release holds whatever is in any revision from the one to the other.

A record also holds the release's values and Secrets. Only the identities of its objects are kept.
"""

import base64
import gzip
import io
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cmp.argocd import sync
from cmp.clients.cluster import ApiResource, Cluster, Object
from cmp.commands.live.evidence import Progress, Unknown, ask, ask_each
from cmp.commands.live.marks import ReleaseName
from cmp.errors import StewardError
from cmp.kube import fields
from cmp.kube.resource import NotAnObject, Resource, ResourceKey
from cmp.limits import MAX_INPUT_BYTES
from cmp.yamltext.stream import split

SECRETS = ApiResource("", "v1", "secrets", "Secret", True)
CONFIG_MAPS = ApiResource("", "v1", "configmaps", "ConfigMap", True)


class Stored(NamedTuple):
    """An object in one revision's manifest. With `keep` written there, `helm uninstall` leaves it."""

    release: ReleaseName
    revision: int
    status: str
    keep: bool


@dataclass
class Releases:
    stored: dict[ResourceKey, list[Stored]] = field(default_factory=dict)
    installed: set[ReleaseName] = field(default_factory=set)
    damaged: dict[str, str] = field(default_factory=dict)
    """Why a release's record could not be read, by the release's name."""
    gap: str = ""
    """Why only the namespaces in `searched` were searched."""
    searched: set[str] = field(default_factory=set)

    def holding(self, key: ResourceKey) -> list[Stored]:
        """The newest revision that has the object, for each release that does."""
        unplaced = self.stored.get(key._replace(namespace=""), []) if key.namespace else []
        found = [*self.stored.get(key, []), *(item for item in unplaced if item.release.namespace == key.namespace)]
        return sorted({item.release: item for item in sorted(found)}.values())

    def doubt(self, release: ReleaseName | None) -> str:
        """Why nothing can be said of the release, or of releases in general; "" if it can."""
        if release is None:
            return self.gap
        return self.damaged.get(release.name) or ("" if release.namespace in self.searched else self.gap)


def read_releases(cluster: Cluster, namespaces: Collection[str], progress: Progress) -> Releases:
    """Every release, or those in `namespaces` for an account that may not list Secrets everywhere."""
    if os.environ.get("HELM_DRIVER") == "sql":
        return Releases(gap="HELM_DRIVER=sql keeps releases outside the cluster")
    releases = Releases()
    records = _records(cluster, SECRETS, "")
    if isinstance(records, Unknown):
        releases.gap = records.reason
        partial = {namespace: _records(cluster, SECRETS, namespace) for namespace in namespaces if namespace}
        releases.searched = {namespace for namespace, found in partial.items() if not isinstance(found, Unknown)}
        records = [record for found in partial.values() if not isinstance(found, Unknown) for record in found]
    # HELM_DRIVER=configmap is rare, so an account that cannot list ConfigMaps is not held back by it.
    if not isinstance(others := _records(cluster, CONFIG_MAPS, ""), Unknown):
        records += others
    current = _in_force(records)
    contents = ask_each("Reading Helm releases", current, lambda record: _read(cluster, record), progress)
    for record, content in zip(current, contents, strict=True):
        if isinstance(content, Unknown):
            releases.damaged[record["metadata"]["labels"]["name"]] = content.reason
            continue
        releases.installed.add(content[0])
        for key, stored in content[1]:
            releases.stored.setdefault(key, []).append(stored)
    return releases


def _records(cluster: Cluster, store: ApiResource, namespace: str) -> list[Object] | Unknown:
    return ask(lambda: list(cluster.items(store, namespace, labels="owner=helm,name,version", metadata_only=True)))


def _in_force(records: Iterable[Object]) -> list[Object]:
    histories: dict[tuple[str, str], list[tuple[int, str, Object]]] = defaultdict(list)
    for record in records:
        labels = record["metadata"]["labels"]
        if labels["version"].isdecimal():
            revision = (int(labels["version"]), labels.get("status", ""), record)
            histories[record["metadata"]["namespace"], labels["name"]].append(revision)
    current = []
    for history in histories.values():
        for _, status, record in sorted(history, key=lambda revision: -revision[0]):
            if status == "uninstalled":
                break
            current.append(record)
            if status == "deployed":
                break
    return current


def _read(cluster: Cluster, record: Object) -> tuple[ReleaseName, list[tuple[ResourceKey, Stored]]] | Unknown:
    metadata = record["metadata"]
    store = SECRETS if record["kind"] == "Secret" else CONFIG_MAPS
    whole = cluster.get(store, metadata["name"], metadata["namespace"])
    try:
        payload = fields.string(whole, "data", "release")
        release = _decode(base64.b64decode(payload) if store == SECRETS else payload.encode())
        name = ReleaseName(release.get("namespace") or metadata["namespace"], release["name"])
        revision = Stored(name, int(metadata["labels"]["version"]), metadata["labels"].get("status", ""), False)
        return name, [
            (resource.key, revision._replace(keep=resource.annotations.get(sync.HELM_RESOURCE_POLICY) == "keep"))
            for resource in _objects(fields.string(release, "manifest"))
        ]
    except (ValueError, KeyError, AttributeError, OSError, EOFError, zlib.error, StewardError):
        # The error's own text could quote the manifest.
        return Unknown(f"{store.kind}/{metadata['namespace']}/{metadata['name']} is not a readable Helm release")


def _decode(payload: bytes) -> Object:
    data = base64.b64decode(payload)
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_INPUT_BYTES)
    release: Object = json.loads(data)
    return release


def _objects(manifest: str) -> Iterable[Resource]:
    for piece in split(manifest.encode(), "manifest"):
        if not piece.text:
            continue
        try:
            resource = Resource.from_text(piece.text)
        except NotAnObject:
            continue
        if resource.kind.endswith("List"):
            yield from map(Resource.from_object, fields.mappings(resource.data, "items"))
        yield resource
