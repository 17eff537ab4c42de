"""Gives each object its wave: pull prerequisites earlier, leave the rest where it is, and use the fewest waves."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import is_gate, is_ours
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import Dependency
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Change
from cmp.rewrite.order import other_apps
from cmp.rewrite.order.gates import Gate, merged, own_gates, own_namespace
from cmp.rewrite.order.hooks import pre_sync_turns, waves_of_moved
from cmp.rewrite.order.other_apps import ProviderWait
from cmp.rewrite.order.planner import WavePlanner
from cmp.rewrite.order.schedule import SCHEDULE_CHECKS, Schedule, awaited_with_a_hook, endless_wait, order_abandoned
from cmp.rewrite.order.timeouts import mark_waits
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
    """The waves to write, where everything then stands, the gates, and the waits for other apps that these hold."""

    changes: list[Change]
    placements: list[Placement]
    gates: list[Gate]
    waits: list[ProviderWait]
    findings: list[Finding]
    # See `waves.needs_earlier_wave`.
    needs_earlier_wave: bool


def arrange(app: RenderedApp, moved_hooks: Mapping[Resource, sync.Step]) -> Order:
    """Order an app. `moved_hooks` have just been moved into the Sync phase, each from the step that is given."""
    stages, finder = _chosen_stages(app), Finder(app)
    resources = [each for each in app.index.resources if sync.in_sync_phase(each) or each in moved_hooks]
    converted = finder.webhooks.converted
    first = _unplaced(_without(resources, converted), stages) if app.settings.order.crds else []
    written = {each: sync.wave(each) for each in _without(resources, first)}
    written |= waves_of_moved({it: moved_hooks[it] for it in written if it in moved_hooks}, written, finder)
    waits = other_apps.find_waits(app, finder)
    dependencies = [*finder.within_the_app(), *other_apps.as_dependencies(waits)]

    # Where our own waves would hang the sync, do less: first only what is required, and then nothing.
    abandoned: list[Finding] = []
    required = [each for each in dependencies if each.is_required]
    for wanted in (required if app.is_rewritten else dependencies, required, []):
        planner = WavePlanner(finder, written, stages)
        met = _plan(planner, wanted, stages, moved_hooks, app)
        levels = planner.levels()
        if not wanted or (wait := endless_wait(levels, app, finder)) is None:
            break
        abandoned = order_abandoned(wait)

    not_waited: list[Finding] = []
    if waits and (problem := awaited_with_a_hook(levels, app)):
        why = f"a second wave could hang the sync at {problem.subject}: {problem.message}. Give that a later wave."
        waits, not_waited = [], other_apps.not_rendered(waits, why)
    last_gates = [other_apps.gate_level(each, levels) for each in waits if each.is_last]
    # CRDs come no later than any gate, which shares the level of what it waits for or follows it.
    gated = (each for each in met if each.requirement and app.has_gates)
    gate_levels = [*(max(map(levels.__getitem__, each.providers), key=Level.position) for each in gated), *last_gates]
    levels |= first_levels(first, levels, gate_levels, app)

    # Two apps that ship an unowned CRD must write the same object, so it keeps its wave and the rest makes room.
    owned = {decision.crd.name for decision in app.decisions if decision.rule}
    unowned = {each: sync.wave(each) for each in resources if each.is_crd and each.name not in owned}
    if not app.settings.order.crds:
        unowned = {crd: wave for crd, wave in unowned.items() if sync.written_wave(crd) is not None}
    floors = {levels[crd]: unowned[crd] for crd in sorted(unowned, key=unowned.__getitem__)}
    # Nor does a gate that waits last come before wave 0, where the app's other sources have what it must not hold up.
    if last_gates and (earliest := min(last_gates, key=Level.position)).written == 0 and not floors:
        floors[earliest] = 0
    numbers = number_levels({*levels.values(), *gate_levels}, floors)
    pinned = {crd: unowned[crd] for crd in _without(list(unowned), converted) if stages.get(crd) != "main"}

    placements = list(_placements(planner, levels, numbers, pinned))
    changes = [
        Change(resource, *_move(wave, reason))
        for resource, _, wave, reason in placements
        if reason and wave != sync.wave(resource)
    ]
    waves = {each.resource: each.wave for each in placements}
    gates, findings = own_gates(met if app.has_gates else (), waves, app)
    gates += (gate for wait in waits for gate in other_apps.gates_for(wait, waves, app))
    steps = {each: sync.step(each) for each in app.index.resources if each not in levels}
    steps |= {each: sync.Step(sync.SYNC, wave) for each, wave in waves.items()}
    is_gate_first = any(gate.step < min(steps.values()) for gate in gates)
    is_racing = not is_gate_first and needs_earlier_wave(steps, app) and not awaited_with_a_hook(levels, app)

    former_hooks = {each for each, step in moved_hooks.items() if step.phase == sync.PRE_SYNC}
    marks, resumed = mark_waits(levels, waves, former_hooks, is_gate_first or is_racing, app)
    for wave, resource in resumed.items() if app.has_gates else ():
        if (namespace := own_namespace([resource], app)) is not None:
            gates.append(Gate(sync.Step(sync.SYNC, wave), namespace, (), app.settings.gate.timeout))

    findings += SCHEDULE_CHECKS(Schedule(app, finder, dependencies, steps))
    findings += (*planner.findings, *abandoned, *not_waited)
    return Order([*changes, *marks], placements, merged(gates), waits, findings, is_racing)


def _plan(
    planner: WavePlanner,
    dependencies: Sequence[Dependency],
    stages: Mapping[Resource, str],
    moved_hooks: Mapping[Resource, sync.Step],
    app: RenderedApp,
) -> list[Dependency]:
    """Tell the planner all that must come first. Returns the dependencies that it could meet."""
    met = list(filter(None, map(planner.meet, dependencies)))
    for resource, stage in stages.items():
        if stage == "bootstrap":
            planner.bootstrap(resource)
    planner.run_first(pre_sync_turns(moved_hooks, app.kinds), "was a PreSync hook")
    return met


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


def _unplaced(resources: Sequence[Resource], stages: Mapping[Resource, str]) -> list[Resource]:
    """The CRDs and Namespaces that nobody has placed."""
    candidates = (each for each in resources if each.is_crd or each.is_namespace)
    return [each for each in candidates if sync.written_wave(each) is None and stages.get(each) != "main"]


def _without(resources: Sequence[Resource], others: Sequence[Resource]) -> list[Resource]:
    left_out = set(others)
    return [each for each in resources if each not in left_out]


def _placements(
    planner: WavePlanner, levels: Mapping[Resource, Level], numbers: Mapping[Level, int], pinned: Mapping[Resource, int]
) -> Iterator[Placement]:
    ahead = (
        level for each, level in levels.items() if each in planner.awaited or (level.depth and each in planner.reasons)
    )
    last_bootstrap = max((numbers[level] for level in ahead), default=None)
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
            reason = "comes after the CRDs' wave" if level == MAIN else "renumbered, in the same order"
        yield Placement(resource, stage, wave, reason)


@functools.lru_cache
def _move(wave: int, reason: str) -> tuple[str, Mapping[str, str]]:
    """The reason and annotation of a change of wave, shared between the many objects that move together."""
    return f"wave {wave}: {reason}", {sync.SYNC_WAVE: str(wave)}
