"""Which requests the API server sends to an admission webhook. `matchConditions` are CEL, and are taken to hold."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cmp.kube.fields import dig, mappings, string, strings
from cmp.kube.selectors import labels_match

# One item of a configuration's `webhooks`.
Webhook = Mapping[str, Any]


class Request(NamedTuple):
    """What decides whether a webhook sees an object. A cluster-scoped object has no `namespace`."""

    group: str
    # What its resource may be called.
    plurals: tuple[str, ...]
    version: str
    labels: Mapping[str, Any]
    namespace: str | None
    namespace_labels: Mapping[str, Any]
    operations: tuple[str, ...] = ("CREATE", "UPDATE")


def fails_open(webhook: Webhook) -> bool:
    return webhook.get("failurePolicy") == "Ignore"


def named_groups(webhook: Webhook) -> set[str]:
    return {group for rule in mappings(webhook, "rules") for group in strings(rule, "apiGroups")}


def rules_for(webhook: Webhook, group: str, plurals: Sequence[str], *operations: str) -> list[dict[str, Any]]:
    """The rules that cover a resource, which has one of `plurals`, for any of `operations`."""
    wanted = {
        "operations": {"*", *operations},
        "apiGroups": {"*", group},
        "resources": {"*", "*/*", *plurals, *(f"{name}/*" for name in plurals)},
    }
    rules = mappings(webhook, "rules")
    return [rule for rule in rules if not any(each.isdisjoint(strings(rule, key)) for key, each in wanted.items())]


def covers_pods(webhook: Webhook) -> bool:
    return bool(rules_for(webhook, "", ["pods"], "CREATE"))


def sees(webhook: Webhook, request: Request) -> bool:
    """Whether a request passes one of a webhook's rules, and both of its selectors."""
    any_version = webhook.get("matchPolicy") != "Exact"
    scopes = (None, "*", "Cluster" if request.namespace is None else "Namespaced")
    if not any(
        rule.get("scope") in scopes and (any_version or {"*", request.version} & {*strings(rule, "apiVersions")})
        for rule in rules_for(webhook, request.group, request.plurals, *request.operations)
    ):
        return False
    namespace_labels = {**request.namespace_labels, "kubernetes.io/metadata.name": request.namespace}
    return labels_match(webhook.get("objectSelector"), request.labels) and (
        request.namespace is None or labels_match(webhook.get("namespaceSelector"), namespace_labels)
    )


def is_opt_in(webhook: Webhook) -> bool:
    """Whether it sees only the objects that have some label, or whose namespace has."""
    return not all(labels_match(webhook.get(name), {}) for name in ("objectSelector", "namespaceSelector"))


def service_address(client: Mapping[str, Any], default_namespace: str) -> str:
    """Where a `clientConfig` points, as `NAME.NAMESPACE.svc:PORT`."""
    namespace = string(client, "service", "namespace") or default_namespace or "default"
    return f"{string(client, 'service', 'name')}.{namespace}.svc:{dig(client, 'service', 'port') or 443}"
