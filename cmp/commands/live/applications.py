"""Argo CD's own records: what each Application renders, and how this Argo CD tracks objects.

Argo CD puts no mark on a CRD, so an Application's `status.resources` is the only live evidence that it ships one.
"""

from dataclasses import dataclass
from typing import Literal

from cmp.argocd.tracking import INSTANCE_LABELS
from cmp.clients.cluster import ApiResource, Cluster, NotFoundError, Object
from cmp.commands.live.evidence import Unknown, ask
from cmp.commands.live.marks import Marks, same_app
from cmp.commands.live.releases import CONFIG_MAPS
from cmp.kube import fields
from cmp.kube.resource import ResourceKey

APPLICATIONS = ApiResource("argoproj.io", "v1alpha1", "applications", "Application", True)
IN_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")

Intent = Literal["applies", "skips", "prunes"]


@dataclass(frozen=True)
class LiveApp:
    name: str
    """As Argo CD tracks it: `namespace_name` outside Argo CD's own namespace."""
    aims_here: bool
    compared: bool
    """False until Argo CD has rendered it without error; its list of resources then proves nothing."""
    intents: dict[ResourceKey, Intent]
    spec: Object


@dataclass(frozen=True)
class Tracking:
    method: str = ""
    """annotation, label or annotation+label. Unset is unknown, as Argo CD's default changed in 3.0."""
    label_keys: tuple[str, ...] = INSTANCE_LABELS
    installation: str = ""

    def labels_on(self, marks: Marks) -> dict[str, str]:
        """The labels by which Argo CD may take the object for some app's."""
        if self.method.startswith("annotation"):
            return {}
        return {key: marks.labels[key] for key in self.label_keys if marks.labels.get(key)}


@dataclass(frozen=True)
class Argo:
    apps: tuple[LiveApp, ...] = ()
    tracking: Tracking = Tracking()
    gap: str = ""
    """Why `apps` is not the whole story."""
    elsewhere: bool = False
    """The cluster has no Application kind: if an Argo CD manages it, that one runs in another cluster."""

    def find(self, name: str) -> LiveApp | None:
        matches = [app for app in self.apps if same_app(app.name, name)]
        return min(matches, key=lambda app: (app.name != name, not app.aims_here), default=None)


def read_argo(cluster: Cluster, hub: Cluster | None = None, method: str = "") -> Argo:
    """`hub` is where Argo CD runs, if not in `cluster`. `method` is the tracking method, if the user gave it."""
    home = hub or cluster
    found = ask(lambda: _applications(home))
    items = found if isinstance(found, list) else []
    namespace = next(filter(None, (fields.string(app, "status", "controllerNamespace") for app in items)), "argocd")
    settings = ask(lambda: fields.mapping(home.get(CONFIG_MAPS, "argocd-cm", namespace), "data"))
    tracking = _tracking({} if isinstance(settings, Unknown) else settings, method)
    if found is None:
        return Argo((), tracking, f"{home.context or 'this cluster'} has no Application kind", elsewhere=True)
    if isinstance(found, Unknown):
        return Argo((), tracking, found.reason)
    here = {cluster.server, *(IN_CLUSTER if home.server == cluster.server else (cluster.context,))}
    return Argo(tuple(_app(item, here) for item in items), tracking)


def _applications(cluster: Cluster) -> list[Object] | None:
    # Discovery comes first: RBAC refuses a kind that does not exist just as it refuses one that does.
    if cluster.resource(APPLICATIONS.api_version, APPLICATIONS.kind) is None:
        return None
    try:
        return list(cluster.items(APPLICATIONS))
    except NotFoundError:
        return None


def _tracking(settings: Object, method: str) -> Tracking:
    method = method or fields.string(settings, "application.resourceTrackingMethod")
    if not settings:
        return Tracking(method)
    key = fields.string(settings, "application.instanceLabelKey") or INSTANCE_LABELS[0]
    return Tracking(method, (key,), fields.string(settings, "installationID"))


def _app(item: Object, here: set[str]) -> LiveApp:
    name, namespace = item["metadata"]["name"], item["metadata"].get("namespace", "")
    status = fields.mapping(item, "status")
    destination = fields.mapping(item, "spec", "destination")
    failed = any(
        str(entry.get("type")).endswith("Error") and entry["type"] != "SyncError"
        for entry in fields.mappings(status, "conditions")
    )
    state = fields.string(status, "sync", "status")
    return LiveApp(
        name=name if status.get("controllerNamespace", namespace) == namespace else f"{namespace}_{name}",
        aims_here=(fields.string(destination, "server").rstrip("/") or fields.string(destination, "name")) in here,
        compared=not failed and state != "Unknown" and bool(state or "resources" in status),
        intents={_key(entry): _intent(entry) for entry in fields.mappings(status, "resources")},
        spec=fields.mapping(item, "spec"),
    )


def _key(entry: Object) -> ResourceKey:
    return ResourceKey(*(fields.string(entry, part) for part in ResourceKey._fields))


def _intent(entry: Object) -> Intent:
    if entry.get("requiresPruning"):
        return "prunes"
    # Argo CD gives no sync status to hooks, which it applies, nor to Skip objects, which it does not.
    return "applies" if entry.get("status") or entry.get("hook") else "skips"
