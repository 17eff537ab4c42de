"""The reasons to add a wave: objects that the API server refuses until something else in the render is running."""

from collections.abc import Callable, Iterator
from functools import cache

from cmp.documents import argo
from cmp.documents.crds import conversion_client, defined_kind
from cmp.documents.document import Document
from cmp.documents.fields import mapping, mappings
from cmp.documents.kinds import builtin_plural
from cmp.documents.rbac import CREATE
from cmp.documents.workloads import Workload
from cmp.order import admission, trust
from cmp.order.model import Demand
from cmp.order.network import network_needs
from cmp.order.scene import Scene

# These have no health check, and Argo CD applies them ahead of the workloads of their wave. An operator may read any
# of them through the API, so all go with the first workload that moves.
AMBIENT = frozenset(
    [("", kind) for kind in ("ConfigMap", "LimitRange", "PersistentVolume", "ResourceQuota", "Secret")]
    + [("", kind) for kind in ("Namespace", "Service", "ServiceAccount")]
    + [("rbac.authorization.k8s.io", kind) for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")]
    + [("apiextensions.k8s.io", "CustomResourceDefinition"), ("networking.k8s.io", "NetworkPolicy")]
    + [("policy", "PodSecurityPolicy"), ("storage.k8s.io", "StorageClass")]
)

_CA_RACE = "its CA is injected at run time"


def run_time_kinds(scene: Scene) -> Iterator[Demand]:
    """An operator may install some CRDs only once it has seen its own resource, as KubeVirt's does."""
    for kind, supply in scene.supplies.items():
        if supply.route in ("operator", "definition"):
            groups = {group for group, _ in scene.supplies if {*scene.controllers(group)} & {*supply.makers}}
            own = [each for each in scene.resources(groups) if scene.supplies[each.group_kind].route == "rendered"]
            role = f"{'defines' if supply.route == 'definition' else 'installs the CRD of'} {supply.kind}"
            yield Demand((*supply.makers, *own), tuple(scene.inventory.by_kind[kind]), role, supply)


def aggregated_kinds(scene: Scene) -> Iterator[Demand]:
    for kind, supply in scene.supplies.items():
        if supply.route == "aggregated":
            yield Demand(supply.makers, tuple(scene.inventory.by_kind[kind]), f"serves {supply.kind}", supply)


def admission_webhooks(scene: Scene) -> Iterator[Demand]:
    network_resources = cache(lambda: _network_resources(scene))
    for configuration in admission.configurations(scene.inventory):
        if trust.late_injector(configuration, scene):
            continue
        for webhook in admission.fail_closed(configuration):
            servers = scene.backends(scene.service(mapping(webhook, "clientConfig")))
            found = admission.intercepted(webhook, scene) if servers else ()
            matched = [each for each in found if _is_client(each, servers, scene)]
            # Once registered, the webhook would refuse the very resource that lets its pod start.
            needs_network = not all(scene.inventory.workloads[server].on_host_network for server in servers)
            network = network_resources() if matched and needs_network else set()
            if first := tuple(each for each in matched if each in network):
                yield Demand(
                    first, (configuration,), f"provides the pod network, and {configuration.key} would refuse it"
                )
            if clients := tuple(each for each in matched if each not in network):
                race = _CA_RACE if trust.lacks_ca(configuration) else ""
                yield Demand((*servers, configuration), clients, f"admits {clients[0].key}", race=race)


def conversion_webhooks(scene: Scene) -> Iterator[Demand]:
    """Server-side apply and Argo CD's cache ask for other versions, even of an object in the stored one."""
    for crd, action, _ in scene.fates if scene.supplies else ():
        servers = scene.backends(scene.service(conversion_client(crd)))
        clients = tuple(scene.inventory.by_kind.get(defined_kind(crd), ())) if servers else ()
        if clients and not trust.late_injector(crd, scene):
            race = _CA_RACE if trust.lacks_ca(crd) else ""
            providers = (*servers, crd) if action == "kept" else tuple(servers)
            yield Demand(providers, clients, f"converts {clients[0].key}", race=race)


def self_registered_webhooks(scene: Scene) -> Iterator[Demand]:
    """Some operators, such as Kyverno, render no configuration and register their webhooks when they start."""
    groups = sorted({supply.group for supply in scene.supplies.values() if supply.route != "unknown"})
    for workload in _registrars(scene) if groups else ():
        own = [group for group in groups if workload.document in scene.controllers(group)]
        if clients := tuple(scene.resources(own)):
            role = f"registers a webhook that may admit {clients[0].key}"
            yield Demand((workload.document,), clients, role, race="it registers its webhooks at run time")


INFERRED: tuple[Callable[[Scene], Iterator[Demand]], ...] = (
    aggregated_kinds,
    admission_webhooks,
    conversion_webhooks,
    self_registered_webhooks,
)


def _is_client(document: Document, servers: list[Document], scene: Scene) -> bool:
    """Of the ambient kinds, a Service alone is worth holding back: webhooks give it fields that cannot change later."""
    if document.group_kind == ("", "Service"):
        return not any(server in servers for server in scene.backends(document))
    return document.group_kind not in AMBIENT and document not in servers and not argo.is_ours(document)


def _network_resources(scene: Scene) -> set[Document]:
    return {need.document for need in network_needs(scene) if need.document.group_kind in scene.supplies}


def _registrars(scene: Scene) -> list[Workload]:
    creators = dict.fromkeys(
        workload
        for kind in admission.CONFIGURATIONS
        for workload, grant in scene.access.holders(CREATE, admission.ADMISSION, builtin_plural(kind))
        if admission.ADMISSION in grant.groups
    )
    if not creators:
        return []
    registered = {
        server
        for configuration in admission.configurations(scene.inventory)
        for webhook in mappings(configuration.data, "webhooks")
        for server in scene.backends(scene.service(mapping(webhook, "clientConfig")))
    }
    reachable = {server for service in scene.inventory.of_kind("", "Service") for server in scene.backends(service)}
    return [workload for workload in creators if workload.document in reachable - registered]
