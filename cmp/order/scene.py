"""One render as the ordering rules see it."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.fields import mapping, string
from cmp.documents.inventory import Inventory
from cmp.documents.rbac import CHANGE, Access
from cmp.documents.workloads import Workload
from cmp.ownership.model import Fate, Supply

# Argo CD waits for an address or a metric, which only other parts of the cluster can give.
_WAITS_FOR_OTHERS = {
    ("networking.k8s.io", "Ingress"): "an Ingress",
    ("extensions", "Ingress"): "an Ingress",
    ("autoscaling", "HorizontalPodAutoscaler"): "an autoscaler",
}


class Scene:
    def __init__(
        self, inventory: Inventory, access: Access, supplies: Mapping[tuple[str, str], Supply], fates: Iterable[Fate]
    ) -> None:
        self.inventory = inventory
        self.access = access
        self.supplies = supplies
        self.fates = list(fates)
        self._backends: dict[Document, list[Document]] = {}
        self._controllers: dict[str, list[Document]] = {}

    def service(self, client: Mapping[str, Any]) -> Document | None:
        """The rendered Service that a webhook's `clientConfig`, or an APIService's `spec`, points at."""
        namespace, name = string(client, "service", "namespace"), string(client, "service", "name")
        return self.inventory.find("", "Service", namespace, name)

    def backends(self, service: Document | None) -> list[Document]:
        if service is None:
            return []
        if service not in self._backends:
            selector, namespace = mapping(service.data, "spec", "selector"), self.inventory.namespace_of(service)
            self._backends[service] = [
                workload.document
                for workload in (self.long_running if selector else ())
                if (workload.namespace == namespace or not workload.namespace or not namespace)
                and all(workload.labels.get(name) == value for name, value in selector.items())
            ]
        return self._backends[service]

    def controllers(self, group: str) -> list[Document]:
        """The workloads that act on a group's resources. Many others may write them, as clients."""
        if group not in self._controllers:
            access = self.access
            found = [workload for workload in self.long_running if access.writes_status(workload, group)]
            if not found and any(each.group == group and each.makers for each in self.supplies.values()):
                found = [w for w in self.long_running if any(g.has_verb(CHANGE) for g in access.naming(w, group))]
            self._controllers[group] = [workload.document for workload in found]
        return self._controllers[group]

    def resources(self, groups: Iterable[str]) -> list[Document]:
        wanted = set(groups)
        return [each for kind in self.supplies if kind[0] in wanted for each in self.inventory.by_kind[kind]]

    @cached_property
    def long_running(self) -> list[Workload]:
        return [workload for document, workload in self.inventory.workloads.items() if document.kind != "Job"]


def in_sync_phase(document: Document) -> bool:
    """Only these are given waves: an object that is also a hook of another phase has one wave for both."""
    return argo.phases(document) == {"Sync"}


def waits_for_others(document: Document) -> str:
    """What the object is, if it belongs in the last wave, where Argo CD does not wait for it."""
    if document.group_kind == ("", "Service"):
        is_balancer = b"LoadBalancer" in document.text and document.get("spec", "type") == "LoadBalancer"
        return "a LoadBalancer Service" if is_balancer else ""
    return _WAITS_FOR_OTHERS.get(document.group_kind, "")
