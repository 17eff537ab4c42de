"""Reads Argo CD's own records: what each Application renders, and how this Argo CD tracks objects.

Argo CD does not track a CRD, so an Application's `status.resources` is the only live sign that the app ships one.
"""

from dataclasses import dataclass
from typing import Any

from cmp.argocd.status import AppStatus, SyncAction
from cmp.argocd.tracking import DEFAULT_CONTROL_NAMESPACE, INSTANCE_LABELS, AppRef, Tracking
from cmp.clients.cluster import APPLICATIONS, CONFIG_MAPS, Cluster, NotFoundError
from cmp.commands.live.queries import Unknown, ask
from cmp.kube.fields import mapping, string
from cmp.kube.resource import Resource, ResourceKey

_IN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")


@dataclass(frozen=True)
class LiveApp:
    """An Application, as its status describes it."""

    ref: AppRef
    # Whether its destination is the cluster that is being examined.
    deploys_here: bool
    # False until Argo CD has rendered it without error. Until then, an object's absence from `actions` means nothing.
    is_compared: bool
    # What its next sync does with each object.
    actions: dict[ResourceKey, SyncAction]
    spec: dict[str, Any]


@dataclass(frozen=True)
class LiveArgo:
    """An Argo CD, as far as the account may see it."""

    apps: tuple[LiveApp, ...]
    tracking: Tracking
    # Why the Applications could not be listed, or "".
    unread_because: str = ""
    # True when the cluster has no Application kind, so that any Argo CD that manages it runs in another.
    runs_elsewhere: bool = False

    @property
    def apps_here(self) -> list[LiveApp]:
        return [app for app in self.apps if app.deploys_here]

    def has(self, ref: AppRef) -> bool:
        """Whether there is an Application of just this name and namespace."""
        return any(app.ref == ref for app in self.apps)

    def find(self, ref: AppRef) -> LiveApp | None:
        matches = [app for app in self.apps if app.ref.may_be(ref)]
        return min(matches, key=lambda app: (app.ref != ref, not app.deploys_here), default=None)


def read_argo(cluster: Cluster, argo_cluster: Cluster | None = None, method: str = "") -> LiveArgo:
    """Read Argo CD from `argo_cluster`, or else from `cluster`. `method` is the tracking method, if it is known."""
    home = argo_cluster or cluster
    found = ask(lambda: _applications(home))
    namespaces = (string(app.data, "status", "controllerNamespace") for app in found) if isinstance(found, list) else ()
    namespace = next(filter(None, namespaces), DEFAULT_CONTROL_NAMESPACE)
    config = ask(lambda: home.get(CONFIG_MAPS, "argocd-cm", namespace))
    tracking = _tracking(mapping(config.data, "data") if isinstance(config, Resource) else {}, method)
    if found is None:
        return LiveArgo((), tracking, f"{home.context or 'this cluster'} has no Application kind", runs_elsewhere=True)
    if isinstance(found, Unknown):
        return LiveArgo((), tracking, found.reason)
    here = {cluster.server, *(_IN_CLUSTER if home.server == cluster.server else (cluster.context,))}
    return LiveArgo(tuple(_live_app(application, here) for application in found), tracking)


def _applications(cluster: Cluster) -> list[Resource] | None:
    # Discovery comes first: RBAC refuses a kind that does not exist just as it refuses one that does.
    if cluster.resource(APPLICATIONS.api_version, APPLICATIONS.kind) is None:
        return None
    try:
        return list(cluster.items(APPLICATIONS))
    except NotFoundError:
        return None


def _tracking(settings: dict[str, Any], method: str) -> Tracking:
    method = method or string(settings, "application.resourceTrackingMethod")
    if not settings:
        return Tracking(method)
    key = string(settings, "application.instanceLabelKey") or INSTANCE_LABELS[0]
    return Tracking(method, (key,), string(settings, "installationID"))


def _live_app(application: Resource, here: set[str]) -> LiveApp:
    app = AppStatus.from_object(application.data)
    return LiveApp(
        app.ref,
        deploys_here=(app.destination_server.rstrip("/") or app.destination_name) in here,
        is_compared=not app.error and app.sync != "Unknown" and bool(app.sync or app.resources),
        actions={key: entry.action for key, entry in app.resources.items()},
        spec=mapping(application.data, "spec"),
    )
