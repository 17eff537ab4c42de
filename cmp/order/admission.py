"""Which rendered objects pass through an admission webhook, as the API server decides it."""

from collections.abc import Iterator
from typing import Any

from cmp.documents.document import Document
from cmp.documents.fields import mappings, strings
from cmp.documents.inventory import Inventory
from cmp.documents.kinds import builtin_plural, is_builtin, is_cluster_scoped
from cmp.documents.selection import labels_match
from cmp.order.scene import Scene
from cmp.policy.patterns import plurals

ADMISSION = "admissionregistration.k8s.io"
CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


def configurations(inventory: Inventory) -> list[Document]:
    return inventory.of_kind(ADMISSION, *CONFIGURATIONS)


def fail_closed(configuration: Document) -> list[dict[str, Any]]:
    """A webhook that is ignored when it is down never fails a sync."""
    return [webhook for webhook in mappings(configuration.data, "webhooks") if webhook.get("failurePolicy") != "Ignore"]


def intercepted(webhook: dict[str, Any], scene: Scene) -> Iterator[Document]:
    """`matchConditions` are CEL, and are taken to hold."""
    rules = [rule for rule in mappings(webhook, "rules") if {"*", "CREATE", "UPDATE"} & {*strings(rule, "operations")}]
    for (group, kind), documents in scene.inventory.by_kind.items():
        if group == ADMISSION:
            continue  # the API server exempts these, so that a broken webhook can be removed
        covering = [rule for rule in rules if _covers(rule, group, kind, scene)]
        for document in documents if covering else ():
            if _selected(webhook, covering, document, scene):
                yield document


def _covers(rule: dict[str, Any], group: str, kind: str, scene: Scene) -> bool:
    if {"*", group}.isdisjoint(strings(rule, "apiGroups")):
        return False
    if is_builtin(group):
        names: tuple[str, ...] = (builtin_plural(kind),)
    else:
        crd = scene.supplies[group, kind].name
        names = (crd.partition(".")[0],) if crd else plurals(kind)
    return not {"*", "*/*", *names, *(f"{name}/*" for name in names)}.isdisjoint(strings(rule, "resources"))


def _selected(webhook: dict[str, Any], rules: list[dict[str, Any]], document: Document, scene: Scene) -> bool:
    is_namespaced = _is_namespaced(document, scene)
    any_version = webhook.get("matchPolicy") != "Exact"
    scopes = (None, "*", "Namespaced" if is_namespaced else "Cluster")
    if not any(
        rule.get("scope") in scopes and (any_version or {"*", document.version} & {*strings(rule, "apiVersions")})
        for rule in rules
    ):
        return False
    if not labels_match(webhook.get("objectSelector"), document.labels):
        return False
    if not is_namespaced:
        return True
    # A namespace that is not rendered is taken to be new, with the one label that all of them have.
    name = scene.inventory.namespace_of(document)
    namespace = scene.inventory.find("", "Namespace", "", name)
    labels = {**(namespace.labels if namespace else {}), "kubernetes.io/metadata.name": name}
    return labels_match(webhook.get("namespaceSelector"), labels)


def _is_namespaced(document: Document, scene: Scene) -> bool:
    if is_builtin(document.group):
        return not is_cluster_scoped(*document.group_kind)
    supply = scene.supplies[document.group_kind]
    return (
        supply.makers[0].get("spec", "scope") != "Cluster" if supply.route == "rendered" else bool(document.namespace)
    )
