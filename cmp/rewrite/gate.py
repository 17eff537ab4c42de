"""Builds a gate's ConfigMap: a hook that holds the sync until the controller has seen all that it lists."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from cmp.argocd import sync
from cmp.argocd.plugin import COMPONENT, GATE, MANAGED_BY, OBJECTS_AFTER, PLUGIN_NAME, report_name
from cmp.dependencies.gate import MOST_REQUIREMENTS, GateText, with_missing
from cmp.dependencies.model import Requirement, parse_requirement
from cmp.kube.kinds import without_version
from cmp.kube.resource import Resource
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.arrange import Placement
from cmp.rewrite.order.gates import Gate

_DELETED_WITH_THE_SYNC = "BeforeHookCreation,HookSucceeded,HookFailed"
# What the health check does if no controller answers: it fails the sync for the kinds that this lists.
_UNANSWERED = "unanswered"


def build_gates(gates: Sequence[Gate], app: RenderedApp, suffix: str) -> Iterator[Placement]:
    """Build each gate as for a cluster that serves none of its kinds. `suffix` tells the app's sources apart."""
    for number, gate in enumerate(gates, 1):
        # A name that no line can hold is not valid in Kubernetes either, so Argo CD's own apply will say so.
        readable = [needed for needed in gate.requirements if parse_requirement(str(needed)) == needed]
        requirements = sorted(readable, key=lambda needed: needed.type == "field")[:MOST_REQUIREMENTS]
        data = GateText(app.ref.instance, gate.timeout, tuple(requirements)).to_data()
        if may_be_typos := [needed for needed in requirements if _may_be_a_typo(needed, app)]:
            data[_UNANSWERED] = "".join(f"{needed}\n" for needed in may_be_typos)
        config_map = hook_config_map(GATE, number, gate.step, gate.namespace, data, app, suffix)
        if gate.objects_after is not None:
            config_map.annotations[OBJECTS_AFTER] = str(gate.objects_after)
        yield Placement(config_map, "gate", gate.step.wave, _reason(requirements))


def hook_config_map(
    component: str, number: int, step: sync.Step, namespace: str, data: dict[str, str], app: RenderedApp, suffix: str
) -> Resource:
    """Build a gate or a guard around its data."""
    name = f"{report_name(app.ref.instance or 'report', suffix)}.{component}" + (f"-{number}" if number > 1 else "")
    metadata = {
        "name": name,
        **({"namespace": namespace} if namespace else {}),
        "labels": {MANAGED_BY: PLUGIN_NAME, COMPONENT: component},
        "annotations": {
            sync.HOOK: sync.SYNC_PHASES[step.phase],
            sync.HOOK_DELETE_POLICY: _DELETED_WITH_THE_SYNC,
            sync.SYNC_WAVE: str(step.wave),
            **sync.NO_VALIDATION,
        },
    }
    return Resource.from_object({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})


def for_cluster(gate: dict[str, Any], api_versions: Collection[str]) -> dict[str, Any]:
    """Tell a built gate what to do if no controller answers, on a cluster that serves `api_versions`.

    Nothing else in a rewrite depends on the cluster, so a kind that appears in mid-sync changes no wave.
    """
    data = dict(gate["data"])
    served = {*api_versions, *map(without_version, api_versions)}
    doubted = filter(None, map(parse_requirement, data.pop(_UNANSWERED, "").splitlines()))
    if unserved := [needed for needed in doubted if f"{needed.api_version}/{needed.kind}" not in served]:
        data[_UNANSWERED] = with_missing("The sync fails without it.", unserved)
    return gate | {"data": data}


def _may_be_a_typo(requirement: Requirement, app: RenderedApp) -> bool:
    """Whether it is a required kind, other than one that this app installs under a name that is spelled out."""
    provider = app.providers.get((requirement.group, requirement.kind))
    return requirement.is_required and not (provider and provider.is_this_app and provider.name)


def _reason(requirements: Iterable[Requirement]) -> str:
    names = dict.fromkeys(_short_name(needed) for needed in requirements)
    return (
        f"waits for {', '.join(names)}"
        if names
        else "holds nothing back, and tells the controller which waits to bound"
    )


def _short_name(requirement: Requirement) -> str:
    if requirement.type in ("webhook", "injector"):
        is_service = ":" in requirement.name
        return f"the {requirement.type} {requirement.name.partition('.')[0] if is_service else requirement.name}"
    if requirement.type == "app":
        return requirement.subject
    return f"{requirement.kind}/{requirement.name}" if requirement.type == "object" else requirement.kind
