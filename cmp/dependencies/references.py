"""Finds the stores, issuers, classes and namespaces that objects name. The table of kinds says in which field."""

from collections.abc import Iterator, Mapping
from typing import Any

from cmp.argocd import sync
from cmp.dependencies.app import AppObjects
from cmp.dependencies.model import Dependency, Effect, Evidence, Requirement
from cmp.dependencies.secrets import Producers
from cmp.kube.fields import string, values_at
from cmp.kube.resource import Resource, ResourceKey

_POD = ("", "Pod")
_EFFECTS = {"refused": Effect.REFUSED, "degraded": Effect.DEGRADED, "": Effect.UNHEALTHY}


def named_by(resource: Resource, app: AppObjects, producers: Producers) -> Iterator[Dependency]:
    """Yield a dependency for each object that an object, or the template of its pods, names."""
    for key, effect in _references(resource, app):
        reason = f"is used by {resource.key}"
        if key.kind == "Secret":
            providers = producers.by_the_table(resource.namespace, key.name)
            yield Dependency((resource,), tuple(providers), effect, Evidence.TABLE, reason)
        elif found := app.index.find(*key._replace(namespace=key.namespace or app.index.default_namespace)):
            yield Dependency((resource,), (found,), effect, Evidence.TABLE, reason)
        elif not _is_bound_by_hand(resource, key, app):
            needed = Requirement("object", key.group, "", key.kind, key.namespace, key.name)
            yield Dependency((resource,), (), effect, Evidence.TABLE, reason, needed)


def foreign_objects(app: AppObjects, producers: Producers) -> Iterator[Dependency]:
    """Yield one dependency for each object that the app names and does not render."""
    referring = [kind for kind in app.index.by_kind if app.kinds.of(kind).refers and kind != _POD]
    found: dict[tuple[Requirement, Effect], dict[Resource, None]] = {}
    for resource in (*(one for kind in referring for one in app.index.by_kind[kind]), *app.pod_templates):
        for dependency in named_by(resource, app, producers):
            if dependency.requirement:
                found.setdefault((dependency.requirement, dependency.effect), {})[resource] = None
    for (needed, effect), dependents in found.items():
        yield Dependency(tuple(dependents), (), effect, Evidence.TABLE, "", needed)


def foreign_namespaces(app: AppObjects) -> Iterator[Dependency]:
    """Yield the objects in each namespace that the app does not create. Its own operator may create any."""
    for name, objects in app.inhabitants.items():
        if app.has_namespace(name) or (name != app.index.default_namespace and app.namespace_creators):
            continue
        # A child Application may be what brings the namespace.
        if dependents := tuple(resource for resource in objects if resource.group_kind not in sync.CHILD_APPS):
            needed = Requirement("object", "", "v1", "Namespace", name=name)
            yield Dependency(dependents, (), Effect.REFUSED, Evidence.MANIFEST, "", needed)


def _references(resource: Resource, app: AppObjects) -> Iterator[tuple[ResourceKey, Effect]]:
    pods = app.pod_templates.get(resource)
    own = () if resource.group_kind == _POD else app.kinds.of(resource.group_kind).refers
    for entry in (*own, *(app.kinds.of(_POD).refers if pods else ())):
        path = entry["field"].split(".")
        if not resource.may_contain(path[-1].encode()):
            continue
        for value in values_at(pods.template if pods and entry not in own else resource.data, path):
            key = _key(value, entry, resource, app)
            if key.name and key.name not in entry.get("except", ()):
                yield key, _EFFECTS[entry.get("without", "")]


def _key(value: Any, entry: Mapping[str, Any], resource: Resource, app: AppObjects) -> ResourceKey:
    group, _, kind = entry["to"].partition("/")
    group, kind = string(value, "group") or group, string(value, "kind") or kind
    namespace = "" if app.scope((group, kind)) == "Cluster" else app.index.namespace_of(resource)
    return ResourceKey(group, kind, namespace, value if isinstance(value, str) else string(value, "name"))


def _is_bound_by_hand(user: Resource, key: ResourceKey, app: AppObjects) -> bool:
    """Whether a claim names its volume, or its class only names some rendered volumes. That then need not exist."""
    if key.kind != "StorageClass":
        return False
    classes = (volume.get("spec", "storageClassName") for volume in app.index.of_kind("", "PersistentVolume"))
    return bool(user.get("spec", "volumeName")) or key.name in classes
