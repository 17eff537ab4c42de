"""Where an app's gate can go: a namespace that exists before the app syncs, and that its AppProject permits."""

from typing import NamedTuple

from cmp.kube.kinds import BUILTIN_NAMESPACES
from cmp.kube.resource import ResourceKey
from cmp.repository.model import App, ClusterApps, Repository


class GatePlace(NamedTuple):
    # The namespace to write in the policy, or "" for the one that the render chooses.
    namespace: str = ""
    # Why the app can have no gate, or "".
    refusal: str = ""


def place_for_gate(app: App, cluster: ClusterApps, repository: Repository) -> GatePlace:
    """Use `default` where the app's own namespace may be missing, unless its project forbids that or is unknown."""
    project, own = repository.projects.get(app.project), app.contents.surroundings.gate_namespace

    def change_to_permit(namespace: str) -> str:
        return project.change_to_permit(ResourceKey("", "ConfigMap", namespace, ""), app.namespace) if project else ""

    is_known = project is not None or app.project == "default"
    if is_known and _may_be_missing(own, app, cluster) and not change_to_permit("default"):
        return GatePlace("default")
    if change := change_to_permit(own):
        return GatePlace(refusal=f"AppProject {app.project} does not permit a gate ({change})")
    # An app that may apply nothing cluster-scoped could never sync without its namespace.
    is_confined = project is not None and not project.spec.get("clusterResourceWhitelist")
    is_created = own in cluster.namespace_marks or own in BUILTIN_NAMESPACES
    if not (is_created or is_confined or app in cluster.inhabitants.get(own, ())):
        return GatePlace(refusal=f"nothing shows that its namespace, {own}, exists for a gate to go in")
    return GatePlace()


def _may_be_missing(namespace: str, app: App, cluster: ClusterApps) -> bool:
    """Whether another app creates it, or the app itself has no need of it."""
    if app.creates_namespace(namespace) or namespace in BUILTIN_NAMESPACES:
        return False
    if app.has_namespace(namespace):
        rule = cluster.owner_of_namespace(namespace)
        return rule is not None and rule.kind != "external" and not app.is_named_by(rule)
    return namespace in cluster.namespace_marks or app not in cluster.inhabitants.get(namespace, ())
