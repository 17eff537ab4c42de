"""What the API server does to an object before it validates it: drop unknown fields and nulls, then fill defaults."""

from typing import Any

from cmp.kube.fields import mapping
from cmp.kube.paths import FieldPath
from cmp.review.definition import Crd
from cmp.review.schema import PRESERVE_UNKNOWN, RESOURCE_FIELDS, Schema, has_default, is_resource, map_values


def pruning_schemas(crd: Crd, version: str) -> list[Schema]:
    """List the schemas that prune an object of a version: its own, and the storage version's if no webhook converts."""
    names = [version, *([crd.storage.name] if crd.storage and not crd.converts else [])]
    return [crd.versions[name].schema for name in dict.fromkeys(names) if name in crd.versions]


def as_stored(value: Any, schema: Schema, *, prunes: bool = True) -> tuple[Any, list[FieldPath]]:
    """A pruned and defaulted copy, and the places from which something was dropped."""
    dropped: list[FieldPath] = []
    return _store(value, schema, (), dropped, not prunes, prunes), dropped


def _store(value: Any, schema: Schema, at: FieldPath, dropped: list[FieldPath], keeps: bool, prunes: bool) -> Any:
    """Prune and default one value. `keeps` lets unknown fields stay: a list passes it to its items, an object not."""
    if value is None and not schema.get("nullable") and has_default(schema):
        value = schema["default"]
    keeps = keeps or not prunes or bool(schema.get(PRESERVE_UNKNOWN))
    if isinstance(value, list):
        items = mapping(schema, "items")
        return [_store(item, items, (*at, index), dropped, keeps, prunes) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    fields, values = mapping(schema, "properties"), map_values(schema)
    defaults = {name: field["default"] for name, field in fields.items() if has_default(mapping(field))}
    stored = {}
    for name, child in {**defaults, **value}.items():
        field = mapping(fields, name) if name in fields else values
        if (name in RESOURCE_FIELDS and is_resource(schema, at)) or (field is None and keeps):
            stored[name] = child
        elif field is None or (child is None and _drops_null(field)):
            dropped.append((*at, name))
        else:
            stored[name] = _store(child, field, (*at, name), dropped, False, prunes)
    return stored


def _drops_null(field: Schema) -> bool:
    return bool(field) and not field.get("nullable") and not has_default(field)
