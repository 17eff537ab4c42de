"""What an object needs in order to turn healthy. Argo CD waits for an early wave, so all of it must move along."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from cmp.argocd.health import waits_for_others
from cmp.kube.crd import group_of
from cmp.kube.fields import fields_of, mappings, string
from cmp.kube.rbac import CRDS, CREATE, RBAC
from cmp.kube.resource import CRD, Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order import webhooks
from cmp.rewrite.order.producers import Producers

# These have no health check, and Argo CD applies them ahead of the workloads of their wave. An operator may read any
# of them through the API, so all go with the first workload that moves.
SUPPORTING_KINDS = frozenset(
    [("", kind) for kind in ("ConfigMap", "LimitRange", "PersistentVolume", "ResourceQuota", "Secret")]
    + [("", kind) for kind in ("Namespace", "Service", "ServiceAccount")]
    + [(RBAC, kind) for kind in ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")]
    + [CRD, ("networking.k8s.io", "NetworkPolicy"), ("policy", "PodSecurityPolicy"), ("storage.k8s.io", "StorageClass")]
)

_CLASSES = {
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
}
_CA_FROM_CERTIFICATE = "cert-manager.io/inject-ca-from"
_CA_FROM_SECRET = "cert-manager.io/inject-ca-from-secret"


class Prerequisite(NamedTuple):
    """An object that must come no later than the one that needs it, or earlier if `is_strict`."""

    resource: Resource
    # What it does for the other. It completes "It ...".
    reason: str
    is_strict: bool = False
    # Why it cannot safely move, which holds back whatever needs it.
    blocker: str = ""


def pod_network(app: RenderedApp) -> Iterator[Prerequisite]:
    """The objects of this render that may be the network plugin. No ordinary pod starts until that runs."""
    reason, rbac = "may provide the pod network that a bootstrapped workload needs", app.index.rbac
    for workload in app.index.long_running:
        if workload.on_host_network and (workload.installs_cni or _is_operator(workload, app)):
            yield Prerequisite(workload.resource, reason)
            groups = {group for group, _ in app.providers if workload.resource in app.controllers(group)}
            own = {group for group in groups if rbac.writes_status(workload, group)}
            yield from (Prerequisite(resource, reason) for resource in app.custom_resources(own or groups))


def _is_operator(workload: Workload, app: RenderedApp) -> bool:
    if any(workload.resource.key in provider.installers for provider in app.providers.values()):
        return True
    return any(app.index.rbac.allowing(workload, CREATE, *what) for what in (CRDS, ("apps", "daemonsets")))


class Prerequisites:
    """Finds prerequisites on demand, as only the objects that are about to move are asked about.

    `converted` are the CRDs that share a wave with the server of their conversion webhook.
    """

    def __init__(self, app: RenderedApp, converted: list[Resource]) -> None:
        self.converted = converted
        self._app = app
        self._index = app.index
        self._producers = Producers(app.index)
        self._known: dict[Resource, list[Prerequisite]] = {}

    def of(self, resource: Resource) -> list[Prerequisite]:
        if resource not in self._known:
            self._known[resource] = [each for each in self._find(resource) if each.resource is not resource]
        return self._known[resource]

    @cached_property
    def pod_network(self) -> list[Prerequisite]:
        return list(pod_network(self._app))

    def _find(self, resource: Resource) -> Iterator[Prerequisite]:
        if workload := self._index.workloads.get(resource):
            yield from self._references(workload)
            yield from self._storage(workload)
            yield from self._services_it_calls(workload)
            yield from self._webhooks_it_serves(workload)
            yield from () if workload.on_host_network else self.pod_network
        elif resource.is_crd or resource.kind in ("APIService", *webhooks.CONFIGURATIONS):
            yield from self._servers(resource)
            yield from self._ca(resource)
        elif resource.group_kind in self._app.providers:
            yield from self._of_custom_resource(resource)

    def _references(self, workload: Workload) -> Iterator[Prerequisite]:
        """The objects that its pod refers to, and whatever fills its Secrets and ConfigMaps."""
        user, namespace = workload.resource.key, workload.namespace
        for kind, name, is_optional in dict.fromkeys(workload.references()):
            if found := self._index.find("", kind, namespace, name):
                yield Prerequisite(found, f"is used by {user}")
            if kind == "Secret" and is_optional:
                producers = self._producers.known(namespace, name)
            elif kind in ("Secret", "ConfigMap") and not is_optional:
                producers = self._producers.likely(kind, namespace, name)
            else:
                continue
            # A resource that this very workload acts on cannot have made what the workload needs in order to start.
            others = (each for each in producers if not self._acts_on(workload, each))
            yield from (Prerequisite(each, f"provides {kind} {name} for {user}") for each in others)
        for field, (group, kind) in _CLASSES.items():
            if found := self._index.find(group, kind, "", string(workload.pod, field)):
                yield Prerequisite(found, f"is used by {user}")

    def _acts_on(self, workload: Workload, resource: Resource) -> bool:
        provider = self._app.providers.get(resource.group_kind)
        return provider is not None and (
            workload.resource.key in provider.installers or workload.resource in self._app.controllers(resource.group)
        )

    def _storage(self, workload: Workload) -> Iterator[Prerequisite]:
        """What its volumes come from. A provisioner in this render is a blocker, as manifests hide its needs."""
        user, volumes = workload.resource.key, mappings(workload.pod, "volumes")
        has_claims = any({"persistentVolumeClaim", "ephemeral", "csi"} & volume.keys() for volume in volumes)
        if not has_claims and not workload.resource.get("spec", "volumeClaimTemplates"):
            return
        for volume in volumes:
            name = string(volume, "csi", "volumeAttributes", "secretProviderClass")
            if found := self._index.find("secrets-store.csi.x-k8s.io", "SecretProviderClass", workload.namespace, name):
                yield Prerequisite(found, f"is used by {user}")
        for source in self._index.of_kind("storage.k8s.io", "CSIDriver", "StorageClass"):
            if source.get("provisioner") != "kubernetes.io/no-provisioner":
                blocker = f"{user} has a volume that may come from {source.key}, in this render"
                yield Prerequisite(source, f"may provide a volume for {user}", blocker=blocker)

    def _services_it_calls(self, workload: Workload) -> Iterator[Prerequisite]:
        """The Services and Ingresses that its arguments or variables name, since it may wait for them."""
        user = workload.resource.key
        for word in workload.words():
            for group, kind in (("", "Service"), ("networking.k8s.io", "Ingress")):
                found = self._index.find(group, kind, workload.namespace, word)
                if found and (what := waits_for_others(found)):
                    blocker = f"{user} names {found.key}, {what}, which must stay in the last wave"
                    yield Prerequisite(found, "", blocker=blocker)
                elif found:
                    called = (found, *self._index.backends(found))
                    yield from (Prerequisite(each, f"is called by {user}") for each in called)

    def _webhooks_it_serves(self, workload: Workload) -> Iterator[Prerequisite]:
        """Its webhook configurations and converted CRDs. An operator writes its CA into them, or stops without them."""
        index, server = self._index, workload.resource
        for configuration in webhooks.configurations(index):
            if server in webhooks.servers(configuration, index) and not webhooks.post_sync_injector(
                configuration, index
            ):
                yield Prerequisite(configuration, f"registers the webhook of {server.key}")
        for crd in self.converted:
            converts = any(server in index.servers(endpoint) for endpoint in webhooks.endpoints(crd))
            if converts or index.rbac.naming(workload, group_of(crd.name)):
                yield Prerequisite(crd, f"is used by {server.key}")

    def _servers(self, caller: Resource) -> Iterator[Prerequisite]:
        """The Services and workloads behind a webhook or an APIService, which refuses requests until they run."""
        for endpoint in webhooks.endpoints(caller):
            if service := self._index.service(endpoint):
                what = waits_for_others(service)
                blocker = what and f"{caller.key} calls {service.key}, {what}, which must stay in the last wave"
                yield Prerequisite(service, f"is called for {caller.key}", blocker=blocker)
                yield from (Prerequisite(server, f"serves {caller.key}") for server in self._index.backends(service))

    def _ca(self, caller: Resource) -> Iterator[Prerequisite]:
        """What makes and injects the CA that a webhook or an APIService is rendered without."""
        if not webhooks.lacks_ca(caller):
            return
        found = webhooks.ca_injectors(caller, self._index)
        namespace, _, name = string(caller.annotations, _CA_FROM_CERTIFICATE).partition("/")
        if certificate := self._index.find("cert-manager.io", "Certificate", namespace, name):
            found.append(certificate)
        namespace, _, name = string(caller.annotations, _CA_FROM_SECRET).partition("/")
        if name:
            found += self._producers.likely("Secret", namespace, name)
        yield from (Prerequisite(each, f"provides the CA of {caller.key}") for each in found)

    def _of_custom_resource(self, resource: Resource) -> Iterator[Prerequisite]:
        """Its controller, and what its spec refers to.

        Those references come strictly earlier, as a resource that misses one is Degraded and fails the sync. Only a
        Certificate just waits.
        """
        reason, index = f"is used by {resource.key}", self._index
        yield from (Prerequisite(each, f"reconciles {resource.key}") for each in self._app.controllers(resource.group))
        for key, value in fields_of(resource.data.get("spec")):
            name = value if isinstance(value, str) else string(value, "name")
            if "ecret" in key and key.endswith(("Name", "Ref")) and "Store" not in key:
                yield from (
                    Prerequisite(each, reason, True) for each in self._producers.known(resource.namespace, name)
                )
            elif key.endswith("Ref") and name:
                group, kind = (
                    string(value, "group") or resource.group,
                    string(value, "kind") or key[0].upper() + key[1:-3],
                )
                # A cluster-scoped resource is filed under the default namespace, as the index does not know its scope.
                places = (index.namespace_of(resource), index.default_namespace)
                if found := next(filter(None, (index.find(group, kind, place, name) for place in places)), None):
                    yield Prerequisite(found, reason, is_strict=resource.kind != "Certificate")
