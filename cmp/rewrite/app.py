"""One app's render once ownership is decided, which is all that ordering and its checks look at."""

from collections.abc import Sequence
from functools import cached_property

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef
from cmp.kube.rbac import CHANGE
from cmp.kube.resource import GroupKind, Resource
from cmp.policy.model import Policy
from cmp.rewrite.installers import AppCrds, read_app_crds
from cmp.rewrite.ownership import CrdDecision
from cmp.rewrite.providers import CrdProvider, find_provider


class RenderedApp:
    """`resources` is the whole output so far. `index` holds only what a sync applies."""

    def __init__(
        self,
        resources: Sequence[Resource],
        decisions: Sequence[CrdDecision],
        policy: Policy,
        ref: AppRef,
        destination: str,
    ) -> None:
        self.ref = ref
        self.settings = policy.settings_for(ref)
        self.kinds = policy.kind_table()
        self.resources = resources
        self.decisions = decisions
        self.index = index = sync.index_applied(resources, destination)
        crds = read_app_crds(index, (each.crd for each in decisions), policy, ref) if index.custom_kinds else AppCrds()
        self.waits = policy.waits_of(ref)
        awaited = {kind: wait.provider for wait in self.waits for kind in wait.kinds}
        # The provider of each custom kind that the app renders objects of.
        self.providers: dict[GroupKind, CrdProvider] = {
            kind: find_provider(*kind, crds, policy, ref, awaited) for kind in index.custom_kinds
        }
        self.installer_keys = {key for provider in self.providers.values() for key in provider.installers}
        self._provided = {each.group for each in self.providers.values() if each.is_this_app and not each.is_assumed}
        # The groups that are at home in this app: it renders their CRDs, or the user says that their resources install.
        self._at_home = {*crds.shipped_groups, *(each.key.group for each in crds.declared)}
        self._controllers: dict[str, list[Resource]] = {}

    @cached_property
    def is_rewritten(self) -> bool:
        """Whether it holds our report or gate. Our own waves must not lead to other guesses the second time."""
        return any(map(is_ours, (*self.index.of_kind("", "ConfigMap"), *self.index.of_kind("batch", "Job"))))

    @property
    def has_gates(self) -> bool:
        """Whether the rewrite may add gates. A render that was already rewritten keeps those that it has."""
        return self.settings.gate.enabled and not self.is_rewritten

    def waits_for(self, resource: Resource) -> str:
        """What its health waits for that neither a wave nor a workload of this app provides in time; or ""."""
        what = self.kinds.waits_for(resource)
        return "" if what and any(sync.step(it) <= sync.step(resource) for it in self.approvers(resource)) else what

    def approvers(self, resource: Resource) -> list[Resource]:
        """The workloads whose rights let them give it what it waits for."""
        group, _, plural = self.kinds.of(resource.group_kind).approved_by.partition("/")
        able = self.index.rbac.who_can(CHANGE, group, plural) if plural and self.kinds.waits_for(resource) else ()
        return list(dict.fromkeys(workload.resource for workload, grant in able if group in grant.groups))

    def installers(self, provider: CrdProvider) -> tuple[Resource, ...]:
        """The rendered objects that make a kind exist."""
        return tuple(each for key in provider.installers for each in self.index.with_key(key))

    def controllers(self, group: str) -> list[Resource]:
        """The workloads that reconcile a group's resources, as against the many that only write them.

        The best sign is the right to update their status, and the weakest the right to do anything.
        """
        if group not in self._controllers:
            rbac = self.index.rbac
            named = [each for each in rbac.who_names(group) if each.resource.kind != "Job"]
            found = [each for each in named if rbac.writes_status(each, group)]
            if not found and (group in self._provided or group in self._at_home):
                found = [each for each in named if any(grant.has_verb(CHANGE) for grant in rbac.naming(each, group))]
            if not found and group in self._at_home:
                found = [each for each, _ in rbac.who_can(CHANGE, "*", "*") if each.resource.kind != "Job"]
            self._controllers[group] = list(dict.fromkeys(each.resource for each in found))
        return self._controllers[group]

    def controlled_by(self, workload: Resource) -> list[Resource]:
        """The rendered resources that a workload reconciles."""
        return [each for kind in self._controlled.get(workload, ()) for each in self.index.by_kind[kind]]

    @cached_property
    def _controlled(self) -> dict[Resource, list[GroupKind]]:
        found: dict[Resource, list[GroupKind]] = {}
        for kind in self.providers:
            for controller in self.controllers(kind[0]):
                found.setdefault(controller, []).append(kind)
        return found
