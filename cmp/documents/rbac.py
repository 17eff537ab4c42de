"""What the render's own roles let each workload do. It is the only evidence in a manifest of what an operator does."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from cmp.documents.document import Document
from cmp.documents.fields import mappings, string, strings
from cmp.documents.inventory import Inventory
from cmp.documents.selection import labels_match
from cmp.documents.workloads import Workload

RBAC = "rbac.authorization.k8s.io"
CRDS = ("apiextensions.k8s.io", "customresourcedefinitions")
CREATE = ("create",)
CHANGE = ("update", "patch")
WRITE = (*CREATE, *CHANGE)

_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}


class Grant(NamedTuple):
    """One rule of a bound role. With no `names` it covers every name, and with no `namespace` the whole cluster."""

    groups: list[str]
    resources: list[str]
    verbs: list[str]
    names: list[str]
    namespace: str

    def allows(self, verbs: Collection[str], group: str, resource: str) -> bool:
        return (
            self.has_verb(verbs)
            and (group in self.groups or "*" in self.groups)
            and (resource in self.resources or "*" in self.resources)
        )

    def has_verb(self, verbs: Collection[str]) -> bool:
        return "*" in self.verbs or any(verb in self.verbs for verb in verbs)

    def reaches(self, namespace: str, name: str) -> bool:
        return (not self.names or name in self.names) and (not self.namespace or namespace in (self.namespace, ""))


class Access:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._grants: dict[tuple[str, str], list[Grant]] = {}
        self._holders: dict[tuple[Collection[str], str, str], list[tuple[Workload, Grant]]] = {}

    def grants(self, workload: Workload) -> list[Grant]:
        account = (workload.namespace, workload.account)
        if account not in self._grants:
            self._grants[account] = [
                grant
                for namespace, binding in self._bindings.get(workload.account, ())
                if namespace == workload.namespace or not namespace or not workload.namespace
                for grant in self._bound_by(binding)
            ]
        return self._grants[account]

    def allowing(self, workload: Workload, verbs: Collection[str], group: str, resource: str) -> list[Grant]:
        return [grant for grant in self.grants(workload) if grant.allows(verbs, group, resource)]

    def naming(self, workload: Workload, group: str) -> list[Grant]:
        """A wildcard says that a workload may touch a group. Only the group's name says that it means to."""
        return [grant for grant in self.grants(workload) if group in grant.groups]

    def writes_status(self, workload: Workload, group: str) -> bool:
        """The mark of the group's own controller."""
        grants = (grant for grant in self.naming(workload, group) if grant.has_verb(CHANGE))
        return any(resource.endswith("/status") for grant in grants for resource in grant.resources)

    def holders(self, verbs: tuple[str, ...], group: str, resource: str) -> list[tuple[Workload, Grant]]:
        """Every workload with such a right, and the rule that gives it."""
        if (key := (verbs, group, resource)) not in self._holders:
            workloads = self._inventory.workloads.values() if self._bindings else ()
            self._holders[key] = [(each, grant) for each in workloads for grant in self.allowing(each, *key)]
        return self._holders[key]

    @cached_property
    def _bindings(self) -> dict[str, list[tuple[str, Document]]]:
        """By the name of a ServiceAccount, with its namespace."""
        found: dict[str, list[tuple[str, Document]]] = {}
        for binding in self._inventory.of_kind(RBAC, "ClusterRoleBinding", "RoleBinding"):
            for subject in mappings(binding.data, "subjects"):
                name, namespace = string(subject, "name"), string(subject, "namespace")
                if subject.get("kind") == "User" and name.startswith("system:serviceaccount:"):
                    namespace, name = name.split(":")[-2:]
                elif subject.get("kind") != "ServiceAccount":
                    continue
                found.setdefault(name, []).append((namespace or self._inventory.namespace_of(binding), binding))
        return found

    def _bound_by(self, binding: Document) -> Iterator[Grant]:
        namespace = self._inventory.namespace_of(binding)
        kind, name = string(binding.data, "roleRef", "kind"), string(binding.data, "roleRef", "name")
        role = self._inventory.find(RBAC, kind, namespace, name)
        rules = self._rules(role) if role else [_EVERYTHING] if name == "cluster-admin" else []
        # A RoleBinding never reaches beyond one namespace, even when which one is not known.
        scope = namespace or ("?" if binding.kind == "RoleBinding" else "")
        for rule in rules:
            groups, resources, verbs, names = (
                strings(rule, field) for field in ("apiGroups", "resources", "verbs", "resourceNames")
            )
            yield Grant(groups, resources, verbs, names, scope)

    def _rules(self, role: Document) -> list[dict[str, Any]]:
        """A role's own rules, and those of the roles that it aggregates, to any depth."""
        roles = [role]
        for each in roles:
            for selector in mappings(each.data, "aggregationRule", "clusterRoleSelectors"):
                candidates = self._inventory.of_kind(RBAC, "ClusterRole")
                roles += [other for other in candidates if other not in roles and labels_match(selector, other.labels)]
        return [rule for each in roles for rule in mappings(each.data, "rules")]
