"""How much could go wrong with each object, and an order of adoption that leaves the worst for last."""

import glob
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cmp.clients.cluster import Object
from cmp.commands.live.adopt.model import Item, Stage
from cmp.errors import StewardError, suggestion
from cmp.kube import fields, kinds
from cmp.kube.selectors import selects

STAGES = ("namespaces", "crds", "config", "workloads", "critical")
HIGH = 4

_ROLLING = ("Deployment", "DaemonSet", "StatefulSet")
_CNI_PATHS = ("/etc/cni", "/opt/cni")


class Risk(NamedTuple):
    score: int
    reasons: list[str]

    @property
    def level(self) -> str:
        return "high" if self.score >= HIGH else "medium" if self.score else "low"


def _pods(item: Item) -> list[Object]:
    """The pod spec as rendered and as it runs."""
    if item.resource.is_crd:
        return []
    sides = (item.resource.data, item.live)
    return [fields.mapping(side, "spec", *(() if item.key.kind == "Pod" else ("template", "spec"))) for side in sides]


def _is_cni(item: Item) -> bool:
    volumes = [volume for pod in _pods(item) for volume in fields.mappings(pod, "volumes")]
    return any(fields.string(volume, "hostPath", "path").startswith(_CNI_PATHS) for volume in volumes)


def _uses_host_network(item: Item) -> bool:
    return any(pod.get("hostNetwork") is True for pod in _pods(item))


def _restarts_pods(item: Item) -> bool:
    return item.key.kind in _ROLLING and any(change.path[:2] == ("spec", "template") for change in item.changes)


def _fails_closed(item: Item) -> bool:
    webhooks = fields.mappings(item.resource.data, "webhooks") if item.key.kind.endswith("WebhookConfiguration") else []
    return any(webhook.get("failurePolicy") != "Ignore" for webhook in webhooks)


def _instructs_operator(item: Item) -> bool:
    return not kinds.is_builtin(item.key.group) and any(change.path[0] != "metadata" for change in item.changes)


_HAZARDS: tuple[tuple[int, str, Callable[[Item], bool]], ...] = (
    (16, "is deleted and created again", lambda item: item.is_recreated),
    (8, "changes an immutable or invalid field", lambda item: bool(item.rejection)),
    (8, "restarts its pods", _restarts_pods),
    (HIGH, "is the CNI", _is_cni),
    (HIGH, "runs on the host network", _uses_host_network),
    (HIGH, "is a fail-closed webhook", _fails_closed),
    (HIGH, "changes what an operator acts on", _instructs_operator),
    (1, "changes", lambda item: bool(item.changes)),
)


def risk_of(item: Item) -> Risk:
    found = [(weight, reason) for weight, reason, applies in _HAZARDS if applies(item)]
    return Risk(sum(weight for weight, _ in found), [reason for weight, reason in found if weight > 1])


def propose_stages(items: Sequence[Item]) -> list[Stage]:
    """What is left to an operator or to another holder is in no stage, so the plugin leaves it alone too."""
    members: dict[str, list[Item]] = {name: [] for name in STAGES}
    for item in items:
        if not item.is_generated and not item.is_refused:
            members[_stage_of(item)].append(item)
    stages = []
    so_far: list[Item] = []
    for name, group in members.items():
        if group:
            so_far += group
            stages.append(Stage(name, group, _selectors(group, items), _selectors(so_far, items)))
    return stages


def resolve_only(only: Sequence[str], stages: Sequence[Stage], items: Sequence[Item], namespace: str) -> list[str]:
    """`--only` takes a stage's name or number, or the plugin's own selectors."""
    named = {name: stage for number, stage in enumerate(stages, 1) for name in (stage.name, str(number))}
    selectors = []
    for word in only:
        if word in named:
            selectors += named[word].selectors
        elif any(selects([word], item.resource, namespace) for item in items):
            selectors.append(word)
        else:
            valid = [*(stage.name for stage in stages), *{item.key.kind for item in items}]
            raise StewardError(f"--only {word} selects nothing in this render; {suggestion(word, valid)}")
    return list(dict.fromkeys(selectors))


def _stage_of(item: Item) -> str:
    if item.resource.is_namespace or item.resource.is_crd:
        return "crds" if item.resource.is_crd else "namespaces"
    if item.action == "hook" or risk_of(item).score >= HIGH:
        return "critical"
    runs = any(pod.get("containers") for pod in _pods(item)) or item.key.kind == "CronJob"
    # A claim can wait for its pod, and a webhook or an APIService for its backend.
    waits = item.key.kind.endswith(("PersistentVolumeClaim", "WebhookConfiguration", "APIService", "Autoscaler"))
    return "workloads" if runs or waits or not kinds.is_builtin(item.key.group) else "config"


def _selectors(chosen: Sequence[Item], items: Sequence[Item]) -> list[str]:
    """A whole kind where all of it is chosen, which keeps the list short."""
    resources = {item.resource for item in chosen}
    split = {item.key.kind for item in items if item.resource not in resources}
    names = (glob.escape(str(item.resource.key)) if item.key.kind in split else item.key.kind for item in chosen)
    return list(dict.fromkeys(names))
