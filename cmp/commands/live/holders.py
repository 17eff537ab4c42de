"""Finds who holds a live object: the Helm releases, apps, operators and people that have written it.

An object's metadata names whoever once wrote it, and outlives them. So each name is checked against Helm's records,
Argo CD's Applications or RBAC. A holder is `released` only if those show it; what could not be read gives `unknown`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from cmp.argocd.tracking import INSTANCE_LABELS, AppRef, app_in_tracking_id
from cmp.clients.cluster import CRDS, NAMESPACES, WORKLOAD_APIS, ApiResource, Cluster
from cmp.commands.live.applications import LiveArgo
from cmp.commands.live.metadata import annotated_owner
from cmp.commands.live.queries import Unknown
from cmp.commands.live.releases import LiveReleases, annotated_release
from cmp.kube.index import ResourceIndex
from cmp.kube.managed_fields import ARGO_MANAGER, FieldManager, field_managers
from cmp.kube.rbac import CHANGE, RBAC, Rbac
from cmp.kube.resource import Resource
from cmp.output.wording import listing

HolderKind = Literal["helm", "app", "kubectl", "operator"]
HolderState = Literal["holds", "released", "unknown"]

# These run outside the cluster, where RBAC shows nothing of them.
_OUTSIDE_TOOLS = ("terraform", "tofu", "pulumi")
_RBAC_APIS = (
    ApiResource(RBAC, "v1", "clusterroles", "ClusterRole", False),
    ApiResource(RBAC, "v1", "clusterrolebindings", "ClusterRoleBinding", False),
)
_RBAC_NOT_READ = Unknown("only `cmp handover` checks whether it still runs")


@dataclass(frozen=True)
class Holder:
    kind: HolderKind
    # A release's `namespace/name`, an app's name, an owner's `Kind/name`, or else the field manager's name.
    name: str
    state: HolderState
    evidence: str
    # True if it counts as released only because no record of it was found.
    is_gone: bool = False

    @property
    def is_anonymous(self) -> bool:
        """Whether only the tool is known, from its field manager, and not the app or release that it acted for."""
        return (self.kind, self.name) in (("helm", "helm"), ("app", ARGO_MANAGER))

    @property
    def app(self) -> AppRef | None:
        """The app that it is, if it is one whose name is known."""
        return AppRef.parse(self.name) if self.kind == "app" and not self.is_anonymous else None

    def __str__(self) -> str:
        if self.is_anonymous:
            return "Helm" if self.kind == "helm" else "an Argo CD app"
        return {"helm": f"Helm release {self.name}", "app": f"app {self.name}"}.get(self.kind, self.name)

    def to_json(self) -> dict[str, str]:
        return {"kind": self.kind, "name": self.name, "state": self.state, "evidence": self.evidence}


@dataclass(frozen=True)
class ClusterRecords:
    """What the names in an object's metadata are checked against."""

    releases: LiveReleases
    argo: LiveArgo
    rbac: Rbac | Unknown = _RBAC_NOT_READ


def holders_of(live: Resource, records: ClusterRecords) -> list[Holder]:
    return [*_releases(live, records.releases), *_apps(live, records.argo), *_others(live, records.rbac)]


def defining_managers(live: Resource) -> list[FieldManager]:
    """The field managers that wrote the object itself, rather than a label on it or a CA in it."""
    core = ("spec", "versions") if live.is_crd else ("metadata", "labels", "kubernetes.io/metadata.name")
    # Kubernetes makes some Namespaces and then leaves them alone. A distribution keeps its own CRDs applied.
    ignored = ("steward",) if live.is_crd else ("steward", "kubernetes")
    return [each for each in field_managers(live) if each.tool not in ignored and (each.installs or each.owns(*core))]


def read_rbac(cluster: Cluster) -> Rbac:
    """Read the cluster-wide rights of the running workloads.

    An operator keeps no record of what it manages. All that a cluster can show is that nothing in it may still write
    the object.
    """

    def is_ignored(workload: Resource) -> bool:
        # Argo CD may write anything, but its Applications say what it does write.
        return workload.labels.get("app.kubernetes.io/part-of") == "argocd" or workload.get("spec", "replicas") == 0

    objects = (each for api in (*_RBAC_APIS, *WORKLOAD_APIS) for each in cluster.items(api))
    return ResourceIndex(objects, is_ignored=is_ignored).rbac


def _releases(live: Resource, releases: LiveReleases) -> Iterator[Holder]:
    holding = releases.holding(live.key)
    for release, number, status in holding:
        note = "" if status == "deployed" else f" ({status})"
        yield Holder("helm", str(release), "holds", f"in the manifest of revision {number}{note}")
    named = annotated_release(live)
    if named and all(revision.release != named for revision in holding):
        if reason := releases.why_unknown(named):
            yield Holder("helm", str(named), "unknown", reason)
        elif named in releases.installed:
            yield Holder("helm", str(named), "released", "no longer in its manifest")
        else:
            yield Holder("helm", str(named), "released", "the release is gone", is_gone=True)
    elif not named and not holding and any(manager.tool == "helm" for manager in defining_managers(live)):
        if releases.unread_because:
            yield Holder("helm", "helm", "unknown", releases.unread_because)
        else:
            yield Holder("helm", "helm", "released", "in no release's manifest, as when it comes from a chart's crds/")


def _apps(live: Resource, argo: LiveArgo) -> Iterator[Holder]:
    was_synced = any(manager.tool == "argo" for manager in defining_managers(live))
    refs = _named_apps(live, argo, was_synced)
    for ref in refs:
        yield _app(ref, live, argo)
    if was_synced and not refs:
        if argo.unread_because:
            yield Holder("app", ARGO_MANAGER, "unknown", argo.unread_because)
        elif unsure := [app.ref.instance for app in argo.apps_here if not app.is_compared]:
            yield Holder("app", ARGO_MANAGER, "unknown", f"Argo CD has no current render of {listing(unsure)}")
        else:
            yield Holder("app", ARGO_MANAGER, "released", "no Application renders it")


def _named_apps(live: Resource, argo: LiveArgo, was_synced: bool) -> list[AppRef]:
    """The apps that list the object, and those that its metadata names."""
    tracked, owner = app_in_tracking_id(live), annotated_owner(live)
    refs = [app.ref for app in argo.apps_here if live.key in app.actions]
    refs += [tracked] if tracked else []
    refs += [AppRef.parse(owner)] if owner and was_synced else []
    is_unexplained = was_synced and argo.unread_because and not (annotated_release(live) or owner or tracked)
    for key, value in argo.tracking.labels_on(live).items():
        ref = AppRef.parse(value)
        is_known_app = (was_synced or argo.tracking.method == "label") and argo.find(ref)
        # Charts set the default key to their release's name, so that one names an app only if something else agrees.
        if key != INSTANCE_LABELS[0] or is_unexplained or is_known_app:
            refs.append(ref)
    unique: list[AppRef] = []
    for ref in refs:
        if ref not in unique and (ref.namespace or not any(map(ref.may_be, unique))):
            unique.append(ref)
    return unique


def _app(ref: AppRef, live: Resource, argo: LiveArgo) -> Holder:
    app, name = argo.find(ref), ref.instance
    if app is None:
        if argo.unread_because:
            return Holder("app", name, "unknown", argo.unread_because)
        return Holder("app", name, "released", "the Application is gone", is_gone=True)
    action = app.actions.get(live.key)
    if action == "applies":
        return Holder("app", name, "holds", "among the Application's resources")
    if not app.is_compared:
        return Holder("app", name, "unknown", "Argo CD has no current render of it")
    return Holder("app", name, "released", "rendered as a Skip object" if action == "skips" else "no longer rendered")


def _others(live: Resource, rbac: Rbac | Unknown) -> Iterator[Holder]:
    managers = defining_managers(live)
    if kubectl := sorted({manager.name for manager in managers if manager.tool == "kubectl"}):
        yield Holder("kubectl", "kubectl", "released", f"written by {', '.join(kubectl)}; nothing keeps it applied")
    for reference in live.owner_references:
        yield Holder("operator", reference, "holds", "an ownerReference: it is deleted when that object is")
    for name, tool in sorted({(manager.name, manager.tool) for manager in managers if manager.is_controller}):
        if tool == "kubernetes":
            yield Holder("operator", name, "unknown", "a field manager that is part of the control plane")
        elif any(outside in name.lower() for outside in _OUTSIDE_TOOLS):
            yield Holder("operator", name, "unknown", "a field manager whose state is outside the cluster")
        elif isinstance(rbac, Unknown):
            yield Holder("operator", name, "unknown", f"a field manager; {rbac.reason}")
        elif writers := _writers(live, rbac):
            yield Holder("operator", name, "unknown", f"a field manager, and {listing(writers)} may still write it")
        else:
            yield Holder("operator", name, "released", "a field manager, but no running workload may write it")


def _writers(live: Resource, rbac: Rbac) -> list[str]:
    """The workloads that may change or delete a CRD or a Namespace."""
    api = CRDS if live.is_crd else NAMESPACES
    allowed = rbac.who_can((*CHANGE, "delete"), api.group, api.plural)
    return sorted({str(workload.resource.key) for workload, grant in allowed if grant.covers("", live.name)})
