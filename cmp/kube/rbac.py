"""What roles and bindings let each workload do. In a manifest, this is the only evidence of what an operator does."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from cmp.kube.fields import mappings, string, strings
from cmp.kube.resource import Resource
from cmp.kube.selectors import labels_match
from cmp.kube.workloads import Workload

RBAC = "rbac.authorization.k8s.io"
CRDS = ("apiextensions.k8s.io", "customresourcedefinitions")
CREATE = ("create",)
CHANGE = ("update", "patch")
WRITE = (*CREATE, *CHANGE)

_EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
_ANY = "*"


class Grant(NamedTuple):
    """One rule of a bound role. With no `names` it covers every name, and with no `namespace` the whole cluster."""

    groups: list[str]
    resources: list[str]
    verbs: list[str]
    names: list[str]
    namespace: str

    def allows(self, verbs: Collection[str], group: str, resource: str) -> bool:
        """Whether it allows any of `verbs` on a resource, such as `secrets`."""
        return (
            self.has_verb(verbs)
            and (group in self.groups or "*" in self.groups)
            and (resource in self.resources or "*" in self.resources)
        )

    def has_verb(self, verbs: Collection[str]) -> bool:
        return "*" in self.verbs or any(verb in self.verbs for verb in verbs)

    def covers(self, namespace: str, name: str) -> bool:
        """Whether it applies to this object."""
        return (not self.names or name in self.names) and self.reaches(namespace)

    def reaches(self, namespace: str) -> bool:
        """An empty `namespace` is one that is not known, and so may be reached."""
        return not self.namespace or namespace in (self.namespace, "")


class Writers(NamedTuple):
    """The workloads that may write an object. Equal questions get the very same `others`, which can be long."""

    naming_it: list[Resource]
    others: tuple[Resource, ...]


class Rbac:
    """The rights of some workloads. Get it as `ResourceIndex.rbac`."""

    def __init__(
        self, objects: Iterable[Resource], workloads: Collection[Workload], namespace_of: Callable[[Resource], str]
    ) -> None:
        self._workloads = workloads
        self._namespace_of = namespace_of
        self._roles: dict[tuple[str, str, str], Resource] = {}
        # By the name of a ServiceAccount, or _ANY for a group of them: its namespace, and the binding.
        self._bindings: dict[str, list[tuple[str, Resource]]] = {}
        self._grants: dict[tuple[str, str], list[Grant]] = {}
        self._allowed: dict[tuple[tuple[str, ...], str, str], list[tuple[Workload, Grant]]] = {}
        self._writers: dict[tuple[object, ...], tuple[dict[str, list[Resource]], tuple[Resource, ...]]] = {}
        for each in objects:
            if not each.kind.endswith("Binding"):
                self._roles.setdefault((each.kind, namespace_of(each), each.name), each)
                continue
            for namespace, account in _service_accounts(each, namespace_of(each)):
                self._bindings.setdefault(account, []).append((namespace, each))

    def grants(self, workload: Workload) -> list[Grant]:
        """All the rules that are bound to the workload's ServiceAccount."""
        account = (workload.namespace, workload.account)
        if account not in self._grants:
            self._grants[account] = [grant for binding in self.bindings(workload) for grant in self._bound_by(binding)]
        return self._grants[account]

    def bindings(self, workload: Workload) -> list[Resource]:
        return [
            binding
            for name in (workload.account, _ANY)
            for namespace, binding in self._bindings.get(name, ())
            if namespace == workload.namespace or not namespace or not workload.namespace
        ]

    def role_of(self, binding: Resource) -> Resource | None:
        kind, name = string(binding.data, "roleRef", "kind"), string(binding.data, "roleRef", "name")
        return self._roles.get((kind, self._namespace_of(binding), name)) or self._roles.get((kind, "", name))

    def allowing(self, workload: Workload, verbs: Collection[str], group: str, resource: str) -> list[Grant]:
        return [grant for grant in self.grants(workload) if grant.allows(verbs, group, resource)]

    def naming(self, workload: Workload, group: str) -> list[Grant]:
        """The workload's rules that name an API group. A wildcard is left out, as it shows no interest in the group."""
        return [grant for grant in self.grants(workload) if group in grant.groups]

    def who_names(self, group: str) -> list[Workload]:
        """The workloads with a rule that names an API group, or with "*" those that have a wildcard."""
        return self._by_group.get(group, [])

    def writes_status(self, workload: Workload, group: str) -> bool:
        """Whether the workload may update `/status` in this group, which marks the group's controller."""
        grants = (grant for grant in self.naming(workload, group) if grant.has_verb(CHANGE))
        return any(resource.endswith("/status") for grant in grants for resource in grant.resources)

    def who_can(self, verbs: tuple[str, ...], group: str, resource: str) -> list[tuple[Workload, Grant]]:
        """Every workload that has such a right, with the rule that gives it."""
        if (key := (verbs, group, resource)) not in self._allowed:
            workloads = self._workloads if self._bindings else ()
            self._allowed[key] = [(each, grant) for each in workloads for grant in self.allowing(each, *key)]
        return self._allowed[key]

    def writers(self, verbs: tuple[str, ...], group: str, resource: str, namespace: str, name: str) -> Writers:
        """Who may write one object, by a rule that names its API group."""
        if (key := (verbs, group, resource, namespace)) not in self._writers:
            by_name: dict[str, list[Resource]] = {}
            for workload, grant in self.who_can(verbs, group, resource):
                if group in grant.groups and grant.reaches(namespace):
                    for each in grant.names or [_ANY]:
                        by_name.setdefault(each, []).append(workload.resource)
            self._writers[key] = by_name, tuple(dict.fromkeys(by_name.get(_ANY, ())))
        by_name, others = self._writers[key]
        return Writers(list(dict.fromkeys(by_name.get(name, ()))), others)

    @cached_property
    def _by_group(self) -> dict[str, list[Workload]]:
        found: dict[str, list[Workload]] = {}
        for workload in self._workloads if self._bindings else ():
            for group in {group for grant in self.grants(workload) for group in grant.groups}:
                found.setdefault(group, []).append(workload)
        return found

    def _bound_by(self, binding: Resource) -> Iterator[Grant]:
        namespace = self._namespace_of(binding)
        role, name = self.role_of(binding), string(binding.data, "roleRef", "name")
        rules = self._rules(role) if role else [_EVERYTHING] if name == "cluster-admin" else []
        # A RoleBinding never reaches beyond one namespace, even when which one is not known.
        scope = namespace or ("?" if binding.kind == "RoleBinding" else "")
        for rule in rules:
            groups, resources, verbs, names = (
                strings(rule, field) for field in ("apiGroups", "resources", "verbs", "resourceNames")
            )
            yield Grant(groups, resources, verbs, names, scope)

    def _rules(self, role: Resource) -> list[dict[str, Any]]:
        """A role's own rules, and those of the roles that it aggregates, to any depth."""
        roles = [role]
        for each in roles:
            for selector in mappings(each.data, "aggregationRule", "clusterRoleSelectors"):
                candidates = (other for other in self._roles.values() if other.kind == "ClusterRole")
                roles += [other for other in candidates if other not in roles and labels_match(selector, other.labels)]
        return [rule for each in roles for rule in mappings(each.data, "rules")]


def _service_accounts(binding: Resource, own_namespace: str) -> Iterator[tuple[str, str]]:
    """The namespace and name of each ServiceAccount among a binding's subjects. An empty namespace matches any."""
    for subject in mappings(binding.data, "subjects"):
        match subject.get("kind"), string(subject, "name").split(":"):
            case "ServiceAccount", _:
                yield string(subject, "namespace") or own_namespace, string(subject, "name")
            case "User", ["system", "serviceaccount", namespace, name]:
                yield namespace or own_namespace, name
            case "Group", ["system", "serviceaccounts", namespace]:
                yield namespace, _ANY
            case "Group", ["system", "serviceaccounts" | "authenticated"]:
                yield "", _ANY
