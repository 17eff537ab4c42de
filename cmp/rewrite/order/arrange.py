"""Gives each object its wave: pull prerequisites earlier, leave the rest where it is, and use the fewest waves.

The planner gives each object a level. CRDs and gates then join those levels, and only at the end do levels get numbers.
"""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import is_gate, is_ours
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Dependency, Effect, Requirement
from cmp.dependencies.provided import provided
from cmp.dependencies.requirements import spelled_out
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Change
from cmp.rewrite.order import gates
from cmp.rewrite.order.gates import Gate, Guard, Hold
from cmp.rewrite.order.hooks import pre_sync_turns, waves_of_moved
from cmp.rewrite.order.planner import WavePlanner, cannot_move
from cmp.rewrite.order.schedule import SCHEDULE_CHECKS, Schedule, awaited_with_a_hook, endless_wait
from cmp.rewrite.order.timeouts import mark_waits, objects_after
from cmp.rewrite.order.waves import MAIN, Level, first_levels, needs_earlier_wave, number_levels

STAGE = "crd-steward/stage"

Stage = Literal["crds", "bootstrap", "gate", "main"]
_CHOSEN_STAGES = ("bootstrap", "main")


class Placement(NamedTuple):
    """An object's place in the Sync phase. `reason` is empty for one that stays where its author put it."""

    resource: Resource
    stage: Stage
    wave: int
    reason: str = ""


class Order(NamedTuple):
    """The waves to write, where everything then stands, and the gates."""

    changes: list[Change]
    placements: list[Placement]
    gates: list[Gate]
    guard: Guard | None
    # What the app needs from other apps, whether or not a gate can wait for it.
    requirements: list[Requirement]
    findings: list[Finding]
    # See `waves.needs_earlier_wave`.
    needs_earlier_wave: bool


def arrange(app: RenderedApp, moved_hooks: Mapping[Resource, sync.Step]) -> Order:
    """Order an app. `moved_hooks` have just been moved into the Sync phase, each from the step that is given."""
    return _Arrangement(app, moved_hooks).order()


class _Arrangement:
    def __init__(self, app: RenderedApp, moved_hooks: Mapping[Resource, sync.Step]) -> None:
        self._app, self._moved_hooks = app, moved_hooks
        self._former_hooks = {hook for hook, step in moved_hooks.items() if step.phase == sync.PRE_SYNC}
        self._finder = Finder(app, self._former_hooks)
        self._stages = _chosen_stages(app)
        self._findings: list[Finding] = []
        self._resources = [found for found in app.index.resources if sync.in_sync_phase(found) or found in moved_hooks]
        self._converted = set(self._finder.webhooks.converted)
        self._first = list(filter(self._goes_first, self._resources))

    def order(self) -> Order:
        app, own = self._app, self._finder.within_the_app
        planner, met = self._meet(own)
        needed = planner.levels()
        foreign = gates.worth_a_gate(self._finder.on_the_cluster, self._awaited_among(needed), app)
        namespace = gates.gate_namespace(app)
        gated = self._gated(met, foreign, namespace, needed)
        levels = dict(needed)
        if waiting := [dependency for dependency in gated if not dependency.providers]:
            planner.wait_for(waiting, provided(app) if app.settings.order.infer else {})
            levels = planner.levels()
        is_for_deletion = not (self._stages or self._moved_hooks) and all(
            one.effect is Effect.UNDELETABLE for one in met
        )
        unneeded = {
            found for found, level in levels.items() if level.depth and (is_for_deletion or not needed[found].depth)
        }

        holds = list(gates.holds(gated, levels, app))
        gate_levels = {hold.place for hold in holds if isinstance(hold.place, Level)}
        gate_levels |= gates.room_for_other_sources(holds, levels, app)
        levels |= first_levels(self._first, levels, gate_levels | _levels_of_providers(holds, levels), app)
        numbers = number_levels({*levels.values(), *gate_levels}, self._floors(levels, gate_levels))
        placements = list(_placements(planner, levels, numbers, self._pinned()))
        steps = {resource: sync.step(resource) for resource in app.index.resources if resource not in levels}
        steps |= {placement.resource: sync.Step(sync.SYNC, placement.wave) for placement in placements}

        found = gates.gates_of(holds, numbers, namespace or "", app)
        is_one_level = not found and len(set(levels.values())) <= 1
        guard, unguarded = gates.guard(namespace, awaited_with_a_hook(levels, app) if is_one_level else None, app)
        is_gate_first = bool(guard) or any(gate.step < min(steps.values()) for gate in found)
        is_racing = not is_gate_first and needs_earlier_wave(steps, app) and not awaited_with_a_hook(levels, app)
        marks = mark_waits(levels, numbers, app, self._former_hooks, unneeded, adds_a_step=is_gate_first or is_racing)
        if app.has_gates and namespace is not None:
            counts = {numbers[level]: count for level, count in objects_after(levels, gate_levels, app).items()}
            for wave in marks.resumed | counts.keys():
                found.append(
                    Gate(sync.Step(sync.SYNC, wave), namespace, (), app.settings.gate.timeout, counts.get(wave))
                )

        requirements = [one for dependency in foreign for one in spelled_out(dependency, dependency.dependents, app)]
        findings = [
            *self._findings,
            *unguarded,
            *planner.findings,
            *SCHEDULE_CHECKS(Schedule(self._finder, own, steps)),
        ]
        changes = [*_wave_changes(placements), *marks.changes]
        return Order(changes, placements, gates.merged(found), guard, requirements, findings, is_racing)

    def _meet(self, dependencies: Sequence[Dependency]) -> tuple[WavePlanner, list[Dependency]]:
        """Plan the app's own dependencies. Where that would hang the sync, do only what is required, or nothing."""
        app, written = self._app, self._written()
        required = [dependency for dependency in dependencies if dependency.is_required]
        for wanted in (required if app.is_rewritten else dependencies, required, []):
            planner = WavePlanner(self._finder, written, self._stages)
            met = list(filter(None, map(planner.meet, wanted)))
            for resource in (resource for resource, stage in self._stages.items() if stage == "bootstrap"):
                planner.bootstrap(resource)
            planner.run_first(pre_sync_turns(self._moved_hooks, app.kinds), "was a PreSync hook")
            hang = endless_wait(planner.levels(), self._finder) if wanted else None
            if hang is None:
                break
            need, cure = "The app needs it in an earlier wave", "Give the Application a retry policy"
            self._findings = cannot_move(hang.subject, need, f"the sync could hang, as {hang.message}", cure)
        return planner, met

    def _gated(
        self, met: list[Dependency], foreign: list[Dependency], namespace: str | None, levels: Mapping[Resource, Level]
    ) -> list[Dependency]:
        """Keep the dependencies that a gate can wait for, and report the others."""
        app = self._app
        if not app.has_gates:
            return []
        gated = [dependency for dependency in met if dependency.requirement]
        self._findings += (finding for dependency in gated for finding in gates.needs_retries(dependency, app))
        if namespace is None:
            refused, why, gated = [*gated, *foreign], gates.NO_NAMESPACE, []
        elif foreign and (hang := awaited_with_a_hook(levels, app)):
            refused, why = foreign, gates.why_it_hangs(hang)
        else:
            return [*gated, *foreign]
        self._findings += (finding for dependency in refused for finding in gates.no_gate(dependency, why, app))
        return gated

    def _goes_first(self, resource: Resource) -> bool:
        """Whether it is a CRD or a Namespace that nobody has placed."""
        if not (resource.is_crd or resource.is_namespace) or not self._app.settings.order.crds:
            return False
        is_placed = sync.written_wave(resource) is not None or self._stages.get(resource) == "main"
        return not is_placed and resource not in self._converted

    def _written(self) -> dict[Resource, int]:
        """Map each object that the planner may move to its author's wave."""
        first = set(self._first)
        written = {resource: sync.wave(resource) for resource in self._resources if resource not in first}
        hooks = {hook: step for hook, step in self._moved_hooks.items() if hook in written}
        return written | waves_of_moved(hooks, written, self._finder)

    def _awaited_among(self, levels: Mapping[Resource, Level]) -> Callable[[Resource], bool]:
        def is_awaited(resource: Resource) -> bool:
            has_moved = resource in levels and levels[resource].depth > 0
            return has_moved or sync.is_hook(resource) or sync.step(resource) < self._app.last_step

        return is_awaited

    @functools.cached_property
    def _unowned(self) -> dict[Resource, int]:
        """The CRDs that keep their wave, since two apps that ship one must write the same object."""
        owned = {decision.crd.name for decision in self._app.decisions if decision.rule}
        crds = [resource for resource in self._resources if resource.is_crd and resource.name not in owned]
        return {
            crd: sync.wave(crd) for crd in crds if self._app.settings.order.crds or sync.written_wave(crd) is not None
        }

    def _pinned(self) -> dict[Resource, int]:
        movable = {*self._converted, *(resource for resource, stage in self._stages.items() if stage == "main")}
        return {crd: wave for crd, wave in self._unowned.items() if crd not in movable}

    def _floors(self, levels: Mapping[Resource, Level], gate_levels: Collection[Level]) -> dict[Level, int]:
        """Fix the numbers of some levels. Beside other sources wave 0 makes room upwards, so as not to hold theirs."""
        floors = {levels[crd]: wave for crd, wave in sorted(self._unowned.items(), key=lambda item: item[1])}
        of_wave_0 = [level for level in {*levels.values(), *gate_levels} if level.written == 0]
        if self._app.has_other_sources and of_wave_0:
            floors.setdefault(min(of_wave_0, key=Level.position), 0)
        return floors


def _levels_of_providers(holds: Sequence[Hold], levels: Mapping[Resource, Level]) -> set[Level]:
    found = ([levels[provider] for provider in hold.dependency.providers] for hold in holds)
    return {max(of_one, key=Level.position) for of_one in found if of_one}


def _wave_changes(placements: Sequence[Placement]) -> Iterator[Change]:
    for resource, _, wave, reason in placements:
        if reason and wave != sync.wave(resource):
            yield Change(resource, *_move(wave, reason))


def _chosen_stages(app: RenderedApp) -> dict[Resource, str]:
    """The stages that the user gave objects. The policy beats the annotation, and `main` beats `bootstrap`."""
    chosen = {}
    selected = [(stage, selectors) for stage in _CHOSEN_STAGES if (selectors := getattr(app.settings.order, stage))]
    for resource in app.index.resources:
        if (written := resource.annotations.get(STAGE)) is not None:
            if written not in _CHOSEN_STAGES:
                hint = suggestion(str(written), _CHOSEN_STAGES)
                raise StewardError(f"{resource.place}: {resource.key} has {STAGE}: {written}; {hint}")
            chosen[resource] = written
        for stage, selectors in selected:
            if selects(selectors, resource, app.index.default_namespace):
                chosen[resource] = stage
    return chosen


def _placements(
    planner: WavePlanner, levels: Mapping[Resource, Level], numbers: Mapping[Level, int], pinned: Mapping[Resource, int]
) -> Iterator[Placement]:
    ahead = [resource for resource, level in levels.items() if level.depth and resource in planner.reasons]
    last_bootstrap = max((numbers[levels[resource]] for resource in (*ahead, *planner.awaited)), default=None)
    for resource, level in levels.items():
        wave = pinned.get(resource, numbers[level])
        stage: Stage = "bootstrap" if last_bootstrap is not None and wave <= last_bootstrap else "main"
        if resource.is_crd or resource.is_namespace:
            stage = "crds"
        elif is_ours(resource) and (is_gate(resource) or resource.kind != "ConfigMap"):
            stage = "gate"
        if level.depth and resource in planner.reasons:
            reason = planner.reasons[resource]
        elif wave == sync.wave(resource):
            reason = ""
        elif stage == "crds" and level != MAIN:
            reason = "goes with the first objects that may need it"
        elif level.depth:
            reason = "comes before a moved object"
        else:
            reason = "makes room for an earlier wave" if level == MAIN else "renumbered, in the same order"
        yield Placement(resource, stage, wave, reason)


@functools.lru_cache
def _move(wave: int, reason: str) -> tuple[str, Mapping[str, str]]:
    """The reason and annotation of a change of wave, shared between the many objects that move together."""
    return f"wave {wave}: {reason}", {sync.SYNC_WAVE: str(wave)}
