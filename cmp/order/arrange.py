"""Gives each object its wave: pull prerequisites earlier, leave the rest where it is, and use the fewest waves."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.documents import argo
from cmp.documents.changes import Change
from cmp.documents.crds import conversion_client
from cmp.documents.document import Document
from cmp.documents.names import object_name
from cmp.findings import Finding
from cmp.order import demands, hazards, overrides, rules
from cmp.order.gate import Gate, gate_objects
from cmp.order.gating import choose_gates
from cmp.order.layout import Layout
from cmp.order.model import Demand, Placement, Stage
from cmp.order.needs import Needs
from cmp.order.scene import Scene, in_sync_phase
from cmp.order.waves import CRD_WAVE, Level, number_levels
from cmp.ownership.model import App
from cmp.policy.settings import AppSettings


class Order(NamedTuple):
    """`placements` cover the Sync phase, and the gates' objects, which are new."""

    changes: list[Change]
    placements: list[Placement]
    findings: list[Finding]


def arrange(scene: Scene, settings: AppSettings, app: App) -> Order:
    stages = overrides.chosen_stages(scene.inventory, settings.order)
    documents = list(filter(in_sync_phase, scene.inventory.documents))
    owned = {fate.crd.name for fate in scene.fates if fate.rule}
    converted = [each for each in documents if each.is_crd and _follows_its_server(each, scene, owned)]
    first = _first_wave([each for each in documents if each not in converted], stages) if settings.order.crds else []
    layout = Layout(scene, Needs(scene, converted), _without(documents, first), stages)

    inferred = demands.INFERRED if settings.order.infer else ()
    wanted = [demand for find in (demands.run_time_kinds, *inferred) for demand in find(scene)]
    met = list(filter(None, map(layout.meet, wanted)))
    gates, findings = choose_gates(met, scene, settings.gate)
    for gate, served in gates.items():
        layout.add_gate(gate, served)
    for document, stage in stages.items():
        if stage == "bootstrap":
            layout.bootstrap(document)

    levels = layout.levels()
    shared = [each for each in documents if each.is_crd and each.name not in owned and each in levels]
    fixed = [levels[crd] for crd in shared if argo.written_wave(crd) is not None and crd not in converted]
    numbers = number_levels(levels.values(), fixed)
    placements = list(_placements(layout, levels, numbers))
    if any(each.is_crd for each in first) or converted or any(level.depth for level in levels.values()):
        placements += (Placement(each, "crds", CRD_WAVE, "goes ahead of the workloads") for each in first)
    else:
        placements += (Placement(each, "crds", 0) for each in first)  # Argo CD applies a Namespace first anyway
    changes = [
        Change(document, *_move(wave, reason))
        for document, _, wave, reason in placements
        if reason and wave != argo.written_wave(document)
    ]
    for count, gate in enumerate(gates, 1):
        name = object_name(
            argo.PLUGIN, app.identity or gate.crds[0], app.suffix, "gate", str(count) if count > 1 else ""
        )
        wave, reason = numbers[levels[gate]], f"waits for {', '.join(gate.crds)}"
        added = gate_objects(gate, name, wave, settings.gate, scene.inventory)
        placements += (Placement(each, "gate", wave, reason) for each in added)

    findings += [*layout.findings, *_races(met), *overrides.unmatched(scene.inventory, settings.order)]
    findings += (finding for check in hazards.CHECKS for finding in check(scene))
    return Order(changes, placements, findings)


@functools.lru_cache
def _move(wave: int, reason: str) -> tuple[str, Mapping[str, str]]:
    return f"wave {wave}: {reason}", {argo.SYNC_WAVE: str(wave)}


def _follows_its_server(crd: Document, scene: Scene, owned: set[str]) -> bool:
    """While its conversion webhook is down, such a CRD can stall Argo CD's cache of the whole cluster.

    With no owner it stays out of the first wave even where the server is not rendered, as another app that ships it
    may well render that, and the two should agree.
    """
    client = conversion_client(crd)
    return bool(client) and (crd.name not in owned or bool(scene.backends(scene.service(client))))


def _first_wave(documents: Sequence[Document], stages: Mapping[Document, str]) -> list[Document]:
    foundations = (each for each in documents if each.is_crd or each.is_namespace)
    return [each for each in foundations if argo.written_wave(each) is None and stages.get(each) != "main"]


def _without(documents: Sequence[Document], others: Sequence[Document]) -> list[Document]:
    left_out = set(others)
    return [each for each in documents if each not in left_out]


def _placements(
    layout: Layout, levels: Mapping[Document | Gate, Level], numbers: Mapping[Level, int]
) -> Iterator[Placement]:
    ahead = (
        level for node, level in levels.items() if node in layout.providers or (level.depth and node in layout.reasons)
    )
    last_bootstrap = max((numbers[level] for level in ahead), default=None)
    for document, level in levels.items():
        if isinstance(document, Gate):
            continue
        wave = numbers[level]
        stage: Stage = "bootstrap" if last_bootstrap is not None and wave <= last_bootstrap else "main"
        if document.is_crd or document.is_namespace:
            stage = "crds"
        elif argo.is_ours(document) and document.kind != "ConfigMap":
            stage = "gate"
        if level.depth:
            yield Placement(document, stage, wave, layout.reasons.get(document, "comes before a moved object"))
        else:
            yield Placement(document, stage, wave, "" if wave == level.written else "renumbered, in the same order")


def _races(met: Sequence[Demand]) -> Iterator[Finding]:
    for demand in met:
        if demand.race:
            yield rules.NEEDS_RETRIES.finding(
                str(demand.providers[0].key),
                f"It can be ready a moment before its webhook works, as {demand.race}. "
                "Give the Application a retry policy.",
            )
