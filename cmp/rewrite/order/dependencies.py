"""The reasons to add a wave: objects that the API server refuses until something else in the render is running."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from cmp.argocd.plugin import is_ours
from cmp.kube.crd import conversion_client, defined_kind
from cmp.kube.fields import mapping
from cmp.kube.kinds import ADMISSION, builtin_plural
from cmp.kube.rbac import CREATE
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order import webhooks
from cmp.rewrite.order.prerequisites import SUPPORTING_KINDS, pod_network
from cmp.rewrite.providers import CrdProvider

_CA_RACE = "its CA is injected at run time"


class Dependency(NamedTuple):
    """`dependents` cannot be applied until `first` are healthy. Only a dependency ever adds a wave."""

    first: tuple[Resource, ...]
    dependents: tuple[Resource, ...]
    # What `first[0]` does for them. It completes "It ...".
    reason: str
    # Set when it is their kind that they wait for. Otherwise it is a webhook: the app may well have synced without
    # waiting for that, so such a dependency is given up at the first doubt.
    provider: CrdProvider | None = None
    # Why the first request may fail although `first` are healthy.
    race: str = ""


def find_dependencies(app: RenderedApp) -> list[Dependency]:
    finders = (_run_time_kinds, *(_INFERRED if app.settings.order.infer else ()))
    return [dependency for find in finders for dependency in find(app)]


def _run_time_kinds(app: RenderedApp) -> Iterator[Dependency]:
    """Resources wait for whatever installs their CRD.

    They also wait for that operator's own resources, as it may install some CRDs only once it has seen one.
    """
    for kind, provider in app.providers.items():
        if provider.source in ("operator", "definition"):
            installers = app.installers(provider)
            groups = {group for group, _ in app.providers if {*app.controllers(group)} & {*installers}}
            own = [each for each in app.custom_resources(groups) if app.providers[each.group_kind].source == "rendered"]
            reason = f"{'defines' if provider.source == 'definition' else 'installs the CRD of'} {provider.kind}"
            yield Dependency((*installers, *own), tuple(app.index.by_kind[kind]), reason, provider)


def _aggregated_kinds(app: RenderedApp) -> Iterator[Dependency]:
    for kind, provider in app.providers.items():
        if provider.source == "aggregated":
            dependents = tuple(app.index.by_kind[kind])
            yield Dependency(app.installers(provider), dependents, f"serves {provider.kind}", provider)


def _admission_webhooks(app: RenderedApp) -> Iterator[Dependency]:
    index = app.index
    network_resources = cache(
        lambda: {each.resource for each in pod_network(app) if each.resource.group_kind in app.providers}
    )
    for configuration in webhooks.configurations(index):
        if webhooks.post_sync_injector(configuration, index):
            continue
        for webhook in webhooks.fail_closed(configuration):
            servers = index.servers(mapping(webhook, "clientConfig"))
            found = webhooks.intercepted(webhook, app) if servers else ()
            matched = [each for each in found if _should_wait(each, servers, app)]
            # Once registered, the webhook would refuse the very resource that lets its pod start.
            needs_network = not all(index.workloads[server].on_host_network for server in servers)
            network = network_resources() if matched and needs_network else set()
            if first := tuple(each for each in matched if each in network):
                reason = f"provides the pod network, and {configuration.key} would refuse it"
                yield Dependency(first, (configuration,), reason)
            if dependents := tuple(each for each in matched if each not in network):
                race = _CA_RACE if webhooks.lacks_ca(configuration) else ""
                yield Dependency((*servers, configuration), dependents, f"admits {dependents[0].key}", race=race)


def _conversion_webhooks(app: RenderedApp) -> Iterator[Dependency]:
    """Resources wait for their CRD's conversion webhook, even in the stored version.

    Server-side apply and Argo CD's cache ask for the other versions too.
    """
    for crd, action, _, _ in app.decisions if app.providers else ():
        servers = app.index.servers(conversion_client(crd))
        dependents = tuple(app.index.by_kind.get(defined_kind(crd), ())) if servers else ()
        if dependents and not webhooks.post_sync_injector(crd, app.index):
            race = _CA_RACE if webhooks.lacks_ca(crd) else ""
            first = (*servers, crd) if action == "kept" else tuple(servers)
            yield Dependency(first, dependents, f"converts {dependents[0].key}", race=race)


def _self_registered_webhooks(app: RenderedApp) -> Iterator[Dependency]:
    """An operator's resources wait for it if it registers its webhooks when it starts, as Kyverno does."""
    groups = sorted({provider.group for provider in app.providers.values() if provider.source != "unknown"})
    for workload in _registers_own_webhooks(app) if groups else ():
        own = [group for group in groups if workload.resource in app.controllers(group)]
        if dependents := tuple(app.custom_resources(own)):
            reason = f"registers a webhook that may admit {dependents[0].key}"
            yield Dependency((workload.resource,), dependents, reason, race="it registers its webhooks at run time")


_INFERRED: tuple[Callable[[RenderedApp], Iterator[Dependency]], ...] = (
    _aggregated_kinds,
    _admission_webhooks,
    _conversion_webhooks,
    _self_registered_webhooks,
)


def _should_wait(resource: Resource, servers: list[Resource], app: RenderedApp) -> bool:
    """Whether an object that a webhook intercepts should wait for it.

    Of the supporting kinds only a Service does, because webhooks give it fields that cannot change later.
    """
    if resource.group_kind == ("", "Service"):
        return not any(server in servers for server in app.index.backends(resource))
    return resource.group_kind not in SUPPORTING_KINDS and resource not in servers and not is_ours(resource)


def _registers_own_webhooks(app: RenderedApp) -> list[Workload]:
    """The workloads that may create a webhook configuration and have a Service, which no rendered one points at."""
    index = app.index
    creators = dict.fromkeys(
        workload
        for kind in webhooks.CONFIGURATIONS
        for workload, grant in index.rbac.who_can(CREATE, ADMISSION, builtin_plural(kind))
        if ADMISSION in grant.groups
    )
    if not creators:
        return []
    registered = {server for each in webhooks.configurations(index) for server in webhooks.servers(each, index)}
    reachable = {server for service in index.of_kind("", "Service") for server in index.backends(service)}
    return [workload for workload in creators if workload.resource in reachable - registered]
