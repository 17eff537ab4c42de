"""Webhooks as the API server calls them: which objects pass through one, and where its CA comes from."""

from collections.abc import Iterator
from typing import Any

from cmp.argocd import sync
from cmp.kube.crd import conversion_client, defines_cluster_scoped, is_certificate, plurals
from cmp.kube.fields import mapping, mappings, strings
from cmp.kube.index import ResourceIndex
from cmp.kube.kinds import ADMISSION, builtin_plural, is_builtin, is_cluster_scoped
from cmp.kube.rbac import CHANGE
from cmp.kube.resource import Resource
from cmp.kube.selectors import labels_match
from cmp.rewrite.app import RenderedApp

CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def configurations(index: ResourceIndex) -> list[Resource]:
    return index.of_kind(ADMISSION, *CONFIGURATIONS)


def fail_closed(configuration: Resource) -> list[dict[str, Any]]:
    """The webhooks that refuse requests while they are down. The others never fail a sync."""
    return [webhook for webhook in mappings(configuration.data, "webhooks") if webhook.get("failurePolicy") != "Ignore"]


def servers(configuration: Resource, index: ResourceIndex) -> list[Resource]:
    """The rendered workloads that serve any webhook of a configuration."""
    webhooks = mappings(configuration.data, "webhooks")
    return [server for webhook in webhooks for server in index.servers(mapping(webhook, "clientConfig"))]


def intercepted(webhook: dict[str, Any], app: RenderedApp) -> Iterator[Resource]:
    """The rendered objects that pass through a webhook. `matchConditions` are CEL, and are taken to hold."""
    rules = [rule for rule in mappings(webhook, "rules") if {"*", "CREATE", "UPDATE"} & {*strings(rule, "operations")}]
    for (group, kind), resources in app.index.by_kind.items():
        if group == ADMISSION:
            continue  # the API server exempts these, so that a broken webhook can be removed
        covering = [rule for rule in rules if _covers(rule, group, kind, app)]
        for resource in resources if covering else ():
            if _selected(webhook, covering, resource, app):
                yield resource


def endpoints(caller: Resource) -> list[dict[str, Any]]:
    """Where a webhook configuration, a CRD or an APIService sends requests: each a `service`, maybe a `caBundle`."""
    if caller.is_crd:
        return list(filter(None, [conversion_client(caller)]))
    if caller.kind == "APIService":
        return [mapping(caller.data, "spec")]
    return [mapping(webhook, "clientConfig") for webhook in fail_closed(caller)]


def lacks_ca(caller: Resource) -> bool:
    """Whether it is rendered without the CA that the API server needs, so that something must inject it."""
    return any(
        "service" in endpoint
        and not endpoint.get("insecureSkipTLSVerify")
        and not is_certificate(endpoint.get("caBundle"))
        for endpoint in endpoints(caller)
    )


def ca_injectors(caller: Resource, index: ResourceIndex) -> list[Resource]:
    """The workloads whose RBAC lets them write a CA into it."""
    able = index.rbac.who_can(CHANGE, caller.group, builtin_plural(caller.kind))
    found = (each for each, grant in able if caller.group in grant.groups and grant.covers("-", caller.name))
    return list(dict.fromkeys(workload.resource for workload in found))


def post_sync_injector(caller: Resource, index: ResourceIndex) -> Resource | None:
    """The PostSync hook that injects its CA, if nothing in this render or outside it would do so sooner."""
    if not lacks_ca(caller) or any("inject-ca" in name for name in caller.annotations):
        return None
    injectors = ca_injectors(caller, index)
    # Charts give one account to the Job that makes the certificate at PreSync and to the one that patches it in.
    if any("Sync" in sync.phases(injector) for injector in injectors):
        return None
    return next((injector for injector in injectors if "PostSync" in sync.phases(injector)), None)


def _covers(rule: dict[str, Any], group: str, kind: str, app: RenderedApp) -> bool:
    if {"*", group}.isdisjoint(strings(rule, "apiGroups")):
        return False
    if is_builtin(group):
        names: tuple[str, ...] = (builtin_plural(kind),)
    else:
        crd = app.providers[group, kind].name
        names = (crd.partition(".")[0],) if crd else plurals(kind)
    return not {"*", "*/*", *names, *(f"{name}/*" for name in names)}.isdisjoint(strings(rule, "resources"))


def _selected(webhook: dict[str, Any], rules: list[dict[str, Any]], resource: Resource, app: RenderedApp) -> bool:
    is_namespaced = _is_namespaced(resource, app)
    any_version = webhook.get("matchPolicy") != "Exact"
    scopes = (None, "*", "Namespaced" if is_namespaced else "Cluster")
    if not any(
        rule.get("scope") in scopes and (any_version or {"*", resource.version} & {*strings(rule, "apiVersions")})
        for rule in rules
    ):
        return False
    if not labels_match(webhook.get("objectSelector"), resource.labels):
        return False
    if not is_namespaced:
        return True
    # A namespace that is not rendered is taken to be new, with the one label that all of them have.
    name = app.index.namespace_of(resource)
    namespace = app.index.find("", "Namespace", "", name)
    labels = {**(namespace.labels if namespace else {}), "kubernetes.io/metadata.name": name}
    return labels_match(webhook.get("namespaceSelector"), labels)


def _is_namespaced(resource: Resource, app: RenderedApp) -> bool:
    if is_builtin(resource.group):
        return not is_cluster_scoped(*resource.group_kind)
    provider = app.providers[resource.group_kind]
    if provider.source == "rendered":
        return not defines_cluster_scoped(app.installers(provider)[0])
    return bool(resource.namespace)
