"""One app's render once ownership is decided, which is all that ordering and its checks look at."""

from collections.abc import Iterable, Sequence

from cmp.argocd import sync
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
        self.resources = resources
        self.decisions = decisions
        self.index = index = sync.index_applied(resources, destination)
        crds = read_app_crds(index, (each.crd for each in decisions), policy, ref) if index.custom_kinds else AppCrds()
        # The provider of each custom kind that the app renders objects of.
        self.providers: dict[GroupKind, CrdProvider] = {
            kind: find_provider(*kind, crds, policy, ref) for kind in index.custom_kinds
        }
        self._controllers: dict[str, list[Resource]] = {}

    def installers(self, provider: CrdProvider) -> tuple[Resource, ...]:
        """The rendered objects that make a kind exist."""
        return tuple(each for key in provider.installers for each in self.index.with_key(key))

    def controllers(self, group: str) -> list[Resource]:
        """The workloads that reconcile a group's resources, as against the many that only write them."""
        if group not in self._controllers:
            rbac, workloads = self.index.rbac, self.index.long_running
            found = [workload for workload in workloads if rbac.writes_status(workload, group)]
            if not found and any(each.group == group and each.is_this_app for each in self.providers.values()):
                found = [w for w in workloads if any(grant.has_verb(CHANGE) for grant in rbac.naming(w, group))]
            self._controllers[group] = [workload.resource for workload in found]
        return self._controllers[group]

    def custom_resources(self, groups: Iterable[str]) -> list[Resource]:
        wanted = set(groups)
        return [each for kind in self.providers if kind[0] in wanted for each in self.index.by_kind[kind]]
