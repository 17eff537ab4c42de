"""Applies the policy's waits to one render: which objects wait for another app, and what goes ahead of them.

Nothing here depends on what the cluster serves, so no object changes its wave when a gate is no longer needed.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from cmp.argocd import sync
from cmp.dependencies import admission as webhooks
from cmp.dependencies.finder import Finder
from cmp.dependencies.model import OUTSIDE, Dependency, Effect, Evidence, Requirement
from cmp.dependencies.requirements import kinds_of, webhooks_of
from cmp.findings import Finding, Problem, rule
from cmp.kube.crd import defined_kind
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import API_SERVICE
from cmp.kube.rbac import CRDS, CREATE
from cmp.kube.resource import Resource
from cmp.policy.waits import Wait
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.gates import Gate, wave_ahead_of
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


def find_waits(app: RenderedApp, finder: Finder) -> list[ProviderWait]:
    """One wait for each provider. An app that pods cannot run without always waits `last`."""
    by_provider: dict[str, list[Wait]] = {}
    for wait in app.waits if app.has_gates else ():
        by_provider.setdefault(wait.provider, []).append(wait)
    essential = _essential(app, finder) if by_provider else []
    found = []
    for provider, waits in sorted(by_provider.items()):
        is_last = any(each.last for each in waits)
        ahead = needed_by_others(app, finder) if is_last else essential
        spared = set(with_prerequisites(ahead, finder))
        needed = [(wait, objects) for each in waits for wait, objects in [_needed(each, spared, app)] if objects]
        dependents = dict.fromkeys(each for _, objects in needed for each in objects)
        if dependents:
            own = tuple(dict.fromkeys(wait for wait, _ in needed))
            found.append(ProviderWait(provider, own, tuple(dependents), tuple(ahead), is_last or bool(ahead)))
    return found


def needed_by_others(app: RenderedApp, finder: Finder) -> list[Resource]:
    """What other apps may be waiting for, besides CRDs: the pod network, webhooks, and what installs more kinds."""
    index = app.index
    callers = [*finder.webhooks.configurations, *index.of_kind(*API_SERVICE), *finder.webhooks.converted]
    servers = (server for each in callers for end in webhooks.endpoints(each) for server in index.servers(end))
    creators = (workload.resource for workload, _ in index.rbac.who_can(CREATE, *CRDS))
    installers = (it for kind in index.custom_kinds if app.kinds.of(kind).installs for it in index.by_kind[kind])
    found = dict.fromkeys((*_essential(app, finder), *servers, *creators, *installers))
    return list(filter(sync.in_sync_phase, found))


def with_prerequisites(roots: Iterable[Resource], finder: Finder) -> list[Resource]:
    found, seen = dict.fromkeys(roots), set[int]()
    for resource in (pending := list(found)):
        for each in finder.of(resource):
            if each.effect is not Effect.UNKNOWN and id(each.providers) not in seen:
                seen.add(id(each.providers))
                new = [it for it in each.providers if it not in found]
                found.update(dict.fromkeys(new))
                pending += new
    return list(found)


def as_dependencies(waits: Iterable[ProviderWait]) -> Iterator[Dependency]:
    for wait in waits:
        for each in wait.ahead:
            yield Dependency(
                wait.dependents,
                (each,),
                Effect.REFUSED,
                Evidence.DECLARED,
                "is needed by other apps, and so does not wait for them",
            )


def gate_level(wait: ProviderWait, levels: Mapping[Resource, Level]) -> Level:
    """The last level ahead of the objects that wait, or a new one if they are the first."""
    first = min((levels[each] for each in wait.dependents if each in levels), key=Level.position, default=None)
    earlier = (each for each in set(levels.values()) if first is None or each.position() < first.position())
    return max(earlier, key=Level.position, default=first._replace(depth=first.depth + 1) if first else MAIN)


def gates_for(wait: ProviderWait, waves: Mapping[Resource, int], app: RenderedApp) -> Iterator[Gate]:
    """Place a wait's gate in the last wave ahead of what it holds back, and another ahead of any PreSync hooks."""
    chosen = next((each.namespace for each in wait.waits if each.namespace), "")
    namespace = app.settings.gate.namespace or chosen or gate_namespace(app.index)
    hooks = [each for each in wait.dependents if sync.step(each).phase == sync.PRE_SYNC]
    later = [each for each in wait.dependents if sync.step(each).phase != sync.PRE_SYNC]
    pre_sync = {each: sync.wave(each) for each in app.index.resources if sync.step(each).phase == sync.PRE_SYNC}
    for phase, held, its_waves in ((sync.PRE_SYNC, hooks, pre_sync), (sync.SYNC, later, waves)):
        if held:
            requirements = tuple(needed for each in wait.waits for needed in _requirements(each, held, app))
            step = sync.Step(phase, wave_ahead_of(held, its_waves))
            yield Gate(step, namespace, requirements, app.settings.gate.wait_timeout)


def gate_namespace(index: ResourceIndex) -> str:
    """Where an app's gates for other apps go unless the policy says otherwise. `cmp init` checks that it will do."""
    return sync.home_namespace(index) or index.default_namespace or "default"


def _requirements(wait: Wait, held: Sequence[Resource], app: RenderedApp) -> Iterator[Requirement]:
    for kind in wait.kinds:
        objects = [each for each in held if each.group_kind == kind]
        provider = app.providers.get(kind)
        if provider and provider.source == "wait":
            yield from kinds_of(objects, wait.provider)
        elif kind not in app.index.by_kind:
            yield Requirement("kind", group=kind[0], kind=kind[1], provider=wait.provider)  # its CRD is stripped
        yield from webhooks_of(objects, wait.provider, app)
    if wait.webhook:
        yield Requirement("webhook", name=wait.webhook, provider=wait.provider)
    if wait.injector:
        yield Requirement("injector", name=wait.injector, provider=wait.provider)
    for item in wait.objects:
        namespace = gate_namespace(app.index) if item.namespace == "" else item.namespace or ""
        group, _, version = item.api_version.rpartition("/")
        place = (group, version, item.plural, namespace, item.name)
        yield Requirement("object", *place, item.condition, provider=wait.provider or OUTSIDE)


def _essential(app: RenderedApp, finder: Finder) -> list[Resource]:
    """The objects without which no other app's pods run."""
    workloads = [each.resource for each in app.index.long_running if each.is_essential]
    network = finder.network if workloads else ()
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
        objects = index.by_kind.get(kind, [])
        is_theirs = kind in app.providers and app.providers[kind].source == "wait"
        if is_theirs or (objects and wait.webhook) or (not objects and kind in stripped):
            kinds.append(kind)
            dependents += (each for each in objects if is_theirs or each not in spared)

    # An operator watches the kinds whose CRDs its chart ships.
    holds_pods = wait.injector or any(each in stripped for each in kinds)
    holds_all = wait.objects or (wait.webhook and not wait.kinds)
    others = list(index.workloads) if holds_pods or holds_all else []
    others += (each for kind in (_CLAIM, *index.custom_kinds) if holds_all for each in index.of_kind(*kind))
    dependents += (each for each in others if each not in spared and sync.step(each).phase != sync.PRE_SYNC)
    secrets = {item.name for item in wait.objects if item.plural == "secrets"}
    dependents += (
        hook
        for hook, workload in index.workloads.items()
        if secrets and sync.step(hook).phase == sync.PRE_SYNC
        if any(kind == "Secret" and name in secrets for kind, name, _ in workload.references)
    )
    is_admitted = not wait.kinds or any(each in index.by_kind for each in kinds)
    return wait._replace(apps=(), kinds=tuple(kinds), webhook=wait.webhook if is_admitted else ""), dependents


@rule("wait-not-rendered", "warning", "The policy has the app wait for another, and a gate cannot do all of that.")
def wait_not_rendered(provider: str, why: str) -> Iterator[Problem]:
    yield Problem(provider or "waits", f"The app cannot fully wait for it, as {why}")


def not_rendered(waits: Sequence[ProviderWait], why: str) -> list[Finding]:
    return [finding for each in waits for finding in wait_not_rendered(each.provider, why)]
