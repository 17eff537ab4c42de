"""One app's objects, and the questions about them that every kind of dependency asks."""

from collections.abc import Iterable
from functools import cached_property

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef, control_namespace
from cmp.dependencies.installers import AppCrds, read_app_crds
from cmp.dependencies.kinds import KindProvider, find_provider
from cmp.kube.crd import defines_cluster_scoped
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import BUILTIN_NAMESPACES, is_builtin, is_cluster_scoped
from cmp.kube.rbac import CHANGE, CREATE
from cmp.kube.resource import CRD, GroupKind, Resource
from cmp.kube.workloads import Workload
from cmp.policy.model import Policy

# These come with OpenShift itself, and no other cluster has a use for them.
_OF_OPENSHIFT = tuple(
    f"openshift-{name}"
    for name in ("config", "console", "ingress", "ingress-operator", "marketplace", "monitoring", "operators")
)


class AppObjects:
    """`index` holds what a sync applies, and `rendered_crds` are the CRDs before any was stripped."""

    def __init__(self, index: ResourceIndex, rendered_crds: Iterable[Resource], policy: Policy, ref: AppRef) -> None:
        self.index, self.policy, self.ref = index, policy, ref
        self.rendered_crds = list(rendered_crds)
        self.settings = policy.settings_for(ref)
        self.kinds = policy.kind_table()
        self.waits = policy.waits_of(ref)
        awaited = {kind: wait.provider for wait in self.waits for kind in wait.kinds}
        # The provider of each custom kind that the app has objects of. Argo CD's own kinds need none.
        self.providers: dict[GroupKind, KindProvider] = {
            kind: find_provider(*kind, self.crds, policy, ref, awaited)
            for kind in index.custom_kinds
            if kind not in sync.OWN_KINDS or kind in self.crds.applied
        }
        self.installer_keys = {key for provider in self.providers.values() for key in provider.installers}
        self._controllers: dict[str, list[Resource]] = {}

    @cached_property
    def crds(self) -> AppCrds:
        return read_app_crds(self.index, self.rendered_crds, self.policy, self.ref)

    @cached_property
    def pod_templates(self) -> dict[Resource, Workload]:
        """The workloads, and the objects of other kinds that the table says have pods, such as Rollouts."""
        found = dict(self.index.workloads)
        for kind, objects in self.index.by_kind.items():
            if path := self.kinds.of(kind).pods:
                found |= {one: Workload(one, self.index.namespace_of(one), path.split(".")) for one in objects}
        return found

    def awaited_pods(self, resource: Resource) -> Workload | None:
        """Return the pods on which an object's health rests: a workload's, or those of a kind such as Rollout."""
        if self.is_custom(resource) and self.kinds.has_health_check(resource):
            return self.pod_templates.get(resource)
        return self.index.workloads.get(resource)

    @cached_property
    def last_step(self) -> sync.Step:
        """The last step that the author wrote. Argo CD waits for the health of all that comes before it."""
        return max(map(sync.step, self.index.resources), default=sync.Step(sync.SYNC, 0))

    @cached_property
    def is_one_step(self) -> bool:
        return all(sync.step(resource) == self.last_step for resource in self.index.resources)

    def scope(self, kind: GroupKind) -> str:
        """Say whether a kind is Namespaced or Cluster, or return "" if nothing shows that."""
        provider = self.providers.get(kind)
        if provider and (crd := self._crds_by_name.get(provider.name)):
            return "Cluster" if defines_cluster_scoped(crd) else "Namespaced"
        if is_builtin(kind[0]) or kind in sync.OWN_KINDS:
            return "Cluster" if is_cluster_scoped(*kind) else "Namespaced"
        return self.kinds.of(kind).scope

    def namespace_of(self, resource: Resource) -> str | None:
        """Return an object's namespace, or None if it may have none. A destination that is not known is ""."""
        scope = self.scope(resource.group_kind)
        is_namespaced = scope == "Namespaced" or (not scope and resource.namespace)
        return self.index.namespace_of(resource) if is_namespaced else None

    @cached_property
    def inhabitants(self) -> dict[str, list[Resource]]:
        """By namespace, the objects that are surely in it."""
        found: dict[str, list[Resource]] = {}
        for kind, objects in self.index.by_kind.items():
            scope = self.scope(kind)
            for resource in objects:
                if (scope == "Namespaced" or (not scope and resource.namespace)) and not is_ours(resource):
                    found.setdefault(resource.namespace or self.index.default_namespace, []).append(resource)
        return found

    def is_custom(self, resource: Resource) -> bool:
        return resource.group_kind in self.providers

    def installers(self, provider: KindProvider) -> tuple[Resource, ...]:
        """List the rendered objects that make a kind exist."""
        return tuple(resource for key in provider.installers for resource in self.index.with_key(key))

    def waits_for(self, resource: Resource) -> str:
        """Say what an object's health waits for that no wave and no workload of this app provides in time, or ""."""
        what = self.kinds.waits_for(resource)
        if what and any(sync.step(approver) <= sync.step(resource) for approver in self.approvers(resource)):
            return ""
        return what

    def approvers(self, resource: Resource) -> list[Resource]:
        """List the workloads whose rights let them give an object what it waits for."""
        group, _, plural = self.kinds.of(resource.group_kind).approved_by.partition("/")
        if not plural or not self.kinds.waits_for(resource):
            return []
        able = self.index.rbac.who_can(CHANGE, group, plural)
        return list(dict.fromkeys(workload.resource for workload, grant in able if group in grant.groups))

    def controllers(self, group: str) -> list[Resource]:
        """List the workloads that reconcile a group's resources, as against the many that only write them."""
        if group not in self._controllers:
            found = (workload.resource for workload in self._find_controllers(group))
            self._controllers[group] = list(dict.fromkeys(found))
        return self._controllers[group]

    def controlled_by(self, workload: Resource) -> list[Resource]:
        """List the rendered resources that a workload reconciles."""
        return [resource for kind in self._controlled.get(workload, ()) for resource in self.index.by_kind[kind]]

    def acts_on(self, workload: Resource, resource: Resource) -> bool:
        """Whether a workload reconciles a resource or installs its kind. It then cannot need that in order to start."""
        provider = self.providers.get(resource.group_kind)
        if provider is None:
            return False
        installs = workload.key in provider.installers and not provider.is_assumed
        return installs or workload in self.controllers(resource.group)

    def may_lack_namespace(self, resource: Resource) -> bool:
        """Whether an object's namespace is neither rendered, nor the destination, nor one that every cluster has."""
        name = self.index.namespace_of(resource)
        return name != self.index.default_namespace and not self.has_namespace(name)

    def has_namespace(self, name: str) -> bool:
        """Whether a namespace is there with no other app's help: it is rendered, or comes with the cluster."""
        return always_exists(name) or self.index.find("", "Namespace", "", name) is not None

    @cached_property
    def namespace_creators(self) -> list[Resource]:
        able = self.index.rbac.who_can(CREATE, "", "namespaces")
        return list(dict.fromkeys(workload.resource for workload, grant in able if not grant.namespace))

    @cached_property
    def _crds_by_name(self) -> dict[str, Resource]:
        return {crd.name: crd for crd in (*self.rendered_crds, *self.index.of_kind(*CRD))}

    def _find_controllers(self, group: str) -> list[Workload]:
        """Go by the right to update status, or else the objects, or else anything at all."""
        rbac = self.index.rbac
        naming = [workload for workload in rbac.who_names(group) if workload.resource.kind != "Job"]
        if found := [workload for workload in naming if rbac.writes_status(workload, group)]:
            return found
        # A group is at home here if the app renders its CRDs, or the user says that its resources install something.
        is_at_home = group in self.crds.shipped_groups or any(entry.key.group == group for entry in self.crds.declared)
        if is_at_home or group in self._provided_groups:
            found = [one for one in naming if any(grant.has_verb(CHANGE) for grant in rbac.naming(one, group))]
        if is_at_home and not found:
            found = [workload for workload, _ in rbac.who_can(CHANGE, "*", "*") if workload.resource.kind != "Job"]
        return found

    @cached_property
    def _provided_groups(self) -> set[str]:
        return {kind.group for kind in self.providers.values() if kind.is_this_app and not kind.is_assumed}

    @cached_property
    def _controlled(self) -> dict[Resource, list[GroupKind]]:
        found: dict[Resource, list[GroupKind]] = {}
        for kind in self.providers:
            for controller in self.controllers(kind[0]):
                found.setdefault(controller, []).append(kind)
        return found


def always_exists(namespace: str) -> bool:
    """Whether a namespace is there before any sync. A cluster-scoped object's is ""."""
    return namespace in ("", *BUILTIN_NAMESPACES, *_OF_OPENSHIFT, control_namespace())
