"""Finds what an app provides to others. That never waits behind what the app merely uses.

Otherwise a ServiceMonitor would hold back an ingress controller, and the network plugin would wait for an app whose
pods cannot start without it.
"""

from collections.abc import Iterator

from cmp.argocd import sync
from cmp.dependencies import admission
from cmp.dependencies.app import AppObjects
from cmp.dependencies.network import is_essential, pod_network
from cmp.kube.crd import group_of
from cmp.kube.kinds import API_SERVICE
from cmp.kube.rbac import CHANGE, CRDS, CREATE
from cmp.kube.resource import CRD, Resource

# Each of these is served by a controller, which the app that ships it runs.
_CLASSES = (
    ("networking.k8s.io", "IngressClass"),
    ("gateway.networking.k8s.io", "GatewayClass"),
    ("storage.k8s.io", "CSIDriver"),
    ("storage.k8s.io", "StorageClass"),
)
_PLAIN_CLASSES = (("scheduling.k8s.io", "PriorityClass"), ("node.k8s.io", "RuntimeClass"))
_SERVED_STATUS = (("networking.k8s.io", "ingresses/status"), ("gateway.networking.k8s.io", "gateways/status"))


def essential(app: AppObjects) -> list[Resource]:
    """List the objects without which no other app's pods run."""
    workloads = [workload.resource for workload in app.index.long_running if is_essential(workload, app)]
    return list(dict.fromkeys((*workloads, *pod_network(app)))) if workloads else []


def provided(app: AppObjects) -> dict[Resource, str]:
    """Map each object that other apps may need, apart from CRDs and Namespaces, to what it does for them."""
    found: dict[Resource, str] = {}
    for resource, reason in _provided(app):
        if sync.in_sync_phase(resource):
            found.setdefault(resource, reason)
    return found


def _provided(app: AppObjects) -> Iterator[tuple[Resource, str]]:
    index = app.index
    # A network plugin's parts reach each other by the nodes' addresses, which no manifest shows.
    has_plugin = any(workload.installs_cni for workload in index.long_running)
    parts = (workload.resource for workload in index.long_running if has_plugin and workload.on_host_network)
    for resource in (*essential(app), *pod_network(app), *parts):
        yield resource, "may be needed by every pod, and so waits for no other app"
    for kind in sync.CHILD_APPS:
        yield from ((child, "may bring what the gate waits for") for child in index.of_kind(*kind))
    classes = [found for kind in _CLASSES for found in index.of_kind(*kind)]
    for resource in (*classes, *(found for kind in _PLAIN_CLASSES for found in index.of_kind(*kind))):
        if not app.is_custom(resource):
            yield resource, "is for other apps to use"
    if index.workloads:
        yield from ((workload, "serves other apps") for workload in _servers(app, has_classes=bool(classes)))


def _servers(app: AppObjects, has_classes: bool) -> Iterator[Resource]:
    """Yield the workloads behind the app's webhooks, CRDs and classes."""
    index, rbac = app.index, app.index.rbac
    for caller in (*admission.configurations(index), *index.of_kind(*API_SERVICE)):
        yield from admission.servers_of(caller, index)
    yield from admission.self_registering(index)
    for workload, grant in rbac.who_can(CREATE, *CRDS):
        if not grant.namespace and (workload.resource.kind != "Job" or CRDS[0] in grant.groups):
            yield workload.resource
    for group in sorted({group_of(crd.name) for crd in (*index.of_kind(*CRD), *app.rendered_crds)}):
        yield from app.controllers(group)
    for group, resource in _SERVED_STATUS:
        able = (workload.resource for workload, grant in rbac.who_can(CHANGE, group, resource) if group in grant.groups)
        yield from (workload for workload in able if workload.kind != "Job")
    if has_classes:
        with_rights = [workload for workload in index.long_running if rbac.grants(workload)]
        yield from (workload.resource for workload in with_rights or index.long_running)
