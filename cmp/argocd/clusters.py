"""Which clusters exist, and which one a destination means.

One cluster can be spelled as a name in one Application and as a URL in the next. Both must count as the same
place, or two owners of a CRD would never meet.
"""

import base64
import binascii
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cmp.errors import StewardError
from cmp.kube.fields import dig, mapping
from cmp.kube.secrets import LAST_APPLIED
from cmp.yamltext.loader import load_all

SECRET_TYPE = "argocd.argoproj.io/secret-type"

_FIELDS = ("name", "server", "project", "labels", "annotations")
# No template sees these. Into the first, kubectl copies the whole Secret, credentials and all.
_HIDDEN_ANNOTATIONS = {LAST_APPLIED} | {
    f"argocd.argoproj.io/{name}"
    for name in ("tracking-id", "installation-id", "refresh", "refresh-timestamp", "hydrate", "hydrate-timestamp")
}
_LOCAL_SERVERS = ("https://kubernetes.default.svc", "https://kubernetes.default.svc.cluster.local")


class ArgoCluster(NamedTuple):
    """A cluster as Argo CD knows it, without its credentials."""

    name: str
    server: str
    project: str = ""
    labels: Mapping[str, str] = {}
    annotations: Mapping[str, str] = {}
    has_secret: bool = True


IN_CLUSTER = ArgoCluster("in-cluster", _LOCAL_SERVERS[0], has_secret=False)


def read_clusters(data: bytes, origin: str) -> list[ArgoCluster]:
    """Read a list of clusters, the output of `argocd cluster list -o yaml`, or the cluster Secrets themselves."""
    found = []
    for content in filter(None, load_all(data, origin)):
        items = content.get("clusters", content.get("items", [content])) if isinstance(content, dict) else content
        if not isinstance(items, list):
            raise StewardError(f"{origin}: expected a list of clusters, each with a name and a server")
        for number, item in enumerate(items, 1):
            cluster = from_secret(item) if dig(item, "kind") == "Secret" else _from_entry(item)
            if cluster is None:
                raise StewardError(
                    f"{origin}: cluster {number} needs a name or a server; keys are {', '.join(_FIELDS)}"
                )
            found.append(cluster)
    return found


def from_secret(secret: Mapping[str, Any]) -> ArgoCluster | None:
    """The cluster that a cluster Secret registers, or None if it has neither a name nor a server."""
    entry = {key: dig(secret, "stringData", key) or decoded(dig(secret, "data", key)) for key in _FIELDS[:3]}
    labels = {SECRET_TYPE: "cluster", **mapping(secret, "metadata", "labels")}
    return _from_entry({**entry, "labels": labels, "metadata": secret.get("metadata")})


def decoded(value: Any) -> str:
    try:
        return base64.b64decode(str(value or "")).decode().strip()
    except (binascii.Error, ValueError):
        return ""


def _from_entry(entry: Any) -> ArgoCluster | None:
    if not isinstance(entry, dict) or not (entry.get("name") or entry.get("server")):
        return None
    name, server, project = (str(entry.get(key) or "") for key in _FIELDS[:3])
    labels, annotations = (_texts(entry.get(key) or dig(entry, "metadata", key)) for key in _FIELDS[3:])
    annotations = {key: value for key, value in annotations.items() if key not in _HIDDEN_ANNOTATIONS}
    server = server or (IN_CLUSTER.server if name == IN_CLUSTER.name else "")
    # `argocd cluster list` shows the local cluster whether or not it has a Secret, and leaves out the Secret's label.
    if name in ("", IN_CLUSTER.name) and server == IN_CLUSTER.server and not (project or labels or annotations):
        return IN_CLUSTER
    return ArgoCluster(name or server, server, project, {SECRET_TYPE: "cluster", **labels}, annotations)


def _texts(value: Any) -> dict[str, str]:
    pairs = value.items() if isinstance(value, dict) else ()
    return {str(key): str(item).lower() if isinstance(item, bool) else str(item) for key, item in pairs}


class KnownClusters:
    """Resolves destinations against the known clusters. An unknown one is a cluster of its own."""

    def __init__(self, known: Iterable[ArgoCluster]) -> None:
        self._by_server: dict[str, ArgoCluster] = {}
        self._by_name: dict[str, ArgoCluster] = {}
        for cluster in (*known, IN_CLUSTER):
            first = self._by_server.setdefault(_canonical(cluster.server), cluster) if cluster.server else cluster
            self._by_name.setdefault(cluster.name, first)

    @property
    def local(self) -> ArgoCluster:
        """The cluster that Argo CD runs in."""
        return self._by_server[IN_CLUSTER.server]

    def resolve(self, name: str = "", server: str = "") -> ArgoCluster:
        if server or "://" in name:
            url = _canonical(server or name)
            return self._by_server.get(url) or ArgoCluster(url, url)
        return self._by_name.get(name or IN_CLUSTER.name) or ArgoCluster(name, "")


def _canonical(server: str) -> str:
    url = server.rstrip("/").removesuffix(":443")
    return IN_CLUSTER.server if url in _LOCAL_SERVERS else url
