"""Gives each object its wave: pull prerequisites earlier, leave the rest where it is, and use the fewest waves."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import PLUGIN_NAME, is_ours, object_name
from cmp.errors import StewardError, suggestion
from cmp.findings import Finding, Problem, rule
from cmp.kube.crd import conversion_client
from cmp.kube.resource import Resource
from cmp.kube.selectors import selects
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.draft import Addition, Change
from cmp.rewrite.order.dependencies import Dependency, find_dependencies
from cmp.rewrite.order.gate import Gate, choose_gates, gate_objects
from cmp.rewrite.order.planner import Level, WavePlanner, number_levels
from cmp.rewrite.order.prerequisites import Prerequisites

STAGE = "crd-steward/stage"
# One number for every app, so that two apps that ship a CRD write the same annotation.
CRD_WAVE = -1000

Stage = Literal["crds", "bootstrap", "gate", "main"]
_CHOSEN_STAGES = ("bootstrap", "main")


class Placement(NamedTuple):
    """An object's place in the Sync phase. `reason` is empty for one that stays where its author put it."""

    resource: Resource
    stage: Stage
    wave: int
    reason: str = ""


class Order(NamedTuple):
    """The waves to write, the gates' objects to add, and where everything then stands."""

    changes: list[Change]
    additions: list[Addition]
    placements: list[Placement]
    findings: list[Finding]


def arrange(app: RenderedApp, suffix: str) -> Order:
    """Order an app. `suffix` tells its gates from those of the app's other sources."""
    stages = _chosen_stages(app)
    resources = list(filter(sync.in_sync_phase, app.index.resources))
    owned = {decision.crd.name for decision in app.decisions if decision.rule}
    converted = [each for each in resources if each.is_crd and _follows_its_server(each, app, owned)]
    first = _first_wave(_without(resources, converted), stages) if app.settings.order.crds else []
    planner = WavePlanner(app, Prerequisites(app, converted), _without(resources, first), stages)

    met = list(filter(None, map(planner.meet, find_dependencies(app))))
    gates, findings = choose_gates(met, app)
    for gate, dependencies in gates.items():
        planner.add_gate(gate, dependencies)
    for resource, stage in stages.items():
        if stage == "bootstrap":
            planner.bootstrap(resource)

    levels = planner.levels()
    unowned = [each for each in resources if each.is_crd and each.name not in owned and each in levels]
    fixed = [levels[crd] for crd in unowned if sync.written_wave(crd) is not None and crd not in converted]
    numbers = number_levels(levels.values(), fixed)
    placements = list(_placements(planner, levels, numbers))
    if any(each.is_crd for each in first) or converted or any(level.depth for level in levels.values()):
        placements += (Placement(each, "crds", CRD_WAVE, "goes ahead of the workloads") for each in first)
    else:
        placements += (Placement(each, "crds", 0) for each in first)  # Argo CD applies a Namespace first anyway
    changes = [
        Change(resource, *_move(wave, reason))
        for resource, _, wave, reason in placements
        if reason and wave != sync.written_wave(resource)
    ]
    additions: list[Addition] = []
    for count, gate in enumerate(gates, 1):
        name = object_name(
            PLUGIN_NAME, app.ref.instance or gate.crds[0], suffix, "gate", str(count) if count > 1 else ""
        )
        wave, reason = numbers[levels[gate]], f"waits for {', '.join(gate.crds)}"
        for each in gate_objects(gate, name, wave, app.settings.gate, app.index):
            placements.append(Placement(each, "gate", wave, reason))
            additions.append(Addition(each, f"the gate {reason}"))
    return Order(changes, additions, placements, [*findings, *planner.findings, *needs_retries(met)])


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


def _follows_its_server(crd: Resource, app: RenderedApp, owned: set[str]) -> bool:
    """Whether a CRD shares the wave of its conversion webhook. While that is down, it can stall Argo CD's whole cache.

    An unowned one stays out of the first wave even where the server is not rendered: another app that ships it may
    render the server, and the two should agree.
    """
    client = conversion_client(crd)
    return bool(client) and (crd.name not in owned or bool(app.index.servers(client)))


def _first_wave(resources: Sequence[Resource], stages: Mapping[Resource, str]) -> list[Resource]:
    """The CRDs and Namespaces that nobody has placed."""
    candidates = (each for each in resources if each.is_crd or each.is_namespace)
    return [each for each in candidates if sync.written_wave(each) is None and stages.get(each) != "main"]


def _without(resources: Sequence[Resource], others: Sequence[Resource]) -> list[Resource]:
    left_out = set(others)
    return [each for each in resources if each not in left_out]


def _placements(
    planner: WavePlanner, levels: Mapping[Resource | Gate, Level], numbers: Mapping[Level, int]
) -> Iterator[Placement]:
    ahead = (
        level for node, level in levels.items() if node in planner.awaited or (level.depth and node in planner.reasons)
    )
    last_bootstrap = max((numbers[level] for level in ahead), default=None)
    for resource, level in levels.items():
        if isinstance(resource, Gate):
            continue
        wave = numbers[level]
        stage: Stage = "bootstrap" if last_bootstrap is not None and wave <= last_bootstrap else "main"
        if resource.is_crd or resource.is_namespace:
            stage = "crds"
        elif is_ours(resource) and resource.kind != "ConfigMap":
            stage = "gate"
        if level.depth:
            yield Placement(resource, stage, wave, planner.reasons.get(resource, "comes before a moved object"))
        else:
            yield Placement(resource, stage, wave, "" if wave == level.written else "renumbered, in the same order")


@functools.lru_cache
def _move(wave: int, reason: str) -> tuple[str, Mapping[str, str]]:
    """The reason and annotation of a change of wave, shared between the many objects that move together."""
    return f"wave {wave}: {reason}", {sync.SYNC_WAVE: str(wave)}


@rule("needs-retries", "info", "A webhook can refuse requests for a moment after its workload is ready.")
def needs_retries(met: Sequence[Dependency]) -> Iterator[Problem]:
    for dependency in met:
        if dependency.race:
            yield Problem(
                dependency.first[0].subject,
                f"It can be ready a moment before its webhook works, as {dependency.race}. "
                "Give the Application a retry policy.",
            )
