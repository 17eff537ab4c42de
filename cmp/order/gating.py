"""Decides which gates a render needs."""

import re
from collections.abc import Iterable

from cmp.documents import argo
from cmp.documents.document import Document
from cmp.documents.home import home_namespace
from cmp.findings import Finding
from cmp.order import rules
from cmp.order.gate import Gate
from cmp.order.model import Demand
from cmp.order.scene import Scene
from cmp.ownership.model import Supply
from cmp.policy.settings import GateSettings

# The kubelet expands $(NAME) in a command, so nothing but a well-formed name may reach the gate's.
_CRD_NAME = r"[a-z][a-z0-9-]*(\.[a-z0-9-]+)+"


def choose_gates(
    demands: Iterable[Demand], scene: Scene, settings: GateSettings
) -> tuple[dict[Gate, list[Demand]], list[Finding]]:
    """One gate for each operator, and one for all the definitions of a kind."""
    if not settings.enabled or any(map(argo.is_ours, scene.inventory.of_kind("batch", "Job"))):
        return {}, []
    findings = []
    groups: dict[object, list[tuple[Demand, Supply]]] = {}
    for demand in demands:
        supply = demand.supply
        if supply is None or supply.route == "aggregated":
            continue
        if supply.is_surely_crd and re.fullmatch(_CRD_NAME, supply.name):
            maker = supply.makers[0]
            waves = frozenset(map(argo.wave, demand.providers))
            key = (maker.group_kind if supply.route == "definition" else supply.makers, waves)
            groups.setdefault(key, []).append((demand, supply))
        else:
            fix = "If it is a CRD, write its full name in the policy's 'owners', with 'operator' set to this app."
            findings.append(_ungated(supply, f"nothing says for sure which CRD serves it. {fix}"))
    gates: dict[Gate, list[Demand]] = {}
    for members in groups.values():
        operator = scene.inventory.workloads.get(_operator(members[0][1].makers[0], scene))
        # With no namespace at all, kubectl puts the operator in the default one.
        namespace = (
            (operator.namespace or "default") if operator else settings.namespace or home_namespace(scene.inventory)
        )
        if namespace:
            crds = tuple(sorted({supply.name for _, supply in members}))
            gates[Gate(crds, namespace, operator)] = [demand for demand, _ in members]
        else:
            problem = "the render uses no namespace that one could run in. Set 'gate.namespace' in the policy."
            findings += (_ungated(supply, problem) for _, supply in members)
    return gates, findings


def _operator(maker: Document, scene: Scene) -> Document:
    return maker if maker in scene.inventory.workloads else next(iter(scene.controllers(maker.group)), maker)


def _ungated(supply: Supply, problem: str) -> Finding:
    message = f"Its resources come after {supply.makers[0].key}, but no gate waits for the kind, as {problem}"
    return rules.NO_GATE.finding(supply.label, message)
