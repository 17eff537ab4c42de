"""Applies the policy's waits to one render: which objects wait for another app, and what goes ahead of them.

Nothing here depends on what the cluster serves, so no object changes its wave when a gate is no longer needed.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.findings import Finding, Problem, rule
from cmp.kube import admission
from cmp.kube.crd import defined_kind, group_of
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import API_SERVICE, is_builtin
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from cmp.policy.waits import Wait
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order import webhooks
from cmp.rewrite.order.dependencies import Dependency
from cmp.rewrite.order.prerequisites import Prerequisites
from cmp.rewrite.order.waves import MAIN, Level

_CLAIM = ("", "PersistentVolumeClaim")


class ProviderWait(NamedTuple):
    """All that a render waits for from one app. Each of `waits` holds only the kinds that the render needs."""

    provider: str
    waits: tuple[Wait, ...]
    dependents: tuple[Resource, ...]
    # With `last`, what other apps need from this one, which goes ahead of the gate.
    ahead: tuple[Resource, ...]
    is_last: bool


def find_waits(app: RenderedApp, prerequisites: Prerequisites) -> tuple[list[ProviderWait], list[Finding]]:
    """One wait for each provider. An app that pods cannot run without always waits `last`."""
    by_provider: dict[str, list[Wait]] = {}
    for wait in () if app.is_rewritten else app.waits:
        by_provider.setdefault(wait.provider, []).append(wait)
    essential = _essential(app, prerequisites) if by_provider else []
    found, findings = [], []
    for provider, waits in sorted(by_provider.items()):
        is_last = any(each.last for each in waits)
        ahead = needed_by_others(app, prerequisites) if is_last else essential
        spared = set(with_prerequisites(ahead, prerequisites))
        needed = [(wait, objects) for each in waits for wait, objects in [_needed(each, spared, app)] if objects]
        dependents = dict.fromkeys(each for _, objects in needed for each in objects)
        early = [each for each in dependents if sync.step(each).phase == sync.PRE_SYNC]
        if early:
            findings += wait_not_rendered(
                provider, f"{early[0].key} is a PreSync hook. Add it to 'order.intoSync' in the policy."
            )
        if later := tuple(each for each in dependents if sync.step(each).phase != sync.PRE_SYNC):
            own = tuple(dict.fromkeys(wait for wait, _ in needed))
            found.append(ProviderWait(provider, own, later, tuple(ahead), is_last or bool(ahead)))
    return found, findings


def needed_by_others(app: RenderedApp, prerequisites: Prerequisites) -> list[Resource]:
    """What other apps may be waiting for, besides CRDs: the pod network, webhooks, and what installs more kinds."""
    index = app.index
    callers = [*prerequisites.configurations, *index.of_kind(*API_SERVICE), *prerequisites.converted]
    servers = (server for each in callers for end in webhooks.endpoints(each) for server in index.servers(end))
    creators = (workload.resource for workload, _ in index.rbac.who_can(CREATE, *CRDS))
    installers = (it for kind in index.custom_kinds if app.kinds.of(kind).installs for it in index.by_kind[kind])
    found = dict.fromkeys((*_essential(app, prerequisites), *servers, *creators, *installers))
    return list(filter(sync.in_sync_phase, found))


def with_prerequisites(roots: Iterable[Resource], prerequisites: Prerequisites) -> list[Resource]:
    found, seen = dict.fromkeys(roots), set[int]()
    for resource in (pending := list(found)):
        for each in prerequisites.of(resource):
            if not each.doubt and id(each.needed) not in seen:
                seen.add(id(each.needed))
                new = [it for it in each.resources if it not in found]
                found.update(dict.fromkeys(new))
                pending += new
    return list(found)


def as_dependencies(waits: Iterable[ProviderWait]) -> Iterator[Dependency]:
    for wait in waits:
        for each in wait.ahead:
            yield Dependency("wait", (each,), wait.dependents, "is needed by other apps, and so does not wait for them")


def gate_level(wait: ProviderWait, levels: Mapping[Resource, Level]) -> Level:
    """The last level ahead of the objects that wait, or a new one if they are the first."""
    first = min((levels[each] for each in wait.dependents if each in levels), key=Level.position, default=None)
    earlier = (each for each in set(levels.values()) if first is None or each.position() < first.position())
    return max(earlier, key=Level.position, default=first._replace(depth=first.depth + 1) if first else MAIN)


def gate_wave(wait: ProviderWait, waves: Mapping[Resource, int]) -> int:
    """The last wave ahead of the objects that wait, or a new one if they are the first."""
    first = min((waves[each] for each in wait.dependents if each in waves), default=None)
    return max((each for each in waves.values() if first is None or each < first), default=(first or 0) - 1)


def gate_namespace(index: ResourceIndex) -> str:
    """Where an app's gates run unless the policy says otherwise. A network plugin's need its Pod Security level."""
    on_host = next((each for each in index.long_running if each.is_essential and each.on_host_network), None)
    return (on_host and on_host.namespace) or sync.home_namespace(index) or index.default_namespace or "default"


def webhooks_ahead(app: RenderedApp, waves: Mapping[Resource, int]) -> Iterator[tuple[Resource, int]]:
    """The webhook configurations to register before the CRDs that other apps wait for, each with its new wave.

    Between a CRD and its webhook's registration, another app's dry run would pass although the webhook is down. One
    that could refuse anything of its own app stays, and the gate's connection to its Service is then the proof.
    """
    awaited = {kind.group for wait in app.awaited_by_others if wait.webhook for kind in wait.kinds}
    for configuration in webhooks.configurations(app.index) if awaited and not app.is_rewritten else ():
        closed = webhooks.fail_closed(configuration)
        groups = {group for webhook in closed for group in admission.named_groups(webhook)}
        crds = [wave for each, wave in waves.items() if each.is_crd and group_of(each.name) in groups & awaited]
        if not crds or waves.get(configuration, min(crds) - 1) < min(crds):
            continue
        own = (each for webhook in closed for each in webhooks.intercepted(webhook, app))
        if (
            not any(group == "*" or is_builtin(group) for group in groups)
            and sync.written_wave(configuration) is None
            and not webhooks.post_sync_injector(configuration, app.index)
            and all(waves.get(each, waves[configuration]) > waves[configuration] for each in own)
        ):
            yield configuration, min(crds) - 1


def _essential(app: RenderedApp, prerequisites: Prerequisites) -> list[Resource]:
    """The objects without which no other app's pods run."""
    workloads = [each.resource for each in app.index.long_running if each.is_essential]
    network = (part for each in (prerequisites.pod_network if workloads else ()) for part in each.resources)
    return list(filter(sync.in_sync_phase, dict.fromkeys((*workloads, *network))))


def _needed(wait: Wait, spared: Collection[Resource], app: RenderedApp) -> tuple[Wait, list[Resource]]:
    """The part of a wait that concerns this render, and the objects that it holds back.

    Objects of an awaited kind cannot do without it. Any other wait leaves out those in `spared`.
    """
    index = app.index
    stripped = {defined_kind(each.crd) for each in app.decisions if each.action != "kept" and each.rule}
    dependents: list[Resource] = []
    kinds = []
    for kind in wait.kinds:
        objects = index.by_kind.get(kind.group_kind, [])
        is_theirs = kind.group_kind in app.providers and app.providers[kind.group_kind].source == "wait"
        if is_theirs or (objects and wait.webhook) or (not objects and kind.group_kind in stripped):
            kinds.append(kind)
            dependents += (each for each in objects if is_theirs or each not in spared)

    # An operator watches the kinds whose CRDs its chart ships.
    holds_pods = wait.injector or any(each.group_kind in stripped for each in kinds)
    holds_all = wait.objects or (wait.webhook and not wait.kinds)
    others = list(index.workloads) if holds_pods or holds_all else []
    others += (each for kind in (_CLAIM, *index.custom_kinds) if holds_all for each in index.of_kind(*kind))
    dependents += (each for each in others if each not in spared and sync.step(each).phase != sync.PRE_SYNC)
    is_admitted = not wait.kinds or any(each.group_kind in index.by_kind for each in kinds)
    return wait._replace(apps=(), kinds=tuple(kinds), webhook=wait.webhook if is_admitted else ""), dependents


@rule("wait-not-rendered", "warning", "The policy has the app wait for another, and a gate cannot do all of that.")
def wait_not_rendered(provider: str, why: str) -> Iterator[Problem]:
    yield Problem(provider or "waits", f"The app cannot fully wait for it, as {why}")


def not_rendered(waits: Sequence[ProviderWait], why: str) -> list[Finding]:
    return [finding for each in waits for finding in wait_not_rendered(each.provider, why)]
