"""The reasons to add a wave: objects that must wait until something else in the render is running."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from cmp.argocd import sync
from cmp.argocd.plugin import is_ours
from cmp.argocd.tracking import survives_app_deletion
from cmp.kube.admission import fails_open, service_address
from cmp.kube.crd import conversion_client, defined_kind, plurals
from cmp.kube.fields import mapping, mappings
from cmp.kube.kinds import ADMISSION, WEBHOOK_CONFIGURATIONS, builtin_plural
from cmp.kube.rbac import CHANGE, CREATE, WRITE
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order import webhooks
from cmp.rewrite.order.companions import SETTINGS
from cmp.rewrite.order.prerequisites import Prerequisites
from cmp.rewrite.providers import CrdProvider

Purpose = Literal[
    "kind",  # the dependents' kind is not served before
    "admission",  # a webhook would refuse them before
    "registration",  # the dependent is a webhook configuration, which would refuse what comes first
    "injection",  # their pods would start without what a webhook adds
    "deletion",  # they hold an operator's finalizers, and Argo CD deletes the highest wave first
    "wait",  # they wait for another app, which may itself be waiting for what comes first
]


class Dependency(NamedTuple):
    """`dependents` must not be applied until `first` are healthy. Only a dependency ever adds a wave."""

    purpose: Purpose
    first: tuple[Resource, ...]
    dependents: tuple[Resource, ...]
    # What `first[0]` does for them. It completes "It ...".
    reason: str
    provider: CrdProvider | None = None
    # Whether `first` may register a webhook once it runs, which no gate can know to wait for.
    registers_later: bool = False
    # The Service of the webhook that the dependents pass through, as `NAME.NAMESPACE.svc:PORT`.
    service: str = ""
    # The resource that may be what makes the kind appear, if its author put it after the dependents.
    late_trigger: Resource | None = None

    @property
    def is_required(self) -> bool:
        """Whether a first sync must fail without it. Any other is given up at the first doubt."""
        return self.purpose == "wait" or (self.provider is not None and not self.provider.is_assumed)

    @property
    def needs_gate(self) -> bool:
        """Whether health is not proof enough. No gate goes ahead of what may be its trigger."""
        if self.purpose == "injection":
            return bool(self.service)
        return self.purpose in ("kind", "admission") and not self.late_trigger


def find_dependencies(app: RenderedApp, prerequisites: Prerequisites) -> list[Dependency]:
    finders = (_run_time_kinds, *(_INFERRED if app.settings.order.infer else ()))
    return [dependency for find in finders for dependency in find(app, prerequisites)]


def _run_time_kinds(app: RenderedApp, _: Prerequisites) -> Iterator[Dependency]:
    """Resources wait for whatever installs their CRD, and for the resources that may make it do so."""
    for kind, provider in app.providers.items():
        if provider.source in ("operator", "definition"):
            installers, dependents = app.installers(provider), tuple(app.index.by_kind[kind])
            used, triggers = min(map(sync.step, dependents)), list(_triggers(provider, app))
            in_time = [each for each in triggers if sync.step(each) <= used]
            verb = "may install" if provider.is_assumed else "installs"
            verb = "defines" if provider.source == "definition" else f"{verb} the CRD of"
            operators = (app.index.workloads[each] for each in installers if each in app.index.workloads)
            yield Dependency(
                "kind",
                (*installers, *in_time),
                dependents,
                f"{verb} {provider.kind}",
                provider,
                registers_later=any(_may_register_any(each, app) for each in operators),
                late_trigger=triggers[0] if triggers and not in_time else None,
            )


def _triggers(provider: CrdProvider, app: RenderedApp) -> Iterator[Resource]:
    """An operator's own resources, as it may install some CRDs only once it has seen one.

    One with a health check could wait for the very kind in question, so it counts only on good evidence.
    """
    # By convention, the kinds that set an operator up are in a group of their own.
    for kind, other in app.providers.items() if provider.is_assumed else ():
        if other.installers == provider.installers and [_sets_up(it) for it in (other, provider)] == [True, False]:
            yield from (each for each in app.index.by_kind[kind] if not app.kinds.has_health_check(each))
    for operator in filter(app.index.workloads.__contains__, app.installers(provider)):
        workload, rbac = app.index.workloads[operator], app.index.rbac
        for each in app.controlled_by(operator):
            other = app.providers[each.group_kind]
            is_safe = not app.kinds.has_health_check(each)
            if other.source not in ("operator", "definition"):
                is_own = other.source == "rendered" or not app.kinds.is_shared(other.group)
                yield from [each] if is_own and (is_safe or not provider.is_assumed) else ()
            elif is_safe and other.installers == provider.installers:
                # It installs both kinds. The one that it is the controller of comes first.
                controls = [rbac.writes_status(workload, it.group) for it in (other, provider)]
                yield from [each] if controls == [True, False] else ()


def _sets_up(provider: CrdProvider) -> bool:
    return provider.group.startswith("operator.")


def _aggregated_kinds(app: RenderedApp, _: Prerequisites) -> Iterator[Dependency]:
    for kind, provider in app.providers.items():
        if provider.source == "aggregated":
            dependents = tuple(app.index.by_kind[kind])
            yield Dependency("kind", app.installers(provider), dependents, f"serves {provider.kind}", provider)


def _admission_webhooks(app: RenderedApp, prerequisites: Prerequisites) -> Iterator[Dependency]:
    index = app.index
    for configuration in prerequisites.configurations:
        for webhook in webhooks.fail_closed(configuration):
            servers = index.servers(mapping(webhook, "clientConfig"))
            found = webhooks.intercepted(webhook, app) if servers else ()
            matched = [each for each in found if _should_wait(each, servers, app)]
            # Once registered, the webhook would refuse the very resource that lets its pod start.
            needs_network = matched and not all(index.workloads[server].on_host_network for server in servers)
            network = {each.needed for each in prerequisites.pod_network} if needs_network else set()
            if first := tuple(each for each in matched if each in network and each.group_kind in app.providers):
                reason = f"provides the pod network, and {configuration.key} would refuse it"
                yield Dependency("registration", first, (configuration,), reason)
            if dependents := tuple(each for each in matched if each not in first):
                service = service_address(mapping(webhook, "clientConfig"), index.default_namespace)
                reason = f"admits {dependents[0].key}"
                yield Dependency("admission", (*servers, configuration), dependents, reason, service=service)


def _self_blocking_webhooks(_: RenderedApp, prerequisites: Prerequisites) -> Iterator[Dependency]:
    for configuration, block in prerequisites.self_blocking.items():
        if block.can_come_later:
            reason = f"must be running before {configuration.key}, which would refuse {block.refused}"
            yield Dependency("registration", block.workloads, (configuration,), reason)


def _injectors(app: RenderedApp, prerequisites: Prerequisites) -> Iterator[Dependency]:
    """Workloads wait for a webhook that changes their pods. A pod that is made before it stays as it is."""
    for configuration in (each for each in prerequisites.configurations if each.kind == webhooks.MUTATING):
        for webhook in mappings(configuration.data, "webhooks"):
            servers = app.index.servers(mapping(webhook, "clientConfig"))
            found = webhooks.injected(webhook, app) if servers else ()
            if dependents := tuple(each for each in found if each not in servers):
                reason = f"changes the pods of {dependents[0].key}"
                # Kubernetes tries a refused pod again, but never one that was let through.
                address = service_address(mapping(webhook, "clientConfig"), app.index.default_namespace)
                service = address if fails_open(webhook) else ""
                first = (*servers, configuration, *_injection_settings(servers, dependents, app))
                yield Dependency("injection", first, dependents, reason, service=service)


def _injection_settings(servers: list[Resource], injected: tuple[Resource, ...], app: RenderedApp) -> list[Resource]:
    """The injector's own resources, if the pods ask for something by an annotation of their group."""
    own = [each for server in servers for each in app.controlled_by(server) if not app.kinds.has_health_check(each)]
    domains = {name.partition("/")[0] for each in injected if own for name in app.index.workloads[each].annotations}
    return [each for each in own if any(domain.endswith(each.group) for domain in domains)]


def _conversion_webhooks(app: RenderedApp, _: Prerequisites) -> Iterator[Dependency]:
    """Resources wait for their CRD's conversion webhook, even in the stored version.

    Server-side apply and Argo CD's cache ask for the other versions too.
    """
    for decision in app.decisions if app.providers else ():
        crd = decision.crd
        servers = app.index.servers(conversion_client(crd))
        dependents = tuple(app.index.by_kind.get(defined_kind(crd), ())) if servers else ()
        if dependents and not webhooks.post_sync_injector(crd, app.index):
            first = (*servers, crd) if decision.action == "kept" else tuple(servers)
            yield Dependency("admission", first, dependents, f"converts {dependents[0].key}")


def _self_registered_webhooks(app: RenderedApp, _: Prerequisites) -> Iterator[Dependency]:
    """An operator's resources wait for it if it registers its webhooks when it starts, as Kyverno does."""
    for operator in webhooks.self_registering(app.index) if app.providers else ():
        own = (each for each in app.controlled_by(operator) if app.providers[each.group_kind].is_known)
        if dependents := tuple(own):
            reason = f"registers a webhook that may admit {dependents[0].key}"
            yield Dependency("admission", (operator,), dependents, reason, registers_later=True)


def _finalizers(app: RenderedApp, _: Prerequisites) -> Iterator[Dependency]:
    """An operator comes before the resources that hold its finalizers, so that deleting the app removes it last.

    A resource that its arguments name is its configuration, and goes with it.
    """
    for workload in app.index.long_running if app.providers else ():
        # One unready node keeps a DaemonSet from turning healthy.
        controlled = app.controlled_by(workload.resource) if workload.resource.kind != "DaemonSet" else []
        words = set(workload.words()) if controlled else set()
        named = [each for each in controlled if each.name in words]
        held = (each for each in controlled if each.name not in words and _holds_finalizers(workload, each, app))
        if dependents := tuple(each for each in held if not sync.is_hook(each) and not survives_app_deletion(each)):
            reason = f"removes the finalizers of {dependents[0].key}, and so is deleted after it"
            yield Dependency("deletion", (workload.resource, *named), dependents, reason)


_INFERRED: tuple[Callable[[RenderedApp, Prerequisites], Iterator[Dependency]], ...] = (
    _aggregated_kinds,
    _admission_webhooks,
    _self_blocking_webhooks,
    _injectors,
    _conversion_webhooks,
    _self_registered_webhooks,
    _finalizers,
)


def _should_wait(resource: Resource, servers: list[Resource], app: RenderedApp) -> bool:
    """Whether an object that a webhook intercepts should wait for it.

    A Service does, because webhooks give it fields that cannot change later.
    """
    if resource.group_kind == ("", "Service"):
        return not any(server in servers for server in app.index.backends(resource))
    return resource.group_kind not in SETTINGS and resource not in servers and not is_ours(resource)


def _may_register_any(workload: Workload, app: RenderedApp) -> bool:
    """Whether it may create webhook configurations, and its rights do not spell out which."""
    grants = app.index.rbac.naming(workload, ADMISSION)
    kinds = map(builtin_plural, WEBHOOK_CONFIGURATIONS)
    on_each = ([grant for grant in grants if grant.allows(WRITE, ADMISSION, plural)] for plural in kinds)
    return any(any(it.has_verb(CREATE) for it in found) and not any(it.names for it in found) for found in on_each)


def _holds_finalizers(controller: Workload, resource: Resource, app: RenderedApp) -> bool:
    """Whether it is rendered with a finalizer, or its controller's rights cover its `/finalizers`."""
    name = app.providers[resource.group_kind].name
    names = (name.partition(".")[0],) if name else plurals(resource.kind)
    rights = (app.index.rbac.allowing(controller, CHANGE, resource.group, f"{it}/finalizers") for it in (*names, "*"))
    return bool(resource.metadata.get("finalizers")) or any(rights)
