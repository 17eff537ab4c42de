"""Meets dependencies by moving objects earlier, within the wave that their author wrote.

Argo CD waits for an early wave to turn healthy, so all that a moved object needs moves with it. No list of what an
operator reads is complete. So its "companions" go along too: all that cannot block a wave, and waits for nothing.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.dependencies.provided import essential
from cmp.findings import Finding, Problem, rule
from cmp.graphs import Graph
from cmp.kube.kinds import ADMISSION
from cmp.kube.resource import Resource
from cmp.rewrite.order.waves import Level

# The node for the rest of the render.
_REST = "the rest"
# The rank of an edge that only a guess asks for, which gives way before any other.
_GUESS = 4


class _Step(NamedTuple):
    """One dependency of an object that moves. `beside` are its providers in the same wave, when first met."""

    dependency: Dependency
    junction: Hashable
    beside: list[Resource]


class WavePlanner:
    """Collects "comes before" edges among objects, then gives each its level.

    `written` holds the objects that can move, each with its author's wave. `stages` holds those that the user has put
    in the stage `bootstrap` or `main`.
    """

    def __init__(self, finder: Finder, written: Mapping[Resource, int], stages: Mapping[Resource, str]) -> None:
        self._app, self._finder, self._written, self._stages = finder.app, finder, written, stages
        # Its nodes are objects, and junctions that stand for several, so that n by m objects take n + m edges.
        self._graph: Graph[Hashable] = Graph()
        self._pulled: set[Hashable] = set()
        self._free: dict[Hashable, set[Hashable]] = {}
        self._dependents: set[Resource] = set()
        self._provided: set[Resource] = set()
        self._too_early: set[Resource] = set()
        # What must not move for any other reason either, since a dependency on it could not be met.
        self._unmet: set[Resource] = set()
        # Why each moved object moved, and the objects that others wait for.
        self.reasons: dict[Resource, str] = {}
        self.awaited: set[Resource] = set()
        self.findings: list[Finding] = []

    def meet(self, dependency: Dependency) -> Dependency | None:
        """Order a dependency's objects. Return the part of it that waves can meet, or None."""
        latest = max(dependency.providers, key=self._step)
        too_early = {resource for resource in dependency.dependents if self._step(resource) < self._step(latest)}
        if dependency.effect is Effect.UNSERVED:  # an object that comes before a webhook's configuration never meets it
            self.findings += author_order_conflict(dependency, latest, too_early - self._too_early)
            self._too_early |= too_early
        providers = [resource for resource in dependency.providers if resource in self._written]
        dependents = [found for found in dependency.dependents if found not in too_early and self._can_wait(found)]
        if not dependents or not providers or dependency.evidence is Evidence.GUESS:
            return None
        # In a later wave than all of its providers, an object is where it should be.
        wave = max(self._written[provider] for provider in providers)
        if held := [resource for resource in dependents if self._written.get(resource) == wave]:
            moving = [provider for provider in providers if self._written[provider] == wave]
            if obstacle := self._obstacle_to(dependency, moving):
                # An author who has put some kinds behind an installer knows which of them it brings.
                is_known = dependency.evidence is Evidence.POSSIBLE and all(map(self._is_awaited_as_written, moving))
                self.findings += [] if is_known else not_moved(dependency, obstacle)
                self._unmet.update(moving if dependency.effect is not Effect.UNDELETABLE else ())
                return None
            self._put_ahead(moving, held, dependency)
        if held or dependency.effect is not Effect.UNDELETABLE:
            self.awaited.update(providers)
        return dependency._replace(providers=tuple(providers), dependents=tuple(dependents))

    def bootstrap(self, resource: Resource) -> None:
        """Move an object that the user declared as bootstrap ahead of the rest, unless it has a wave of its own."""
        if resource not in self._written:
            return
        if sync.written_wave(resource) is None:
            if obstacle := self._obstacle([resource], self._is_held):
                cure = "Remove one of the overrides"
                self.findings += cannot_move(str(resource.key), "It is declared as bootstrap", obstacle, cure)
                return
            self.run_first([[resource]], "is declared as bootstrap")
        self.awaited.add(resource)

    def run_first(self, turns: Sequence[Sequence[Resource]], reason: str) -> None:
        """Put objects ahead of the rest of their waves, each turn ahead of the next."""
        for turn, following in zip(turns, [*turns[1:], ()], strict=False):
            for resource in turn:
                self._graph.add(resource, _REST, is_strict=True)
                self._pull(resource, reason)
                for later in following:
                    if self._written[later] == self._written[resource]:
                        self._graph.prefer(resource, later)

    def wait_for(self, dependencies: Sequence[Dependency], provided: Mapping[Resource, str]) -> None:
        """Make room for the gates of dependencies on other apps. What this app provides goes ahead of them.

        A foreign resource that an operator may read goes with that operator, and so its gate ahead of both.
        """
        for companion, leader in self._companions(
            self._graph.depths(), excluded={*essential(self._app), *self._finder.network}
        ):
            if self._app.is_custom(companion):
                self._graph.add(companion, leader, is_strict=False)
                self.reasons.setdefault(companion, f"may be read by {leader.key}")
        gates: dict[int, list[tuple[Hashable, list[Resource]]]] = {}
        for dependency in dependencies:
            if waves := [self._written[resource] for resource in dependency.dependents if resource in self._written]:
                wave = min(waves)
                gates.setdefault(wave, []).append(self._add_gate(dependency, wave))
        for wave, in_wave in gates.items():
            candidates = [resource for resource in provided if self._written.get(resource) == wave]
            ahead = [resource for resource in candidates if not self._obstacle([resource], self._must_wait)]
            self._put_ahead_of_gates({resource: provided[resource] for resource in ahead}, in_wave)

    def levels(self) -> dict[Resource, Level]:
        """Give every object its level. Companions go with the earliest workload or installer of their wave."""
        depths = self._graph.depths()
        for companion, leader in list(self._companions(depths)):
            depths[companion] = max(depths[leader], depths.get(companion, 0))
            self.reasons.setdefault(companion, f"may be read by {leader.key}")
        return {resource: Level(wave, depths.get(resource, 0)) for resource, wave in self._written.items()}

    def _add_gate(self, dependency: Dependency, wave: int) -> tuple[Hashable, list[Resource]]:
        gate, held = object(), [resource for resource in dependency.dependents if self._written.get(resource) == wave]
        for resource in held:
            self._graph.add(gate, resource, is_strict=True)
        # What waits only for its namespace can go wherever another object of that namespace goes.
        if not (dependency.requirement and dependency.requirement.is_namespace):
            self._dependents.update(held)
        return gate, held

    def _put_ahead_of_gates(self, ahead: Mapping[Resource, str], gates: list[tuple[Hashable, list[Resource]]]) -> None:
        """Put each object no later than each gate, unless it needs something that the gate holds back."""
        needed, unrelated_gates = self._finder.with_needs(ahead), object()
        related = [gate for gate, held in gates if not needed.isdisjoint(held)]
        for gate, held in gates:
            if needed.isdisjoint(held):
                self._graph.add(unrelated_gates, gate, is_strict=False)
        for resource, reason in ahead.items():
            self._pull(resource, reason)
            self._provided.add(resource)
            for gate in (unrelated_gates, *related):
                self._graph.prefer(resource, gate, is_strict=False)
            # It may not start without the load balancer that it names, for which its author waits anyway.
            for doubt in self._finder.of(resource) if self._is_awaited_as_written(resource) else ():
                if doubt.effect is Effect.UNKNOWN and self._app.kinds.waits_for(address := doubt.providers[0]):
                    self._graph.add(address, resource, is_strict=False)
                    self.reasons.setdefault(address, f"is named by {resource.key}")

    def _put_ahead(self, providers: Sequence[Resource], held: Sequence[Resource], dependency: Dependency) -> None:
        junction = object()
        for provider in providers:
            is_first = provider is dependency.providers[0]
            self._graph.add(provider, junction, is_strict=False)
            self._pull(provider, dependency.reason if is_first else f"is needed before {held[0].key}")
        for resource in held:
            if rank := self._rank(dependency, resource):
                self._graph.prefer(junction, resource, rank)
            else:
                self._graph.add(junction, resource, is_strict=True)
        self._dependents.update(held)

    def _rank(self, dependency: Dependency, dependent: Resource) -> int:
        """Say how readily an edge gives way where it would close a cycle. At 0 the cycle shares a wave."""
        match dependency.effect:
            case Effect.UNDELETABLE:
                return 3
            case Effect.SILENT:
                return 2
            case Effect.REFUSED if not self._app.is_custom(dependent):
                return 2  # within a wave, a built-in kind is applied before any webhook is registered
            case Effect.REFUSED:
                return int(any(provider in self._finder.webhooks.self_blocking for provider in dependency.providers))
        return int(dependency.evidence <= Evidence.POSSIBLE)

    def _pull(self, root: Resource, reason: str) -> None:
        """Make what `root` needs, and what that needs in turn, come no later than it."""
        self.reasons.setdefault(root, reason)
        for dependency, junction, beside in self._walk([root], self._pulled):
            self._graph.add(junction, dependency.dependents[0], is_strict=dependency.effect is Effect.DEGRADED)
            if dependency.effect is not Effect.UNKNOWN:
                for provider in filter(self._may_move, beside):
                    if dependency.evidence is Evidence.GUESS:
                        self._graph.prefer(provider, junction, _GUESS, is_strict=False)
                    else:
                        self._graph.add(provider, junction, is_strict=False)
                    self.reasons.setdefault(provider, dependency.reason)

    def _obstacle_to(self, dependency: Dependency, moving: Sequence[Resource]) -> str:
        """Say why a dependency's providers should not move, or return "". Only the user can stop a required move."""
        if dependency.is_required:
            return self._obstacle(moving, self._is_held)
        if dependency.effect is Effect.UNDELETABLE and moving[0] in self._app.index.workloads:
            # No sync fails without this move, so it must leave nothing behind that the operator could reach.
            wave, along = self._written[moving[0]], {*self._finder.with_needs(moving), *dependency.dependents}
            for resource in self._finder.within_reach:
                if self._written.get(resource) == wave and resource not in along:
                    return f"it may need {resource.key}"
        return self._obstacle(moving, self._stays_last, heeds_doubts=True)

    def _obstacle(self, roots: Sequence[Resource], stops: Callable[[Resource], str], heeds_doubts: bool = False) -> str:
        """Say what `stops` has against moving some objects or anything that they need, or return ""."""
        free, seen = self._free.setdefault(stops, set()), set[Hashable]()
        reached = list(roots)
        for dependency, _, beside in self._walk(roots, seen, free):
            if dependency.effect is not Effect.UNKNOWN:
                reached += beside
            elif beside and heeds_doubts:
                return dependency.reason
        if obstacle := next(filter(None, map(stops, reached)), ""):
            return obstacle
        free.update(seen)
        return ""

    def _is_held(self, resource: Resource) -> str:
        return "" if self._may_move(resource) else f"{resource.key} is held in the main stage"

    def _stays_last(self, resource: Resource) -> str:
        what = self._app.waits_for(resource)
        return self._is_held(resource) or (what and f"{resource.key} waits for {what}, and must stay in the last wave")

    def _must_wait(self, resource: Resource) -> str:
        """A custom resource can turn Degraded, which fails an early wave at once."""
        may_degrade = self._app.is_custom(resource) and self._app.kinds.has_health_check(resource)
        return f"{resource.key} must wait" if may_degrade or resource in self._unmet else self._stays_last(resource)

    def _walk(self, roots: Iterable[Resource], seen: set[Hashable], done: Container[Hashable] = ()) -> Iterator[_Step]:
        """Yield the dependencies of the roots, and of their providers in turn, apart from those in `seen` or `done`.

        A provider in an earlier wave is there already, and one in a later wave is the author's choice.
        """
        pending = list(roots)
        while pending:
            if (resource := pending.pop()) in seen or resource in done:
                continue
            seen.add(resource)
            wave = self._written[resource]
            for dependency in self._finder.of(resource):
                is_doubt = dependency.effect is Effect.UNKNOWN
                junction, beside = (id(dependency.providers), wave, is_doubt), []
                if junction not in seen and junction not in done:
                    beside = [provider for provider in dependency.providers if self._written.get(provider) == wave]
                seen.add(junction)
                yield _Step(dependency, junction, beside)
                if not is_doubt:
                    pending += filter(self._may_move, beside)

    def _companions(
        self, depths: Mapping[Hashable, int], excluded: Container[Resource] = ()
    ) -> Iterator[tuple[Resource, Resource]]:
        """Yield each companion, with the earliest workload or installer of its wave that is not `excluded`."""
        index = self._app.index
        moved = [resource for resource in self._written if depths.get(resource)]
        leaders: dict[int, Resource] = {}
        for resource in sorted(moved, key=lambda resource: (-depths[resource], resource not in index.workloads)):
            leads = resource in index.workloads or resource in self.awaited or resource in self._provided
            if leads and resource not in excluded:
                leaders.setdefault(self._written[resource], resource)
        groups, namespaces = {resource.group for resource in moved}, set(map(index.namespace_of, moved))
        for resource, wave in self._written.items() if leaders else ():
            if wave in leaders and resource not in self._dependents and self._may_move(resource):
                has_namespace = index.namespace_of(resource) in namespaces or not self._app.may_lack_namespace(resource)
                if has_namespace and self._cannot_block(resource) and self._is_served(resource, groups):
                    yield resource, leaders[wave]

    def _cannot_block(self, resource: Resource) -> bool:
        """A webhook or an admission policy has no health check, but could refuse the very objects that moved."""
        if resource.is_crd:
            return resource not in self._finder.webhooks.converted
        return resource.group != ADMISSION and not self._app.kinds.has_health_check(resource)

    def _is_served(self, resource: Resource, moved_groups: Container[str]) -> bool:
        """Whether an object's kind is there in time, and an operator may read it without being its controller."""
        app = self._app
        provider = app.providers.get(resource.group_kind)
        if provider is None:
            return True
        if sync.is_hook(resource) or app.controllers(provider.group) or app.kinds.of(provider.group_kind).observes:
            return False
        # A gate proves that a foreign kind is served, as does Argo CD's dry run unless its author skips that.
        is_checked = not provider.is_this_app and (app.settings.gate.enabled or provider.source == "unknown")
        is_proven = is_checked and not sync.has_sync_option(resource, sync.SKIP_DRY_RUN)
        return is_proven or provider.source == "rendered" or provider.group in moved_groups

    def _is_awaited_as_written(self, resource: Resource) -> bool:
        return sync.step(resource) < self._app.last_step

    def _step(self, resource: Resource) -> sync.Step:
        return sync.Step(sync.SYNC, self._written[resource]) if resource in self._written else sync.step(resource)

    def _can_wait(self, resource: Resource) -> bool:
        """Whether a wave can hold an object back, or a gate can, as it can a custom resource at PostSync."""
        return resource in self._written or (self._app.is_custom(resource) and sync.phases(resource) == {"PostSync"})

    def _may_move(self, resource: Resource) -> bool:
        return self._stages.get(resource) != "main"


def not_moved(dependency: Dependency, obstacle: str) -> list[Finding]:
    if dependency.effect in (Effect.UNDELETABLE, Effect.SELF_BLOCKING):
        return []  # these have findings of their own
    # One finding will do for all the kinds that an installer is only assumed to bring.
    is_assumed = dependency.evidence is Evidence.POSSIBLE
    reason = "may install kinds that this app uses" if is_assumed else dependency.reason
    cure = "Give the Application a retry policy, or move the objects that need it to an app of their own"
    return cannot_move(str(dependency.providers[0].key), f"It {reason}", obstacle, cure)


@rule("cannot-move", "warning", "Other objects need a workload running, and moving it earlier could hang the sync.")
def cannot_move(subject: str, need: str, obstacle: str, cure: str) -> Iterator[Problem]:
    yield Problem(subject, f"{need}, but stays where it is: {obstacle}. {cure}.")


@rule(
    "author-order-conflict",
    "warning",
    "A written wave or hook puts an object ahead of something that it needs.",
    joins=True,
)
def author_order_conflict(dependency: Dependency, latest: Resource, too_early: set[Resource]) -> Iterator[Problem]:
    effect = "which its CRD comes from, so a first sync fails"
    if dependency.evidence is Evidence.GUESS:
        effect = f"which {dependency.reason}. If so, no sync can pass"
    for resource in too_early:
        hook = next((found for found in (latest, resource) if sync.step(found).phase != sync.SYNC), None)
        cure = f"add {hook.key} to 'order.intoSync'" if hook else "change a wave with a patch"
        message = f"It comes before {latest.key} ({sync.step(latest)}), {effect}. The written order is kept"
        yield Problem(resource.subject, f"{message}; {cure} in the policy.")
