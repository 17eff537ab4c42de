"""Rates how much could go wrong with each object, and proposes stages that leave the riskiest for last."""

import glob
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cmp.commands.live.adopt.examine import PlannedObject
from cmp.errors import StewardError, suggestion
from cmp.kube import fields, kinds
from cmp.kube.selectors import selects
from cmp.kube.workloads import Workload

STAGES = ("namespaces", "crds", "config", "workloads", "critical")
HIGH = 4

_ROLLING = ("Deployment", "DaemonSet", "StatefulSet")


class AdoptionStage(NamedTuple):
    name: str
    objects: list[PlannedObject]
    # The selectors of this stage alone.
    selectors: list[str]
    # Those of this stage and all before it, which is what the plugin's `only` needs.
    so_far: list[str]


class AdoptionRisk(NamedTuple):
    score: int
    reasons: list[str]

    @property
    def level(self) -> str:
        return "high" if self.score >= HIGH else "medium" if self.score else "low"


def _workloads(item: PlannedObject) -> list[Workload]:
    """The object as it is rendered and as it runs. Its pod is empty if it is of a kind that has none."""
    return [Workload(each, item.key.namespace) for each in (item.rendered, item.live) if each and not each.is_crd]


def _restarts_pods(item: PlannedObject) -> bool:
    return item.key.kind in _ROLLING and any(change.path[:2] == ("spec", "template") for change in item.changes)


def _fails_closed(item: PlannedObject) -> bool:
    webhooks = fields.mappings(item.rendered.data, "webhooks") if item.key.kind.endswith("WebhookConfiguration") else []
    return any(webhook.get("failurePolicy") != "Ignore" for webhook in webhooks)


def _changes_custom_resource(item: PlannedObject) -> bool:
    return not kinds.is_builtin(item.key.group) and any(change.path[0] != "metadata" for change in item.changes)


_RISKS: tuple[tuple[int, str, Callable[[PlannedObject], bool]], ...] = (
    (16, "is deleted and created again", lambda item: item.is_recreated),
    (8, "changes an immutable or invalid field", lambda item: bool(item.rejection)),
    (8, "restarts its pods", _restarts_pods),
    (HIGH, "is the CNI", lambda item: any(each.installs_cni for each in _workloads(item))),
    (HIGH, "runs on the host network", lambda item: any(each.on_host_network for each in _workloads(item))),
    (HIGH, "is a fail-closed webhook", _fails_closed),
    (HIGH, "changes what an operator acts on", _changes_custom_resource),
    (1, "changes", lambda item: bool(item.changes)),
)


def risk_of(item: PlannedObject) -> AdoptionRisk:
    found = [(weight, reason) for weight, reason, applies in _RISKS if applies(item)]
    return AdoptionRisk(sum(weight for weight, _ in found), [reason for weight, reason in found if weight > 1])


def propose_stages(items: Sequence[PlannedObject]) -> list[AdoptionStage]:
    """Group the objects into stages. One that is left to an operator or another holder is in none, so is not synced."""
    members: dict[str, list[PlannedObject]] = {name: [] for name in STAGES}
    for item in items:
        if not item.is_generated and not item.is_refused:
            members[_stage_of(item)].append(item)
    stages = []
    so_far: list[PlannedObject] = []
    for name, group in members.items():
        if group:
            so_far += group
            stages.append(AdoptionStage(name, group, _selectors(group, items), _selectors(so_far, items)))
    return stages


def resolve_only(
    only: Sequence[str], stages: Sequence[AdoptionStage], items: Sequence[PlannedObject], namespace: str
) -> list[str]:
    """The selectors that `--only` stands for. It takes a stage's name or number, or selectors."""
    named = {name: stage for number, stage in enumerate(stages, 1) for name in (stage.name, str(number))}
    selectors = []
    for word in only:
        if word in named:
            selectors += named[word].selectors
        elif any(selects([word], item.rendered, namespace) for item in items):
            selectors.append(word)
        else:
            valid = [*(stage.name for stage in stages), *{item.key.kind for item in items}]
            raise StewardError(f"--only {word} selects nothing in this render; {suggestion(word, valid)}")
    return list(dict.fromkeys(selectors))


def _stage_of(item: PlannedObject) -> str:
    if item.rendered.is_namespace or item.rendered.is_crd:
        return "crds" if item.rendered.is_crd else "namespaces"
    if item.action == "hook" or risk_of(item).score >= HIGH:
        return "critical"
    runs = any(each.containers for each in _workloads(item)) or item.key.kind == "CronJob"
    # A claim can wait for its pod, and a webhook or an APIService for its backend.
    waits = item.key.kind.endswith(("PersistentVolumeClaim", "WebhookConfiguration", "APIService", "Autoscaler"))
    return "workloads" if runs or waits or not kinds.is_builtin(item.key.group) else "config"


def _selectors(chosen: Sequence[PlannedObject], items: Sequence[PlannedObject]) -> list[str]:
    """Selectors for the chosen objects. A kind is named whole where all of it is chosen, to keep the list short."""
    resources = {item.rendered for item in chosen}
    split = {item.key.kind for item in items if item.rendered not in resources}
    names = (glob.escape(str(item.rendered.key)) if item.key.kind in split else item.key.kind for item in chosen)
    return list(dict.fromkeys(names))
