"""Spells out what a cluster must show before some objects are applied. Gates and plans both list these."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from cmp.argocd import sync
from cmp.dependencies.app import AppObjects
from cmp.dependencies.model import THIS_APP, Dependency, Effect, Requirement
from cmp.kube.resource import Resource

_NOT_CONTENT = ("apiVersion", "kind", "metadata", "status")
# A key with any other character is a key of a map, such as a label's name, and no field of a CRD.
_FIELD_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
_MOST_FIELDS = 200


def spelled_out(dependency: Dependency, held: Sequence[Resource], app: AppObjects) -> Iterator[Requirement]:
    """Yield a dependency's requirement for the objects that wait: their versions, their webhooks and their fields."""
    requirement = dependency.requirement
    if requirement is None:
        return
    if dependency.effect is Effect.UNSERVED:
        yield from _kinds_of(held, requirement.provider)
        provider = app.providers[held[0].group_kind]
        # Nobody updates any other CRD during the sync, so a field that it lacks is not worth a wait.
        if provider.source in ("operator", "definition") and not provider.is_assumed:
            yield from _fields_of(held)
    elif requirement.type != "webhooks":
        yield requirement
    if dependency.effect is Effect.UNSERVED or requirement.type in ("webhook", "webhooks"):
        yield from _webhooks_of(held, requirement.provider, app)


def _kinds_of(resources: Iterable[Resource], provider: str) -> Iterator[Requirement]:
    """Require each kind and version among some objects. It is required unless the author skips their dry run."""
    is_required: dict[tuple[str, str, str], bool] = {}
    for resource in resources:
        kind = resource.group, resource.version, resource.kind
        is_required[kind] = is_required.get(kind, False) or not sync.has_sync_option(resource, sync.SKIP_DRY_RUN)
    for kind, required in is_required.items():
        yield Requirement("kind", *kind, provider=provider, is_required=required)


def _webhooks_of(resources: Iterable[Resource], provider: str, app: AppObjects) -> set[Requirement]:
    """Require the webhooks that some objects will meet. Only the cluster knows all of them."""
    places = set()
    for resource in resources:
        namespace = "" if app.scope(resource.group_kind) == "Cluster" else app.index.namespace_of(resource)
        places.add((resource.group, resource.version, resource.kind, namespace))
    return {Requirement("webhooks", *place, provider=provider) for place in places}


def _fields_of(resources: Sequence[Resource]) -> Iterator[Requirement]:
    """Require the fields in use, which the API server would drop in silence while an older CRD is in place."""
    found = {(one.group, one.version, one.kind, path) for one in resources for path in fields_in_use(one)}
    for group, version, kind, path in sorted(found, key=lambda field: (field[3].count("."), field))[:_MOST_FIELDS]:
        yield Requirement("field", group, version, kind, name=path, provider=THIS_APP)


def fields_in_use(resource: Resource) -> set[str]:
    return {path for path, _ in values_in_use(resource)}


def values_in_use(resource: Resource) -> list[tuple[str, Any]]:
    """List the innermost fields that an object sets, outside its metadata and status, each with its value."""
    content = {key: value for key, value in resource.load().items() if key not in _NOT_CONTENT}
    return [(path, value) for path, value in _innermost(content) if path]


def _innermost(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and the value of each innermost field. A list adds no step.

    >>> list(_innermost({"a": [{"b": 1}, {"c": 2}], "labels": {"example.com/tier": "web"}, "unset": None}))
    [('a.b', 1), ('a.c', 2), ('labels', {'example.com/tier': 'web'})]
    """
    if isinstance(value, list) and value:
        for item in value:
            yield from _innermost(item, path)
    elif isinstance(value, dict) and value and all(_FIELD_NAME.fullmatch(key) for key in value):
        for key, item in value.items():
            if item is not None:
                yield from _innermost(item, f"{path}.{key}".lstrip("."))
    else:
        yield path, value
