"""Watches objects in a cluster, through expired watches and an API server that is away."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from http import HTTPStatus
from typing import Any, NamedTuple

from cmp.clients.cluster import METADATA, METADATA_LIST, ApiResource, Cluster, ClusterError
from cmp.clients.cluster_requests import JSON
from cmp.errors import StewardError
from cmp.kube.fields import mapping, string

_PAGE_SIZE = 100
_LONGEST_PAUSE = 10.0
# The server ends each watch after this time, so a connection that has silently died is noticed soon after it.
_WATCH_SECONDS = 120


class Selection(NamedTuple):
    """The objects of a kind, or those with a namespace, a name or labels."""

    resource: ApiResource
    namespace: str = ""
    name: str = ""
    labels: str = ""

    @property
    def path(self) -> str:
        return self.resource.path("", self.namespace)

    @property
    def query(self) -> dict[str, str | int]:
        return {"labelSelector": self.labels, "fieldSelector": self.name and f"metadata.name={self.name}"}


class Change(NamedTuple):
    """`type` is ADDED, MODIFIED or DELETED, with that object.

    LISTED, with no object, ends each listing. Any object that did not come as LISTING since the last LISTED or FAILED
    is gone. FAILED says that changes may be missed until the watch works again.
    """

    type: str
    object: Mapping[str, Any] = {}
    error: str = ""


def watch(
    connect: Callable[[], Cluster], selection: Selection, stopped: threading.Event, *, as_signal: bool = False
) -> Iterator[Change]:
    """Yield every object and then every change, until `stopped` is set. After a failure it lists again.

    With `as_signal`, nothing is listed and only metadata is asked for. That suits a caller which reads for itself.
    """
    pause = 0.0
    while not stopped.wait(pause):
        try:
            version = yield from _listing(connect(), selection, as_signal)
            while version and not stopped.is_set():
                version = yield from _changes(connect(), selection, version, as_signal, stopped)
                pause = 0.0
            pause = 0.5
        except StewardError as error:
            yield Change("FAILED", error=str(error))
            pause = min(2 * pause + 0.5, _LONGEST_PAUSE)


def _listing(cluster: Cluster, selection: Selection, as_signal: bool) -> Generator[Change, None, str]:
    """List the objects, and return the version to watch from."""
    query = selection.query | {"limit": 1 if as_signal else _PAGE_SIZE}
    while True:
        page = cluster.client.send("GET", selection.path, query, accept=METADATA_LIST if as_signal else JSON)
        for item in [] if as_signal else page.get("items") or []:
            yield Change("LISTING", item)
        query["continue"] = string(page, "metadata", "continue")
        if as_signal or not query["continue"]:
            yield Change("LISTED")
            return string(page, "metadata", "resourceVersion")


def _changes(
    cluster: Cluster, selection: Selection, version: str, as_signal: bool, stopped: threading.Event
) -> Generator[Change, None, str]:
    """Yield the changes of one watch. Return the version to go on from, or "" if that has expired."""
    query = selection.query | {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version}
    query["timeoutSeconds"] = _WATCH_SECONDS
    accept = METADATA if as_signal else JSON
    for event in cluster.client.stream(selection.path, query, accept, _WATCH_SECONDS + 15):
        item = mapping(event, "object")
        if event.get("type") == "ERROR":
            if item.get("code") == HTTPStatus.GONE:
                return ""
            raise ClusterError(string(item, "message"))
        version = string(item, "metadata", "resourceVersion") or version
        if stopped.is_set():
            break
        if event.get("type") != "BOOKMARK":
            yield Change(string(event, "type"), item)
    stopped.wait(0.1)  # a proxy that ends each watch at once must not make this a busy loop
    return version
