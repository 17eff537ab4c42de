"""Reads an Argo CD's Applications, and explains those that are not settled."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cmp.argocd.clusters import IN_CLUSTER, SECRET_TYPE, KnownClusters, from_secret
from cmp.argocd.status import AppStatus
from cmp.clients.cluster import (
    APPLICATIONS,
    SECRETS,
    Cluster,
    ForbiddenError,
    NotFoundError,
    connect,
    contexts_by_server,
)
from cmp.clients.cluster_requests import Timeout
from cmp.commands.status.causes import Causes, Explanation
from cmp.errors import StewardError, suggestion
from cmp.findings import SCHEMA_VERSION
from cmp.output.escape import one_line
from cmp.output.wording import counted

_OTHER_CLUSTER = Timeout(connect=3, read=10)


class Status(NamedTuple):
    apps: int
    unsettled: list[Explanation]

    @property
    def lines(self) -> list[str]:
        lines = [one_line(f"{found.app.qualified_name} {found.text}") for found in self.unsettled]
        return [*lines, f"{self.apps - len(self.unsettled):,} of {counted(self.apps, 'app')} Synced and Healthy."]

    def to_json(self) -> dict[str, Any]:
        apps = [
            {"name": app.qualified_name, "sync": app.sync, "health": app.health, "waitsFor": chain, "cause": text}
            for app, chain, text in self.unsettled
        ]
        return {"schemaVersion": SCHEMA_VERSION, "apps": self.apps, "unsettled": apps}


class Reader:
    """Another cluster is read through the kubeconfig's context for its server, and never with Argo CD's credentials."""

    def __init__(self, home: Cluster, namespace: str) -> None:
        self._home, self._namespace = home, namespace
        self._connect = functools.cache(self._destination)

    def read(self, name: str, may_come_later: bool = False) -> Status:
        """Explain the app `name`, or with "" all. One that does not exist is an error, unless it may come later."""
        apps = self._applications()
        chosen = [app for app in apps if not name or name in (app.qualified_name, app.ref.instance)]
        if not chosen and not may_come_later:
            names = [app.qualified_name for app in apps]
            hint = suggestion(name, names) if names else "say where Argo CD runs with --namespace"
            raise StewardError(f"{self._home.label} has no Application {name or 'in ' + self._namespace}; {hint}")
        causes = Causes(apps, self._clusters, self._connect)
        return Status(len(chosen), [causes.explain(app) for app in chosen if not app.is_settled])

    def _applications(self) -> Sequence[AppStatus]:
        try:
            try:
                items = list(self._read_apps(""))
            except ForbiddenError:
                items = list(self._read_apps(self._namespace))
        except NotFoundError:
            raise StewardError(f"{self._home.label} has no Argo CD; give the --context in which that runs") from None
        return sorted(items, key=lambda app: app.qualified_name)

    def _read_apps(self, namespace: str) -> Iterator[AppStatus]:
        for item in self._home.items(APPLICATIONS, namespace):
            if self._namespace in (item.namespace, item.get("status", "controllerNamespace")):
                yield AppStatus.from_object(item.data)

    @functools.cached_property
    def _clusters(self) -> KnownClusters:
        with contextlib.suppress(ForbiddenError):
            secrets = self._home.items(SECRETS, self._namespace, labels=f"{SECRET_TYPE}=cluster")
            return KnownClusters(filter(None, (from_secret(secret.data) for secret in secrets)))
        return KnownClusters(())

    def _destination(self, server: str) -> Cluster | None:
        if server == IN_CLUSTER.server:
            return self._home
        with contextlib.suppress(StewardError):
            if context := contexts_by_server().get(server):
                cluster = connect(context, _OTHER_CLUSTER)
                return cluster if cluster.version() else None
        return None
