"""Meets dependencies by moving objects earlier, with their prerequisites, within the wave that their author wrote."""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence

from cmp.argocd import sync
from cmp.findings import Finding, Problem, rule
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.companions import companions
from cmp.rewrite.order.dependencies import Dependency
from cmp.rewrite.order.graph import Graph
from cmp.rewrite.order.prerequisites import Prerequisite, Prerequisites
from cmp.rewrite.order.waves import Level

# The node for the rest of the render.
_REST = "the rest"


class WavePlanner:
    """Collects "comes before" edges among objects, then gives each its level.

    `written` holds the objects that can move, each with its author's wave. `stages` holds those that the user has put
    in the stage `bootstrap` or `main`.
    """

    def __init__(
        self,
        app: RenderedApp,
        prerequisites: Prerequisites,
        written: Mapping[Resource, int],
        stages: Mapping[Resource, str],
    ) -> None:
        self._app, self._prerequisites, self._written, self._stages = app, prerequisites, written, stages
        # Its nodes are objects, and junctions that stand for several, so that n by m objects take n + m edges.
        self._graph: Graph[Hashable] = Graph()
        self._expanded: set[Hashable] = set()
        self._free: dict[bool, set[Hashable]] = {False: set(), True: set()}
        self._dependents: set[Resource] = set()
        # Why each moved object moved, and the objects that others wait for.
        self.reasons: dict[Resource, str] = {}
        self.awaited: set[Resource] = set()
        self.findings: list[Finding] = []

    def meet(self, dependency: Dependency) -> Dependency | None:
        """Order a dependency's objects. Returns the part of it that waves can meet, or None."""
        latest = max(dependency.first, key=self._step)
        too_early = {each for each in dependency.dependents if self._step(each) < self._step(latest)}
        self.findings += author_order_conflict(dependency, latest, too_early)
        first = [each for each in dependency.first if each in self._written]
        dependents = [each for each in dependency.dependents if each not in too_early and self._can_wait(each)]
        if not dependents or not first:
            return None
        # In a later wave than all of `first`, an object is where it should be.
        wave = max(map(self._written.__getitem__, first))
        held = [each for each in dependents if self._written.get(each) == wave]
        moving = [each for each in first if held and self._written[each] == wave]
        if obstacle := self._obstacle(moving, is_cautious=not dependency.is_required):
            self.findings += cannot_move(dependency.first[0], obstacle, dependency)
            return None
        junction = object()
        for each in moving:
            self._graph.add(each, junction, is_strict=False)
            self._pull(each, dependency.reason if each is dependency.first[0] else f"is needed before {held[0].key}")
        for each in held:
            if rank := self._rank(dependency, each):
                self._graph.prefer(junction, each, rank)
            else:
                self._graph.add(junction, each, is_strict=True)
        self._dependents.update(held)
        self.awaited.update(first if moving or dependency.purpose != "deletion" else ())
        return dependency._replace(first=tuple(first), dependents=tuple(dependents))

    def bootstrap(self, resource: Resource) -> None:
        """Move an object that the user declared as bootstrap ahead of the rest, unless it has a wave of its own."""
        if resource not in self._written:
            return
        if sync.written_wave(resource) is None:
            if obstacle := self._obstacle([resource], is_cautious=False):
                self.findings += cannot_move(resource, obstacle)
                return
            self.run_first([[resource]], "is declared as bootstrap")
        self.awaited.add(resource)

    def run_first(self, turns: Sequence[Sequence[Resource]], reason: str) -> None:
        """Put objects ahead of the rest of their waves, each turn ahead of the next."""
        for turn, following in zip(turns, [*turns[1:], ()], strict=False):
            for each in turn:
                self._graph.add(each, _REST, is_strict=True)
                self._pull(each, reason)
                for later in (it for it in following if self._written[it] == self._written[each]):
                    self._graph.prefer(each, later)

    def levels(self) -> dict[Resource, Level]:
        """The level of every object. Companions go with the earliest workload or installer of their wave."""
        depths = self._graph.depths()
        moved = [each for each in self._written if depths.get(each)]
        leaders: dict[int, Resource] = {}
        for each in sorted(moved, key=lambda it: (-depths[it], it not in self._app.index.workloads)):
            if each in self._app.index.workloads or each in self.awaited:
                leaders.setdefault(self._written[each], each)
        candidates = (each for each, wave in self._written.items() if wave in leaders and self._waits_for_nothing(each))
        for each in companions(candidates, moved, self._app):
            leader = leaders[self._written[each]]
            depths[each] = max(depths[leader], depths.get(each, 0))
            self.reasons.setdefault(each, f"may be read by {leader.key}")
        return {each: Level(wave, depths.get(each, 0)) for each, wave in self._written.items()}

    def _waits_for_nothing(self, resource: Resource) -> bool:
        is_converted = resource.is_crd and resource in self._prerequisites.converted
        return resource not in self._dependents and not is_converted and self._may_move(resource)

    def _step(self, resource: Resource) -> sync.Step:
        return sync.Step(sync.SYNC, self._written[resource]) if resource in self._written else sync.step(resource)

    def _can_wait(self, resource: Resource) -> bool:
        """Whether a wave can hold it back, or a gate can, as it can a custom resource at PostSync."""
        is_late_resource = resource.group_kind in self._app.providers and sync.phases(resource) == {"PostSync"}
        return resource in self._written or is_late_resource

    def _rank(self, dependency: Dependency, dependent: Resource) -> int:
        """How readily an edge gives way where it would close a cycle. At 0 it does not, and the cycle shares a wave."""
        if dependency.purpose in ("injection", "deletion"):
            return 3 if dependency.purpose == "deletion" else 2
        if dependency.purpose == "wait":
            return 1
        if dependency.purpose == "admission":
            # Within a wave, a built-in kind is applied before any webhook is registered, so it can do without.
            is_registered_late = any(each in self._prerequisites.self_blocking for each in dependency.first)
            return 2 if dependent.group_kind not in self._app.providers else int(is_registered_late)
        return int(dependency.purpose == "kind" and not dependency.is_required)

    def _pull(self, root: Resource, reason: str) -> None:
        """Make the prerequisites of `root`, and theirs in turn, come no later than it."""
        self.reasons.setdefault(root, reason)
        for resource, prerequisite, junction, beside in self._walk([root], self._expanded):
            self._graph.add(junction, resource, prerequisite.is_strict)
            for each in () if prerequisite.doubt else filter(self._may_move, beside):
                self._graph.add(each, junction, is_strict=False)
                self.reasons.setdefault(each, prerequisite.reason)

    def _obstacle(self, roots: Sequence[Resource], is_cautious: bool) -> str:
        """Why these objects cannot move earlier, or "".

        Unless `is_cautious`, only `stage: main` counts. That is for a CRD's installer, without which a sync must fail.
        """
        free, seen = self._free[is_cautious], set[Hashable]()
        reached = list(roots)
        for _, prerequisite, _, beside in self._walk(roots, seen, free):
            if prerequisite.doubt and beside and is_cautious:
                return prerequisite.doubt
            reached += () if prerequisite.doubt else beside
        for each in reached:
            if not self._may_move(each):
                return f"{each.key} is held in the main stage"
            if is_cautious and (what := self._app.waits_for(each)):
                return f"{each.key} waits for {what}, and must stay in the last wave"
        free.update(seen)
        return ""

    def _walk(
        self, roots: Iterable[Resource], seen: set[Hashable], done: Container[Hashable] = ()
    ) -> Iterator[tuple[Resource, Prerequisite, Hashable, list[Resource]]]:
        """Each prerequisite of the roots, and of theirs in turn, with its junction and its objects in the same wave.

        In an earlier wave an object is there already, and a later one is the author's choice. What is in `seen` or
        `done` is not walked again.
        """
        pending = list(roots)
        while pending:
            if (resource := pending.pop()) in seen or resource in done:
                continue
            seen.add(resource)
            wave = self._written[resource]
            for prerequisite in self._prerequisites.of(resource):
                junction = id(prerequisite.needed), wave, prerequisite.doubt
                is_new = junction not in seen and junction not in done
                beside = [each for each in prerequisite.resources if self._written.get(each) == wave] if is_new else []
                seen.add(junction)
                yield resource, prerequisite, junction, beside
                pending += () if prerequisite.doubt else filter(self._may_move, beside)

    def _may_move(self, resource: Resource) -> bool:
        return self._stages.get(resource) != "main"


@rule("cannot-move", "warning", "Other objects need a workload running, and moving it earlier could hang the sync.")
def cannot_move(resource: Resource, obstacle: str, dependency: Dependency | None = None) -> Iterator[Problem]:
    if dependency is None:
        message = f"It is declared as bootstrap, but stays where it is: {obstacle}. Remove one of the overrides."
        yield Problem(str(resource.key), message)
    elif dependency.purpose not in ("deletion", "registration"):  # these have findings of their own
        # One finding will do for all the kinds that an installer is only assumed to bring.
        is_assumed = dependency.provider is not None and dependency.provider.is_assumed
        reason = "may install kinds that this app uses" if is_assumed else dependency.reason
        yield Problem(
            str(resource.key),
            f"It {reason}, but stays where it is: {obstacle}. Give the Application a retry policy, or move "
            "the objects that need it to an app that syncs later.",
        )


@rule(
    "author-order-conflict",
    "warning",
    "A written wave or hook puts an object ahead of something that it needs.",
    joins=True,
)
def author_order_conflict(dependency: Dependency, latest: Resource, too_early: set[Resource]) -> Iterator[Problem]:
    # Only a missing kind fails the sync: an object that comes before a webhook's configuration never meets it.
    if dependency.late_trigger:
        latest, too_early = dependency.late_trigger, set(dependency.dependents)
        effect = f"which may be what makes {dependency.first[0].key} install its CRD. If so, no sync can pass"
    else:
        effect = "which its CRD comes from, so a first sync fails"
    for each in too_early if dependency.provider else ():
        hook = next((it for it in (latest, each) if sync.step(it).phase != sync.SYNC), None)
        cure = f"add {hook.key} to 'order.intoSync'" if hook else "change a wave with a patch"
        message = (
            f"It comes before {latest.key} ({sync.step(latest)}), {effect}. The written order is kept; {cure} in the "
            "policy."
        )
        yield Problem(each.subject, message)
