"""A set of resources, indexed so that no question about it has to search them all."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

from cmp.kube.fields import mapping, string
from cmp.kube.kinds import is_builtin, is_cluster_scoped
from cmp.kube.rbac import RBAC, Rbac
from cmp.kube.resource import GroupKind, Resource, ResourceKey
from cmp.kube.selectors import labels_match
from cmp.kube.workloads import WORKLOADS, Workload


def key_in_cluster(resource: Resource, default_namespace: str) -> ResourceKey:
    """The key that an object has once it is applied: in the default namespace, or in none if it is cluster-scoped.

    A custom resource is taken to be namespaced, as only its CRD knows.
    """
    key = resource.key
    namespace = "" if is_cluster_scoped(key.group, key.kind) else key.namespace or default_namespace
    return key if namespace == key.namespace else ResourceKey(key.group, key.kind, namespace, key.name)


class ResourceIndex:
    """Resources by key and by kind, with their workloads, Services and RBAC. Of two with one key, the first is found.

    `is_ignored` picks the workloads to leave out of `workloads`, and so out of `rbac` and `backends`.
    """

    def __init__(
        self,
        resources: Iterable[Resource],
        default_namespace: str = "",
        is_ignored: Callable[[Resource], bool] = lambda _: False,
    ) -> None:
        self.resources = list(resources)
        self.default_namespace = default_namespace
        self.by_kind: dict[GroupKind, list[Resource]] = {}
        self._is_ignored = is_ignored
        self._by_key: dict[GroupKind, dict[ResourceKey, list[Resource]]] = {}
        self._backends: dict[Resource, list[Resource]] = {}
        for resource in self.resources:
            self.by_kind.setdefault(resource.group_kind, []).append(resource)

    def of_kind(self, group: str, *kinds: str) -> list[Resource]:
        return [resource for kind in kinds for resource in self.by_kind.get((group, kind), ())]

    def kinds_of(self, groups: Iterable[str]) -> list[GroupKind]:
        return [kind for group in sorted(groups) for kind in self._kinds_by_group.get(group, ())]

    def find(self, group: str, kind: str, namespace: str, name: str) -> Resource | None:
        """The object with this key, or else one with no namespace, whose default may not be known here."""
        keys = self._keys_of((group, kind))
        found = keys.get(ResourceKey(group, kind, namespace, name)) or keys.get(ResourceKey(group, kind, "", name))
        return found[0] if found else None

    def named(self, name: str) -> list[Resource]:
        """The objects of any kind and namespace that have this name."""
        return self._by_name.get(name, [])

    def with_key(self, key: ResourceKey) -> list[Resource]:
        """The objects whose own key this is. There are several where hooks share a name or a `generateName`."""
        namespace = "" if is_cluster_scoped(key.group, key.kind) else key.namespace or self.default_namespace
        return self._keys_of(key[:2]).get(key._replace(namespace=namespace), [])

    def namespace_of(self, resource: Resource) -> str:
        return "" if is_cluster_scoped(*resource.group_kind) else resource.namespace or self.default_namespace

    @cached_property
    def custom_kinds(self) -> list[GroupKind]:
        return sorted(kind for kind in self.by_kind if not is_builtin(kind[0]))

    @cached_property
    def workloads(self) -> dict[Resource, Workload]:
        found = (resource for resource in self.resources if resource.group_kind in WORKLOADS)
        return {each: Workload(each, self.namespace_of(each)) for each in found if not self._is_ignored(each)}

    @cached_property
    def long_running(self) -> list[Workload]:
        """The workloads that are not Jobs."""
        return [workload for resource, workload in self.workloads.items() if resource.kind != "Job"]

    @cached_property
    def rbac(self) -> Rbac:
        objects = self.of_kind(RBAC, "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding")
        return Rbac(objects, self.workloads.values(), self.namespace_of)

    def service(self, client: Mapping[str, Any]) -> Resource | None:
        """The Service that a webhook's `clientConfig`, or an APIService's `spec`, points at."""
        return self.find("", "Service", string(client, "service", "namespace"), string(client, "service", "name"))

    def backends(self, service: Resource | None) -> list[Resource]:
        """The workloads whose pods a Service selects."""
        if service is None:
            return []
        if service not in self._backends:
            selector, namespace = mapping(service.data, "spec", "selector"), self.namespace_of(service)
            self._backends[service] = [
                workload.resource
                for workload in (self.selected({"matchLabels": selector}) if selector else ())
                if workload.resource.kind != "Job"
                and (workload.namespace == namespace or not workload.namespace or not namespace)
            ]
        return self._backends[service]

    def selected(self, selector: Any) -> list[Workload]:
        """The workloads, in any namespace, whose pods a LabelSelector matches."""
        having = (self._by_label.get((key, str(value)), []) for key, value in mapping(selector, "matchLabels").items())
        candidates = min(having, key=len, default=self.workloads.values())
        return [workload for workload in candidates if labels_match(selector, workload.labels)]

    def servers(self, client: Mapping[str, Any]) -> list[Resource]:
        """The workloads that answer a webhook's `clientConfig`, or an APIService's `spec`."""
        return self.backends(self.service(client))

    @cached_property
    def _by_name(self) -> dict[str, list[Resource]]:
        found: dict[str, list[Resource]] = {}
        for each in self.resources:
            found.setdefault(each.name, []).append(each)
        return found

    @cached_property
    def _kinds_by_group(self) -> dict[str, list[GroupKind]]:
        found: dict[str, list[GroupKind]] = {}
        for kind in self.by_kind:
            found.setdefault(kind[0], []).append(kind)
        return found

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[Workload]]:
        found: dict[tuple[str, str], list[Workload]] = {}
        for workload in self.workloads.values():
            for key, value in workload.labels.items():
                found.setdefault((key, str(value)), []).append(workload)
        return found

    def _keys_of(self, kind: GroupKind) -> dict[ResourceKey, list[Resource]]:
        if kind not in self._by_key:
            keys = self._by_key[kind] = {}
            for resource in self.by_kind.get(kind, ()):
                keys.setdefault(key_in_cluster(resource, self.default_namespace), []).append(resource)
        return self._by_key[kind]
