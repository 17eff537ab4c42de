"""Meets dependencies by moving objects earlier, with their prerequisites, within the wave that their author wrote."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from cmp.argocd import sync
from cmp.argocd.health import waits_for_others
from cmp.findings import Finding, Problem, rule
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.dependencies import Dependency
from cmp.rewrite.order.graph import Graph
from cmp.rewrite.order.prerequisites import SUPPORTING_KINDS, Prerequisite, Prerequisites
from cmp.rewrite.order.waves import Level
from cmp.rewrite.order.webhooks import CONFIGURATIONS

# None stands for the rest of the render.
Node = Resource | None


class WavePlanner:
    """Collects "comes before" edges among `movable`, then gives each object its level.

    `stages` holds the objects that the user has put in the stage `bootstrap` or `main`.
    """

    def __init__(
        self,
        app: RenderedApp,
        prerequisites: Prerequisites,
        movable: Iterable[Resource],
        stages: Mapping[Resource, str],
    ) -> None:
        self._app, self._prerequisites, self._stages = app, prerequisites, stages
        self._written: dict[Resource, int] = {resource: sync.wave(resource) for resource in movable}
        self._graph: Graph[Node] = Graph()
        self._expanded: set[Resource] = set()
        self._dependents: set[Resource] = set()
        # Why each moved object moved, and the objects that others wait for.
        self.reasons: dict[Resource, str] = {}
        self.awaited: set[Resource] = set()
        self.findings: list[Finding] = []

    def meet(self, dependency: Dependency) -> Dependency | None:
        """Order a dependency's objects. Returns the part of it that waves can meet, or None."""
        first = [each for each in dependency.first if each in self._written]
        latest = max((self._written[each] for each in first), default=None)
        dependents = []
        for each in dependency.dependents:
            is_too_early = "PreSync" in sync.phases(each) and not sync.is_hook(dependency.first[0])
            is_late_resource = each.group_kind in self._app.providers and sync.phases(each) == {"PostSync"}
            if is_too_early or (latest is not None and self._written.get(each, latest) < latest):
                self.findings += author_order_conflict(dependency, each)
            elif sync.in_sync_phase(each) or is_late_resource:
                dependents.append(each)
        pairs = [(a, b) for a in first for b in dependents if self._written[a] == self._written.get(b)]
        moving = list(dict.fromkeys(earlier for earlier, _ in pairs))
        if blocker := self._blocker(moving, is_cautious=dependency.provider is None):
            self.findings += cannot_move(dependency.first[0], blocker, dependency)
            return None
        for earlier, later in pairs:
            # Within a wave, a built-in kind is applied before any webhook is registered, so it can do without.
            if later.group_kind in self._app.providers or later.kind in CONFIGURATIONS:
                self._graph.add(earlier, later, is_strict=True)
            else:
                self._graph.prefer(earlier, later)
            self._dependents.add(later)
        for each in moving:
            self._pull(
                each, dependency.reason if each is dependency.first[0] else f"is needed before {dependents[0].key}"
            )
        if not dependents or not first:
            return None
        self.awaited.update(first)
        return dependency._replace(first=tuple(first), dependents=tuple(dependents))

    def pull_pod_network(self, dependency: Dependency) -> None:
        """Put the network plugin ahead of the dependents, for a gate that has no operator to run beside."""
        for each in filter(self._written.__contains__, dependency.dependents):
            for prerequisite in self._prerequisites.pod_network:
                if self._can_follow(prerequisite, self._written[each]):
                    self._graph.prefer(prerequisite.resource, each)
                    self._pull(prerequisite.resource, prerequisite.reason)

    def bootstrap(self, resource: Resource) -> None:
        """Move an object that the user declared as bootstrap ahead of the rest, unless it has a wave of its own."""
        if resource not in self._written:
            return
        if sync.written_wave(resource) is None:
            if blocker := self._blocker([resource], is_cautious=False):
                self.findings += cannot_move(resource, blocker)
                return
            self._graph.add(resource, None, is_strict=True)
            self._pull(resource, "is declared as bootstrap")
        self.awaited.add(resource)

    def levels(self) -> dict[Resource, Level]:
        """The level of every object. The supporting kinds go with the earliest workload of their wave."""
        depths = self._graph.depths()
        earliest: dict[int, tuple[int, str]] = {}
        for workload in self._app.index.workloads:
            if (depth := depths.get(workload, 0)) > earliest.get(self._written.get(workload, 0), (0,))[0]:
                earliest[self._written[workload]] = depth, f"may be read by {workload.key}"
        for node, wave in self._written.items():
            if wave in earliest and self._goes_with_workloads(node):
                depth, reason = earliest[wave]
                depths[node] = max(depth, depths.get(node, 0))
                self.reasons.setdefault(node, reason)
        return {node: Level(wave, depths.get(node, 0)) for node, wave in self._written.items()}

    def _goes_with_workloads(self, resource: Resource) -> bool:
        return (
            resource.group_kind in SUPPORTING_KINDS
            and resource not in self._dependents
            and resource not in self._prerequisites.converted
            and not waits_for_others(resource)
            and self._stages.get(resource) != "main"
        )

    def _pull(self, root: Resource, reason: str) -> None:
        """Make the prerequisites of `root`, and theirs in turn, come no later than it."""
        self.reasons.setdefault(root, reason)
        pending = [root]
        while pending:
            resource = pending.pop()
            if resource in self._expanded:
                continue
            self._expanded.add(resource)
            for prerequisite in self._prerequisites.of(resource):
                if self._can_follow(prerequisite, self._written[resource]):
                    self._graph.add(prerequisite.resource, resource, prerequisite.is_strict)
                    self.reasons.setdefault(prerequisite.resource, prerequisite.reason)
                    pending.append(prerequisite.resource)

    def _can_follow(self, prerequisite: Prerequisite, wave: int) -> bool:
        """Whether it moves along. In an earlier wave it is there already, and a later one is the author's choice."""
        resource = prerequisite.resource
        return self._written.get(resource) == wave and not prerequisite.blocker and self._stages.get(resource) != "main"

    def _blocker(self, roots: Sequence[Resource], is_cautious: bool) -> str:
        """Why these objects cannot move earlier, or "".

        Unless `is_cautious`, only `stage: main` blocks. That is for a CRD's installer, without which a sync must fail.
        """
        reached, seen = list(roots), set(roots)
        for resource in reached:
            if self._stages.get(resource) == "main":
                return f"{resource.key} is held in the main stage"
            for prerequisite in self._prerequisites.of(resource):
                if self._written.get(prerequisite.resource) != self._written[resource]:
                    continue
                if prerequisite.blocker and is_cautious:
                    return prerequisite.blocker
                if not prerequisite.blocker and prerequisite.resource not in seen:
                    seen.add(prerequisite.resource)
                    reached.append(prerequisite.resource)
        return ""


@rule("cannot-move", "warning", "Other objects need a workload running, and moving it earlier could hang the sync.")
def cannot_move(resource: Resource, blocker: str, dependency: Dependency | None = None) -> Iterator[Problem]:
    if dependency:
        message = (
            f"It {dependency.reason}, but stays where it is: {blocker}. Give the Application a retry policy, or move "
            "the objects that need it to an app that syncs later."
        )
    else:
        message = f"It is declared as bootstrap, but stays where it is: {blocker}. Remove one of the overrides."
    yield Problem(str(resource.key), message)


@rule("author-order-conflict", "warning", "A written wave or hook puts an object ahead of something that it needs.")
def author_order_conflict(dependency: Dependency, early: Resource) -> Iterator[Problem]:
    # Only a missing kind fails the sync: an object that comes before a webhook's configuration never meets it.
    if dependency.provider:
        yield Problem(
            early.subject,
            f"Its wave or hook puts it ahead of {dependency.first[0].key}, which {dependency.reason}, so a first sync "
            "fails. The written order is kept; change it with a patch in the policy.",
        )
