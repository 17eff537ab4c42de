"""Whether an app's AppProject and namespace leave room for a gate, as far as the repository shows them."""

from typing import NamedTuple

from cmp.argocd.projects import AppProject
from cmp.kube import quota
from cmp.kube.kinds import BUILTIN_NAMESPACES
from cmp.kube.rbac import RBAC
from cmp.kube.resource import GroupKind, ResourceKey
from cmp.repository.model import App, ClusterApps, Repository
from cmp.rewrite.gate.objects import RESOURCES

_GATE = [("batch", "Job"), ("", "ServiceAccount")]
_DRY_RUN = {
    "Namespaced": [("", "ConfigMap"), (RBAC, "Role"), (RBAC, "RoleBinding")],
    "Cluster": [("", "ConfigMap"), (RBAC, "ClusterRole"), (RBAC, "ClusterRoleBinding")],
}


class GateRoom(NamedTuple):
    # Where its gates must run, or "" for the place that the render chooses.
    namespace: str
    # Why it can have none, or "".
    refusal: str
    # The scopes of the kinds that it may get the rights to dry-run.
    dry_run_scopes: frozenset[str]


def room_for_gate(app: App, cluster: ClusterApps, repository: Repository) -> GateRoom:
    """A project that the repository lacks is asked for no more than a Job and an account, unless it is `default`."""
    project, own = repository.projects.get(app.project), app.contents.surroundings.gate_namespace
    is_known = project is not None or app.project == "default"
    is_moved = is_known and _may_be_missing(own, app, cluster) and not _forbids(project, _GATE, "default", app)
    namespace = "default" if is_moved else own

    refusal = ""
    if fix := _forbids(project, _GATE, namespace, app):
        refusal = f"AppProject {app.project} does not permit a gate ({fix})"
    elif why := quota_refusal(namespace, cluster):
        refusal = f"{why} for a gate"
    elif not cluster.network_groups.isdisjoint(use.group for use in app.contents.uses):
        refusal = "it may hold the resource that starts the pod network, without which no gate runs"
    elif not is_moved and not _will_exist(own, app, project, cluster):
        refusal = f"nothing shows that its namespace, {own}, exists for a gate to run in"
    scopes = (scope for scope, kinds in _DRY_RUN.items() if is_known and not _forbids(project, kinds, namespace, app))
    return GateRoom(namespace if is_moved else "", refusal, frozenset(scopes))


def quota_refusal(namespace: str, cluster: ClusterApps) -> str:
    """Why the namespace would refuse a gate's pod once all its apps run, or ""."""
    limits = cluster.limits.get(namespace, ())
    apps = cluster.inhabitants.get(namespace, ()) if limits else ()
    pods = [each.pods for app in apps for each in app.contents.surroundings.pods if each.namespace == namespace]
    return next(filter(None, (quota.refusal(limit, RESOURCES, pods) for limit in limits)), "")


def _may_be_missing(namespace: str, app: App, cluster: ClusterApps) -> bool:
    """Whether another app creates it, or the app itself has no need of it."""
    if app.creates_namespace(namespace) or namespace in BUILTIN_NAMESPACES:
        return False
    if app.has_namespace(namespace):
        rule = cluster.owner_of_namespace(namespace)
        return rule is not None and rule.kind != "external" and not app.is_named_by(rule)
    return namespace in cluster.namespace_marks or app not in cluster.inhabitants.get(namespace, ())


def _will_exist(namespace: str, app: App, project: AppProject | None, cluster: ClusterApps) -> bool:
    """Whether some app creates it, or this one could never sync without it."""
    is_confined = project is not None and not project.spec.get("clusterResourceWhitelist")
    is_created = namespace in cluster.namespace_marks or namespace in BUILTIN_NAMESPACES
    return is_created or is_confined or app in cluster.inhabitants.get(namespace, ())


def _forbids(project: AppProject | None, kinds: list[GroupKind], namespace: str, app: App) -> str:
    keys = (ResourceKey(*kind, namespace, "") for kind in kinds)
    return next(filter(None, (project.change_to_permit(key, app.namespace) for key in keys)), "") if project else ""
