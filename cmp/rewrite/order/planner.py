"""Meets dependencies by moving objects earlier, within the wave that their author wrote.

Argo CD waits for an early wave to turn healthy, so all that a moved object needs moves with it. No list of what an
operator reads is complete. So its "companions" go along too: all that cannot block a wave, and waits for nothing.
"""

from collections.abc import Container, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Dependency, Effect, Evidence
from cmp.findings import Finding, Problem, rule
from cmp.graphs import Graph
from cmp.kube.kinds import ADMISSION
from cmp.kube.resource import Resource
from cmp.rewrite.order.waves import Level

# The node for the rest of the render.
_REST = "the rest"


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
        self._free: dict[bool, set[Hashable]] = {False: set(), True: set()}
        self._dependents: set[Resource] = set()
        self._too_early: set[Resource] = set()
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
            if obstacle := self._obstacle(moving, is_cautious=not dependency.is_required):
                self.findings += cannot_move(dependency.providers[0], obstacle, dependency)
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
            if obstacle := self._obstacle([resource], is_cautious=False):
                self.findings += cannot_move(resource, obstacle)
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

    def levels(self) -> dict[Resource, Level]:
        """Give every object its level. Companions go with the earliest workload or installer of their wave."""
        depths, workloads = self._graph.depths(), self._app.index.workloads
        moved = [resource for resource in self._written if depths.get(resource)]
        leaders: dict[int, Resource] = {}
        for resource in sorted(moved, key=lambda resource: (-depths[resource], resource not in workloads)):
            if resource in workloads or resource in self.awaited:
                leaders.setdefault(self._written[resource], resource)
        groups, namespaces = {resource.group for resource in moved}, set(map(self._app.index.namespace_of, moved))
        for resource, wave in self._written.items():
            if wave in leaders and self._is_companion(resource, groups, namespaces):
                depths[resource] = max(depths[leaders[wave]], depths.get(resource, 0))
                self.reasons.setdefault(resource, f"may be read by {leaders[wave].key}")
        return {resource: Level(wave, depths.get(resource, 0)) for resource, wave in self._written.items()}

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
            case Effect.UNINJECTED:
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
                    self._graph.add(provider, junction, is_strict=False)
                    self.reasons.setdefault(provider, dependency.reason)

    def _obstacle(self, roots: Sequence[Resource], is_cautious: bool) -> str:
        """Say why some objects cannot move earlier, or return "".

        Unless `is_cautious`, only `stage: main` counts. That is for a CRD's installer, without which a sync must fail.
        """
        free, seen = self._free[is_cautious], set[Hashable]()
        reached = list(roots)
        for dependency, _, beside in self._walk(roots, seen, free):
            if dependency.effect is not Effect.UNKNOWN:
                reached += beside
            elif beside and is_cautious:
                return dependency.reason
        for resource in reached:
            if not self._may_move(resource):
                return f"{resource.key} is held in the main stage"
            if is_cautious and (what := self._app.waits_for(resource)):
                return f"{resource.key} waits for {what}, and must stay in the last wave"
        free.update(seen)
        return ""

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

    def _is_companion(self, resource: Resource, moved_groups: Container[str], moved_namespaces: Container[str]) -> bool:
        app = self._app
        if resource in self._dependents or not self._may_move(resource):
            return False
        if resource.is_crd:
            return resource not in self._finder.webhooks.converted
        if app.index.namespace_of(resource) not in moved_namespaces and app.may_lack_namespace(resource):
            return False
        # A webhook or an admission policy has no health check, but could refuse the very objects that moved.
        if resource.group == ADMISSION or app.kinds.has_health_check(resource):
            return False
        provider = app.providers.get(resource.group_kind)
        if provider is None:
            return True
        # Argo CD's dry run proves that a foreign kind is served. So does a resource of its group that has moved.
        is_proven = provider.source == "unknown" and not sync.has_sync_option(resource, sync.SKIP_DRY_RUN)
        is_served = is_proven or provider.source == "rendered" or provider.group in moved_groups
        return is_served and not sync.is_hook(resource) and not app.controllers(provider.group)

    def _step(self, resource: Resource) -> sync.Step:
        return sync.Step(sync.SYNC, self._written[resource]) if resource in self._written else sync.step(resource)

    def _can_wait(self, resource: Resource) -> bool:
        """Whether a wave can hold an object back, or a gate can, as it can a custom resource at PostSync."""
        return resource in self._written or (self._app.is_custom(resource) and sync.phases(resource) == {"PostSync"})

    def _may_move(self, resource: Resource) -> bool:
        return self._stages.get(resource) != "main"


@rule("cannot-move", "warning", "Other objects need a workload running, and moving it earlier could hang the sync.")
def cannot_move(resource: Resource, obstacle: str, dependency: Dependency | None = None) -> Iterator[Problem]:
    if dependency is None:
        message = f"It is declared as bootstrap, but stays where it is: {obstacle}. Remove one of the overrides."
        yield Problem(str(resource.key), message)
    elif dependency.effect not in (Effect.UNDELETABLE, Effect.SELF_BLOCKING):  # these have findings of their own
        # One finding will do for all the kinds that an installer is only assumed to bring.
        is_assumed = dependency.evidence is Evidence.POSSIBLE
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
    effect = "which its CRD comes from, so a first sync fails"
    if dependency.evidence is Evidence.GUESS:
        effect = f"which {dependency.reason}. If so, no sync can pass"
    for resource in too_early:
        hook = next((found for found in (latest, resource) if sync.step(found).phase != sync.SYNC), None)
        cure = f"add {hook.key} to 'order.intoSync'" if hook else "change a wave with a patch"
        message = f"It comes before {latest.key} ({sync.step(latest)}), {effect}. The written order is kept"
        yield Problem(resource.subject, f"{message}; {cure} in the policy.")
