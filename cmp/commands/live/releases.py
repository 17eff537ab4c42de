"""Reads Helm's release records, to learn which objects each release would delete.

Helm acts on its stored manifest, not on an object's annotations, so every release is read, not only those that some
object names. `helm upgrade` starts from the last deployed revision and `helm uninstall` from the newest. These differ
after a failed upgrade or rollback, so a release holds whatever is in any revision from the one to the other.

A record also holds the release's values and Secrets. Only the keys of its objects are kept.
"""

import base64
import gzip
import io
import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cmp.clients.cluster import CONFIG_MAPS, SECRETS, ApiResource, Cluster
from cmp.commands.live.queries import Unknown, ask, ask_each
from cmp.errors import StewardError
from cmp.kube.fields import mappings, string
from cmp.kube.resource import NotAnObject, Resource, ResourceKey
from cmp.limits import MAX_INPUT_BYTES
from cmp.output.progress import Progress
from cmp.yamltext.stream import split

RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"


class ReleaseName(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"


class ReleaseRevision(NamedTuple):
    release: ReleaseName
    number: int
    status: str


@dataclass
class LiveReleases:
    """The Helm releases of a cluster, as far as the account may see them."""

    # The revisions whose manifests have each object.
    revisions: dict[ResourceKey, list[ReleaseRevision]] = field(default_factory=dict)
    installed: set[ReleaseName] = field(default_factory=set)
    # Why a release's record could not be read, by the release's name.
    damaged: dict[str, str] = field(default_factory=dict)
    # Why only the namespaces in `searched` were searched, or "" if all were.
    unread_because: str = ""
    searched: set[str] = field(default_factory=set)

    def holding(self, key: ResourceKey) -> list[ReleaseRevision]:
        """The newest revision that has the object, for each release that does."""
        # A manifest that names no namespace means the release's.
        unplaced = self.revisions.get(key._replace(namespace=""), []) if key.namespace else []
        found = [*self.revisions.get(key, []), *(each for each in unplaced if each.release.namespace == key.namespace)]
        return sorted({each.release: each for each in sorted(found)}.values())

    def why_unknown(self, release: ReleaseName) -> str:
        """Why the release's manifest is not known, or ""."""
        return self.damaged.get(release.name) or ("" if release.namespace in self.searched else self.unread_because)


def annotated_release(live: Resource) -> ReleaseName | None:
    """The release that the object's annotations name. They stay after the release has dropped the object."""
    name = string(live.annotations, RELEASE_NAME)
    return ReleaseName(string(live.annotations, RELEASE_NAMESPACE), name) if name else None


def read_releases(cluster: Cluster, objects: Iterable[Resource], progress: Progress) -> LiveReleases:
    """Read every release. If not all Secrets may be listed, try the namespaces of the releases of `objects`."""
    if os.environ.get("HELM_DRIVER") == "sql":
        return LiveReleases(unread_because="HELM_DRIVER=sql keeps releases outside the cluster")
    releases = LiveReleases()
    records = _list_records(cluster, SECRETS, "")
    if isinstance(records, Unknown):
        releases.unread_because, records = records.reason, []
        for namespace in {release.namespace for release in map(annotated_release, objects) if release} - {""}:
            if not isinstance(found := _list_records(cluster, SECRETS, namespace), Unknown):
                releases.searched.add(namespace)
                records += found
    # HELM_DRIVER=configmap is rare, so an account that cannot list ConfigMaps is not held back by it.
    if not isinstance(others := _list_records(cluster, CONFIG_MAPS, ""), Unknown):
        records += others
    current = _current_records(records)
    contents = ask_each("Reading Helm releases", current, lambda record: _read_record(cluster, record), progress)
    for record, content in zip(current, contents, strict=True):
        if isinstance(content, Unknown):
            releases.damaged[record.labels["name"]] = content.reason
            continue
        revision, keys = content
        releases.installed.add(revision.release)
        for key in keys:
            releases.revisions.setdefault(key, []).append(revision)
    return releases


def _list_records(cluster: Cluster, store: ApiResource, namespace: str) -> list[Resource] | Unknown:
    return ask(lambda: list(cluster.items(store, namespace, labels="owner=helm,name,version", metadata_only=True)))


def _current_records(records: Iterable[Resource]) -> list[Resource]:
    """Of each release, the records from the newest back to the last deployed one."""
    histories: dict[tuple[str, str], list[Resource]] = defaultdict(list)
    for record in records:
        if record.labels["version"].isdecimal():
            histories[record.namespace, record.labels["name"]].append(record)
    current = []
    for history in histories.values():
        for record in sorted(history, key=lambda record: -int(record.labels["version"])):
            if record.labels.get("status") == "uninstalled":
                break
            current.append(record)
            if record.labels.get("status") == "deployed":
                break
    return current


def _read_record(cluster: Cluster, record: Resource) -> tuple[ReleaseRevision, list[ResourceKey]] | Unknown:
    store = SECRETS if record.kind == "Secret" else CONFIG_MAPS
    whole = cluster.get(store, record.name, record.namespace)
    try:
        payload = string(whole and whole.data, "data", "release")
        release = _decode(base64.b64decode(payload) if store == SECRETS else payload.encode())
        name = ReleaseName(release.get("namespace") or record.namespace, release["name"])
        revision = ReleaseRevision(name, int(record.labels["version"]), record.labels.get("status", ""))
        return revision, list(_keys_in(string(release, "manifest")))
    except (ValueError, KeyError, AttributeError, OSError, EOFError, zlib.error, StewardError):
        # The error's own text could quote the manifest.
        return Unknown(f"{record.key} is not a readable Helm release")


def _decode(payload: bytes) -> Any:
    data = base64.b64decode(payload)
    if data.startswith(b"\x1f\x8b"):
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_INPUT_BYTES)
    return json.loads(data)


def _keys_in(manifest: str) -> Iterator[ResourceKey]:
    """The keys of a manifest's objects. Unlike `read_manifests`, this passes over what is no object, as Helm did."""
    for piece in split(manifest.encode(), "manifest"):
        if not piece.text:
            continue
        try:
            resource = Resource.from_text(piece.text)
        except NotAnObject:
            continue
        if resource.kind.endswith("List"):
            yield from (Resource.from_object(item).key for item in mappings(resource.data, "items"))
        yield resource.key
