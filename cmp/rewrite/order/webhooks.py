"""Webhooks as the API server calls them: which objects pass through one, and where its CA comes from."""

from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from cmp.argocd import sync
from cmp.kube import admission
from cmp.kube.crd import conversion_client, defines_cluster_scoped, is_certificate, plurals
from cmp.kube.fields import mapping, mappings
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import ADMISSION, WEBHOOK_CONFIGURATIONS, builtin_plural, is_builtin, is_cluster_scoped
from cmp.kube.rbac import CHANGE, CREATE, Writers
from cmp.kube.resource import Resource
from cmp.kube.workloads import Workload
from cmp.rewrite.app import RenderedApp
from cmp.rewrite.order.addresses import Addresses
from cmp.rewrite.order.producers import Producers

MUTATING = WEBHOOK_CONFIGURATIONS[0]


class SelfBlock(NamedTuple):
    """A webhook would refuse `refused`, which its own server needs. It works once `workloads` are running."""

    refused: str
    workloads: tuple[Resource, ...]
    # False if its server, or a Job, writes the CA into the configuration, and so may wait for that to exist.
    can_come_later: bool


def configurations(index: ResourceIndex) -> list[Resource]:
    return index.of_kind(ADMISSION, *WEBHOOK_CONFIGURATIONS)


def fail_closed(configuration: Resource) -> list[dict[str, Any]]:
    """The webhooks that refuse requests while they are down. The others never fail a sync."""
    return [webhook for webhook in mappings(configuration.data, "webhooks") if not admission.fails_open(webhook)]


def servers(configuration: Resource, index: ResourceIndex) -> list[Resource]:
    """The rendered workloads that serve any webhook of a configuration."""
    webhooks = mappings(configuration.data, "webhooks")
    return [server for webhook in webhooks for server in index.servers(mapping(webhook, "clientConfig"))]


def self_registering(index: ResourceIndex) -> dict[Resource, list[Resource]]:
    """The operators that register their webhooks when they start, each with its Services.

    Such an operator may create webhook configurations, and has a Service that no rendered webhook points at.
    """
    rights = (index.rbac.who_can(CREATE, ADMISSION, builtin_plural(kind)) for kind in WEBHOOK_CONFIGURATIONS)
    able = dict.fromkeys(each.resource for found in rights for each, grant in found if ADMISSION in grant.groups)
    registered = {server for each in configurations(index) for server in servers(each, index)} if able else set()
    services: dict[Resource, list[Resource]] = {}
    for service in index.of_kind("", "Service") if able else ():
        for server in index.backends(service):
            services.setdefault(server, []).append(service)
    return {each: services[each] for each in able if each in services and each not in registered}


def intercepted(webhook: dict[str, Any], app: RenderedApp) -> Iterator[Resource]:
    """The rendered objects that pass through a webhook."""
    groups = admission.named_groups(webhook)
    for group, kind in app.index.by_kind if "*" in groups else app.index.kinds_of(groups):
        # The API server exempts its own configuration, so that a broken webhook can be removed.
        rules = [] if group == ADMISSION else _rules(webhook, group, kind, app, "CREATE", "UPDATE")
        for each in app.index.by_kind[group, kind] if rules else ():
            namespace = app.index.namespace_of(each) if _is_namespaced(each, app) else None
            if _selects(webhook, rules, each.version, each.labels, namespace, app.index):
                yield each


def intercepts_pods(webhook: dict[str, Any], workload: Workload, app: RenderedApp) -> bool:
    """Whether a workload's pods, which no manifest shows, pass through a webhook."""
    rules = _rules(webhook, "", "Pod", app, "CREATE")
    return _selects(webhook, rules, "v1", workload.labels, workload.namespace, app.index)


def injected(webhook: dict[str, Any], app: RenderedApp) -> Iterator[Resource]:
    """The workloads whose pods seem to need a mutating webhook.

    One that fails open and sees every pod counts only for those that ask for something by an annotation.
    """
    if not _rules(webhook, "", "Pod", app, "CREATE"):
        return
    is_for_all = admission.is_opt_in(webhook) or not admission.fails_open(webhook)
    for workload in app.index.selected(webhook.get("objectSelector")):
        namespace = app.index.find("", "Namespace", "", workload.namespace)
        annotations = (namespace.annotations if namespace else {}) | workload.annotations
        if (is_for_all or admission.asks_for_injection(annotations)) and intercepts_pods(webhook, workload, app):
            yield workload.resource


def self_block(
    configuration: Resource, app: RenderedApp, producers: Producers, addresses: Addresses
) -> SelfBlock | None:
    """How a configuration would keep its own server from starting, if it would."""
    index, own = app.index, servers(configuration, app.index)
    found = ca_injectors(configuration, index) if own and lacks_ca(configuration) else Writers([], ())
    for webhook in fail_closed(configuration) if own else ():
        needed = []
        if _rules(webhook, "", "Pod", app, "CREATE"):
            backends = (
                it for server in own for it in addresses.called_by(index.workloads[server]) if it in index.workloads
            )
            needed = [*own, *found.naming_it, *found.others, *backends]
        pods = [each for each in needed if intercepts_pods(webhook, index.workloads[each], app)]
        secrets = (
            name for server in own for name in _refused_secrets(webhook, index.workloads[server], app, producers)
        )
        if refused := f"the pods of {pods[0].key}" if pods else next(secrets, ""):
            patchers = (it for it in (*found.naming_it, *found.others) if it in own or it.kind == "Job")
            return SelfBlock(refused, tuple(dict.fromkeys((*own, *pods))), not any(map(sync.in_sync_phase, patchers)))
    return None


def _refused_secrets(
    webhook: dict[str, Any], server: Workload, app: RenderedApp, producers: Producers
) -> Iterator[str]:
    """The Secrets that a server mounts and that are written at run time, and the resources that they are made from."""
    for kind, name, is_optional in server.references():
        if kind == "Secret" and not is_optional and producers.is_unfilled(kind, server.namespace, name):
            made_from = producers.known(server.namespace, name)
            rules = _rules(webhook, "", kind, app, "CREATE", "UPDATE")
            if _selects(webhook, rules, "v1", {}, server.namespace, app.index):
                yield f"Secret {name}"
            yield from (str(each.key) for each in (intercepted(webhook, app) if made_from else ()) if each in made_from)


def endpoints(caller: Resource) -> list[dict[str, Any]]:
    """Where a webhook configuration, a CRD or an APIService sends requests: each a `service`, maybe a `caBundle`."""
    if caller.is_crd:
        return list(filter(None, [conversion_client(caller)]))
    if caller.kind == "APIService":
        return [mapping(caller.data, "spec")]
    is_mutating = caller.kind == MUTATING  # even one that fails open has to work for what it injects
    return [
        mapping(it, "clientConfig")
        for it in (mappings(caller.data, "webhooks") if is_mutating else fail_closed(caller))
    ]


def lacks_ca(caller: Resource) -> bool:
    """Whether it is rendered without the CA that the API server needs, so that something must inject it."""
    return any(
        "service" in endpoint
        and not endpoint.get("insecureSkipTLSVerify")
        and not is_certificate(endpoint.get("caBundle"))
        for endpoint in endpoints(caller)
    )


def ca_injectors(caller: Resource, index: ResourceIndex) -> Writers:
    """The workloads whose RBAC lets them write a CA into it."""
    return index.rbac.writers(CHANGE, caller.group, builtin_plural(caller.kind), "-", caller.name)


def post_sync_injector(caller: Resource, index: ResourceIndex) -> Resource | None:
    """The PostSync hook that injects its CA, if nothing in this render or outside it would do so sooner."""
    if not lacks_ca(caller) or any("inject-ca" in name for name in caller.annotations):
        return None
    injectors = ca_injectors(caller, index)
    # Charts give one account to the Job that makes the certificate at PreSync and to the one that patches it in.
    if any("Sync" in sync.phases(injector) for injector in chain(*injectors)):
        return None
    return next((injector for injector in chain(*injectors) if "PostSync" in sync.phases(injector)), None)


def _rules(webhook: dict[str, Any], group: str, kind: str, app: RenderedApp, *operations: str) -> list[dict[str, Any]]:
    """The rules of a webhook that cover a kind, for any of `operations`."""
    if is_builtin(group):
        names: tuple[str, ...] = (builtin_plural(kind),)
    else:
        crd = app.providers[group, kind].name
        names = (crd.partition(".")[0],) if crd else plurals(kind)
    return admission.rules_for(webhook, group, names, *operations)


def _selects(
    webhook: dict[str, Any],
    rules: list[dict[str, Any]],
    version: str,
    labels: dict[str, Any],
    namespace: str | None,
    index: ResourceIndex,
) -> bool:
    """A namespace that is not rendered is taken to be new, and so to have no labels of its own."""
    rendered = None if namespace is None or not rules else index.find("", "Namespace", "", namespace)
    return admission.selects(webhook, rules, version, labels, namespace, rendered.labels if rendered else {})


def _is_namespaced(resource: Resource, app: RenderedApp) -> bool:
    if is_builtin(resource.group):
        return not is_cluster_scoped(*resource.group_kind)
    provider = app.providers[resource.group_kind]
    if provider.source == "rendered":
        return not defines_cluster_scoped(app.installers(provider)[0])
    return bool(resource.namespace)
