"""What an object needs in order to turn healthy. Asked only of objects that are about to move to an awaited wave."""

from collections.abc import Iterator
from functools import cached_property

from cmp.documents.document import Document
from cmp.documents.fields import fields_of, mapping, mappings, string
from cmp.documents.workloads import Workload
from cmp.order import admission, trust
from cmp.order.contents import Contents
from cmp.order.model import Need
from cmp.order.network import network_needs
from cmp.order.scene import Scene, waits_for_others

_CLASSES = {
    "priorityClassName": ("scheduling.k8s.io", "PriorityClass"),
    "runtimeClassName": ("node.k8s.io", "RuntimeClass"),
}
_STORAGE = "storage.k8s.io"


class Needs:
    def __init__(self, scene: Scene, converted: list[Document]) -> None:
        """`converted` are the CRDs with a conversion webhook that did not go to the CRDs' own wave."""
        self._scene = scene
        self._inventory = scene.inventory
        self.converted = converted
        self._contents = Contents(scene)
        self._known: dict[Document, list[Need]] = {}

    def of(self, document: Document) -> list[Need]:
        if document not in self._known:
            self._known[document] = [need for need in self._find(document) if need.document is not document]
        return self._known[document]

    @cached_property
    def pod_network(self) -> list[Need]:
        return list(network_needs(self._scene))

    def _find(self, document: Document) -> Iterator[Need]:
        if workload := self._inventory.workloads.get(document):
            yield from self._references(workload)
            yield from self._storage(workload)
            yield from self._peers(workload)
            yield from self._registrations(workload)
            yield from () if workload.on_host_network else self.pod_network
        elif document.is_crd or document.kind in ("APIService", *admission.CONFIGURATIONS):
            yield from self._of_caller(document)
        elif document.group_kind in self._scene.supplies:
            yield from self._of_resource(document)

    def _references(self, workload: Workload) -> Iterator[Need]:
        user, namespace = workload.document.key, workload.namespace
        for kind, name, is_optional in dict.fromkeys(workload.references()):
            if found := self._inventory.find("", kind, namespace, name):
                yield Need(found, f"is used by {user}")
            if kind == "Secret" and is_optional:
                sources = self._contents.producers(namespace, name)
            elif kind in ("Secret", "ConfigMap") and not is_optional:
                sources = self._contents.sources(kind, namespace, name)
            else:
                continue
            # A resource that this very workload acts on cannot have made what the workload needs in order to start.
            theirs = (each for each in sources if not self._acts_on(workload, each))
            yield from (Need(source, f"provides {kind} {name} for {user}") for source in theirs)
        for field, (group, kind) in _CLASSES.items():
            if found := self._inventory.find(group, kind, "", string(workload.pod, field)):
                yield Need(found, f"is used by {user}")

    def _acts_on(self, workload: Workload, resource: Document) -> bool:
        supply = self._scene.supplies.get(resource.group_kind)
        return bool(supply and workload.document in (*supply.makers, *self._scene.controllers(resource.group)))

    def _storage(self, workload: Workload) -> Iterator[Need]:
        """A volume that this same render provisions needs more than manifests can show."""
        volumes = mappings(workload.pod, "volumes")
        has_claims = any({"persistentVolumeClaim", "ephemeral", "csi"} & volume.keys() for volume in volumes)
        if not has_claims and not workload.document.get("spec", "volumeClaimTemplates"):
            return
        for volume in volumes:
            name = string(volume, "csi", "volumeAttributes", "secretProviderClass")
            if found := self._inventory.find(
                "secrets-store.csi.x-k8s.io", "SecretProviderClass", workload.namespace, name
            ):
                yield Need(found, f"is used by {workload.document.key}")
        for source in self._inventory.of_kind(_STORAGE, "CSIDriver", "StorageClass"):
            if source.get("provisioner") != "kubernetes.io/no-provisioner":
                obstacle = f"{workload.document.key} has a volume that may come from {source.key}, in this render"
                yield Need(source, f"may provide a volume for {workload.document.key}", obstacle=obstacle)

    def _peers(self, workload: Workload) -> Iterator[Need]:
        """A Service that its arguments or variables name is one that it may wait for."""
        user = workload.document.key
        for word in workload.words():
            for group, kind in (("", "Service"), ("networking.k8s.io", "Ingress")):
                found = self._inventory.find(group, kind, workload.namespace, word)
                if found and (what := waits_for_others(found)):
                    yield Need(
                        found, "", obstacle=f"{user} names {found.key}, {what}, which must stay in the last wave"
                    )
                elif found:
                    yield from (Need(each, f"is called by {user}") for each in (found, *self._scene.backends(found)))

    def _registrations(self, workload: Workload) -> Iterator[Need]:
        """Operators write their own CA into these when they start, and stop if they are missing."""
        scene, document = self._scene, workload.document
        for configuration in admission.configurations(self._inventory):
            clients = [mapping(webhook, "clientConfig") for webhook in mappings(configuration.data, "webhooks")]
            is_served = any(document in scene.backends(scene.service(client)) for client in clients)
            if is_served and not trust.late_injector(configuration, scene):
                yield Need(configuration, f"registers the webhook of {document.key}")
        for crd in self.converted:
            servers = [each for end in trust.endpoints(crd) for each in scene.backends(scene.service(end))]
            if document in servers or scene.access.naming(workload, crd.name.partition(".")[2]):
                yield Need(crd, f"is used by {document.key}")

    def _of_caller(self, caller: Document) -> Iterator[Need]:
        """A fail-closed webhook that is registered before its server runs refuses whatever comes between."""
        for endpoint in trust.endpoints(caller):
            if service := self._scene.service(endpoint):
                what = waits_for_others(service)
                obstacle = what and f"{caller.key} calls {service.key}, {what}, which must stay in the last wave"
                yield Need(service, f"is called for {caller.key}", obstacle=obstacle)
                yield from (Need(server, f"serves {caller.key}") for server in self._scene.backends(service))
        yield from trust.ca_needs(caller, self._scene, self._contents)

    def _of_resource(self, resource: Document) -> Iterator[Need]:
        """Most resources that miss what they refer to are Degraded, which fails the sync. A Certificate only waits."""
        role, namespace = f"is used by {resource.key}", self._inventory.namespace_of(resource)
        yield from (Need(each, f"reconciles {resource.key}") for each in self._scene.controllers(resource.group))
        for key, value in fields_of(resource.data.get("spec")):
            name = value if isinstance(value, str) else string(value, "name")
            if "ecret" in key and key.endswith(("Name", "Ref")) and "Store" not in key:
                yield from (Need(each, role, True) for each in self._contents.producers(resource.namespace, name))
            elif key.endswith("Ref") and name:
                kind = string(value, "kind") or key[0].upper() + key[1:-3]
                group, find = string(value, "group") or resource.group, self._inventory.find
                # A cluster-scoped resource is filed under the default namespace, as its scope is not known there.
                if found := find(group, kind, namespace, name) or find(
                    group, kind, self._inventory.default_namespace, name
                ):
                    yield Need(found, role, is_strict=resource.kind != "Certificate")
