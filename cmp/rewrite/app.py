"""One app's render once ownership is decided, which is all that ordering and its checks look at."""

from collections.abc import Sequence
from functools import cached_property

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import AppRef
from cmp.dependencies.app import AppObjects
from cmp.kube.resource import Resource
from cmp.policy.model import Policy
from cmp.rewrite.ownership import CrdDecision


class RenderedApp(AppObjects):
    """`resources` is the whole output so far, with the objects that no sync applies.

    With `has_other_sources`, Argo CD syncs it together with renders that this one cannot see.
    """

    def __init__(
        self,
        resources: Sequence[Resource],
        decisions: Sequence[CrdDecision],
        policy: Policy,
        ref: AppRef,
        destination: str,
        has_other_sources: bool,
    ) -> None:
        super().__init__(sync.index_applied(resources, destination), (found.crd for found in decisions), policy, ref)
        self.resources, self.decisions, self.has_other_sources = resources, decisions, has_other_sources

    @cached_property
    def is_rewritten(self) -> bool:
        """Whether the render holds our report or gate. Inference is then skipped, so that nothing changes again."""
        return any(map(is_ours, (*self.index.of_kind("", "ConfigMap"), *self.index.of_kind("batch", "Job"))))

    @cached_property
    def pre_sync_steps(self) -> set[sync.Step]:
        return {step for step in map(sync.step, self.index.resources) if step.phase == sync.PRE_SYNC}

    @property
    def has_gates(self) -> bool:
        """Whether the rewrite may add gates. A render that was already rewritten keeps those that it has."""
        return self.settings.gate.enabled and not self.is_rewritten
